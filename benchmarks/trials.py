"""Train short runs that differ in one choice each, and print the table of docs/design-trials.md.

python benchmarks/trials.py PATH/TO/data [--runs runs/trials]
"""

import argparse
from pathlib import Path

import numpy as np

from warmsight import Detector
from warmsight.datasets import read_frame
from warmsight.evaluation.comparison import compare
from warmsight.training.run import Run
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train
from warmsight.training.training_sets import load_training_sets

RECIPE = Path(__file__).with_name("trial.yaml")
DATASETS = ("msrs", "camel", "hit-uav", "coco-grey", "ltd")
TRIALS = {
    "no-saliency": {"saliency": False},
    "no-saliency-seed-1": {"saliency": False, "seed": 1},
    "gate": {},
    "gate-seed-1": {"seed": 1},
    "add": {"feedback": "add"},
    "gate-adamw": {"optimiser": "adamw"},
    "gate-higher-rate": {"learning_rate": 0.005},
    "gate-no-pasting": {"phases.0.augmentation.pasted": 0},
}
COLUMNS = {"ltd": "ap50", "camel": "ap50", "msrs": "ap50", "msrs, day": "lamr"}


def rescored(people):
    """Each score times the fourth root of the map's mean in the middle of its box."""
    centres, quarters = (
        (people.xyxy[:, :2] + people.xyxy[:, 2:]) / 2,
        (people.xyxy[:, 2:] - people.xyxy[:, :2]) / 4,
    )
    middles = np.hstack([centres - quarters, centres + quarters + 1]).astype(int)
    means = np.array([people.saliency[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in middles])
    return type(people)(people.xyxy, people.scores * means**0.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/trials"))
    options = parser.parse_args()
    datasets = [options.data / name for name in DATASETS]
    for name, changes in TRIALS.items():
        if not Run(options.runs / name).finished:
            train(datasets, load_recipe(RECIPE, changes), options.runs / name, resume=True)

    comparisons = {}
    for source in load_training_sets(datasets, load_recipe(RECIPE)):
        if source.name not in COLUMNS:
            continue
        found = {}
        for name in TRIALS:
            detector = Detector(options.runs / name)
            found[name] = [detector.find(read_frame(sample), 0.05) for sample in source.validation]
        found["gate, rescored by the map"] = [rescored(people) for people in found["gate"]]
        comparisons[source.name] = compare(source.validation, found)

    print("| Trial |", " | ".join(f"{column} {metric}" for column, metric in COLUMNS.items()), "|")
    for row, name in enumerate(found):
        cells = []
        for column, metric in COLUMNS.items():
            dataset, _, condition = column.partition(", ")
            result = comparisons[dataset].results[row]
            cells.append(f"{100 * getattr(result[condition or 'all'], metric):.1f}")
            if ends := result.intervals[condition or "all"].get(f"{metric}_difference"):
                cells[-1] += f" ({100 * ends[0]:+.1f} to {100 * ends[1]:+.1f})"
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
