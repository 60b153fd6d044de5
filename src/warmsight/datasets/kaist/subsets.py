"""The paper's selections of KAIST frames, by name."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from warmsight.datasets.classes import person_classes
from warmsight.datasets.dataset import HEAVY_OCCLUSION, Dataset, Sample
from warmsight.datasets.kaist.labels import CLASSES, KaistLabels
from warmsight.datasets.kaist.names import (
    FORMAT,
    TEST_FRAMES,
    TEST_STEP,
    condition_of,
    frame_name,
    frame_number,
)
from warmsight.datasets.labels import collecting_errors
from warmsight.datasets.parsing import read_lines
from warmsight.datasets.subsets import thin_by_condition
from warmsight.errors import InputError

log = logging.getLogger(__name__)

SUBSETS = "train, test, train-masks, test-masks, train-all, test-all, and names like test-day or train-all-04"
PAPER_LIST = "train-7601.txt"
MIN_TRAINING_HEIGHT = 50
BORDER = 5  # KAIST sets no truncated flag, so a person this near the frame's edge counts as truncated
TRAINING_STEP = 2  # the paper says every third frame, but its counts are those of every second
TEST_BOXES = 4254  # in the improved labels
TEST_MASKS = 362  # as in the paper
PROTOCOL = "reasonable"
_SUBSET = re.compile(r"(?:(train|test)(?:-|$))?(all|day|night|masks)?(?:-(\d*[1-9]\d*))?")


@dataclass
class KaistReader:
    """Selects from KAIST's `labels`, which the user spelled as `given`. Only the chosen frames are read."""

    given: Path
    labels: KaistLabels
    person: str | None
    faults: list[InputError] | None

    def describe(self) -> str:
        """In words, what there is to select."""
        train, test = (len(self.labels.names(split)) for split in ("train", "test"))
        return (
            f"{self.labels.source.name} labels {train:,} training and {test:,} test frames, "
            f"and KAIST's subsets are {SUBSETS}"
        )

    def select(self, subset: str | None) -> Dataset:
        """The frames of a named subset or a list file; there may be none."""
        return Dataset(self.given, FORMAT, self._samples(subset), subset, default_protocol=PROTOCOL)

    def _samples(self, subset: str | None) -> list[Sample]:
        if subset is None:
            return self._read(self.labels.names())
        match = _SUBSET.fullmatch(subset.lower())
        split, kind, step = match.groups() if match else (None, None, None)
        is_named = kind or (split and not step)
        if not is_named:
            return self._from_list(subset)
        names = self.labels.names(split)
        if kind == "all" and not step:
            return self._read(names)
        if (split, kind) == ("train", "masks"):
            labelled = [sample for sample in self._read(names) if len(sample.boxes) or len(sample.ignore)]
            return thin_by_condition(labelled)
        if kind in ("day", "night"):
            names = [name for name in names if condition_of(name) == kind]
        if step:
            return self._read_as_trained(_every(names, int(step)))
        if split == "train":
            return self._training_frames(names)
        if split == "test":
            names = _every(names, TEST_STEP) or names
        samples = self._read(names)
        if kind == "masks":
            return _evenly_spaced([sample for sample in samples if len(sample.boxes)], TEST_MASKS)
        self._check_test_labels(samples)
        return samples

    def _read(self, names: list[str]) -> list[Sample]:
        people = person_classes(CLASSES, {}, self.person or "person", self.labels.source)
        samples = []
        for name in names:
            with collecting_errors(self.faults):
                samples.append(self.labels.read(name, people))
        return samples

    def _read_as_trained(self, names: list[str]) -> list[Sample]:
        return [_as_trained(sample) for sample in self._read(names)]

    def _from_list(self, name: str) -> list[Sample]:
        list_file = Path(name) if Path(name).is_file() else _find_list(self.labels, name)
        return self._read_as_trained(_listed(self.labels, list_file)) if list_file else []

    def _training_frames(self, names: list[str]) -> list[Sample]:
        """Those in the paper's list, or else those that its rule picks."""
        if list_file := _find_list(self.labels, PAPER_LIST):
            listed = set(_listed(self.labels, list_file))
            return self._read_as_trained([name for name in names if name in listed])
        samples = self._read(_every(names, TRAINING_STEP) or names)
        return [_as_trained(sample) for sample in samples if _has_usable_person(sample)]

    def _check_test_labels(self, samples: list[Sample]) -> None:
        boxes = sum(len(sample.boxes) + len(sample.ignore) for sample in samples)
        if len(samples) == TEST_FRAMES and boxes != TEST_BOXES:
            log.warning(
                "warning: %s has %d boxes on the test frames, and the improved labels (Liu et al. 2016) "
                "have %d; miss rates will not compare with published ones",
                self.labels.source,
                boxes,
                TEST_BOXES,
            )


def _evenly_spaced(samples: list[Sample], most: int) -> list[Sample]:
    count = min(most, len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]


def _every(names: list[str], step: int) -> list[str]:
    """As in KAIST's own lists, the last of each `step` frames: numbers 19, 39, ... for a step of 20."""
    return [name for name in names if frame_number(name) % step == step - 1]


def _is_whole(sample: Sample) -> np.ndarray:
    """Which people are tall enough to train on, and clear of the frame's edge."""
    boxes, limit = sample.boxes, np.subtract(sample.size, BORDER)
    inside = (boxes[:, :2] >= BORDER).all(axis=1) & (boxes[:, 2:] <= limit).all(axis=1)
    return inside & (boxes[:, 3] - boxes[:, 1] >= MIN_TRAINING_HEIGHT)


def _has_usable_person(sample: Sample) -> bool:
    return bool((_is_whole(sample) & (sample.occlusion < HEAVY_OCCLUSION)).any())


def _as_trained(sample: Sample) -> Sample:
    """In a training frame, occluded, truncated and small people become ignore regions."""
    if sample.split != "train" or (kept := _is_whole(sample) & (sample.occlusion == 0)).all():
        return sample
    ignore = np.concatenate([sample.ignore, sample.boxes[~kept]])
    return replace(sample, boxes=sample.boxes[kept], occlusion=sample.occlusion[kept], ignore=ignore)


def _find_list(kaist: KaistLabels, name: str) -> Path | None:
    """A list in imageSets or beside it."""
    folder, file_name = kaist.folder, name if name.lower().endswith(".txt") else f"{name}.txt"
    return folder.descend(folder.root, ["imageSets", file_name]) or folder.child(folder.root, file_name)


def _listed(kaist: KaistLabels, list_file: Path) -> list[str]:
    labelled = set(kaist.names())
    names = set()
    for line_number, line in read_lines(list_file):
        if (name := frame_name(line)) is None:
            raise InputError(
                f"{line[:60]!r} is not a frame name like set06/V000/I00019", list_file, line_number
            )
        names.add(name)
    if (absent := len(names - labelled)) and names & labelled:
        log.warning("warning: %d of the %d frames in %s have no labels here", absent, len(names), list_file)
    return sorted(names & labelled)
