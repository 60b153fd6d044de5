"""The paper's selections of KAIST frames, by name."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from warmsight.datasets.classes import person_classes
from warmsight.datasets.dataset import Sample
from warmsight.datasets.formats.kaist import CLASSES, TEST_FRAMES, TEST_STEP, Kaist, condition_of, frame_name
from warmsight.datasets.labels import noting
from warmsight.datasets.parsing import read_lines
from warmsight.datasets.subsets import thin_by_condition
from warmsight.errors import InputError

log = logging.getLogger(__name__)

SUBSETS = "train, test, train-masks, test-masks, train-all, test-all, and names like test-day or train-all-04"
PAPER_LIST = "train-7601.txt"
MIN_TRAINING_HEIGHT = 50
BORDER = 5  # KAIST sets no truncated flag, so a person this near the frame's edge counts as truncated
TEST_BOXES, TEST_MASKS = 4254, 362
_SUBSET = re.compile(r"(?:(train|test)(?:-|$))?(all|day|night|masks)?(?:-(\d*[1-9]\d*))?")


def select_kaist(
    kaist: Kaist, subset: str | None, person: str | None, faults: list[InputError] | None
) -> list[Sample]:
    """The frames of a named subset or a list file. Only their label files are read."""
    people = {"person"} if person is None else person_classes(CLASSES, {}, person, kaist.source)

    def read(names: list[str]) -> list[Sample]:
        samples = []
        for name in names:
            with noting(faults):
                samples.append(kaist.read(name, people))
        return samples

    if subset is None:
        return read(kaist.names())
    match = _SUBSET.fullmatch(subset.lower())
    split, kind, step = match.groups() if match else (None, None, None)
    if not match or not (kind or (split and not step)):
        list_file = Path(subset) if Path(subset).is_file() else _find_list(kaist, subset)
        return [_as_trained(sample) for sample in read(_listed(kaist, list_file))] if list_file else []
    if kind == "all" and not step:
        return read(kaist.names(split))
    if (split, kind) == ("train", "masks"):
        samples = read(kaist.names("train"))
        return thin_by_condition([sample for sample in samples if len(sample.boxes) or len(sample.ignore)])

    names = [
        name for name in kaist.names(split) if kind not in ("day", "night") or condition_of(name) == kind
    ]
    if step:
        return [_as_trained(sample) for sample in read(_every(names, int(step)))]
    if split == "train":
        if list_file := _find_list(kaist, PAPER_LIST):
            listed = set(_listed(kaist, list_file))
            return [_as_trained(sample) for sample in read([name for name in names if name in listed])]
        samples = read(_every(names, 2) or names)
        return [
            _as_trained(sample) for sample in samples if (_is_whole(sample) & (sample.occlusion < 2)).any()
        ]
    if split == "test":
        names = _every(names, TEST_STEP) or names
    if kind == "masks":
        samples = [sample for sample in read(names) if len(sample.boxes)]
        count = min(TEST_MASKS, len(samples))
        return [samples[index * len(samples) // count] for index in range(count)]
    samples = read(names)
    boxes = sum(len(sample.boxes) + len(sample.ignore) for sample in samples)
    if len(samples) == TEST_FRAMES and boxes != TEST_BOXES:
        log.warning(
            "warning: %s has %d boxes on the test frames, and the improved labels (Liu et al. 2016) have %d; "
            "miss rates will not compare with published ones",
            kaist.source,
            boxes,
            TEST_BOXES,
        )
    return samples


def _every(names: list[str], step: int) -> list[str]:
    """As in KAIST's own lists, the last of each `step` frames: numbers 19, 39, ... for a step of 20."""
    return [name for name in names if int(name[-5:]) % step == step - 1]


def _is_whole(sample: Sample) -> np.ndarray:
    """Which people are tall enough to train on, and clear of the frame's edge."""
    boxes, limit = sample.boxes, np.subtract(sample.size, BORDER)
    inside = (boxes[:, :2] >= BORDER).all(axis=1) & (boxes[:, 2:] <= limit).all(axis=1)
    return inside & (boxes[:, 3] - boxes[:, 1] >= MIN_TRAINING_HEIGHT)


def _as_trained(sample: Sample) -> Sample:
    """In a training frame, occluded, truncated and small people become ignore regions."""
    if sample.split != "train" or (kept := _is_whole(sample) & (sample.occlusion == 0)).all():
        return sample
    ignore = np.concatenate([sample.ignore, sample.boxes[~kept]])
    return replace(sample, boxes=sample.boxes[kept], occlusion=sample.occlusion[kept], ignore=ignore)


def _find_list(kaist: Kaist, name: str) -> Path | None:
    """A list in imageSets or beside it."""
    folder, file_name = kaist.folder, name if name.lower().endswith(".txt") else f"{name}.txt"
    return folder.descend(folder.root, ["imageSets", file_name]) or folder.child(folder.root, file_name)


def _listed(kaist: Kaist, list_file: Path) -> list[str]:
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
