"""Labels as other tools and people leave them, and the mark on a model's boxes."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from warmsight.datasets import load_dataset, read_frame
from warmsight.datasets.checks import check_dataset
from warmsight.datasets.folder import split_named
from warmsight.datasets.formats.yolo_lines import read_line
from warmsight.datasets.writing import FORMATS, write_dataset
from warmsight.errors import InputError, WarmsightError
from warmsight.frames.drawings import encode_drawing


@pytest.fixture
def case(data):
    def load(name):
        dataset, problems = check_dataset(data.parent / "cases" / "labels" / name)
        assert all(problem.mended for problem in problems)
        return dataset.samples

    return load


def test_each_folder_has_its_own_classes(case):
    centres = {
        s.split: ((s.boxes[:, 0] + s.boxes[:, 2]) / 2 / s.size[0]).tolist() for s in case("two-classes")
    }
    assert centres == {"train": [pytest.approx(0.125)], "test": [pytest.approx(0.125)]}


def test_a_pose_gives_its_box(case):
    (sample,) = case("pose")
    assert (sample.boxes[:, 2:] - sample.boxes[:, :2]).round().tolist() == [[38, 58]]


def test_darknets_lists_give_the_splits(case):
    assert sorted((sample.name, sample.split) for sample in case("darknet")) == [
        ("a", "train"),
        ("b", "test"),
    ]


@pytest.mark.parametrize(
    ("name", "frames"), [("label-studio-json", 1), ("label-studio-yolo", 1), ("mot", 1), ("cvat-video", 3)]
)
def test_exports_of_labelling_tools(case, name, frames):
    samples = case(name)
    assert [len(sample.boxes) for sample in samples] == [4] * frames
    np.testing.assert_allclose(samples[-1].boxes[0], [52.2, 129.5, 78, 217], atol=0.1)
    assert read_frame(samples[-1]).shape == (256, 320)


FRACTION = st.floats(0.25, 0.75).map(lambda value: round(value, 4))


@given(FRACTION, FRACTION, st.floats(0.02, 0.4), st.integers(0, 999), st.sampled_from(["", "flag", "score"]))
def test_key_points_never_pass_for_a_polygon(x, y, height, seed, third):
    random, box = np.random.default_rng(seed), [x, y, height / 2, height]
    spread = np.c_[random.permutation(np.linspace(-0.45, 0.45, 17)), np.linspace(-0.45, 0.45, 17)]
    extra = {"": np.zeros((17, 0)), "flag": random.integers(0, 3, (17, 1)), "score": random.random((17, 1))}
    values = np.c_[box[:2] + spread * box[2:], extra[third]].ravel()
    assert read_line([str(each) for each in [0, *box, *values]]).points.ravel().tolist() == box


@given(FRACTION, FRACTION, st.floats(0.01, 0.24), st.integers(3, 40), st.integers(0, 999))
def test_a_polygon_never_passes_for_key_points(x, y, radius, count, seed):
    random = np.random.default_rng(seed)
    angles = (np.arange(count) + random.random(count)) * 2 * np.pi / count + seed
    points = [x, y] + radius * random.uniform(0.3, 1, (count, 1)) * np.c_[np.cos(angles) / 2, np.sin(angles)]
    assert len(read_line([str(each) for each in [0, *points.ravel()]]).points) == count


def test_a_class_list_that_contradicts_data_yaml_is_an_error(scene):
    scene.put(scene.write("yolo") / "labels/test/classes.txt", "person\ncar\n")
    (problem,) = check_dataset(scene.root)[1]
    assert "classes.txt: it numbers people otherwise" in problem.message


def test_a_date_is_not_label_studios_prefix(scene):
    scene.put(scene.write("yolo") / "images/test/20240102-a.png", scene.paint([]))
    scene.put(scene.root / "labels/test/20240101-a.txt", "1 .5 .5 .2 .2")
    (problem,) = [each for each in check_dataset(scene.root)[1] if not each.mended]
    assert "20240101-a.txt: the image of this label file is missing" in problem.message


def test_drawings_are_not_frames(scene):
    drawn = scene.write("yolo") / "images/test/drawn"
    drawn.mkdir()
    (drawn / "gate.png").write_bytes(encode_drawing(scene.paint([]), ".png"))
    assert scene.summary(load_dataset(scene.root)) == scene.expected


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *[(name, None) for name in ("train_station", "test site 3", "Val Gardena", "contest")],
        *[(name, "train") for name in ("train2017", "obj_train_data", "images_thermal_train", "Train_01")],
        *[(name, "test") for name in ("instances_test", "test-dev2017", "test_images")],
    ],
)
def test_names_of_splits(name, split):
    assert split_named(name) == split


def test_frames_in_no_split_are_not_dropped_silently(scene, caplog):
    for folder in ("train_station", "train_gate", "val_gate"):
        scene.put(scene.root / folder / "a.png", scene.paint([]))
        scene.put(scene.root / folder / "a.txt", "0 .5 .5 .2 .2")
    assert [sample.split for sample in load_dataset(scene.root)] == ["train", None, "val"]
    assert (len(load_dataset(scene.root, "train")), "in no split are not in train: 1" in caplog.text) == (
        1,
        True,
    )


def test_pascals_own_files_count_pixels_from_one(scene):
    file = scene.write("voc") / "Annotations/gate.xml"
    source = "<annotation><source><database>The VOC2007 Database</database></source>"
    file.write_text(file.read_text().replace("<annotation>", source))
    assert load_dataset(scene.root, "test").samples[0].boxes.tolist() == [[19, 2, 28, 27]]


def test_kaists_vbb_files(tmp_path):
    def objects(*rows):
        return (
            np.array([list(rows)], [("id", "O"), ("pos", "O"), ("occl", "O")]) if rows else np.zeros((0, 0))
        )

    frames, names = np.empty((1, 20), object), np.array([["person", "people"]], object)
    for index in range(20):
        frames[0, index] = objects((2.0, [1.0, 2, 3, 4], 0.0)) if index == 3 else objects()
    frames[0, 19] = objects((1.0, [10.0, 20, 30, 60], 1.0), (2.0, [1.0, 2, 3, 4], 0.0))
    file = tmp_path / "annotations/set06/V001.vbb"
    file.parent.mkdir(parents=True)
    savemat(file, {"A": {"nFrame": 20, "objLists": frames, "objLbl": names}}, appendmat=False)
    (sample,) = load_dataset(tmp_path, "test")
    assert (sample.name, sample.boxes.tolist()) == ("set06/V001/I00019", [[10, 20, 40, 80]])
    assert (sample.occlusion.tolist(), sample.ignore.tolist()) == ([1], [[1, 2, 4, 6]])
    assert sum(len(sample.ignore) for sample in load_dataset(tmp_path)) == 2

    whole = file.read_bytes()
    for length in range(0, len(whole), 97):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"V001\.vbb"):
            load_dataset(tmp_path)


BOX = {"x": 25, "y": 25, "width": 25, "height": 50, "rectanglelabels": ["Person"]}
RESULT = {"from_name": "label", "type": "rectanglelabels", "original_width": 64, "original_height": 48}


@pytest.fixture(scope="module")
def read_tasks(tmp_path_factory):
    file = tmp_path_factory.mktemp("tasks") / "export.json"

    def run(*tasks):
        file.write_text(json.dumps(tasks))
        return load_dataset(file).samples

    return run


def task(value=BOX, key="annotations", **rest):
    return {"data": {"image": "/data/upload/1/a.png"}, key: [{"result": [RESULT | {"value": value}], **rest}]}


@pytest.mark.parametrize(
    "given",
    [
        task(),
        task(key="predictions"),
        task(BOX | {"x": 50, "width": 37.5, "height": 100 / 3, "rotation": 90}),
        task({"points": [[25, 25], [50, 25], [40, 75]], "polygonlabels": ["Person"]}),
        {"image": "s3://bucket/a.png?key=1", "annotation_id": 1, "label": [BOX | RESULT]},
    ],
)
def test_label_studios_forms(read_tasks, given):
    skipped = task(was_cancelled=True) | {"data": {"image": "b.png"}}
    (sample,) = read_tasks(given, skipped)
    assert (sample.name, sample.boxes.tolist()) == ("a", [[16, 12, 32, 36]])
    assert sample.boxes_are_model_labelled == ("predictions" in given)


@given(
    st.sampled_from([*BOX, "rotation"]), st.none() | st.floats() | st.text(max_size=3) | st.lists(st.none())
)
def test_a_damaged_task_gives_finite_boxes_or_our_own_error(read_tasks, key, junk):
    try:
        assert np.isfinite(read_tasks(task(BOX | {key: junk}))[0].boxes).all()
    except WarmsightError as error:
        assert "export.json" in str(error)


@pytest.fixture
def by_model(scene):
    """The scene, in which a model labelled the training frames and was in doubt about a corner."""
    dataset = load_dataset(scene.write("yolo"))
    doubt = {"boxes_are_model_labelled": True, "ignore": np.array([[0.0, 0, 8, 6]])}
    return replace(dataset, samples=[replace(s, **doubt) if s.split == "train" else s for s in dataset])


@pytest.mark.parametrize("format", FORMATS)
def test_the_mark_follows_the_boxes(by_model, cli, tmp_path, format):
    write_dataset(by_model, tmp_path / "first", format)
    assert (
        cli("dataset", "subset", tmp_path / "first", "--format", format, "--out", tmp_path / "copy").status
        == 0
    )
    copy = load_dataset(tmp_path / "copy")
    assert {sample.split: sample.boxes_are_model_labelled for sample in copy} == {
        "train": True,
        "test": False,
    }
    assert sum(len(sample.ignore) for sample in copy) == (0 if format == "yolo" else 2)
    for command in ("check", "stats"):
        outcome = cli("dataset", command, tmp_path / "copy")
        assert (outcome.status, "2 of the 3 frames are model-labelled" in outcome.out) == (0, True)


def test_cvat_finds_each_frame_in_its_subsets_folder(by_model, tmp_path):
    samples = [replace(by_model.samples[0], split=None), *by_model.samples[1:]]
    write_dataset(replace(by_model, samples=samples), tmp_path / "out", "cvat")
    root = ElementTree.parse(tmp_path / "out/annotations.xml").getroot()
    assert sorted(root.findtext("meta/project/subsets").split()) == ["default", "test", "train"]
    declared = {name.text for name in root.findall("meta/project/labels/label/name")}
    assert {each.get("label") for each in root.findall("image/*")} == declared
    assert all(
        (tmp_path / "out/images" / each.get("subset") / each.get("name")).exists()
        for each in root.iter("image")
    )


@pytest.mark.parametrize(
    ("labels", "people", "regions"),
    [(["walking", "Person"], 1, 0), (["Person", "crowd"], 0, 1), (["parked", "car"], 0, 0)],
)
def test_a_label_studio_region_with_several_labels(scene, labels, people, regions):
    results = [
        {
            "from_name": "label",
            "value": {"x": 10, "y": 10, "width": 20, "height": 50, "rectanglelabels": each},
        }
        for each in (labels, ["Person"])
    ]
    scene.put(scene.root / "a.png", scene.paint([]))
    scene.put(scene.root / "tasks.json", [{"data": {"image": "a.png"}, "annotations": [{"result": results}]}])
    (sample,) = load_dataset(scene.root)
    assert (len(sample.boxes) - 1, len(sample.ignore)) == (people, regions)


def test_visdrones_classes_are_not_taken_for_a_place_in_the_world(scene):
    rows = ["1,1,4,4,8,20,1,1,0,0", "1,2,30,4,20,10,1,4,0,1", "1,0,0,30,60,10,0,0,0,0"]
    scene.put(scene.root / "img1/1.png", scene.paint([]))
    file = scene.put(scene.root / "gt/gt.txt", "\n".join(rows))
    with pytest.raises(InputError, match="line 2: 4 looks like a class, as in VisDrone"):
        load_dataset(scene.root)
    scene.put(file, "\n".join(row[:-4] for row in rows))  # as the message advises
    scene.put(file.with_name("labels.txt"), "pedestrian\nrider\nbicycle\ncar\n")
    (sample,) = load_dataset(scene.root)
    assert (sample.boxes.tolist(), sample.ignore.tolist()) == ([[4, 4, 12, 24]], [[0, 30, 60, 40]])


@pytest.mark.parametrize(("frame", "labelled"), [(102, "102.png"), (2, "102.png"), (3, "103.png")])
def test_mot_frames_go_by_file_name_where_that_fits_and_else_by_order(scene, frame, labelled):
    for number in (101, 102, 103):
        scene.put(scene.root / f"img1/{number}.png", scene.paint([]))
    scene.put(scene.root / "gt/gt.txt", f"{frame},1,4,4,8,20,1,1,1\n")
    assert [sample.image.name for sample in load_dataset(scene.root) if len(sample.boxes)] == [labelled]


@pytest.mark.parametrize(("place", "errors"), [("labels", 2), (".", 0)])
def test_a_contradicting_class_list_above_the_label_files(scene, place, errors):
    scene.put(scene.write("yolo") / place / "classes.txt", "person\ncar\n")
    faults = []
    assert scene.summary(load_dataset(scene.root, faults=faults)) == scene.expected
    assert ["it numbers people otherwise" in str(fault) for fault in faults] == [True] * errors


@pytest.mark.parametrize(
    "lists", [{"trainval": "ab", "val": "b"}, {"train": "a", "trainval": "ab", "val": "b"}]
)
def test_darknets_trainval_does_not_train_on_the_validation_frames(scene, lists):
    for stem in "ab":
        scene.put(scene.root / f"obj/{stem}.png", scene.paint([]))
        scene.put(scene.root / f"obj/{stem}.txt", "0 .5 .5 .2 .2")
    for name, stems in lists.items():
        scene.put(scene.root / f"{name}.txt", "".join(f"obj/{stem}.png\n" for stem in stems))
    assert sorted((each.name, each.split) for each in load_dataset(scene.root)) == [
        ("a", "train"),
        ("b", "val"),
    ]


def test_a_models_key_points_may_lie_outside_its_box():
    box = [0.3, 0.4, 0.1, 0.2]
    points = np.c_[np.linspace(0.27, 0.33, 17), np.linspace(0.31, 0.6, 17), np.linspace(0.99, 0.8, 17)]
    line = read_line([str(each) for each in [0, *box, *points.ravel(), 0.75]])
    assert (line.points.ravel().tolist(), line.score) == (box, 0.75)
