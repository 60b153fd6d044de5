import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmsight.errors import InputError, WarmsightError
from warmsight.results.formats import read_results

ENTRY = {"image_id": 3, "category_id": 1, "bbox": [10.5, 20, 30, 40], "score": 0.5}
RECORD = {"source": "a.png", "frame": 0, "people": [{"box": [10.5, 20, 40.5, 60], "score": 0.5}]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "found.txt"

    def run(text):
        path.write_bytes(text.encode())
        return read_results(path)

    return run


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("3,10.5,20,30,40,0.5", 3),
        ("\ufeff\r\n3, 10.5, 20, 30, 40, 0.5,\r\n,,,,,\r\n", 3),
        ("3;10,5;20;30;40;0,5\n", 3),
        ("3\t10.5\t20\t30\t40\t0.5\r", 3),
        ("3.000e+00 1.05e+01 20 30 40 5e-1\n", 3),
        ('"3","10.5","20","30","40","0.5"\n', 3),
        ("My results, 2024\n\n# kept above 0.01\n3,10.5,20,30,40,0.5\n", 3),
        ("Run 7\nScore;Frame;X;Y;Width;Height\n0,5;3;10,5;20;30;40\n", 3),
        ("# frame x y w h score\n3 10.5 20 30 40 0.5\n", 3),
        ("image_id,image_path,x,y,w,h,conf\n3,a.png,10.5,20,30,40,0.5\n", "a.png"),
        ("image_id,file_name,x,y,w,h,conf\n3,a.png,10.5,20,30,40,0.5\n", "a.png"),
        ("image_id,x,y,w,h,score\n3,10.5,20,30,40,0.5\nimage_id,x,y,w,h,score\n", 3),
        ("3,-1,10.5,20,30,40,0.5,-1,-1,-1\n", 3),
        ("set06/V000/I00019,10.5,20,30,40,0.5\n", "set06/V000/I00019"),
        ('source,frame,time,x1,y1,x2,y2,score,track\n"#a, b.png",0,,10.5,20,40.5,60,0.5,\n', "#a, b.png"),
        ("source,frame,time,x1,y1,x2,y2,score\nv.mp4,0,0.0,10.5,20,40.5,60,0.5\n", ("v.mp4", 0)),
        (json.dumps([ENTRY], indent=2), 3),
        (json.dumps([ENTRY | {"image_id": "a"}]), "a"),
        (json.dumps([ENTRY | {"file_name": "x/a.png"}]), "x/a.png"),
        (json.dumps([ENTRY | {"image_id": "v/7", "file_name": "v/7.png"}]), "v/7.png"),
        (json.dumps([ENTRY | {"image_id": "v/000007", "file_name": "v.mp4"}]), ("v.mp4", 7)),
        ("\ufeff" + json.dumps(RECORD) + "\r\n\r\n", "a.png"),
    ],
)
def test_every_spelling_gives_the_same_box(read, text, key):
    file = read(text)
    assert (file.keys, file.rows) == ([key], [(10.5, 20, 40.5, 60, 0.5)])


