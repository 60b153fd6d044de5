"""Train the shipped networks, write their models into the package, and set their thresholds.

python scripts/rebuild_shipped.py PATH/TO/data [--runs runs] [--only base|accurate|distilled]

Repeat the command to resume it. Each step starts from the models that the steps before it wrote: the small
network is the large one's companion, and then learns from it.
"""

import argparse
import logging
import subprocess
import sys
from functools import partial
from pathlib import Path

from warmsight.files import write_atomically
from warmsight.models.manifest import Manifest, Resize
from warmsight.models.model import SHIPPED, Model, load_model
from warmsight.training.export.packaging import rebuild, with_stage
from warmsight.training.run import Run
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train
from warmsight.training.training_sets import load_training_sets
from warmsight.training.validation import validate

CALIBRATION_SETS = ("msrs", "camel", "ltd", "hit-uav")
ACCURACY = Path(__file__).parents[1] / "benchmarks" / "accuracy.py"


def short_side(pixels: int, max_enlargement: float) -> Resize:
    return Resize(min_short_side=pixels, max_short_side=pixels, max_enlargement=max_enlargement)


# Steered by the score-only sets. Training shows few large people, so the overview takes them over early.
BEST_HEIGHTS = (40, 120)
OVERVIEW = {"overview": short_side(192, 2), "best_heights": BEST_HEIGHTS}
SMALL_SCALES = {
    "default": {"resize": short_side(512, 4), **OVERVIEW},
    "fast": {"resize": short_side(384, 3), "overview": None},
    "fine": {"resize": short_side(704, 4), **OVERVIEW},
}


def build_small(recipe_name: str, start_from: str | None, data: Path, runs: Path) -> list[str]:
    thermal, recipe = [data / name for name in CALIBRATION_SETS], load_recipe(recipe_name)
    quantised = rebuild(trained(recipe_name, data, runs, start_from), "int8", thermal)
    training_sets = load_training_sets(thermal, recipe)
    for name, scales in SMALL_SCALES.items():
        model = with_stage(quantised, nms_iou=0.45, **scales)
        figures = validate(model, training_sets, recipe.validation.false_alarms_per_frame)
        ship(name, model, model.manifest.model_copy(update={"validation": figures}))
    return list(SMALL_SCALES)


def build_accurate(data: Path, runs: Path) -> list[str]:
    quantised = rebuild(trained("accurate", data, runs), "int8", ())
    graph = quantised.read("detector.onnx")
    manifest = with_stage(quantised, graph="accurate.onnx", weights="accurate.onnx", **OVERVIEW).manifest
    ship("accurate", Model("accurate", manifest, lambda _: graph), manifest)
    return ["accurate"]


def trained(recipe: str, data: Path, runs: Path, start_from: str | None = None) -> Model:
    if not Run(runs / recipe).finished:
        datasets = [data / name for name in load_recipe(recipe).datasets]
        train(datasets, recipe, runs / recipe, start_from=start_from, resume=True)
    return load_model(runs / recipe)


def ship(name: str, model: Model, manifest: Manifest) -> None:
    for file_name in manifest.file_names():
        write_atomically(SHIPPED / file_name, model.read(file_name))
    write_atomically(SHIPPED / f"{name}.json", manifest.model_dump_json(indent=2) + "\n")


STEPS = {
    "base": partial(build_small, "shipped", None),
    "accurate": build_accurate,
    "distilled": partial(build_small, "distilled", "default"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--only", choices=STEPS, action="append")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for step in options.only or STEPS:
        names = STEPS[step](options.data, options.runs)
        subprocess.run([sys.executable, ACCURACY, options.data, *names, "--set-thresholds"], check=True)
