import contextlib
import pickle
import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from warmsight.datasets import load_dataset, load_evaluation_split, mask_subset
from warmsight.errors import InputError, UsageError, WarmsightError

LABEL_SUFFIXES = (".txt", ".json", ".xml", ".csv", ".yaml")


def files(root, suffixes=(*LABEL_SUFFIXES, ".png")):
    return sorted(file for file in root.rglob("*") if file.suffix in suffixes)


def windows_text(root):
    for file in files(root, LABEL_SUFFIXES):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))


def upper_case_extensions(root):
    for file in files(root):
        file.rename(file.with_suffix(file.suffix.upper()))


def hidden_files(root):
    for file in files(root):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
        for folder in (".ipynb_checkpoints", "__MACOSX"):
            (file.parent / folder).mkdir(exist_ok=True)
            shutil.copy(file, file.parent / folder / f"copy-{file.name}")


def link_in_a_circle(root):
    (root / "images" / "again").symlink_to(root)


@pytest.mark.parametrize("spoil", [str, windows_text, upper_case_extensions, hidden_files, link_in_a_circle])
def test_every_format_gives_the_same_data_set_however_it_was_saved(scene, kind, spoil):
    spoil(scene.write(kind))
    dataset = load_dataset(scene.root)
    assert scene.summary(dataset) == scene.expected
    assert kind.startswith(dataset.format)
    assert all(sample.image.is_file() and sample.size == (64, 48) for sample in dataset)
    assert [sample.name for sample in load_evaluation_split(scene.root)] == ["gate"]


def test_accents_match_in_either_unicode_form(scene, kind):
    for image in (scene.write(kind) / "images").rglob("*.png"):
        image.rename(image.with_name(unicodedata.normalize("NFD", image.name)))
    assert sorted(len(s.boxes) for s in load_dataset(scene.root) if s.image.is_file()) == [0, 1, 2]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.data())
def test_a_damaged_label_file_loads_or_gives_a_clear_error(scene, kind, data):
    file = data.draw(st.sampled_from(files(scene.write(kind), LABEL_SUFFIXES)))
    content = file.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    patch = data.draw(st.sampled_from([b"", b"null", b"[]", b'"', b"-", b"1e999", b"\xff", b"x", b"\n"]))
    file.write_bytes(content[:start] + patch + content[start + data.draw(st.integers(0, 30)) :])
    with contextlib.suppress(WarmsightError):
        assert all(np.isfinite(sample.boxes).all() for sample in load_dataset(scene.root))


def test_an_emptied_label_file_is_not_passed_over(scene):
    (scene.write("voc") / "Annotations/gate.xml").write_text("")
    with pytest.raises(InputError, match=r"gate\.xml"):
        load_dataset(scene.root)


def test_only_the_wanted_split_is_read(scene):
    scene.put(scene.write("yolo") / "labels/train/road.txt", "rubbish")
    assert load_evaluation_split(scene.root).split == "test"


@pytest.mark.parametrize("inner", ["images/test", "labels/test"])
def test_one_split_can_be_given_by_its_folder(scene, inner):
    assert [sample.name for sample in load_dataset(scene.write("yolo") / inner)] == ["gate"]


def test_the_default_split_is_test_then_val_then_everything(scene):
    annotations = scene.write("coco") / "annotations"
    (scene.root / "images/test").rename(scene.root / "images/val2017")
    (annotations / "instances_test.json").rename(annotations / "instances_val2017.json")
    assert load_evaluation_split(scene.root).split == "val"
    (annotations / "instances_val2017.json").unlink()
    everything = load_evaluation_split(scene.root)
    assert (everything.split, len(everything)) == (None, 2)
    with pytest.raises(UsageError, match="no frames in 'test'; it has train"):
        load_dataset(scene.root, "test")


@pytest.mark.parametrize(
    ("names", "person", "people", "ignored"),
    [
        ("[car, PEDESTRIAN]", None, 3, 0),
        ("[DontCare, human]", None, 3, 3),
        ("[car, walker]", "Walker", 3, 0),
        ("[car, walker]", "1", 3, 0),
        ("[car, walker]\nperson: walker", None, 3, 0),
        ("[people, person]", "person", 3, 3),
        ("[people, person]", "person, people", 6, 0),
    ],
)
def test_the_person_class_is_found_by_name(scene, names, person, people, ignored):
    scene.put(scene.write("yolo") / "data.yaml", f"names: {names}")
    dataset = load_dataset(scene.root, person=person)
    assert [sum(len(getattr(s, key)) for s in dataset) for key in ("boxes", "ignore")] == [people, ignored]


@pytest.mark.parametrize(
    ("names", "person", "message"),
    [
        ("[car, walker]", None, "car, walker. Name it with --person"),
        ("[people, person]", None, "people, person. Name it with --person"),
        ("null", None, "0, 1. Name it with --person"),
        ("[car, walker]", "dog", "no class 'dog'; its classes are: car, walker"),
    ],
)
def test_an_unclear_person_class_lists_the_classes(scene, names, person, message):
    scene.put(scene.write("yolo") / "data.yaml", f"names: {names}")
    with pytest.raises(UsageError, match=message):
        load_dataset(scene.root, person=person)