@pytest.mark.parametrize("text", ["", "\n", "[]", "[\n]\n", "source,frame,x1,y1,x2,y2,score\n"])
def test_a_file_may_be_empty(read, text):
    assert read(text).rows == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1,1,1,1,1\n\n1,nan,1,1,1,1", "line 3: 'nan' is not a number"),
        ("1,about 5,1,1,1,1\n1,1,1,1,1,1", "line 1: "),
        (f"// results\n{json.dumps([ENTRY], indent=1)}", "line 2: JSON starts here"),
        ("nan,1,1,1,1,1", "line 1: 'nan' is not a number"),
        ("1,1,1,1,1,inf", "line 1: 'inf' is not a number"),
        ("1,1,1,-2,1,1", "line 1: the box has a negative size"),
        ("1,1,1,1e300,1e300,1", "line 1: the box is far larger"),
        ("1.5,1,1,1,1,1", "line 1: the frame number 1.5"),
        ("1,1,1,1,1,1\n2,1,1", "line 2: expected 6 fields"),
        ("1,1,1,1,1,1\n2,1,1,1,1,0,5", "line 2: expected 6 fields"),
        ("1,1,1,1,1,1,1", "line 1: .* found 7 fields"),
        ("frame,x1,y1,x2,y2\n1,1,1,2,2", "line 1: a header must name"),
        ("Dear reader,\nhello", "line 1: this is not KAIST"),
        (f"[\n{json.dumps(ENTRY)},\n\n{json.dumps(ENTRY | {'score': float('nan')})}]", "line 4: nan is not"),
        (json.dumps([ENTRY, ENTRY | {"bbox": [1, 1, 1, -1]}], indent=1), "line 13: the box has a negative"),
        (json.dumps([ENTRY | {"bbox": "1234"}]), "line 1: a box needs four numbers"),
        ('[{"image_id": 1, "bbox": [1, 1, 1, 1]}]', "line 1: 'score' is missing"),
        ('[{"image_id": 1},\n{', "line 2: this is not valid JSON"),
        (f"{json.dumps(RECORD)}\n{json.dumps(RECORD)}", "line 2: this frame already stands on line 1"),
        (f"{json.dumps(RECORD)}\n{json.dumps(RECORD)[:30]}", "line 2: expected a whole line"),
        (f"{json.dumps(RECORD)}\n[1]", "line 2: expected a whole line"),
    ],
)
def test_errors_name_the_file_and_the_line(read, text, message):
    with pytest.raises(InputError, match=f"found.txt, {message}"):
        read(text)


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["box", "score"]), inner),
    max_leaves=6,
)


@given(
    st.sampled_from([*ENTRY, *RECORD, "file_name", "width"]), JUNK, st.text('12.,;-e \t\n"xywh', max_size=40)
)
def test_damaged_files_give_sound_boxes_or_our_own_error(read, key, junk, text):
    for content in (json.dumps([ENTRY | {key: junk}]), json.dumps(RECORD | {key: junk}), text):
        try:
            rows = read(content).rows
        except WarmsightError as error:
            assert "found.txt" in str(error)
        else:
            assert all(x1 <= x2 and y1 <= y2 for x1, y1, x2, y2, _ in rows)


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        (json.dumps([ENTRY | {"category_name": "Person"}, ENTRY]), ["person", "1"]),
        (json.dumps([ENTRY | {"name": "person"}, ENTRY | {"name": "gate.JPG"}]), ["person", "1"]),
        (json.dumps(RECORD | {"people": [RECORD["people"][0] | {"label": "car"}]}), ["car"]),
        ("frame,x,y,w,h,score,pred_class\n1,1,1,5,5,.5,2.00\n", ["2"]),
        ("frame,x,y,w,h,score,ClassID,name\n1,1,1,5,5,.5,0,person\n", ["person"]),
        ("frame,x,y,w,h,score,type\n1,1,1,5,5,.5,person\n1,1,1,5,5,.5,car\n", ["person", "car"]),
        ("frame,name,x,y,w,h,score,type\n1,a,1,1,5,5,.5,person\n1,a,1,1,5,5,.5\n", ["person", ""]),
        ("frame,x,y,w,h,score,type\n1,1,1,5,5,.5,tracked\n1,1,1,5,5,.5,new\n", ["", ""]),
        ("1,7,1,1,5,5,.5,0,-1,-1\n1,8,1,1,5,5,.5,2,-1,-1\n", ["0", "2"]),
        ("1 7 1 1 5 5 .5 2.000e+00 -1.000e+00 -1.000e+00\n", ["2"]),
        ("1,7,1,1,5,5,.5,-1,-1,-1\n1,8,1,1,5,5,.5,4.2,7.7,0\n", ["", ""]),
    ],
)
def test_where_a_class_may_stand(read, text, classes):
    assert read(text).classes == classes


@pytest.mark.parametrize(("score", "expected"), [(" 0.25", 0.25), ("", 1)])
def test_a_tracked_folder_whose_first_frame_has_no_track(tmp_path, score, expected):
    (tmp_path / "gate_1.txt").write_text(f"0 .5 .5 .5 .5{score}\n")
    (tmp_path / "gate_2.txt").write_text(f"0 .5 .5 .5 .5{score} 7\n")
    assert read_results(tmp_path).rows == [(0.25, 0.25, 0.75, 0.75, expected)] * 2
