"""The frames that a study trains and scores on, and the pictures that it stores for each."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np

from warmsight.datasets import Dataset, Sample, load_dataset, load_evaluation_split
from warmsight.datasets.checks import mend_dataset
from warmsight.datasets.pixels import read_frame, require_picture
from warmsight.errors import UsageError
from warmsight.frames.stills import read_pages
from warmsight.saliency.map_files import save_png


@dataclass(frozen=True)
class Material:
    """A mask split holds the frames that have masks or, if none has, those to derive masks for."""

    train: Dataset
    test: Dataset
    mask_train: Dataset
    mask_test: Dataset


def load_material(path: str | Path, person: str | None = None, images: str | Path | None = None) -> Material:
    test = load_evaluation_split(path, None, person, images=images)
    if test.split is None:
        raise UsageError(f"a study needs a train split and a test (or val) split, and {path} has no such two")
    train = load_dataset(path, "train", person, images=images)
    subsets: list[Sequence[Sample]] = [train.samples, test.samples]
    if train.format == "kaist":
        subsets = [
            load_dataset(path, name, person, images=images).samples for name in ("train-masks", "test-masks")
        ]
    mask_train, mask_test = map(_mask_frames, (train, test), subsets)

    # One check of all the frames finds every fault before any work, and training frames that are in the test.
    # A `val` split that is scored must outrank `train` there, as `test` does.
    scored = [replace(each, split="test") for each in dict.fromkeys([*test, *mask_test])]
    everything = [*dict.fromkeys([*train, *mask_train]), *scored]
    kept = {(each.split, each.name) for each in mend_dataset(replace(train, samples=everything))}
    train, mask_train = (
        replace(dataset, samples=[each for each in dataset if (each.split, each.name) in kept])
        for dataset in (train, mask_train)
    )
    for dataset, role in ((train, "training"), (test, "test")):
        if not any(len(sample.boxes) for sample in dataset):
            raise UsageError(f"the {role} frames of {path} hold no labelled person")
    if not (len(mask_train) and len(mask_test)):
        raise UsageError(f"the mask subsets of {path} are empty: it has too few frames with people")
    return Material(train, test, mask_train, mask_test)


def _mask_frames(split: Dataset, subset: Sequence[Sample]) -> Dataset:
    masked = {sample.name: sample for sample in (*split, *subset) if sample.read_mask}
    return replace(split, samples=list(masked.values()) or [each for each in subset if len(each.boxes)])


def has_masks(dataset: Dataset) -> bool:
    return all(sample.read_mask for sample in dataset)


def fingerprint(dataset: Dataset, *, masks: bool = False) -> str:
    """Changes with any frame or label, and not with where the data set lies."""
    digest = hashlib.sha256()
    for sample in dataset:
        digest.update(repr((sample.name, sample.boxes.tolist(), sample.ignore.tolist())).encode())
        digest.update(read_frame(sample).tobytes() if sample.video else require_picture(sample).read_bytes())
        if masks and sample.read_mask:
            digest.update(np.packbits(sample.read_mask()).tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Pictures:
    """A folder with an 8-bit PNG for each frame, as SPLIT/NAME.png. Calling it reads one."""

    folder: Path

    def path(self, sample: Sample) -> Path:
        # Names come from label files, and must not lead out of the folder.
        parts = f"{sample.name}.png".split("/")
        safe = (
            quote(part, " ", errors="surrogateescape") if part.strip(".") else f"%{part}" for part in parts
        )
        return self.folder.joinpath(sample.split or "", *safe)

    def __call__(self, sample: Sample) -> np.ndarray:
        return next(read_pages(self.path(sample)))

    def write(self, sample: Sample, picture: np.ndarray) -> None:
        save_png(self.path(sample), picture)

    def as_masks(self, dataset: Dataset) -> Dataset:
        """The frames, with these pictures as their model-labelled masks."""
        samples = [
            replace(sample, read_mask=partial(self._mask, sample), mask_is_model_labelled=True)
            for sample in dataset
        ]
        return replace(dataset, samples=samples)

    def _mask(self, sample: Sample) -> np.ndarray:
        return self(sample) > 0
