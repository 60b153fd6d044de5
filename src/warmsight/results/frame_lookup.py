"""Finding the frames of a result file in a data set, by name or by number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.formats.kaist import TEST_FRAMES, frame_name, official_index
from warmsight.datasets.frame_names import Others, find_frames
from warmsight.errors import InputError
from warmsight.frames.sources import natural_order
from warmsight.results.result_file import ResultFile, VideoFrame
from warmsight.results.sequence_names import between_labelled_frames, name_by_sequence


@dataclass(frozen=True)
class Placing:
    frames: np.ndarray  # for each row, its position in the samples; past the last, it is passed over
    order: list[int] | None  # for numbered frames: the samples in the order of their numbers
    notes: list[str]


Numbering = tuple[dict[int, int], str]  # number to position, and words for it unless it is the labels' own


def placings(file: ResultFile, dataset: Dataset, others: Others) -> list[Placing]:
    """The ways to read the file's frames, likeliest first.

    Frames that the data set has outside the chosen split are passed over. Any other is an error.
    """
    samples = dataset.samples
    if dataset.format != "kaist" and any(sample.sequence for sample in samples):
        name_by_sequence(file, samples, others(None))
    numbers = _as_numbers(file, samples)
    if numbers is None:
        return [_placing(file, dataset, _named_positions(file, dataset, others), None, [])]
    ways = []
    for table, words in _fitting_numberings(file, numbers, dataset, others):
        positions = {key: table[number] for key, number in zip(file.places, numbers, strict=True)}
        order = [table[number] for number in sorted(table) if table[number] < len(samples)]
        ways.append(_placing(file, dataset, positions, order, [words] if words else []))
    return ways


def _named_positions(file: ResultFile, dataset: Dataset, others: Others) -> dict[Any, int]:
    samples, names = dataset.samples, [key for key in file.places if isinstance(key, str)]
    ids = {each.image_id: n for n, each in enumerate(samples) if isinstance(each.image_id, str)}
    positions: dict[Any, int] = {name: ids[name] for name in names if name in ids and file.format == "coco"}
    names = [name for name in names if name not in positions]
    positions |= find_frames(names, samples, others, lambda text, name: file.error(text, file.places[name]))
    passed_over = between_labelled_frames(names, samples)
    if _covers_more_of_kaist(file, dataset):
        passed_over += [name for name in names if frame_name(name)]
    positions = dict.fromkeys(passed_over, len(samples)) | positions
    if unknown := [key for key in file.places if key not in positions]:
        key = min(unknown, key=lambda key: isinstance(key, int))  # among numbers, the odd one is a name
        problem = f"the data set has no frame {key!r} (its names are like {samples[0].name})"
        raise file.error(problem, file.places[key])
    return positions


def _placing(
    file: ResultFile, dataset: Dataset, positions: dict[Any, int], order: list[int] | None, notes: list[str]
) -> Placing:
    samples = dataset.samples
    part = f"the split {dataset.split}" if dataset.split else "the labelled ones"
    if outside := sum(position >= len(samples) for position in positions.values()):
        if outside == len(positions):
            raise InputError(f"none of its frames lies in {part}; see --split", file.path)
        notes.append(
            f"{outside} of its frames lie outside {part} ({len(samples)} frames here), and are passed over"
        )
    for key, size in file.sizes.items():
        if size and positions[key] < len(samples) and size != (sample := samples[positions[key]]).size:
            problem = "the frame was {}×{}, and {} is labelled at {}×{}".format(
                *size, sample.name, *sample.size
            )
            raise file.error(problem, file.places[key])
    return Placing(np.array([positions[key] for key in file.keys], int), order, notes)


def _covers_more_of_kaist(file: ResultFile, dataset: Dataset) -> bool:
    """Published results hold far more frames than a small copy of KAIST; a misnumbered file does not."""
    return dataset.format == "kaist" and len(file.places) > 2 * len(dataset)


def _as_numbers(file: ResultFile, samples: Sequence[Sample]) -> list[int] | None:
    """The frames' numbers, or None if the file names them."""
    keys: list[Any] = list(file.places)
    if not keys:
        return None
    if all(isinstance(key, int) for key in keys):
        return keys
    if all(isinstance(key, str) and key.isdecimal() for key in keys):
        return None if set(keys) & {sample.name for sample in samples} else list(map(int, keys))
    video = next((key for key in keys if isinstance(key, VideoFrame)), None)
    if video is None:
        return None
    if any(key != video.source and getattr(key, "source", None) != video.source for key in keys):
        raise file.error("a video can be scored only in a file of its own", file.places[video])
    if file.format == "jsonl" and len(keys) != len(samples) and not _one_sequence(samples):
        problem = (
            f"the video has {len(keys)} frames and the labels have {len(samples)}, so they cannot be paired"
        )
        raise file.error(problem, file.places[video])
    return [getattr(key, "frame", 0) for key in keys]


