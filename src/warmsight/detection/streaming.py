"""Many frames through a detector, in order, with reading and inference overlapped."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from warmsight.detection.detections import Detections
from warmsight.errors import InputError
from warmsight.frames.reading import Frame, read_frames
from warmsight.frames.sources import Source

if TYPE_CHECKING:
    from warmsight.detection.detector import Detector

ASSUMED_RATE = 20  # frames a second, for tracking frames that carry no time


class SourceEnd(NamedTuple):
    """Follows the last frame of a source."""

    source: Source
    error: str | None = None


def read_sources(
    detector: "Detector",
    sources: Iterable[Source],
    stop: threading.Event | None = None,
    done: Mapping[str, int] | None = None,
) -> Iterator[Frame | SourceEnd]:
    """Every source's frames, less the first few that are `done`, until `stop` is set."""
    stop = stop or threading.Event()
    for source in sources:
        try:
            for frame in read_frames(source, detector.options, stop):
                if stop.is_set():
                    return
                detector.check_shape(frame.grey.shape[1], frame.grey.shape[0], source.name)
                if not done or frame.index >= done.get(source.name, 0):
                    yield frame
        except InputError as error:
            yield SourceEnd(source, str(error))
        except OSError as error:
            yield SourceEnd(source, f"{source.name}: {error.strerror}")
        else:
            yield SourceEnd(source)


def detect_frames(
    detector: "Detector",
    frames: Iterable[Frame | SourceEnd],
    threshold: float | None,
    *,
    first_track: int | None = None,
    workers: int = 0,
) -> Iterator[tuple[Frame, Detections] | SourceEnd]:
    """Pair each frame with its people, tracked if `first_track` gives the first identity to hand out.

    `workers` threads run the network while the next frames are read; with none, nothing is read ahead.
    """
    if first_track is None:
        yield from _found(detector, frames, threshold, workers)
        return
    from warmsight.detection.tracking import WEAK_SCORE, Tracker  # SciPy is slow to load

    strong = max(detector.threshold if threshold is None else threshold, WEAK_SCORE)
    new_tracker = partial(Tracker, strong, count(first_track))
    tracker, before, ticks = new_tracker(), None, count()
    for item in _found(detector, frames, WEAK_SCORE, workers):
        if isinstance(item, SourceEnd):
            yield item
            continue
        frame, people = item
        if before is not None and not _follows(frame, before):
            tracker = new_tracker()
        time = next(ticks) / ASSUMED_RATE if frame.time is None else frame.time
        # Image files may lie far apart in time, so a person in one need not be seen a second time.
        wait = frame.time is not None or not frame.source
        people, before = tracker.update(people, time, frame.grey, wait), frame
        yield frame, people if threshold is None else people[people.scores >= threshold]


def _follows(frame: Frame, before: Frame) -> bool:
    """Frames of one source are a sequence, and so are the single images of one folder."""
    if frame.grey.shape != before.grey.shape:
        return False
    single_images = all(each.time is None and each.index == 0 for each in (frame, before))
    same_folder = single_images and PurePath(frame.source).parent == PurePath(before.source).parent
    return frame.source == before.source or same_folder


def _found(
    detector: "Detector", frames: Iterable[Frame | SourceEnd], threshold: float | None, workers: int
) -> Iterator[tuple[Frame, Detections] | SourceEnd]:
    def find(item: Frame | SourceEnd) -> tuple[Frame, Detections] | SourceEnd:
        return item if isinstance(item, SourceEnd) else (item, detector.find(item.grey, threshold))

    if not workers:
        yield from map(find, frames)
        return
    waiting: deque[Future[tuple[Frame, Detections] | SourceEnd]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in frames:
            waiting.append(pool.submit(find, item))
            if len(waiting) > 4 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
