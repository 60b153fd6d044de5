"""A whole `detect` job: sources in, a result file out."""

import logging
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol

from warmsight.detection.detections import Detections, check_threshold
from warmsight.detection.detector import Detector
from warmsight.detection.streaming import SourceEnd, detect_sources
from warmsight.detection.zoned_stream import ZonedStream
from warmsight.detection.zones import EVERYWHERE, Zones
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.reading import Frame
from warmsight.frames.sources import Source, find_sources
from warmsight.results.frame_result import FrameResult
from warmsight.results.output import Output, digest
from warmsight.runtime import available_cores

log = logging.getLogger(__name__)

MAX_WORKERS = 4  # frames in the network at once; each holds its own activations


class Drawings(Protocol):
    """Where the caller of `DetectionJob.run` saves the frames. It can lag behind the results."""

    def first_missing(self, source: Source, done: int) -> int:
        """The frame to draw next, when the results hold the source's first `done` frames."""

    def end_source(self) -> None:
        """Bring all that was drawn to the disk."""


class Events(Protocol):
    """Where the tracked people go, to become visits. It too can lag behind the results."""

    @property
    def done(self) -> Mapping[str, int]:
        """How many frames of each source it needs no more."""

    def add(self, frame: Frame, people: Detections) -> None: ...

    def end_source(self) -> None: ...


class DetectionJob:
    """Checks its arguments when made. `run` does the work, and ends early and cleanly once `stop` is set.

    `out` is locked from when the job is made until `run` ends, or until `close`. A job that is to be run with
    events needs `for_events`, which tracks the people in video.
    """

    def __init__(
        self,
        given: Sequence[str],
        *,
        model: str = "default",
        threshold: float | None = None,
        format: str = "jsonl",
        out: Path | None = None,
        labels: Path | None = None,
        person: str | None = None,
        track: bool = False,
        motion: bool = True,
        zones: Zones = EVERYWHERE,
        for_events: bool = False,
        resume: bool = False,
        threads: int | None = None,
        device: str = "cpu",
        input_size: int | None = None,
        options: FrameOptions = AUTOMATIC,
    ) -> None:
        sources = find_sources(given, options)
        self._output = Output(format, out, sources, labels=labels, person=person, inputs=[model])
        self.sources = self._output.sources
        self.is_live = self.sources[0].kind == "live"
        self.zones, self._tracks_stills = zones, track
        track = track or for_events
        if threshold is None and not track:
            threshold = self._output.format.threshold
        if threshold is not None:
            check_threshold(threshold)

        # Several frames on a core each go faster than one frame on several cores.
        threads = available_cores() if threads is None else threads
        one_by_one = self.is_live or (len(self.sources) == 1 and self.sources[0].kind == "stills")
        self._workers = 0 if one_by_one or threads < 2 else min(threads, MAX_WORKERS)
        threads -= max(self._workers - 1, 0)  # each worker is one of the network's threads itself
        self.detector = Detector(
            model, threads=threads, device=device, options=options, input_size=input_size
        )

        manifest = self.detector.model.manifest.model_dump_json()
        settings = {"threshold": threshold, "track": track, **asdict(options), "model": digest([manifest])}
        # The further keys stand only where they are set, as the jobs of earlier releases have none.
        if not motion:
            settings["motion"] = False
        if input_size:
            settings["input_size"] = input_size
        if zones:
            settings["zones"] = zones.outlines()
        if track and not self._tracks_stills:
            settings["track"] = "video"
        self.settings = settings
        self.threshold = self.detector.threshold if threshold is None else threshold
        self._lock = ExitStack()
        self._writer = self._lock.enter_context(self._output.open(settings, resume))
        self.is_resumed = bool(self._writer.done)  # `resume` alone may also start a new job
        first_track = self._writer.last_track + 1
        self._stream = ZonedStream(
            zones, self.detector, threshold, track=track, motion=motion, first_track=first_track
        )

        self.stop = threading.Event()
        self.frames = self.people = self.dropped = 0
        self.errors: list[str] = []  # one for each source that failed
        self.sources_ended = len(self._writer.ended)

    def run(
        self, drawings: Drawings | None = None, events: Events | None = None
    ) -> Generator[tuple[Frame, Detections], None, None]:
        """Give each frame and its people, and write them when the caller is done with them.

        A resumed job also gives the frames that are in its results and not in `drawings`.
        """
        with self._lock:
            try:
                yield from self._detect(drawings, events)
            finally:
                self._writer.close(complete=self.is_complete)

    def close(self) -> None:
        self._lock.close()

    def _detect(self, drawings: Drawings | None, events: Events | None) -> Iterator[tuple[Frame, Detections]]:
        writer = self._writer
        recorded = dict(events.done if events else writer.done)
        writer.ended -= {name for name, done in writer.done.items() if recorded.get(name, 0) < done}
        self.sources_ended = len(writer.ended)
        waiting = [source for source in self.sources if source.name not in writer.ended]
        drawn = dict(writer.done)
        for source in waiting:
            if drawings and source.name in drawn:
                drawn[source.name] = drawings.first_missing(source, writer.done[source.name])
        starts = {name: min(done, drawn[name], recorded.get(name, 0)) for name, done in writer.done.items()}
        counts = dict(writer.done)
        firsts = self._first_numbers(counts)
        first = next(firsts, 0)
        for item in detect_sources(self._stream, waiting, stop=self.stop, done=starts, workers=self._workers):
            if isinstance(item, SourceEnd):
                if drawings:
                    drawings.end_source()  # a source that is noted as ended is never drawn again
                if events:
                    events.end_source()
                self._end(item)
                first = next(firsts, 0)
                continue
            frame, people = item
            if events and frame.index >= recorded.get(frame.source, 0):
                events.add(frame, people)
            if frame.time is None and people.track_ids is not None and not self._tracks_stills:
                people = replace(people[people.scores >= self.threshold], track_ids=None)
            if frame.index >= drawn.get(frame.source, 0):
                yield frame, people
            if frame.index >= writer.done.get(frame.source, 0):
                ids = self._output.ids(frame.source)
                writer.write(FrameResult.of(frame, people, first + frame.index, ids))
                counts[frame.source] = frame.index + 1
                self.frames += 1
                self.people += len(people)
                self.dropped = frame.dropped or 0

    @property
    def is_complete(self) -> bool:
        return self.sources_ended == len(self.sources)

    def summary(self) -> str:
        extras = {"frames dropped": self.dropped, "sources failed": len(self.errors)}
        counts = {"frames": self.frames, "boxes": self.people}
        counts |= {name: count for name, count in extras.items() if count}
        return ", ".join(f"{name}: {count:,}" for name, count in counts.items())

    def _first_numbers(self, counts: dict[str, int]) -> Iterator[int]:
        """The number of each waiting source's first frame. An unreadable file keeps its place."""
        number = 1
        for source in self.sources:
            if source.name not in self._writer.ended:
                yield self._output.number(source.name, number)
            number += counts.pop(source.name, 1)

    def _end(self, end: SourceEnd) -> None:
        self.sources_ended += 1
        if end.error:  # not noted as ended, so that a resumed job tries it, and names it, again
            log.error("error: %s", end.error)
            self.errors.append(end.error)
        else:
            self._writer.end_source(end.source.name)
