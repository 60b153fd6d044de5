import json
import tarfile

import numpy as np
import pytest

from warmsight.datasets import load_dataset
from warmsight.datasets.kaist.names import official_index
from warmsight.errors import InputError, UsageError

# label, x, y, width, height, occlusion
OBJECTS = [
    ("person", 100, 100, 30, 60, 0),
    ("person", 200, 100, 30, 60, 1),
    ("person", 300, 100, 20, 49, 0),
    ("person", 0, 100, 30, 60, 0),
    ("people", 400, 100, 90, 60, 0),
    ("dog", 500, 100, 30, 30, 0),
]


def bbgt(objects):
    return "% bbGt version=3\n" + "".join(" ".join(map(str, each)) + " 0 0 0 0 0 0\n" for each in objects)


def xml(objects, corners=False):
    body = ""
    for label, x, y, w, h, occlusion in objects:
        box = (
            {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h}
            if corners
            else {"x": x, "y": y, "w": w, "h": h}
        )
        tags = "".join(f"<{tag}>{value}</{tag}>" for tag, value in box.items())
        body += (
            f"<object><name>{label}</name><bndbox>{tags}</bndbox><occlusion>{occlusion}</occlusion></object>"
        )
    return f"<annotation>{body}</annotation>"


@pytest.fixture
def layout(scene):
    for video in ("set00/V000", "set03/V000", "set06/V000", "set09/V000"):
        for frame in range(40):
            scene.put(scene.root / f"annotations/{video}/I{frame:05}.txt", bbgt(OBJECTS[2 * (frame == 1) :]))
    return scene.root


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("annotations/set09/V000/I00039.txt", bbgt(OBJECTS)),
        ("annotations/set09_V000_I00039.TXT", "\ufeff" + bbgt(OBJECTS).replace("\n", "\r\n\r\n")),
        ("annotations-xml-new/set09/V000/I00039.xml", xml(OBJECTS)),
        ("annotations-xml-new/set09/V000/lwir/I00039.xml", xml(OBJECTS, corners=True)),
    ],
)
def test_each_label_form_gives_the_same_frame(scene, file, text):
    scene.put(scene.root / file, text)
    scene.put(scene.root / "images/set09/V000/visible/I00039.jpg", scene.paint([]))
    image = scene.put(scene.root / "images/set09/V000/lwir/I00039.JPG", scene.paint([]))
    scene.put(scene.root / "masks/set09/V000/I00039.png", scene.paint([(1, 1, 3, 3)]))
    for path in (scene.root, scene.root / file.split("/")[0]):
        (sample,) = load_dataset(path, "test")
        assert (sample.name, sample.image, sample.image_id) == ("set09/V000/I00039", image, 1456)
        assert (sample.split, sample.conditions, sample.read_mask().sum()) == ("test", ("night",), 4)
        assert (sample.boxes[0].tolist(), sample.occlusion.tolist()) == ([100, 100, 130, 160], [0, 1, 0, 0])
        assert sample.ignore.tolist() == [[400, 100, 490, 160]]


@pytest.mark.parametrize(
    ("subset", "frames"),
    [
        (None, 160),
        ("test", 4),
        ("test-night", 2),
        ("test-all", 80),
        ("test-masks", 4),
        ("train", 38),
        ("train-all-04", 20),
        ("train-masks", 3 + 4),
    ],
)
def test_named_subsets(layout, subset, frames):
    assert len(load_dataset(layout, subset)) == frames


def test_people_who_are_not_trained_on_become_ignore_regions(layout):
    sample = load_dataset(layout, "train").samples[0]
    assert (sample.name, len(sample.ignore)) == ("set00/V000/I00003", 4)
    assert sample.boxes.tolist() == [[100, 100, 130, 160]]


def test_the_papers_list_and_others_are_used_where_they_lie(layout, scene):
    scene.put(layout / "imageSets/train-7601.txt", "set00/V000/I00002\n")
    scene.put(layout / "imageSets/mine.txt", "set09/V000/I00002\nset06/V000/I00002\n")
    assert [sample.name for sample in load_dataset(layout, "train")] == ["set00/V000/I00002"]
    assert [sample.conditions for sample in load_dataset(layout, "mine")] == [("day",), ("night",)]
    with pytest.raises(UsageError, match="KAIST's subsets are"):
        load_dataset(layout, "val")


def test_a_bad_line_is_named_and_only_read_when_wanted(layout, scene):
    scene.put(layout / "annotations/set06/V000/I00005.txt", "% bbGt version=3\nperson 1 2\n")
    assert len(load_dataset(layout, "test")) == 4
    with pytest.raises(InputError, match=r"I00005\.txt, line 2"):
        load_dataset(layout)


def test_a_yolo_copy_with_kaists_names_is_yolo(scene):
    scene.put(scene.root / "images/set06_V000_I00019.png", scene.paint([]))
    scene.put(scene.root / "labels/set06_V000_I00019.txt", "0 0.5 0.5 0.5 0.5")
    assert load_dataset(scene.root).format == "yolo"


def test_the_real_test_labels_agree_in_every_form(data, tmp_path):
    official = json.loads((data / "kaist/test-labels.json").read_text())["images"]
    assert [official_index(image["im_name"]) for image in official] == list(range(2252))
    with tarfile.open(data / "kaist/test-labels-bbgt.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    dataset, text = load_dataset(data / "kaist/test-labels.json", "test"), load_dataset(tmp_path, "test")
    sample_frames = load_dataset(data / "kaist/sample", "test")
    assert (len(dataset), len(text), len(sample_frames)) == (2252, 2252, 24)
    for sample in [*text, *sample_frames]:
        twin = dataset.samples[sample.image_id]
        assert all(
            np.array_equal(getattr(sample, k), getattr(twin, k)) for k in ("boxes", "occlusion", "ignore")
        )
    assert len(load_dataset(tmp_path, "test-masks")) == 362

    reasonable = {("day",): 0, ("night",): 0}
    for sample in dataset:
        x1, y1, x2, y2 = sample.boxes.T
        inside = (x1 >= 5) & (y1 >= 5) & (x2 <= 635) & (y2 <= 507)
        reasonable[sample.conditions] += (inside & (y2 - y1 >= 55) & (sample.occlusion < 2)).sum()
    assert reasonable == {("day",): 989, ("night",): 466}


def test_the_folder_that_an_archive_was_unpacked_in(layout):
    assert [sample.image_id for sample in load_dataset(layout.parent, "test")] == [0, 1, 1455, 1456]


def test_an_absent_split_says_what_the_labels_hold(scene):
    scene.put(scene.root / "annotations/set09_V000_I00039.txt", bbgt(OBJECTS))
    with pytest.raises(UsageError, match="annotations labels 0 training and 1 test frames"):
        load_dataset(scene.root, "train")
