"""Finding the frames of a result file in a data set, by name or by number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.frame_names import OtherFrames, find_frames
from warmsight.errors import InputError
from warmsight.frames.sources import natural_order
from warmsight.results import kaist
from warmsight.results.result_file import FrameKey, ResultFile, VideoFrame
from warmsight.results.sequence_names import between_labelled_frames, name_by_sequence


@dataclass(frozen=True)
class FrameAssignment:
    """One way to give each row of a result file its frame."""

    frames: np.ndarray  # (rows,) positions in the samples; a row past the last sample is passed over
    order: list[int] | None  # for numbered frames: the samples in the order of their numbers
    notes: list[str]


class _Numbering(NamedTuple):
    positions: dict[int, int]  # from a frame's number to its position in the samples
    note: str = ""  # says what the numbers were taken for, unless they are the labels' own


def frame_assignments(file: ResultFile, dataset: Dataset, others: OtherFrames) -> list[FrameAssignment]:
    """The ways to read the file's frames, likeliest first.

    Frames that the data set has outside the chosen split are passed over. Any other is an error.
    """
    samples = dataset.samples
    if not dataset.is_benchmark and any(sample.sequence for sample in samples):
        name_by_sequence(file, samples, others(None))
    numbers = _frame_numbers(file, samples)
    if numbers is None:
        return [_assignment(file, dataset, _positions_by_name(file, dataset, others), None, [])]
    assignments = []
    for by_number, note in _fitting_numberings(file, numbers, dataset, others):
        positions = {key: by_number[number] for key, number in numbers.items()}
        order = [by_number[number] for number in sorted(by_number) if by_number[number] < len(samples)]
        assignments.append(_assignment(file, dataset, positions, order, [note] if note else []))
    return assignments


def _positions_by_name(file: ResultFile, dataset: Dataset, others: OtherFrames) -> dict[Any, int]:
    samples = dataset.samples
    names = [key for key in file.locations if isinstance(key, str)]
    positions: dict[Any, int] = {}
    if file.format == "coco":
        by_id = {sample.image_id: position for position, sample in enumerate(samples)}
        positions = {name: by_id[name] for name in names if name in by_id}
    names = [name for name in names if name not in positions]
    positions |= find_frames(
        names, samples, others, lambda text, name: file.error(text, file.locations[name])
    )
    unlabelled = between_labelled_frames(names, samples) + kaist.names_beyond_copy(names, dataset, file)
    positions = dict.fromkeys(unlabelled, len(samples)) | positions
    if unknown := [key for key in file.locations if key not in positions]:
        key = min(unknown, key=lambda key: isinstance(key, int))  # among numbers, the odd one is a name
        problem = f"the data set has no frame {key!r} (its names are like {samples[0].name})"
        raise file.error(problem, file.locations[key])
    return positions


def _assignment(
    file: ResultFile, dataset: Dataset, positions: dict[Any, int], order: list[int] | None, notes: list[str]
) -> FrameAssignment:
    count = len(dataset)
    part = f"the split {dataset.split}" if dataset.split else "the labelled ones"
    if outside := sum(position >= count for position in positions.values()):
        if outside == len(positions):
            raise InputError(f"none of its frames lies in {part}; see --split", file.path)
        notes.append(f"{outside} of its frames lie outside {part} ({count} frames here), and are passed over")
    for key, size in file.sizes.items():
        if size and positions[key] < count and size != dataset[positions[key]].size:
            sample = dataset[positions[key]]
            stated, labelled = (f"{width}×{height}" for width, height in (size, sample.size))
            problem = f"the frame was {stated}, and {sample.name} is labelled at {labelled}"
            raise file.error(problem, file.locations[key])
    return FrameAssignment(np.array([positions[key] for key in file.keys], int), order, notes)


def _frame_numbers(file: ResultFile, samples: Sequence[Sample]) -> dict[FrameKey, int] | None:
    """Each frame's number, or None if the file names its frames."""
    keys: list[Any] = list(file.locations)
    if not keys:
        return None
    if all(isinstance(key, int) for key in keys):
        return {key: key for key in keys}
    if all(isinstance(key, str) and key.isdecimal() for key in keys):
        are_names = set(keys) & {sample.name for sample in samples}
        return None if are_names else {key: int(key) for key in keys}
    video = next((key for key in keys if isinstance(key, VideoFrame)), None)
    if video is None:
        return None
    if any(getattr(key, "source", key) != video.source for key in keys):
        raise file.error("a video can be scored only in a file of its own", file.locations[video])
    if file.format == "jsonl" and len(keys) != len(samples) and not _is_one_sequence(samples):
        problem = (
            f"the video has {len(keys)} frames and the labels have {len(samples)}, so they cannot be paired"
        )
        raise file.error(problem, file.locations[video])
    return {key: getattr(key, "frame", 0) for key in keys}


def _is_one_sequence(samples: Sequence[Sample]) -> bool:
    return samples[0].sequence is not None and all(each.sequence == samples[0].sequence for each in samples)