def _one_sequence(samples: Sequence[Sample]) -> bool:
    return samples[0].sequence is not None and all(each.sequence == samples[0].sequence for each in samples)


def _fitting_numberings(
    file: ResultFile, numbers: list[int], dataset: Dataset, others: Others
) -> list[Numbering]:
    """The first numbering that knows every number, and its rival if it has one."""
    tried = []
    for rivals in _numberings(file, numbers, dataset, others):
        if fitting := [(table, words) for table, words in rivals if table.keys() >= set(numbers)]:
            return fitting
        table = rivals[0][0]
        tried.append(
            ([key for key, number in zip(file.places, numbers, strict=True) if number not in table], table)
        )
    unknown, table = min(tried, key=lambda attempt: len(attempt[0]))
    frame, place = getattr(unknown[0], "frame", unknown[0]), file.places[unknown[0]]
    hint = f"its {len(table)} frames are numbered from {min(table)} to {max(table)} in this format"
    raise file.error(f"the data set has no frame {frame}; {hint}", place)


def _numberings(
    file: ResultFile, numbers: list[int], dataset: Dataset, others: Others
) -> Iterator[list[Numbering]]:
    """Likeliest first: within the chosen frames, then within their whole split."""
    video = any(isinstance(key, VideoFrame) for key in file.places)
    coco = file.format == "coco" and not video
    # As in detect, KAIST's frames keep their numbers in a copy of any format, unless COCO gave them others.
    kaist = file.format != "mot" and not video and not (coco and dataset.format == "coco")
    first = 0 if coco or video else 1

    def tables(samples: Sequence[Sample]) -> Iterator[list[Numbering]]:
        own: Iterator[Any] = (_kaist_index(sample) if kaist else sample.image_id for sample in samples)
        ids = {int(image_id) + first: n for n, image_id in enumerate(own) if str(image_id).isdecimal()}
        stems = {int(sample.name): n for n, sample in enumerate(samples) if sample.name.isdecimal()}
        by_stem = [(stems, "its image_id is read as the number in each frame's file name")]
        by_stem = by_stem if coco and len(stems) == len(samples) else []
        if kaist and ids:
            yield [
                (
                    ids,
                    "" if len(ids) == len(samples) else "its numbers are read as those of KAIST's test list",
                )
            ]
        elif coco and len(ids) == len(samples):
            yield [(ids, ""), *by_stem]  # YOLOv5 writes the file's number, whatever the labels' ids are
            return
        elif dataset.format != "kaist" and _one_sequence(samples):
            is_partly_labelled = samples[0].video and samples[0].video.places
            between = [number for number in numbers if number >= first] if is_partly_labelled else []
            places = {sample.place + first: n for n, sample in enumerate(samples)}
            yield [(dict.fromkeys(between, len(samples)) | places, "")]
            return
        elif dataset.format != "kaist" and samples[0].sequence:
            problem = (
                "it numbers the frames of one sequence, and the labels have several; name it after its own"
            )
            raise InputError(f"{problem}, such as {samples[0].sequence.rpartition('/')[2]}.txt", file.path)
        if by_stem:
            yield by_stem
        paths = [natural_order(str(each.image or each.name)) for each in samples]  # as detect takes them
        order = sorted(range(len(samples)), key=paths.__getitem__)
        ends = (
            f"{first} is {samples[order[0]].name}, and {first + len(order) - 1} is {samples[order[-1]].name}"
        )
        yield [(dict(enumerate(order, first)), f"its frames are paired by their order alone: {ends}")]

    yield from tables(dataset.samples)
    if rest := others(dataset.samples[0].split):
        yield from tables([*dataset.samples, *rest])
    if kaist and _covers_more_of_kaist(file, dataset):
        held = {_kaist_index(sample): position for position, sample in enumerate(dataset)}
        yield [({index + first: held.get(index, len(dataset)) for index in range(TEST_FRAMES)}, "")]


def _kaist_index(sample: Sample) -> int | None:
    name = frame_name(sample.name) or frame_name(str(sample.image))
    return official_index(name) if name else None
