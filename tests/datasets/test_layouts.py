"""Public thermal data sets as they lie, and the slips that people make with their own."""

import shutil

import pytest

from warmsight.datasets import load_dataset, load_evaluation_split
from warmsight.errors import InputError, UsageError


def coco(file_name, bbox=(8, 6, 8, 24), hours=None, occluded=None):
    return {
        "annotations": [
            {"bbox": bbox, "category_id": 1, "extra_info": {"occluded": occluded}, "image_id": 0}
        ],
        "categories": [{"id": 1, "name": "person"}],
        "images": [{"extra_info": {"hours": hours}, "file_name": file_name, "id": 0}],
    }


def test_flir_adas_2(scene):
    for name in ("images_{}_train", "video_{}_test"):
        for band in ("rgb", "thermal"):
            folder = scene.root / name.format(band)
            labels = coco(f"data/{band}.jpg", hours="night", occluded="70%_-_90%_occluded_(difficult_to_see)")
            scene.put(folder / "coco.json", labels)
            scene.put(folder / "index.json", {"frames": [{"annotations": [{"labels": ["person"]}]}]})
            scene.put(folder / f"data/{band}.jpg", scene.paint([]))
            scene.put(folder / f"analyticsData/{band}.tiff", scene.paint([]))
    found = [(s.split, s.image.name, s.conditions, s.occlusion.tolist()) for s in load_dataset(scene.root)]
    assert found == [(split, "thermal.jpg", ("night",), [2]) for split in ("train", "test")]


def test_aligned_flir(scene):
    shutil.copytree(scene.write("voc") / "images/train", scene.root / "JPEGImages")
    shutil.copy(scene.root / "images/test/gate.png", scene.root / "JPEGImages")
    shutil.copytree(scene.root / "JPEGImages", scene.root / "AnnotatedImages")
    shutil.rmtree(scene.root / "images")
    for split in ("train", "test"):
        (scene.root / f"ImageSets/Main/{split}.txt").rename(scene.root / f"align_{split}.txt")
    scene.put(scene.root / "train_log.txt", "epoch 1\ngate")
    dataset = load_dataset(scene.root)
    assert scene.summary(dataset) == scene.expected
    assert {sample.image.parent.name for sample in dataset} == {"JPEGImages"}


@pytest.mark.parametrize(("colour", "thermal"), [("visible", "infrared"), ("Vis", "Ir"), ("rgb", "thermal")])
def test_colour_counterparts_are_no_frames_of_a_yolo_data_set(scene, colour, thermal):
    shutil.copytree(scene.write("yolo") / "images", scene.root / colour)
    (scene.root / "images").rename(scene.root / thermal)
    scene.put(scene.root / "data.yaml", "names: [car, person]")
    dataset = load_dataset(scene.root)
    assert scene.summary(dataset) == scene.expected
    assert all(thermal in sample.image.parts for sample in dataset)


def test_a_folder_called_images_does_not_take_in_its_neighbours_labels(scene):
    scene.put(scene.write("labelme") / "another project/labels.json", coco("gate.png"))
    assert scene.summary(load_dataset(scene.root / "images")) == scene.expected


def test_images_with_no_label_file_are_counted_once(scene, caplog):
    (scene.write("labelme") / "images/train/road.json").unlink()
    shutil.rmtree(scene.root / "images/test")
    assert len(load_evaluation_split(scene.root)) == 1
    assert caplog.text.count("no label file are left out: 1, such as") == 1


def test_fractions_are_not_taken_for_pixels(scene):
    scene.put(scene.root / "a.png", scene.paint([]))
    with pytest.raises(InputError, match="fractions of the frame"):
        load_dataset(scene.put(scene.root / "a.json", coco("a.png", bbox=(0.1, 0.1, 0.2, 0.5))))


def test_an_archive_is_named_as_one(scene):
    archive = scene.put(scene.root / "labels.tar.gz", "")
    with pytest.raises(UsageError, match="is an archive; unpack it"):
        load_dataset(archive)
    with pytest.raises(InputError, match=r"unpack labels\.tar\.gz first"):
        load_dataset(scene.root)


def test_a_folder_called_images_does_not_take_in_its_neighbours_frames(scene):
    for folder, name in (("images", "mine"), ("another project", "theirs")):
        scene.put(scene.root / folder / f"{name}.png", scene.paint([]))
        scene.put(scene.root / folder / f"{name}.txt", "0 0.5 0.5 0.5 0.5")
    assert [sample.name for sample in load_dataset(scene.root / "images")] == ["mine"]


def test_the_images_folder_stands_for_its_data_set(scene, kind):
    assert scene.summary(load_dataset(scene.write(kind) / "images")) == scene.expected


def test_folders_called_day_and_night_are_conditions_unless_data_yaml_names_some(scene):
    for name in ("Day/a", "nighttime/yard/b", "day_one/c"):
        scene.put(scene.root / f"{name}.png", scene.paint([]))
        scene.put(scene.root / f"{name}.txt", "0 .5 .5 .2 .2")
    conditions = {sample.name: sample.conditions for sample in load_dataset(scene.root)}
    assert conditions == {"a": ("day",), "b": ("night",), "c": ()}
    scene.put(scene.root / "data.yaml", "conditions: {rain: b}")
    assert [sample.conditions for sample in load_dataset(scene.root) if sample.conditions] == [("rain",)]


def test_frames_that_differ_only_in_suffix_or_folder_have_names_of_their_own(scene):
    files = ["east/1.jpg", "east/1.png", "west/1.jpg", "west/1.png"]
    labels = coco(files[0])
    labels["images"] = [{"file_name": file, "id": index} for index, file in enumerate(files)]
    scene.put(scene.root / "labels.json", labels)
    for file in files:
        scene.put(scene.root / file, scene.paint([]))
    assert [sample.name for sample in load_dataset(scene.root)] == files
