"""A teacher, unlabelled frames and a companion, as settings of a recipe."""

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from warmsight import Detector, UsageError, load_dataset
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene
from warmsight.training.shipped_networks import load_network
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train


def unlabelled(scenes, **settings):
    entry = {"path": scenes / "images/test", "unlabelled": {"model": "default", "frames": 4, **settings}}
    return {"steps": 2, "datasets": {"yard": entry}}


def test_a_teacher_adds_its_loss(scenes, tiny, tmp_path):
    train([scenes], load_recipe(tiny, {"steps": 2, "teacher": {"model": "default"}}), tmp_path / "run")
    curves = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert curves.Scalars("loss/teacher")[0].value > 0.1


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