def _fitting_numberings(
    file: ResultFile, numbers: dict[FrameKey, int], dataset: Dataset, others: OtherFrames
) -> list[_Numbering]:
    """The first numbering that knows every number, and any that is as likely."""
    used = set(numbers.values())
    tried = []
    for candidates in _Numberings(file, used, dataset).likeliest_first(others):
        if fitting := [each for each in candidates if each.positions.keys() >= used]:
            return fitting
        tried.append(candidates[0].positions)
    nearest = min(tried, key=lambda positions: len(used - positions.keys()))
    key = next(key for key, number in numbers.items() if number not in nearest)
    hint = f"its {len(nearest)} frames are numbered from {min(nearest)} to {max(nearest)} in this format"
    raise file.error(f"the data set has no frame {getattr(key, 'frame', key)}; {hint}", file.locations[key])


class _Numberings:
    """What the frame numbers of one result file may mean."""

    def __init__(self, file: ResultFile, used: set[int], dataset: Dataset) -> None:
        self._file, self._used, self._dataset = file, used, dataset
        is_video = any(isinstance(key, VideoFrame) for key in file.locations)
        self._are_image_ids = file.format == "coco" and not is_video
        self._first = 0 if self._are_image_ids or is_video else 1
        # As in detect, KAIST's frames keep their numbers in any copy, unless COCO labels gave them others.
        has_own_ids = self._are_image_ids and dataset.format == "coco"
        self._may_follow_test_list = not (file.format == "mot" or is_video or has_own_ids)

    def likeliest_first(self, others: OtherFrames) -> Iterator[list[_Numbering]]:
        """Groups of equally likely numberings: within the chosen frames, then within their whole split."""
        samples = self._dataset.samples
        yield from self._within(samples)
        if rest := others(samples[0].split):
            yield from self._within([*samples, *rest])
        if self._may_follow_test_list and kaist.is_small_copy(self._dataset, self._file):
            yield [_Numbering(self._from_first(kaist.whole_test_list(self._dataset)))]

    def _within(self, samples: Sequence[Sample]) -> Iterator[list[_Numbering]]:
        by_stem = self._by_stem(samples)
        if self._may_follow_test_list and (listed := kaist.positions_by_index(samples)):
            note = "" if len(listed) == len(samples) else "its numbers are read as those of KAIST's test list"
            yield [_Numbering(self._from_first(listed), note)]
        elif by_id := self._by_image_id(samples):
            yield [by_id, *by_stem]  # YOLOv5 writes the file's number, whatever the labels' ids are
            return
        elif samples[0].sequence and not self._dataset.is_benchmark:
            yield [self._by_place_in_sequence(samples)]
            return
        if by_stem:
            yield by_stem
        yield [self._by_order(samples)]

    def _from_first(self, positions: dict[int, int]) -> dict[int, int]:
        """From numbers that count from 0 to those of the file's format."""
        return {index + self._first: position for index, position in positions.items()}

    def _by_image_id(self, samples: Sequence[Sample]) -> _Numbering | None:
        if not self._are_image_ids or self._may_follow_test_list:
            return None
        positions = _decimal_positions([str(sample.image_id) for sample in samples])
        return _Numbering(positions) if len(positions) == len(samples) else None

    def _by_stem(self, samples: Sequence[Sample]) -> list[_Numbering]:
        positions = _decimal_positions([sample.name for sample in samples])
        if not self._are_image_ids or len(positions) != len(samples):
            return []
        return [_Numbering(positions, "its image_id is read as the number in each frame's file name")]

    def _by_place_in_sequence(self, samples: Sequence[Sample]) -> _Numbering:
        first = samples[0]
        if not _is_one_sequence(samples):
            example = str(first.sequence).rpartition("/")[2]
            problem = "it numbers the frames of one sequence, and the labels have several"
            raise InputError(f"{problem}; name it after its own, such as {example}.txt", self._file.path)
        positions = self._from_first({sample.place: position for position, sample in enumerate(samples)})
        if first.video and first.video.places:  # only some of its frames are labelled
            between = (number for number in self._used if number >= self._first)
            positions = dict.fromkeys(between, len(samples)) | positions
        return _Numbering(positions)

    def _by_order(self, samples: Sequence[Sample]) -> _Numbering:
        """The order in which detect takes the files."""
        paths = [natural_order(str(sample.image or sample.name)) for sample in samples]
        order = sorted(range(len(samples)), key=paths.__getitem__)
        last = self._first + len(order) - 1
        ends = f"{self._first} is {samples[order[0]].name}, and {last} is {samples[order[-1]].name}"
        return _Numbering(
            dict(enumerate(order, self._first)), f"its frames are paired by their order alone: {ends}"
        )


def _decimal_positions(texts: list[str]) -> dict[int, int]:
    return {int(text): position for position, text in enumerate(texts) if text.isdecimal()}
