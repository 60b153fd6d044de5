import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from warmsight import Detector
from warmsight.datasets import Dataset, Sample
from warmsight.frames.generated_scene import generate_scene
from warmsight.saliency import pipeline
from warmsight.saliency.fusion import to_8_bit
from warmsight.saliency.static import static_saliency
from warmsight.training.export import export
from warmsight.training.tasks import TASKS, load_recipe
from warmsight.training.train import train
from warmsight.training.training_sets import TrainingSet
from warmsight.training.weights import load_weights

TINY = {"backbone": "test_resnet", "pretrained": False, "steps": 2, "batch_size": 2}
CHANGES = {
    "picanet": {"size": 64, "widths": [8] * 6, "lstm_width": 4, "local_width": 4},
    "r3net": {"crop": 64, "width": 8},
    "faster-rcnn": {"resize": {"min_short_side": 96, "max_short_side": 96}, "empty_frames": True},
}
FUSED = {"input": "fused", "saliency_from": "spectral-residual"}
NO_BOXES = np.zeros((0, 4))


def tiny_recipe(name, **changes):
    return load_recipe(name, TINY | CHANGES[name] | changes)


def tiny_task(name, samples, **changes):
    return TASKS[name](tiny_recipe(name, **changes), [TrainingSet("tiny", samples, [])])


def saved(path, grey, boxes, mask=None):
    cv2.imwrite(str(path), grey)
    read_mask = None if mask is None else lambda: mask
    return Sample(
        path.stem, path, grey.shape[::-1], boxes, np.zeros(len(boxes), int), NO_BOXES, read_mask=read_mask
    )


@pytest.fixture
def figure(tmp_path):
    """One bright figure, left of the middle, whose mask and box are exact."""
    grey = np.full((64, 80), 30, np.uint8)
    grey[12:52, 20:36] = 220
    return saved(tmp_path / "figure.png", grey, np.array([[20.0, 12, 36, 52]]), grey > 100)


@pytest.mark.parametrize("name", CHANGES)
def test_every_network_takes_a_batch_with_no_people(name, tmp_path):
    frames = [saved(tmp_path / f"{width}.png", generate_scene(width, 64)[0], NO_BOXES) for width in (64, 80)]
    task = tiny_task(name, frames)
    network = task.build_network(pretrained=False)
    examples = [task.example(0, slot, np.random.default_rng(slot))[1] for slot in range(len(task.samples))]
    loss = sum(task.losses(network, task.collate(examples)).values())
    loss.backward()
    assert 0 < loss < np.inf
    assert all(weight.grad.isfinite().all() for weight in network.parameters() if weight.requires_grad)


@pytest.mark.parametrize("name", ["picanet", "r3net"])
@pytest.mark.parametrize("augmentation", [{}, {"zoom": 1.5, "rotation": 10, "on_person": 1}])
def test_masks_move_with_their_frames(name, augmentation, figure):
    task, crops = tiny_task(name, [figure], augmentation=augmentation), set()
    for seed in range(12):
        (grey,), (mask, _) = task.example(0, 0, np.random.default_rng(seed))[1]
        assert grey[mask == 1].min() > 100
        assert grey[mask == 0].max() < 135
        crops.add(grey.tobytes())
    assert len(crops) > 6


def test_frames_without_masks_are_used_only_when_none_has_one(figure):
    bare = replace(figure, read_mask=None)
    assert tiny_task("r3net", [figure, bare]).samples == [figure]
    (grey,), (mask, _) = tiny_task("r3net", [bare]).example(0, 0, np.random.default_rng(0))[1]
    assert (mask == (grey > 100)).mean() > 0.98


@pytest.mark.parametrize("name", ["picanet", "r3net"])
def test_in_an_ignore_region_only_masked_people_carry_loss(name, figure):
    task = tiny_task(
        name, [replace(figure, ignore=np.array([[0.0, 0, 80, 64]]))], augmentation={}, dice_weight=1
    )
    _, targets = batch = task.collate([task.example(0, 0, np.random.default_rng(0))[1]])
    logits = torch.zeros(1, 1, 64, 64, requires_grad=True)
    sum(task.losses(lambda _: [logits] * len(task.loss_weights), batch).values()).backward()
    assert targets[:, 0].any()
    assert torch.equal(logits.grad != 0, targets[:, :1] == 1)


def test_an_epoch_shows_each_frame_plain_and_mirrored_with_its_boxes(figure):
    task = tiny_task("faster-rcnn", [figure, replace(figure, boxes=NO_BOXES)], empty_frames=False)
    assert len(task.samples) == 2
    boxes = []
    for slot in range(2):
        frame, targets = task.example(0, slot, np.random.default_rng(0))[1]
        left, top, width, height = cv2.boundingRect((frame[0] > 125).numpy().view(np.uint8))
        assert targets.people.tolist() == [[left, top, left + width, top + height]]
        boxes.append(left)
    assert sorted(boxes) == [30, 66]


def test_a_boxed_person_whom_the_mask_leaves_out_is_not_taught_as_background(figure):
    forgetful = replace(figure, read_mask=lambda: np.zeros((64, 80), bool))
    (grey,), (mask, _) = tiny_task("r3net", [forgetful]).example(0, 0, np.random.default_rng(0))[1]
    assert mask[grey > 200].mean() > 0.9


