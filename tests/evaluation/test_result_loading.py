"""Results as other programs write them: each scores right, or the message says what is wrong."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warmsight
from warmsight.errors import WarmsightError
from warmsight.results.formats import read_results

ELSEWHERE = [200, 150, 260, 200]  # nobody is labelled here


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("ok.csv", ""),
        ("class.csv", "class person is taken for people"),
        ("dup.csv", "repeat another"),
        ("norm.csv", "fractions of the frame"),
        ("xyxy.txt", "read as two corners"),
    ],
)
def test_files_that_were_misread(data, scored, name, note):
    cases = data.parent / "cases" / "results"
    result, messages = scored(cases / "base", cases / name)
    assert result["all"]["ap50"] == 1
    assert note in messages if note else not messages


def two_classes(street, name, person, other):
    rows = [
        {"image_id": image.stem, "category_id": category, "bbox": [*box[:2], 30, 80], "score": 0.5}
        for image in street.images("test")
        for category, box in ((person, street.boxes[image]), (other, ELSEWHERE))
    ]
    (street.root.parent / name).write_text(json.dumps(rows))
    return street.root.parent / name


def test_each_file_may_number_its_classes_its_own_way(street, cli):
    files = [two_classes(street, "a.json", 1, 2.0), two_classes(street, "b.json", 0, 1)]
    for options, message in [
        ([], "classes 1, 2; say which is a person with --category (1 fits the labels best)"),
        (["--category", 7], "say which is a person"),
        (["--category", 1], "b.json has the classes 0, 1, and class 0 fits 12 labels, and 1 only 0"),
        (["--category", 1] * 3, "once for each of the 2"),
    ]:
        outcome = cli("evaluate", street.root, *files, *options)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    results = warmsight.evaluate(street.root, files, category=[1, 0], intervals=False).results
    assert [result["all"].ap50 for result in results] == [1, 1]
    assert "check --category" in cli("evaluate", street.root, files[1], "--category", 1).err


def test_boxes_that_fit_nothing_get_a_note(street, scored, found):
    in_memory = warmsight.evaluate(street.root, {"mine": [found([[*ELSEWHERE, 0.5]])] * 12})
    assert "mine: only 0 of its best 12 boxes fit a label" in in_memory.notes[0]
    street.boxes = dict.fromkeys(street.boxes, ELSEWHERE)
    assert "only 0 of its best 12" in scored(street.root, street.write("a.csv", street.images("test")))[1]


def write_folder(scene, images, line, stem=lambda image: image.stem):
    folder = scene.root.parent / "predict"
    (folder / "labels").mkdir(parents=True)
    for image in images:
        (folder / "labels" / f"{stem(image)}.txt").write_text(line(*scene.boxes[image]))
    return folder


@pytest.mark.parametrize(
    ("ending", "note"),
    [(" 0.1", "class 0 is taken"), (" 0.1 7", "class 0 is taken"), ("", "no scores"), (" 7", "no scores")],
)
def test_a_folder_from_ultralytics(street, scored, ending, note):
    def lines(x1, y1, x2, y2):
        return f"2 0.7 0.8 0.1 0.1{ending}\n0 {(x1 + x2) / 640} 0.375 {30 / 320} {1 / 3}{ending}\n"

    result, messages = scored(street.root, write_folder(street, street.images("test")[:9], lines))
    assert (result["all"]["ap50"], note in messages) == (pytest.approx(0.75), True)


def test_a_folder_for_the_kaist_kit(kaist, scored):
    def line(*corners):
        return "person {:.4f} {:.4f} {:.4f} {:.4f} 0.9\n".format(*np.subtract(corners, 1))

    folder = write_folder(
        kaist, list(kaist.boxes)[2:], line, lambda image: "{}_{}_{}".format(*image.parts[-4:-2], image.stem)
    )
    result, messages = scored(kaist.root, folder)
    assert (result["all"]["coco_ap"], messages) == (1, "")


def test_a_folders_errors_name_the_file(street, cli):
    folder = write_folder(street, street.images("test"), lambda *_: "0 .5 .5 .1 .1 .9\n")
    (folder / "labels/2N.txt").write_text("0 .5 .5 .1 .1 .9\n0 .5 .5 .1\n")
    assert "2N.txt, line 2: expected class" in cli("evaluate", street.root, folder).err
    (folder / "labels/2N.txt").rename(folder / "labels/odd.txt").write_text("")
    assert "odd.txt: the data set has no frame" in cli("evaluate", street.root, folder).err


@pytest.mark.parametrize("stems", [[10, 20, 30], [3, 1, 2]], ids=["other numbers", "the same numbers"])
def test_yolov5_numbers_frames_by_their_names(scored, tmp_path, stems):
    boxes = [[50 * n, 10, 30, 80] for n in range(3)]
    labels = {
        "images": [
            {"id": n, "file_name": f"{stem:05}.jpg", "width": 320, "height": 240}
            for n, stem in enumerate(stems, 1)
        ],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": box} for n, box in enumerate(boxes, 1)],
    }
    rows = [
        {"image_id": stem, "category_id": 0, "bbox": box, "score": 0.5}
        for stem, box in zip(stems, boxes, strict=True)
    ]
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    (tmp_path / "found").write_text(json.dumps(rows))
    result, messages = scored(tmp_path / "labels.json", tmp_path / "found")
    assert (result["all"]["ap50"], "number in each frame's file name" in messages) == (1, True)


@pytest.fixture
def sequences(tmp_path):
    """Two MOT sequences without pictures, and perfect results with a file for each."""
    (tmp_path / "found").mkdir()
    for name, left in (("gate", 10), ("yard", 100)):
        (tmp_path / "mot" / name / "gt").mkdir(parents=True)
        (tmp_path / "mot" / name / "seqinfo.ini").write_text("seqLength=4\nimWidth=320\nimHeight=240\n")
        rows = [f"{frame},1,{left + 40 * frame},50,30,80" for frame in (1, 2, 4)]
        (tmp_path / "mot" / name / "gt/gt.txt").write_text("".join(f"{row},1,1,1\n" for row in rows))
        (tmp_path / "found" / f"{name}.txt").write_text("".join(f"{row},0.5,-1,-1,-1\n" for row in rows))
    return tmp_path


def test_mot_results_go_to_their_sequences(sequences, scored, cli):
    assert scored(sequences / "mot", sequences / "found")[0]["all"]["ap50"] == 1
    assert scored(sequences / "mot", sequences / "found/yard.txt")[0]["all"]["ap50"] == 0.5
    unnamed = (sequences / "found/yard.txt").rename(sequences / "mine.txt")
    assert scored(sequences / "mot/yard", unnamed)[0]["all"]["ap50"] == 1
    assert "name it after its own" in cli("evaluate", sequences / "mot", unnamed).err


@pytest.mark.parametrize("format", ["jsonl", "csv", "coco", "mot", "yolo-conf"])
def test_results_on_a_video_that_is_labelled_in_part(data, cli, scored, tmp_path, format):
    labels = data.parent / "cases/labels/cvat-video"
    assert (
        cli(
            "detect", labels / "clip.mp4", "--format", format, "--out", tmp_path / "out", "--threads", 1
        ).status
        == 0
    )
    result, messages = scored(labels, tmp_path / "out")
    assert (result["all"]["frames"], result["all"]["ap50"] > 0.9) == (3, True)
    assert "lie outside the labelled ones" in messages


@given(st.lists(st.text("012.. \n-e,p", max_size=30), min_size=1, max_size=2))
def test_a_damaged_folder_gives_sound_boxes_or_our_own_error(texts):
    with tempfile.TemporaryDirectory() as folder:
        for index, text in enumerate(texts):
            Path(folder, f"{index}.txt").write_text(f"0 {text}")
        try:
            assert all(x1 <= x2 and y1 <= y2 for x1, y1, x2, y2, _ in read_results(Path(folder)).rows)
        except WarmsightError as error:
            assert ".txt, line" in str(error)


def test_a_tables_image_id_counts_as_cocos_does(kaist, scored, tmp_path):
    entries = json.loads(kaist.write("a.coco", kaist.images("set06") + kaist.images("set09")).read_text())
    rows = [",".join(map(str, [each["image_id"], *each["bbox"], each["score"]])) for each in entries]
    (tmp_path / "a.csv").write_text("\n".join(["image_id,x,y,w,h,score", *rows]))
    result, messages = scored(kaist.root, tmp_path / "a.csv")
    assert (result["all"]["ap50"], messages) == (1, "")
