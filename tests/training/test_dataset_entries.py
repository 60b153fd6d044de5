import json
import shutil

import cv2
import numpy as np
import pytest

from warmsight.datasets import read_frame
from warmsight.errors import UsageError
from warmsight.training.tasks import load_recipe
from warmsight.training.training_sets import check_names, load_training_sets


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"datasets.scenez.hold_out": ["1*"]}, "not given: scenez; those given go by scenes"),
        ({"phases": [{"weights": {"Scenes": 2}}]}, "not given: Scenes"),
        ({"datasets.scenes.hold_out": ["1*", "seq1*"]}, r"no frame of scenes fits seq1\*"),
    ],
)
def test_a_mistyped_name_is_an_error(scenes, changes, message):
    recipe = load_recipe("joint", changes)
    with pytest.raises(UsageError, match=message):
        check_names(recipe, load_training_sets([scenes], recipe))


@pytest.mark.parametrize("entry", [{"wieght": 2}, {"weight": -1}, {"frames": {"polarty": "white-hot"}}])
def test_a_wrong_entry_is_named(entry):
    with pytest.raises(UsageError, match=r"datasets\.scenes"):
        load_recipe("joint", {"datasets.scenes": entry})


def test_a_recipe_brings_its_data_and_does_not_store_the_path(cli, scenes, tiny, tmp_path):
    entry = json.dumps({"path": str(scenes), "terms": "Generated."})
    command = ["train", "--recipe", tiny, "--out", tmp_path, "--set", "steps=1", "--from", "default"]
    assert "give a data set" in cli(*command).err
    assert cli(*command, "--set", f"datasets.yard={entry}").status == 0
    manifest = (tmp_path / "model/manifest.json").read_text()
    credit = json.loads(manifest)["data"][-1]
    assert (credit["name"], credit["frames"], credit["terms"]) == ("yard", 33, "Generated.")
    assert scenes.parent.name not in manifest + (tmp_path / "run.json").read_text()


def test_a_stated_polarity_is_never_guessed(scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "data")
    negative = 255 - cv2.imread(str(data / "images/train/00.png"), cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(str(data / "images/train/00.png"), negative)
    for polarity, expected in [("auto", 255 - negative), ("white-hot", negative)]:
        (source,) = load_training_sets(
            [data], load_recipe("joint", {"datasets.data.frames.polarity": polarity})
        )
        np.testing.assert_array_equal(read_frame(source.train[0]), expected)


def test_the_settings_of_format_1_become_entries():
    old = {"terms": {"a": "CC0"}, "photos": ["b"], "validation.hold_out": {"a": ["1*"]}}
    new = {"datasets": {"a": {"terms": "CC0", "hold_out": ["1*"]}, "b": {"photos": True}}}
    assert load_recipe("joint", old) == load_recipe("joint", new)