def test_conditions_lists_and_mask_subsets_select_frames(scene, tmp_path):
    scene.put(scene.write("coco") / "data.yaml", 'conditions: {night: ["g*", road], day: "*1"}')
    listed = scene.put(tmp_path / "some.txt", "images/train/road.png\n\ntest/GATE\n")
    for subset, names in [
        ("night", ["gate", "road"]),
        ("train-night", ["road"]),
        ("train-masks", ["é walk 1"]),
        (str(listed), ["gate", "road"]),
    ]:
        assert sorted(sample.name for sample in load_dataset(scene.root, subset)) == names


def test_frames_of_one_name_in_two_folders_are_told_apart(scene):
    for folder in ("north", "south"):
        scene.put(scene.root / "images" / folder / "1.png", scene.paint([]))
        scene.put(scene.root / "labels" / folder / "1.txt", "0 0.5 0.5 0.5 0.5")
    assert [sample.name for sample in load_dataset(scene.root)] == ["north/1", "south/1"]


def test_a_missing_frame_is_not_replaced_by_its_namesake_in_another_split(scene):
    (scene.write("coco") / "images/train/road.png").rename(scene.root / "images/test/road.png")
    assert not next(sample for sample in load_dataset(scene.root) if sample.name == "road").image.exists()


def test_thermal_frames_are_preferred_to_their_colour_counterparts(scene):
    shutil.copytree(scene.write("voc") / "images", scene.root / "visible")
    (scene.root / "images").rename(scene.root / "infrared")
    assert all("infrared" in sample.image.parts for sample in load_dataset(scene.root))
    (scene.root / "infrared").rename(scene.root / "other")
    with pytest.raises(InputError, match="--images"):
        load_dataset(scene.root)
    assert len(load_dataset(scene.root, images=scene.root / "other")) == 3


def test_two_label_files_of_the_same_frames_are_refused(scene):
    shutil.copy(scene.write("via2") / "project.json", scene.root / "project (1).json")
    with pytest.raises(InputError, match="give the file to use"):
        load_dataset(scene.root)
    assert len(load_dataset(scene.root / "project.json")) == 3


@pytest.mark.parametrize("value", [1, 255, 7])
def test_masks_beside_the_images_are_found_and_survive_pickling(scene, value):
    scene.write("yolo")
    scene.add_masks(value)
    for sample in pickle.loads(pickle.dumps(load_dataset(scene.root))):
        assert np.array_equal(sample.read_mask(), scene.paint(sample.boxes.astype(int)) > 0)


def test_of_several_classes_in_masks_people_are_the_one_in_the_boxes(scene):
    scene.write("masks")
    for sample in load_dataset(scene.write("coco")):
        assert np.array_equal(sample.read_mask(), scene.paint(sample.boxes.astype(int)) > 0)


@pytest.mark.parametrize("value", [1, 255])
@pytest.mark.parametrize("names", ["", "person", "person\ncar"])
def test_two_valued_masks_alone_give_boxes(scene, value, names):
    scene.put(scene.write("masks") / "classes.txt", names)
    scene.add_masks(value)
    assert scene.summary(load_dataset(scene.root)) == scene.expected


@pytest.mark.parametrize(
    ("name", "format", "counts"),
    [
        ("msrs", "yolo", {"train": (1083, 3735, 156), "test": (361, 1174, 361)}),
        ("camel", "coco", {"train": (1052, 4934, 0), "test": (243, 711, 0)}),
        ("ltd", "yolo", {"train": (458, 1799, 0), "test": (100, 315, 0)}),
        ("hit-uav", "voc", {"train": (300, 2113, 0), "test": (70, 469, 0)}),
        ("dogs-people", "yolo", {"train": (142, 97, 0), "val": (41, 27, 0), "test": (20, 16, 0)}),
        ("coco-grey", "coco", {"train": (1955, 8725, 682)}),
    ],
)
def test_real_data_sets_load_unchanged(data, name, format, counts):
    dataset = load_dataset(data / name)
    found = {}
    for sample in dataset:
        assert sample.image.is_file()
        row = (1, len(sample.boxes), sample.read_mask is not None)
        found[sample.split] = tuple(np.add(found.get(sample.split, 0), row))
    assert (dataset.format, found) == (format, counts)


def test_the_mask_subset_takes_every_15th_day_and_10th_night_frame_with_people(data):
    dataset = load_dataset(data / "msrs", "test")
    day, night = ([s for s in dataset if len(s.boxes) and s.conditions == (c,)] for c in ("day", "night"))
    assert set(mask_subset(dataset)) == {*day[::15], *night[::10]}


@pytest.mark.parametrize(
    "export",
    ["via2", "via2/via_region_data.csv", "cvat/annotations.xml", "cvat/instances_default.json", "labelme"],
)
def test_real_exports_agree_on_a_triangle(data, export):
    dataset = load_dataset(data / "formats" / export, person="triangle")
    (sample,) = (sample for sample in dataset if len(sample.boxes))
    assert sample.boxes[0] == pytest.approx([323, 32, 548, 201], abs=3)
    assert sample.read_mask().sum() == pytest.approx(225 * 168 / 2, rel=0.03)
