"""Finding what is wrong with a data set, and mending what is ordinary."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from warmsight.boxes import clip
from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.labels import collecting_errors
from warmsight.datasets.loading import load_dataset
from warmsight.datasets.pixels import has_picture, read_samples, require_picture, sequences
from warmsight.datasets.videos import measure_video
from warmsight.errors import InputError
from warmsight.frames import frame_size

log = logging.getLogger(__name__)

OVERHANG = "box overhangs the frame"
OUTSIDE = "box is outside the frame"
EMPTY = "box is empty"
DUPLICATE = "box is a duplicate"
TWO_SPLITS = "frame is in two splits"
_ROUNDING = 1  # an overhang of up to a pixel is clipped without a word
_STEPS_PER_PIXEL = 10  # boxes that agree to a tenth of a pixel are duplicates
_MOST_LISTED = 10
_SPLIT_PRIORITY = ("test", "train", "val", None)  # val gives way to train, as it can be cut from train anew


@dataclass(frozen=True)
class Problem:
    """Something wrong. If `mended` names its kind, training mends it; if None, it stops training."""

    message: str
    mended: str | None = None


def check_dataset(
    path: str | Path, split: str | None = None, person: str | None = None, *, images: str | Path | None = None
) -> tuple[Dataset, list[Problem]]:
    """Every problem of a data set, with the frames whose labels could be read. Each image is decoded."""
    faults: list[InputError] = []
    dataset = load_dataset(path, split, person, images=images, faults=faults)
    _, problems = _inspect(dataset, decode=True)
    return dataset, _as_problems(faults) + problems


def mend_dataset(dataset: Dataset, test_frames: Sequence[Sample] = ()) -> Dataset:
    """Clip boxes to their frames, drop empty and repeated ones, and keep each frame in one split.

    What was mended is counted in the log. A missing or unreadable image, or an image or mask of the wrong
    size, raises InputError. Of images, only the headers are read. Copies of `test_frames` are dropped.
    """
    samples, problems = _inspect(dataset, test_frames, decode=False)
    if faults := [problem.message for problem in problems if not problem.mended]:
        lines = ["these cannot be mended:", *faults[:_MOST_LISTED]]
        if rest := faults[_MOST_LISTED:]:
            lines.append(f"and {len(rest)} more, which warmsight dataset check lists")
        raise InputError("\n  ".join(lines), dataset.path)
    if counts := Counter(problem.mended for problem in problems):
        log.info("%s: mended %s", dataset.path, "; ".join(f"{kind}: {n}" for kind, n in counts.items()))
    return replace(dataset, samples=samples)


def _inspect(
    dataset: Dataset, others: Sequence[Sample] = (), *, decode: bool
) -> tuple[list[Sample], list[Problem]]:
    if len(dataset) and not any(sample.picture_file for sample in dataset):
        problems = [Problem(f"{dataset.path}: the images of all {len(dataset)} frames are missing")]
    else:
        problems = _file_problems(dataset, decode)
    dropped = set()
    for kept, copy in _in_two_splits([*dataset, *others]):
        dropped.add(copy)
        message = f"{_where(copy)} ({copy.split}): {TWO_SPLITS}; it is also {_where(kept)} ({kept.split})"
        problems.append(Problem(message, TWO_SPLITS))
    samples = [mend_boxes(sample, problems) for sample in dataset]
    return [mended for old, mended in zip(dataset, samples, strict=True) if old not in dropped], problems


def _file_problems(dataset: Dataset, decode: bool) -> list[Problem]:
    """Those of the images, videos and masks."""
    faults: list[InputError] = []
    stills = [[sample] for sample in dataset if not sample.video]
    videos = sequences(sample for sample in dataset if sample.video)
    for of_one_file in stills + videos:
        with collecting_errors(faults):
            check_pictures(of_one_file, decode)
        for sample in of_one_file:
            with collecting_errors(faults):
                _check_mask(sample, decode)
    return _as_problems(faults)


def _as_problems(faults: list[InputError]) -> list[Problem]:
    return [Problem(message) for message in dict.fromkeys(map(str, faults))]


def require_size(sample: Sample, shape: tuple[int, ...], what: str) -> None:
    """Stop unless a frame's image or mask, of this (H, W) shape, has the size that the labels are for."""
    height, width = shape[:2]
    if (width, height) != sample.size:
        problem = f"the {what} is {width}×{height}, and the labels are for {sample.size[0]}×{sample.size[1]}"
        raise InputError(problem, sample.picture_file or sample.name)


def _where(sample: Sample) -> str:
    return f"{sample.video.path}, frame {sample.name}" if sample.video else str(sample.image)


def check_pictures(samples: list[Sample], decode: bool) -> None:
    """Stop unless one image, or the frames of one video, can be read and have the labels' size."""
    picture = require_picture(samples[0])
    if decode:
        for sample, grey in read_samples(samples):
            require_size(sample, grey.shape, "image")
    else:
        size = measure_video(picture)[1] if samples[0].video else frame_size(picture)
        require_size(samples[0], size[::-1], "image")


def _check_mask(sample: Sample, decode: bool) -> None:
    if sample.mask_file and not decode:
        require_size(sample, frame_size(sample.mask_file)[::-1], f"mask {sample.mask_file}")
    elif sample.read_mask and decode:
        require_size(sample, sample.read_mask().shape, f"mask {sample.mask_file}")


def mend_boxes(sample: Sample, problems: list[Problem]) -> Sample:
    """A frame with its boxes clipped, and without empty or repeated ones. Each change joins `problems`."""
    width, height = sample.size
    kept: dict[tuple[int, ...], int] = {}
    for index, (x1, y1, x2, y2) in enumerate(sample.boxes.tolist()):
        key = tuple(round(edge * _STEPS_PER_PIXEL) for edge in (x1, y1, x2, y2))
        if x2 <= x1 or y2 <= y1:
            kind = EMPTY
        elif x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
            kind = OUTSIDE
        elif kept.setdefault(key, index) != index:
            kind = DUPLICATE
        elif max(-x1, -y1, x2 - width, y2 - height) > _ROUNDING:
            kind = OVERHANG
        else:
            continue
        place = f"{sample.label_file or sample.image}, frame {sample.name} ({width}×{height})"
        problems.append(Problem(f"{place}: {kind}: {x1:g}, {y1:g}, {x2:g}, {y2:g}", kind))
    rows = list(kept.values())
    ignore = clip(sample.ignore, width, height)
    return replace(
        sample,
        boxes=clip(sample.boxes[rows], width, height),
        occlusion=sample.occlusion[rows],
        ignore=ignore[np.all(ignore[:, 2:] > ignore[:, :2], axis=1)],
    )


def _in_two_splits(samples: list[Sample]) -> Iterator[tuple[Sample, Sample]]:
    """Frames whose files have the same bytes in two splits: the one to keep, and the one to drop."""
    if len({sample.split for sample in samples}) < 2:
        return
    by_size = defaultdict(list)
    for sample in filter(has_picture, samples):
        by_size[require_picture(sample).stat().st_size].append(sample)
    digest = cache(_digest)
    for alike in by_size.values():
        if len({sample.split for sample in alike}) > 1:
            first: dict[tuple[bytes, int], Sample] = {}
            for sample in sorted(alike, key=lambda sample: _SPLIT_PRIORITY.index(sample.split)):
                content = (digest(require_picture(sample)), sample.place if sample.video else 0)
                if (kept := first.setdefault(content, sample)).split != sample.split:
                    yield kept, sample


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
