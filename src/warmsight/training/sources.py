"""The data sets of a run, each cut into frames to train on and frames to validate on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from warmsight.datasets import Dataset, load_dataset
from warmsight.datasets.checks import mend_dataset
from warmsight.datasets.dataset import Sample
from warmsight.datasets.recognition import data_root
from warmsight.errors import InputError, UsageError
from warmsight.training.recipe import Validation

VALIDATION_RUNS = 4  # stretches of neighbouring frames, so that near copies do not straddle the cut


@dataclass(frozen=True)
class Source:
    name: str
    train: list[Sample]
    validation: list[Sample]


def load_sources(
    datasets: Sequence[str | Path | Dataset],
    validation: Validation,
    person: str | None = None,
    images: str | Path | None = None,
) -> list[Source]:
    """Read and check each data set's training frames. No frame of a `val` or `test` split is trained on."""
    sources: list[Source] = []
    for given in datasets:
        dataset = given if isinstance(given, Dataset) else _load(given, person, images)
        training = replace(dataset, samples=[sample for sample in dataset if sample.split in (None, "train")])
        if not len(training):
            raise InputError("has no training frames, only other splits", dataset.path)
        mended = mend_dataset(training, [sample for sample in dataset if sample.split == "test"])
        name = data_root(dataset.path.resolve()).name
        if name in (source.name for source in sources):
            name = f"{name}-{len(sources) + 1}"
        sources.append(Source(name, *_cut(list(mended), validation, validation.hold_out.get(name))))
    if not any(len(sample.boxes) or sample.read_mask for source in sources for sample in source.train):
        raise UsageError("there is no labelled person to train on")
    return sources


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
) -> tuple[list[Sample], ...]:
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
    return tuple([samples[index] for index in np.flatnonzero(chosen)] for chosen in (~held, held))