def test_boxes_move_with_their_crops_and_a_person_who_is_mostly_cut_off_is_ignored(figure):
    resize = {"min_short_side": 192, "max_short_side": 192}
    task = tiny_task("faster-rcnn", [figure], resize=resize, crops={"side": 128, "zoom": 1.5})
    counts = set()
    for seed in range(30):
        frame, targets = task.example(0, 0, np.random.default_rng(seed))[1]
        left, top, width, height = cv2.boundingRect((frame[0] > 125).numpy().view(np.uint8))
        for box in targets.people:
            np.testing.assert_allclose(box, [left, top, left + width, top + height], atol=1)
        counts.add((len(targets.people), len(targets.ignore)))
    assert counts == {(1, 0), (0, 1)}


def test_a_joint_models_head_makes_the_maps_in_training_and_in_the_export(figure, tmp_path):
    changes = {"steps": 1, "batch_size": 2, "pretrained": False, "crops.side": 64}
    changes |= {"resize": CHANGES["faster-rcnn"]["resize"], "input": "fused", "saliency_from": "default"}
    recipe = load_recipe("faster-rcnn-light", changes)
    train([Dataset(tmp_path, "yolo", [figure])], recipe, tmp_path / "run")
    exported = export(tmp_path / "run", tmp_path / "model.zip")
    expected = pipeline.SaliencyMaker("default", threads=1)(
        cv2.imread(str(figure.image), cv2.IMREAD_GRAYSCALE)
    )
    np.testing.assert_allclose(Detector(exported, threads=1)(figure.image).saliency, expected, atol=1e-6)
    task = TASKS["faster-rcnn"](recipe)
    for _ in ("made", "cached"):
        np.testing.assert_array_equal(task.read_input(figure)[..., 2], to_8_bit(expected))


def test_the_schedules_are_the_papers(figure):
    def rates(name):
        task = tiny_task(name, [figure], steps=100)
        groups = task.optimiser(task.build_network(pretrained=False)).param_groups
        settings = [(group["lr"], group["momentum"], group["weight_decay"]) for group in groups]
        return settings, [task.rate_factor(step) for step in (0, 49, 50)]

    quick_biases = [(0.001, 0.9, 0.0005), (0.002, 0.9, 0)]
    assert rates("picanet") == ([(0.01, 0.9, 0.0005), (0.001, 0.9, 0.0005)], [1, 1, 0.1])
    assert rates("r3net") == (quick_biases, [1, 0.51**0.9, 0.5**0.9])
    assert rates("faster-rcnn") == (quick_biases, [1, 1, 1])


def test_the_saliency_channel_reaches_the_detector_in_training(figure):
    resize = {"min_short_side": 64, "max_short_side": 64}
    task = tiny_task("faster-rcnn", [figure], resize=resize, **FUSED)
    frame, targets = task.example(0, [task.index_in_turn(0, slot) for slot in (0, 1)].index(0), None)[1]
    grey = cv2.imread(str(figure.image), cv2.IMREAD_GRAYSCALE)
    np.testing.assert_array_equal(frame, [grey, grey, to_8_bit(static_saliency(grey, "spectral-residual"))])
    pixels = frame[None].float().requires_grad_()
    sum(task.losses(task.build_network(pretrained=False), (pixels, [targets])).values()).backward()
    assert pixels.grad[0, 2].any()


def test_a_trained_faster_rcnn_runs_in_detector_and_reads_its_saliency_channel(figure, tmp_path, monkeypatch):
    recipe = tiny_recipe("faster-rcnn", **FUSED)
    model = train([Dataset(Path("tiny"), "yolo", [figure])], recipe, tmp_path / "run")
    grey, task = generate_scene(120, 96)[0], TASKS["faster-rcnn"](recipe)
    network = task.build_network(pretrained=False).eval()
    load_weights(network, model)
    fused = np.stack([grey, grey, to_8_bit(static_saliency(grey, "spectral-residual"))])
    best = network.detect(torch.from_numpy(fused)[None])[1].max().item()
    assert Detector(model, threads=1).find(grey, 0).scores[0] == pytest.approx(best, abs=1e-5)

    monkeypatch.setattr(pipeline, "static_saliency", lambda grey, method: np.ones(grey.shape, np.float32))
    assert Detector(model, threads=1).find(grey, 0).scores[0] != pytest.approx(best, abs=1e-5)


def test_a_fused_model_does_not_depend_on_where_its_saliency_model_lay(figure, tmp_path):
    data, maps, fused = [Dataset(tmp_path, "yolo", [figure])], tmp_path / "maps", tmp_path / "fused"
    train(data, tiny_recipe("r3net"), maps)
    first = train(data, tiny_recipe("faster-rcnn", input="fused", saliency_from=str(maps)), fused)
    assert str(tmp_path) not in first.manifest.model_dump_json()

    moved = maps.rename(tmp_path / "moved")
    train(data, tiny_recipe("faster-rcnn", input="fused", saliency_from=str(moved)), fused, resume=True)
    shutil.rmtree(moved)
    tuned = train(data, tiny_recipe("faster-rcnn"), tmp_path / "tuned", start_from=fused)
    assert tuned.manifest.stages.detector.input == "fused"
    assert tuned.read("saliency.onnx") == first.read("saliency.onnx")
