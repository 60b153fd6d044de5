"""The data sets of a run, each cut into frames to train on and frames to validate on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import compress
from pathlib import Path

import numpy as np

from warmsight.datasets import Dataset, load_dataset
from warmsight.datasets.checks import mend_dataset
from warmsight.datasets.dataset import Sample
from warmsight.datasets.recognition import data_root
from warmsight.errors import InputError, UsageError
from warmsight.training.recipe import DatasetEntry, Recipe, Validation
from warmsight.training.unlabelled import AS_WRITTEN, model_labelled

VALIDATION_RUNS = 4  # stretches of neighbouring frames, so that near copies do not straddle the cut


@dataclass(frozen=True)
class TrainingSet:
    name: str
    train: list[Sample]
    validation: list[Sample]
    entry: DatasetEntry = field(default_factory=DatasetEntry)


def load_training_sets(
    datasets: Sequence[str | Path | Dataset],
    recipe: Recipe,
    person: str | None = None,
    images: str | Path | None = None,
    model_labels: Path | None = None,
) -> list[TrainingSet]:
    """Read and check the training frames of `datasets`, and of those whose path the recipe gives.

    No frame of a `val` or `test` split is trained on. Unlabelled data is labelled into `model_labels`.
    """
    training_sets: list[TrainingSet] = []
    for name, given in _by_name(datasets, recipe).items():
        entry = recipe.datasets.get(name, DatasetEntry())
        options = entry.frames
        if isinstance(given, Dataset):
            dataset = given
        elif entry.unlabelled and model_labels:
            dataset = model_labelled(Path(given), entry.unlabelled, options, model_labels / name)
            options = AS_WRITTEN
        else:
            dataset = _load(given, entry.person or person, images)
        training = replace(dataset, samples=[sample for sample in dataset if sample.split in (None, "train")])
        if not len(training):
            raise InputError("has no training frames, only other splits", dataset.path)
        mended = mend_dataset(training, [sample for sample in dataset if sample.split == "test"])
        samples = [replace(sample, options=options) for sample in mended]
        train, validation = _cut(samples, recipe.validation, entry.hold_out)
        training_sets.append(TrainingSet(name, train, validation, entry))
    if not any(len(sample.boxes) or sample.read_mask for each in training_sets for sample in each.train):
        raise UsageError("there is no labelled person to train on")
    return training_sets


def check_names(recipe: Recipe, training_sets: Sequence[TrainingSet]) -> None:
    """A mistyped name would silently lose its setting, and frames meant to validate would be trained on."""
    names = [training_set.name for training_set in training_sets]
    if unknown := recipe.named_datasets().difference(names):
        raise UsageError(
            f"the recipe names data sets that were not given: {', '.join(sorted(unknown))}; "
            f"those given go by {', '.join(names)}"
        )
    for training_set in training_sets:
        for pattern in training_set.entry.hold_out or ():
            if not any(fnmatchcase(sample.name, pattern) for sample in training_set.validation):
                example = (training_set.train or training_set.validation)[0].name
                raise UsageError(
                    f"hold_out: no frame of {training_set.name} fits {pattern}; one is named {example}"
                )


def _by_name(datasets: Sequence[str | Path | Dataset], recipe: Recipe) -> dict[str, str | Path | Dataset]:
    """A data set that is given goes by its folder's name, and wins over the recipe's path for that name."""
    named: dict[str, str | Path | Dataset] = {}
    for given in datasets:
        name = data_root(Path(given.path if isinstance(given, Dataset) else given).resolve()).name
        named[f"{name}-{len(named) + 1}" if name in named else name] = given
    for name, entry in recipe.datasets.items():
        if entry.path is not None:
            named.setdefault(name, entry.path)
    if not named:
        raise UsageError("give a data set to train on, or a recipe that has its path")
    return named


def _load(path: str | Path, person: str | None, images: str | Path | None) -> Dataset:
    """The training frames, with the test frames so that copies of those can be kept out."""
    try:
        dataset = load_dataset(path, "train", person, images=images)
    except UsageError:
        return load_dataset(path, None, person, images=images)  # a data set without splits
    with suppress(UsageError):  # or without a test split
        dataset = replace(dataset, samples=[*dataset, *load_dataset(path, "test", person, images=images)])
    return dataset


def _cut(
    samples: list[Sample], validation: Validation, patterns: list[str] | None
) -> tuple[list[Sample], list[Sample]]:
    samples = sorted(samples, key=lambda sample: sample.name)
    if patterns is not None:
        held = np.array(
            [any(fnmatchcase(sample.name, pattern) for pattern in patterns) for sample in samples]
        )
    else:
        held = np.zeros(len(samples), bool)
        count = min(int(len(samples) * validation.fraction), validation.most_frames)
        parts = np.array_split(np.arange(len(samples)), VALIDATION_RUNS)
        for part, share in zip(parts, np.array_split(np.arange(count), VALIDATION_RUNS), strict=True):
            held[part[(len(part) - len(share)) // 2 :][: len(share)]] = True
    return list(compress(samples, ~held)), list(compress(samples, held))
