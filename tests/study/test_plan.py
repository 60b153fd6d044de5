"""What a study reads and plans, without training anything."""

import json
import shutil
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

from warmsight.datasets import Dataset, Sample, read_frame
from warmsight.errors import InputError, UsageError
from warmsight.frames.borders import unpadded_region
from warmsight.saliency.map_lookup import map_lookup
from warmsight.study import costs, findings
from warmsight.study.design import load_design
from warmsight.study.experiment import run_study
from warmsight.study.folds import split_into_folds
from warmsight.study.own_saliency import open_own_saliency
from warmsight.study.plan import Plan
from warmsight.study.png_folder import PngFolder
from warmsight.study.splits import load_splits
from warmsight.study.stages import Cost


def finished(folder, changes):
    stages = Plan(load_design("small", changes), load_splits(folder / "data"), folder / "study").stages
    return {name for name, stage in stages.items() if stage.finished}


def test_a_study_of_the_first_release_keeps_the_stages_that_mean_the_same(unpack, tiny):
    """Its detectors with maps scaled them together with the frame, and so are trained again."""
    folder, same = unpack(), tiny | {"folds": 0}
    kept = {"masks/test", "picanet", "r3net", "maps/static", "detectors/thermal", "results/thermal"}
    assert finished(folder, tiny) == kept
    assert finished(folder, same | {"r3net.checkpoint_seconds": 1}) == kept | {"maps/picanet", "maps/r3net"}
    assert "r3net" not in finished(folder, same | {"r3net.steps": 3})
    assert len(finished(folder, same | {"detector.map_scale": "shared"})) == 20


def test_a_training_frame_that_is_also_a_test_frame_is_left_out(frames):
    shutil.copy(frames / "images" / "test" / "4D.png", frames / "images" / "train" / "0D.png")
    assert list(load_splits(frames).counts().values()) == [3, 4, 3, 4]


def test_a_further_test_set_may_not_hold_training_frames(frames, tmp_path):
    other = shutil.copytree(frames, tmp_path / "data")
    assert list(load_splits(frames, further_tests=[other]).tests) == ["data", "data-2"]
    shutil.copy(frames / "images" / "train" / "0D.png", other / "images" / "test" / "4D.png")
    with pytest.raises(UsageError, match="holds 1 of the training frames"):
        load_splits(frames, further_tests=[other])


def test_a_study_inside_its_data_set_is_refused(frames):
    with pytest.raises(UsageError, match="lies in the data set"):
        run_study(frames, "small", frames / "run")


def test_faults_in_the_data_stop_the_study_before_it_writes(frames, tmp_path):
    (frames / "images" / "test" / "4D.png").write_text("not a picture")
    with pytest.raises(InputError, match="4D"):
        run_study(frames, "small", tmp_path / "out")
    for kind in ("images", "labels"):
        shutil.rmtree(frames / kind / "test")
    with pytest.raises(UsageError, match="needs a train split and a test"):
        run_study(frames, "small", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["../../up", "/root/x", "a/./b", "C:\\x"])
def test_a_frames_name_cannot_lead_out_of_the_folder(tmp_path, name):
    path = PngFolder(tmp_path).path(SimpleNamespace(name=name, split="test"))
    assert path.resolve().is_relative_to(tmp_path / "test")


def test_too_little_disk_is_told_before_the_work(tmp_path, caplog):
    costs.announce([Cost(60, 1e18)], 1, tmp_path)
    assert "is free" in caplog.text


def test_people_whom_a_test_mask_leaves_out_are_not_scored(frames):
    train = load_splits(frames).train
    sample = train.samples[0]
    perfect, empty = sample.read_mask(), np.zeros(sample.size[::-1], bool)
    frames = replace(train, samples=[replace(sample, read_mask=lambda: empty)])
    ((saliency, mask),) = findings._maps_and_masks(lambda _: perfect, frames)
    assert len(mask) > empty.size / 2
    assert not saliency.any()


def test_a_stored_map_is_cut_as_the_detector_cuts_a_frame_with_a_border(frames):
    sample = load_splits(frames).test.samples[0]
    grey = read_frame(sample)
    cv2.imwrite(str(sample.image), np.pad(grey, ((20, 20), (0, 0))))
    prepared = read_frame(sample)
    inside = prepared[unpadded_region(prepared)]
    np.testing.assert_array_equal(map_lookup([sample], lambda _: ~prepared)(inside), ~inside)


def test_folds_are_stretches_of_time_with_equal_shares_of_each_conditions_masks(tmp_path):
    nobody = np.zeros((0, 4))
    names = [f"{number}{time}" for number, time in product(range(1, 13), "DN")]
    samples = [Sample(name, None, (8, 8), nobody, nobody, nobody, conditions=(name[-1],)) for name in names]
    train = Dataset(tmp_path, "yolo", samples)
    folds = split_into_folds(train, replace(train, samples=samples[12:]), 3)
    days = [[int(each.name[:-1]) for each in fold.mapped if each.name[-1] == "D"] for fold in folds]
    assert days == [[1, 2, 3, 4, 5, 6, 7, 8], [9, 10], [11, 12]]
    assert sorted(each.name for fold in folds for each in fold.mapped) == sorted(names)
    assert all(len(fold.masks) == 8 and not set(fold.masks) & set(fold.mapped) for fold in folds)
    with pytest.raises(UsageError, match="folds=0"):
        split_into_folds(train, replace(train, samples=samples[:1]), 3)


