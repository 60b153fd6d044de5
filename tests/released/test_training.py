"""A run that the released code left four steps from its end, and the model that it ended as."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import warmsight
from warmsight.models.model import load_model

pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.numpy")

RESUME = ("train", "street", "photos", "--recipe", "recipe.yaml", "--out", "run", "--resume")


def test_the_run_ends_with_its_terms_and_held_out_frames(cli):
    outcome = cli(*RESUME)
    assert outcome.status == 0, outcome.err
    assert [(each.name, each.frames, each.terms) for each in load_model("run").manifest.data] == [
        ("street", 9, "Generated streets. Apache-2.0."),
        ("photos", 4, "Generated stand-ins for photos. CC0."),
    ]
    assert warmsight.evaluate("street", model="run", threads=1).results[0]["all"].ap50 > 0.9


def test_the_run_takes_the_steps_that_the_released_code_took(cli):
    """The batches, and so the steps, depend on `photos`, `hold_out` and the phase's `weights`."""
    stopped = safetensors.load_file("run/checkpoint.safetensors")
    with zipfile.ZipFile("model.zip") as archive:
        released = safetensors.load(archive.read("detector.safetensors"))
    assert cli(*RESUME).status == 0
    resumed = safetensors.load_file("run/model/detector.safetensors")
    names = [name for name in released if name.endswith(".weight")]
    moved = np.concatenate([(released[name] - stopped[f"average/{name}"]).ravel() for name in names])
    astray = np.concatenate([(released[name] - resumed[name]).ravel() for name in names])
    assert np.linalg.norm(astray) < 0.05 * np.linalg.norm(moved)  # processors round differently


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("photos: [photos]", "photos: []"),
        ("0[0-2]*", "0[3-5]*"),
        ("street: 2", "street: 3"),
        ("CC0", "CC BY"),
    ],
)
def test_the_run_is_not_resumed_with_another_setting(old, new, cli):
    recipe = Path("recipe.yaml")
    recipe.write_text(recipe.read_text().replace(old, new))
    outcome = cli(*RESUME)
    assert (outcome.status, "was started with another" in outcome.err) == (2, True)


def test_the_model_is_fine_tuned_and_exported(cli):
    assert cli("train", "street", "--from", "model.zip", "--out", "tuned", "--set", "steps=1").status == 0
    assert "Generated streets. Apache-2.0." in [each.terms for each in load_model("tuned").manifest.data]
    assert cli("export", "model.zip", "--precision", "fp32", "--out", "again.onnx").status == 0
    assert warmsight.evaluate("street", model="again.onnx", threads=1).results[0]["all"].ap50 == 1
