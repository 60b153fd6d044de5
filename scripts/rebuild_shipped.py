"""Train the shipped networks, write their models into the package, and set their thresholds.

python scripts/rebuild_shipped.py PATH/TO/data [--runs runs] [--only small|accurate]

Repeat the command to resume it.
"""

import argparse
import logging
import subprocess
import sys
from pathlib import Path

from warmsight import FrameOptions
from warmsight.files import write_atomically
from warmsight.labelling import label
from warmsight.models.manifest import Manifest, Resize
from warmsight.models.model import SHIPPED, Model, load_model
from warmsight.training.export.packaging import rebuild, with_stage
from warmsight.training.run import Run
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train
from warmsight.training.training_sets import load_training_sets
from warmsight.training.validation import validate

THERMAL = ("msrs", "camel", "ltd", "hit-uav")
HIDING_CLIPS = ("0114_1551", "0114_1611")  # of M3SVD; scored on, and so never trained on
ACCURACY = Path(__file__).parents[1] / "benchmarks" / "accuracy.py"


def short_side(pixels: int, max_enlargement: float) -> Resize:
    return Resize(min_short_side=pixels, max_short_side=pixels, max_enlargement=max_enlargement)


SMALL_LOOKS = {
    "default": {"resize": short_side(512, 4), "overview": short_side(192, 2)},
    "fast": {"resize": short_side(384, 3)},
    "fine": {"resize": short_side(704, 4), "overview": short_side(192, 2)},
}
ACCURATE_LOOKS = {"resize": short_side(448, 4), "overview": short_side(192, 2)}


def build_small(data: Path, runs: Path) -> None:
    folders = [data / name for name in (*THERMAL, "coco-grey", "dogs-people")]
    thermal, recipe = folders[: len(THERMAL)], load_recipe("shipped")
    quantised = rebuild(trained("shipped", folders, runs), "int8", thermal)
    sources = load_training_sets(thermal, recipe)
    for name, looks in SMALL_LOOKS.items():
        model = with_stage(quantised, nms_iou=0.45, **looks)
        figures = validate(model, sources, recipe.validation.false_alarms_per_frame)
        ship(name, model, model.manifest.model_copy(update={"validation": figures}))


def build_accurate(data: Path, runs: Path) -> None:
    folders = [data / name for name in load_recipe("accurate-start").datasets]
    start, labelled = trained("accurate-start", folders, runs), runs / "m3svd"
    if not labelled.exists():
        clips = [clip for clip in sorted((data / "m3svd").glob("*.mp4")) if clip.stem not in HIDING_CLIPS]
        teacher, white_hot = rebuild(start, "int8", ()), FrameOptions(polarity="white-hot")
        label(
            clips,
            labelled,
            frames=240,
            format="coco",
            model=teacher,
            masks=True,
            validation_share=0,
            options=white_hot,
        )
    quantised = rebuild(trained("accurate", [*folders, labelled], runs, start), "int8", ())
    graph = quantised.read("detector.onnx")
    stage = {"graph": "accurate.onnx", "weights": "accurate.onnx", **ACCURATE_LOOKS}
    manifest = with_stage(quantised, **stage).manifest
    ship("accurate", Model("accurate", manifest, lambda _: graph), manifest)


def trained(recipe: str, folders: list[Path], runs: Path, start: Model | None = None) -> Model:
    if not Run(runs / recipe).finished:
        train(folders, recipe, runs / recipe, start_from=start, resume=True)
    return load_model(runs / recipe)


def ship(name: str, model: Model, manifest: Manifest) -> None:
    for file_name in manifest.file_names():
        write_atomically(SHIPPED / file_name, model.read(file_name))
    write_atomically(SHIPPED / f"{name}.json", manifest.model_dump_json(indent=2) + "\n")


STEPS = {"small": build_small, "accurate": build_accurate}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--only", choices=STEPS, action="append")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for step in options.only or STEPS:
        STEPS[step](options.data, options.runs)
        names = list(SMALL_LOOKS) if step == "small" else [step]
        subprocess.run([sys.executable, ACCURACY, options.data, *names, "--set-thresholds"], check=True)
