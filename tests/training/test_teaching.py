"""A teacher, unlabelled frames and a companion, as settings of a recipe."""

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from warmsight import Detector, UsageError, load_dataset
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene
from warmsight.training.joint_recipe import Teacher
from warmsight.training.shipped_networks import load_network
from warmsight.training.tasks import load_recipe
from warmsight.training.teaching import REPEAT_GAP, Teaching
from warmsight.training.train import train


def unlabelled(scenes, **settings):
    entry = {"path": scenes / "images/test", "unlabelled": {"model": "default", "frames": 4, **settings}}
    return {"steps": 2, "datasets": {"yard": entry}}


def test_a_teacher_adds_its_loss(scenes, tiny, tmp_path):
    train([scenes], load_recipe(tiny, {"steps": 2, "teacher": {"model": "default"}}), tmp_path / "run")
    curves = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert curves.Scalars("loss/teacher")[0].value > 0.1


def test_a_taught_crop_comes_back_and_the_teacher_sees_it_once():
    teaching, seen = Teaching(Teacher(model="default", share=0.5, repeats=2)), []
    teaching.network.register_forward_pre_hook(lambda _, crops: seen.append(len(crops[0])))

    def batch(step):
        crops = [teaching.generator(0, step, slot).normal(size=(1, 64, 64)) for slot in range(4)]
        return torch.tensor(np.stack(crops), dtype=torch.float32)

    teaching.output(batch(0))
    remembered = teaching.output(batch(REPEAT_GAP))
    assert torch.equal(batch(REPEAT_GAP)[0], batch(0)[1])
    assert seen == [2, 1]
    fresh = teaching.network(batch(REPEAT_GAP)[:2])
    torch.testing.assert_close(remembered.levels[0].float(), fresh.levels[0], atol=0.5, rtol=0.05)
    torch.testing.assert_close(remembered.mask_logits.float(), fresh.mask_logits, atol=0.5, rtol=0.05)


def test_the_result_is_averaged_with_the_starting_weights(scenes, tiny, tmp_path):
    def weights(share):
        recipe = load_recipe(tiny, {"steps": 2, "start_share": share})
        return load_network(train([scenes], recipe, tmp_path / str(share), start_from="default")).state_dict()

    first, last, mixed = load_network("default").state_dict(), weights(0), weights(0.25)
    name = "network.towers.0.0.weight"
    assert not torch.equal(first[name], last[name])
    torch.testing.assert_close(mixed[name], 0.25 * first[name] + 0.75 * last[name], atol=1e-7, rtol=1e-6)
    with pytest.raises(UsageError, match="--from"):
        train([scenes], load_recipe(tiny, {"start_share": 0.5}), tmp_path / "run")


def test_unlabelled_frames_are_labelled_once_and_trained_on(scenes, tiny, tmp_path):
    recipe, run = load_recipe(tiny, unlabelled(scenes)), tmp_path / "run"
    model = train([], recipe, run, start_from="default")
    assert (model.manifest.data[-1].name, model.manifest.data[-1].frames) == ("yard", 4)
    labelled = load_dataset(run / "model-labelled/yard")
    assert all(sample.boxes_are_model_labelled and len(sample.boxes) for sample in labelled)
    assert train([], recipe, run, start_from="default", resume=True).manifest == model.manifest


def test_a_pattern_that_skips_nothing_is_an_error(scenes, tiny, tmp_path):
    with pytest.raises(UsageError, match="fits 4O"):
        train([], load_recipe(tiny, unlabelled(scenes, skip=["4O*"])), tmp_path / "run")


def test_a_shipped_network_takes_batches_and_finds_the_people():
    (first, _), (second, people) = generate_scene(seed=0), generate_scene(seed=1)
    boxes, scores, saliency = load_network("default")(torch.from_numpy(np.stack([first, second])[:, None]))
    sure = boxes[1, scores[1] > Detector().threshold].detach().numpy()
    assert iou_matrix(people, sure).max(axis=1).min() > 0.5
    assert saliency.shape == (2, 256, 320)
