"""Finding the frames of a result file in a data set, by name or by number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.formats.kaist import TEST_FRAMES, frame_name, official_index
from warmsight.datasets.frame_names import Others, find_frames
from warmsight.detection.detections import Detections
from warmsight.errors import InputError
from warmsight.frames.sources import natural_order
from warmsight.results.result_file import ResultFile, VideoFrame


@dataclass(frozen=True)
class Placed:
    detections: list[Detections]  # one for each sample
    order: list[int] | None  # for numbered frames: the samples in the order of their numbers
    notes: list[str]


def place(file: ResultFile, dataset: Dataset, others: Others) -> Placed:
    """Frames that the data set has outside the chosen split are passed over. Any other is an error."""
    samples, keys = dataset.samples, list(file.places)
    numbers = _as_numbers(file, samples)
    order, notes = None, []
    positions: dict[Any, int]
    if numbers is None:
        names = [key for key in keys if isinstance(key, str)]
        positions = {
            **find_frames(names, samples, others, lambda text, name: file.error(text, file.places[name]))
        }
        if _covers_more_of_kaist(file, dataset):
            positions = {name: len(samples) for name in names if frame_name(name)} | positions
        if unknown := [key for key in keys if key not in positions]:
            key = min(unknown, key=lambda key: isinstance(key, int))  # among numbers, the odd one is a name
            problem = f"the data set has no frame {key!r} (its names are like {samples[0].name})"
            raise file.error(problem, file.places[key])
    else:
        table, words = _choose_numbering(file, numbers, dataset, others)
        positions = {key: table[number] for key, number in zip(keys, numbers, strict=True)}
        order = [table[number] for number in sorted(table) if table[number] < len(samples)]
        notes += [words] if words else []

    if outside := sum(position >= len(samples) for position in positions.values()):
        if outside == len(positions):
            raise InputError(f"none of its frames lies in the split {dataset.split}; see --split", file.path)
        notes.append(
            f"{outside} of its frames lie outside the split {dataset.split} ({len(samples)} frames here), "
            "and are passed over"
        )
    for key, size in file.sizes.items():
        if size and positions[key] < len(samples) and size != (sample := samples[positions[key]]).size:
            problem = "the frame was {}×{}, and {} is labelled at {}×{}".format(
                *size, sample.name, *sample.size
            )
            raise file.error(problem, file.places[key])

    rows, frames = np.array(file.rows).reshape(-1, 5), np.array([positions[key] for key in file.keys], int)
    by_frame = np.lexsort((-rows[:, 4], frames))
    pieces = np.split(rows[by_frame], np.searchsorted(frames[by_frame], np.arange(len(samples)) + 1))
    return Placed([Detections(piece[:, :4], piece[:, 4]) for piece in pieces[:-1]], order, notes)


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
    if file.format == "jsonl" and len(keys) != len(samples):
        problem = (
            f"the video has {len(keys)} frames and the labels have {len(samples)}, so they cannot be paired"
        )
        raise file.error(problem, file.places[video])
    return [getattr(key, "frame", 0) for key in keys]


def _choose_numbering(
    file: ResultFile, numbers: list[int], dataset: Dataset, others: Others
) -> tuple[dict[int, int], str]:
    """The first numbering that knows every number. Words say which, unless the labels' own one was used."""
    tried = []
    for table, words in _numberings(file, dataset, others):
        unknown = [key for key, number in zip(file.places, numbers, strict=True) if number not in table]
        if not unknown:
            return table, words
        tried.append((unknown, table))
    unknown, table = min(tried, key=lambda attempt: len(attempt[0]))
    frame, place = getattr(unknown[0], "frame", unknown[0]), file.places[unknown[0]]
    hint = f"its {len(table)} frames are numbered from {min(table)} to {max(table)} in this format"
    raise file.error(f"the data set has no frame {frame}; {hint}", place)


def _numberings(file: ResultFile, dataset: Dataset, others: Others) -> Iterator[tuple[dict[int, int], str]]:
    """Number to position, likeliest first: within the chosen frames, then within their whole split."""
    video = any(isinstance(key, VideoFrame) for key in file.places)
    coco = file.format == "coco" and not video
    # As in detect, KAIST's frames keep their numbers in a copy of any format, unless COCO gave them others.
    kaist = file.format != "mot" and not video and not (coco and dataset.format == "coco")
    first = 0 if coco or video else 1

    def tables(samples: Sequence[Sample]) -> Iterator[tuple[dict[int, int], str]]:
        own: Iterator[Any] = (_kaist_index(sample) if kaist else sample.image_id for sample in samples)
        ids = {int(image_id) + first: n for n, image_id in enumerate(own) if str(image_id).isdecimal()}
        if kaist and ids:
            yield (
                ids,
                "" if len(ids) == len(samples) else "its numbers are read as those of KAIST's test list",
            )
        elif coco and len(ids) == len(samples):
            yield ids, ""
            return
        stems = {int(sample.name): n for n, sample in enumerate(samples) if sample.name.isdecimal()}
        if coco and len(stems) == len(samples):
            yield stems, "its image_id is read as the number in each frame's file name"
        paths = [natural_order(str(each.image or each.name)) for each in samples]  # as detect takes them
        order = sorted(range(len(samples)), key=paths.__getitem__)
        ends = (
            f"{first} is {samples[order[0]].name}, and {first + len(order) - 1} is {samples[order[-1]].name}"
        )
        yield dict(enumerate(order, first)), f"its frames are paired by their order alone: {ends}"

    yield from tables(dataset.samples)
    if rest := others(dataset.samples[0].split):
        yield from tables([*dataset.samples, *rest])
    if kaist and _covers_more_of_kaist(file, dataset):
        held = {_kaist_index(sample): position for position, sample in enumerate(dataset)}
        yield {index + first: held.get(index, len(dataset)) for index in range(TEST_FRAMES)}, ""


def _kaist_index(sample: Sample) -> int | None:
    name = frame_name(sample.name) or frame_name(str(sample.image))
    return official_index(name) if name else None
