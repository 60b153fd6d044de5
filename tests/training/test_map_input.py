"""Detectors that read a saliency map: training and detection must scale it alike."""

import json

import numpy as np
import pytest

from warmsight.models.model import load_model
from warmsight.networks.joint import MAP_SCALE
from warmsight.training.shipped_networks import load_network
from warmsight.training.tasks import TASKS, load_recipe
from warmsight.training.train import train
from warmsight.training.training_sets import load_training_sets

FUSED = {"input": "fused", "saliency_from": "spectral-residual"}


def first_crop(scenes, recipe, level):
    task = TASKS["joint"](recipe, load_training_sets([scenes], recipe))
    task.stored_maps = lambda sample: np.full(sample.size[::-1], level, np.uint8)
    return task.example(0, 0, np.random.default_rng(1))[1].pixels


@pytest.mark.parametrize("kind", ["fused", "saliency"])
def test_a_crop_keeps_the_maps_scale_and_the_frames_contrast(kind, scenes, tiny):
    recipe = load_recipe(tiny, {**FUSED, "input": kind, "phases.0.augmentation.sensor": 1})
    faint, sure = first_crop(scenes, recipe, 20), first_crop(scenes, recipe, 255)
    assert (faint[..., -1].max(), sure[..., -1].max()) == pytest.approx((20 * MAP_SCALE, 255 * MAP_SCALE))
    np.testing.assert_array_equal(faint[..., :-1], sure[..., :-1])


def test_a_model_and_a_run_from_before_fixed_scales_keep_their_meaning(scenes, tiny, tmp_path):
    run, recipe = tmp_path / "run", load_recipe(tiny, {**FUSED, "steps": 1})
    train([scenes], load_recipe(recipe, {"map_scale": "shared"}), run)
    plan, manifest = (json.loads((run / name).read_text()) for name in ("run.json", "model/manifest.json"))
    del plan["map_scale"], manifest["recipe"]["map_scale"]
    (run / "run.json").write_text(json.dumps(plan))
    (run / "model/manifest.json").write_text(json.dumps(manifest))
    assert not load_network(run).last_is_map

    (run / "model/manifest.json").unlink()
    train([scenes], load_recipe(recipe, {"checkpoint_seconds": 7}), run, resume=True)
    assert load_model(run).manifest.recipe["map_scale"] == "shared"
