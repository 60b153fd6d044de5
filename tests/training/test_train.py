import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from warmsight import UsageError, load_dataset
from warmsight.models.model import load_model
from warmsight.training.tasks import RECIPES, TASKS, inherit, load_recipe
from warmsight.training.training_sets import load_training_sets

NOTHING_HELD = load_recipe("joint", {"validation.fraction": 0})


def test_a_new_network_learns(cli, scenes, tiny, tmp_path):
    settings = ["--set", "steps=80", "--set", "learning_rate=0.004", "--set", "checkpoint_seconds=100"]
    assert cli("train", scenes, "--recipe", tiny, "--out", tmp_path / "run", *settings).status == 0
    scored = cli("evaluate", scenes, "--model", tmp_path / "run", "--json")
    assert json.loads(scored.out)["results"][0]["all"]["ap50"] > 0.4


def test_a_run_holds_its_recipe_credits_and_curves(run):
    manifest = load_model(run).manifest
    assert manifest.recipe["steps"] == 24
    assert manifest.data[:-1] == load_model("default").manifest.data
    assert (manifest.data[-1].name, manifest.data[-1].frames) == ("scenes", 33)
    curves = EventAccumulator(str(run / "tensorboard")).Reload().Tags()["scalars"]
    assert {"loss/box", "validation/ap50"} <= set(curves)


def test_validation_is_cut_from_train_and_test_is_never_read(scenes):
    (source,) = load_training_sets([load_dataset(scenes)], load_recipe("joint", {"validation.fraction": 0.2}))
    train, held = ({sample.name for sample in part} for part in (source.train, source.validation))
    assert (len(train), len(held)) == (32, 8)
    assert train | held == {sample.name for sample in load_dataset(scenes, "train")}
    (source,) = load_training_sets([scenes], load_recipe("joint", {"datasets.scenes.hold_out": ["1*"]}))
    assert [sample.name for sample in source.validation] == [str(number) for number in range(10, 20)]


def test_nothing_is_overwritten_by_accident(cli, scenes, tiny, run):
    before = (run / "checkpoint.safetensors").read_bytes()
    command = ["train", scenes, "--recipe", tiny, "--from", "default", "--out"]
    for arguments, status, message in [
        ([run], 2, "add --resume"),
        ([run, "--resume", "--set", "seed=5"], 2, "another seed"),
        ([scenes, "--resume"], 2, "not an empty folder"),
        ([run, "--resume"], 0, "finished already"),
    ]:
        outcome = cli(*command, *arguments)
        assert outcome.status == status and message in outcome.err
    assert (run / "checkpoint.safetensors").read_bytes() == before


def test_a_missing_picture_stops_the_run_before_it_starts(cli, scenes, tiny, tmp_path):
    shutil.copytree(scenes, tmp_path / "data")
    (tmp_path / "data/images/train/07.png").write_bytes(b"")
    outcome = cli("train", tmp_path / "data", "--recipe", tiny, "--out", tmp_path / "run")
    assert outcome.status == 1 and "07.png" in outcome.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_load_by_name(path):
    assert load_recipe(path.stem) == load_recipe(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stepz": 3}, "stepz"),
        ({"network": "yolo"}, "one of joint"),
        ({"phases": [{"until": 0.5}]}, "end at 1"),
        ({"steps.deep.er": 1}, "no setting"),
        ({"input": "fused"}, "saliency_from"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(UsageError, match=message):
        load_recipe("joint", changes)


def test_a_copy_of_a_test_frame_is_not_trained_on(scenes, tmp_path):
    shutil.copytree(scenes, tmp_path / "data")
    shutil.copy(scenes / "images/test/41.png", tmp_path / "data/images/train/07.png")
    (source,) = load_training_sets([tmp_path / "data"], NOTHING_HELD)
    assert len(source.train) == 39 and "07" not in {sample.name for sample in source.train}


def test_fine_tuning_keeps_the_shape_and_scale_of_its_model(run):
    start = load_model(run)
    recipe = inherit(load_recipe("finetune", {"nms_iou": 0.3}), start)
    assert (recipe.resize.max_short_side, recipe.nms_iou) == (128, 0.3)
    with pytest.raises(UsageError, match="is a joint model"):
        inherit(load_recipe("r3net"), start)


def test_an_epoch_on_more_processes_than_the_batch_holds_each_frame_once(scenes):
    task = TASKS["faster-rcnn"](
        load_recipe("faster-rcnn", {"epochs": 1}), load_training_sets([scenes], NOTHING_HELD)
    )
    task.processes = 2
    seen = [
        task.index_in_turn(step, slot) for step in range(task.steps) for slot in range(task.batch_size(step))
    ]
    assert sorted(seen) == list(range(len(task.samples)))


def test_a_run_that_is_older_than_a_setting_goes_on(cli, scenes, tiny, run, tmp_path):
    old = shutil.copytree(run, tmp_path / "old")
    plan = json.loads((old / "run.json").read_text())
    del plan["phases"][0]["augmentation"]["clutter"]
    (old / "run.json").write_text(json.dumps(plan))
    assert cli("train", scenes, "--recipe", tiny, "--from", "default", "--out", old, "--resume").status == 0
