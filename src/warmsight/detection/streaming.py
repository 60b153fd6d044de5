"""Files and cameras through a stream, in order, with reading and inference overlapped."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from warmsight.detection.detections import Detections
from warmsight.detection.stream import Observation, Stream
from warmsight.errors import InputError
from warmsight.frames.reading import Frame, read_frames
from warmsight.frames.sources import Source

READ_AHEAD = 4  # frames for each worker


class SourceEnd(NamedTuple):
    """Follows the last frame of a source."""

    source: Source
    error: str | None = None


Found = tuple[Observation, Detections] | SourceEnd


def detect_sources(
    stream: Stream,
    sources: Iterable[Source],
    *,
    stop: threading.Event | None = None,
    done: Mapping[str, int] | None = None,
    workers: int = 0,
) -> Iterator[tuple[Frame, Detections] | SourceEnd]:
    """Every source's frames with their people, less the first few that are `done`, until `stop` is set.

    `workers` threads run the network while the next frames are read; with none, nothing is read ahead.
    """
    observations = _observe(stream, sources, stop or threading.Event(), done or {})
    for item in _find(stream, observations, workers):
        if isinstance(item, SourceEnd):
            yield item
        else:
            observation, found = item
            yield observation.frame, stream.conclude(observation, found)


def _observe(
    stream: Stream, sources: Iterable[Source], stop: threading.Event, done: Mapping[str, int]
) -> Iterator[Observation | SourceEnd]:
    for source in sources:
        try:
            for frame in read_frames(source, stream.options, stop):
                if stop.is_set():
                    return
                if frame.index < done.get(source.name, 0):
                    stream.pass_over(frame)
                else:
                    yield stream.observe(frame)
        except InputError as error:
            yield SourceEnd(source, str(error))
        except OSError as error:
            yield SourceEnd(source, f"{source.name}: {error.strerror}")
        else:
            yield SourceEnd(source)


def _find(stream: Stream, observations: Iterable[Observation | SourceEnd], workers: int) -> Iterator[Found]:
    def find(item: Observation | SourceEnd) -> Found:
        return item if isinstance(item, SourceEnd) else (item, stream.find(item))

    if not workers:
        yield from map(find, observations)
        return
    waiting: deque[Future[Found]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in observations:
            waiting.append(pool.submit(find, item))
            if len(waiting) > READ_AHEAD * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
