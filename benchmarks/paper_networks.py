"""Each full-size network of the paper preset learns a few real frames on the CPU.

python benchmarks/paper_networks.py DATASET [--network NAME] [--set KEY=VALUE]

The networks, losses and optimisers are the preset's. The length, batch, precision and frame size suit a CPU,
and the detector's rate is tripled. Each exported model is scored on the frames that it learned, which shows
that it can learn, and nothing about accuracy.
"""

import argparse
import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from warmsight import Dataset, load_dataset
from warmsight.datasets import Sample
from warmsight.frames import prepare_frame
from warmsight.models.model import Model
from warmsight.saliency.map_files import save_png
from warmsight.saliency.pipeline import squeeze_to
from warmsight.study.design import load_design
from warmsight.training.in_memory_model import in_memory_model
from warmsight.training.tasks import TASKS, load_recipe, parse_changes
from warmsight.training.train import train
from warmsight.training.training_sets import TrainingSet
from warmsight.training.validation import validate

FRAMES = 3
HEIGHT = 300  # pixels; R3Net's crop
PASS_MARK = 0.6
SHORT = {
    "picanet": {"steps": 60, "batch_size": 1},
    "r3net": {"steps": 40, "batch_size": FRAMES},
    "faster-rcnn": {
        "steps": 130,
        "learning_rate": 0.003,
        "resize": {"min_short_side": HEIGHT, "max_short_side": HEIGHT},
    },
}


def few_frames(path: str, folder: Path) -> Dataset:
    """Small copies of the training frames with masks that hold the most large people."""
    dataset = load_dataset(path, "train")
    masked = [sample for sample in dataset if sample.read_mask and len(sample.boxes)]
    masked.sort(key=lambda each: -len(each.boxes) * np.min(each.boxes[:, 3] - each.boxes[:, 1]) ** 2)
    copies = [shrunk(sample, folder / f"{index}.png") for index, sample in enumerate(masked[:FRAMES])]
    return replace(dataset, samples=copies)


def shrunk(sample: Sample, image: Path) -> Sample:
    scale = HEIGHT / sample.size[1]
    size = (round(sample.size[0] * scale), HEIGHT)
    save_png(image, squeeze_to(prepare_frame(sample.image), size))
    mask = squeeze_to(sample.read_mask() * np.uint8(255), size) >= 128
    labels = {"boxes": sample.boxes * scale, "ignore": sample.ignore * scale, "read_mask": mask.copy}
    return replace(sample, image=image, size=size, mask_file=None, **labels)


def score(model: Model, frames: Dataset) -> tuple[str, float]:
    figures = validate(model, [TrainingSet("learned", [], list(frames))], false_alarms_per_frame=1)
    return ("AP50", figures["ap50"]) if "ap50" in figures else ("F-measure", figures["f_beta"])


def main(scratch: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--network", choices=SHORT, action="append")
    parser.add_argument("--set", default=[], action="append", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("warmsight").setLevel(logging.INFO)

    frames, design, failed = few_frames(arguments.dataset, scratch), load_design("paper"), False
    recipes = {recipe.network: recipe for recipe in (*design.networks.values(), design.detector)}
    for name in arguments.network or SHORT:
        changes = SHORT[name] | {"mixed_precision": "auto", "checkpoint_seconds": 3600}
        recipe = load_recipe(recipes[name], changes | parse_changes(arguments.set))
        task = TASKS[name](recipe)
        torch.manual_seed(recipe.seed)
        metric, before = score(in_memory_model(task, task.build_network(recipe.pretrained)), frames)
        _, after = score(train([frames], recipe, scratch / name), frames)
        print(f"{name} on {recipe.backbone}, {recipe.steps} steps: {metric} {before:.2f} to {after:.2f}")
        failed |= after < PASS_MARK
    return int(failed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(Path(scratch)))