def write_maps(folder, samples, level):
    PngFolder(folder).fill(samples, lambda _: np.full((8, 12), level, np.uint8))


def test_a_folder_of_maps_is_matched_to_the_frames_and_resized(frames, tmp_path):
    other = shutil.copytree(frames, tmp_path / "other")
    splits, maps = load_splits(frames, further_tests=[other]), tmp_path / "maps"
    write_maps(maps, [*splits.train, *splits.test], 100)
    with pytest.raises(InputError, match=r"other.*4 of 4 frames have no map, such as test.4D.png"):
        open_own_saliency(maps, splits)
    write_maps(maps / "other", splits.tests["other"], 200)
    read = open_own_saliency(maps, splits)
    own, further = (read(test.samples[0]) for test in splits.tests.values())
    assert (own.shape, own.min(), further.min()) == ((64, 96), 100, 200)


def test_maps_of_0_and_1_are_black_and_white(frames, tmp_path):
    splits = load_splits(frames)
    write_maps(tmp_path, [*splits.train, *splits.test], 1)
    assert open_own_saliency(tmp_path, splits)(splits.test.samples[0]).min() == 255


def test_a_function_is_found_in_its_file_and_its_maps_are_checked(frames, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [])
    script, splits = tmp_path / "my_method.py", load_splits(frames)
    script.write_text("def cold(grey): return ~grey\ndef logits(grey): return grey - 99.0\n")
    sample = splits.test.samples[0]
    np.testing.assert_array_equal(open_own_saliency(f"{script}:cold", splits)(sample), ~read_frame(sample))
    with pytest.raises(UsageError, match=r"frame 4D.*between 0 and 1"):
        open_own_saliency(f"{script}:logits", splits)(sample)
    for source, message in ((f"{script}:hot", "no function hot"), (tmp_path / "absent", "not a folder")):
        with pytest.raises(UsageError, match=message):
            open_own_saliency(source, splits)


@pytest.fixture
def kaist(tmp_path):
    person = "% bbGt version=3\nperson 20 10 25 60 0 0 0 0 0 0 0\n"
    videos = ("set00/V000", "set03/V000", "set06/V000")
    for level, (video, number) in enumerate(product(videos, range(4, 40, 5))):
        image = tmp_path / "kaist" / "images" / video / "lwir" / f"I{number:05}.jpg"
        label = tmp_path / "kaist" / "annotations" / video / f"I{number:05}.txt"
        for file in (image, label):
            file.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image), np.full((512, 640), level * 8, np.uint8))
        label.write_text(person)
    return tmp_path / "kaist"


def test_the_paper_preset_plans_its_stages_on_the_kaist_layout(kaist, tmp_path):
    splits = load_splits(kaist)
    assert list(splits.counts().values()) == [8, 2, 2, 2]
    stages = Plan(load_design("paper"), splits, tmp_path / "study").stages
    assert list(stages)[:4] == ["masks/train", "masks/test", "picanet", "r3net"]
    assert stages["r3net"].after == [stages["masks/train"]]
    assert len(stages) == 2 + 2 + 3 + 7 + 7


def write_mask(kaist, name):
    mask = kaist / "masks" / name[:10] / "lwir" / f"{name[11:]}.png"
    mask.parent.mkdir(parents=True)
    cv2.imwrite(str(mask), np.full((512, 640), 255, np.uint8))


def test_real_masks_count_on_any_kaist_frame(kaist):
    names = ["set00/V000/I00014", "set06/V000/I00024"]  # in none of the paper's selections
    for name in names:
        write_mask(kaist, name)
    splits = load_splits(kaist)
    assert [sample.name for sample in (*splits.mask_train, *splits.mask_test)] == names


@pytest.mark.parametrize("has_own_test_labels", [True, False])
def test_the_improved_test_labels_may_lie_in_a_file_elsewhere(kaist, tmp_path, has_own_test_labels):
    if not has_own_test_labels:
        shutil.rmtree(kaist / "annotations" / "set06")
    images = [{"id": n, "im_name": f"set06/V000/I000{number}"} for n, number in enumerate((19, 39))]
    people = [{"id": 0, "image_id": 1, "category_id": 1, "bbox": [90, 90, 30, 70], "occlusion": 0}]
    labels = tmp_path / "downloads" / "improved.json"
    labels.parent.mkdir()
    labels.write_text(json.dumps({"images": images, "annotations": people}))
    splits = load_splits(kaist, test_labels=labels)
    assert [sample.boxes.tolist() for sample in splits.test] == [[], [[90, 90, 120, 160]]]
    assert [sample.boxes.tolist() for sample in splits.mask_test] == [[[90, 90, 120, 160]]]
    assert (splits.name, len(splits.train)) == ("kaist", 8)
    write_mask(kaist, "set06/V000/I00039")
    assert load_splits(kaist, test_labels=labels).test.samples[1].read_mask().all()
