"""All that is remembered about one camera or video, over a detector that remembers nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, Protocol

import numpy as np

from warmsight.detection.detections import Detections, check_threshold
from warmsight.frames.options import FrameOptions
from warmsight.frames.prepare import Preparer
from warmsight.frames.reading import Frame

if TYPE_CHECKING:
    from warmsight.detection.tracking import Tracker

ASSUMED_RATE = 20  # frames a second, for frames that carry no time
WEAK_SCORE = 0.1  # a box below this continues no track


class FrameDetector(Protocol):
    """What a stream needs of a `Detector`."""

    options: FrameOptions

    @property
    def threshold(self) -> float: ...

    def find(self, grey: np.ndarray, threshold: float | None = None) -> Detections: ...

    def check_shape(self, width: int, height: int, source: str | None = None) -> None: ...


@dataclass(frozen=True)
class Observation:
    """What a frame's pixels say, before the network has seen it."""

    frame: Frame
    time: float
    follows: bool  # whether people may be followed into it from the frame before


class Stream:
    """Finds the people in the frames of one camera, given in order. Many streams may share one `Detector`.

    Call each stream from one thread at a time. It starts afresh when the frames' size or source changes.
    `options` stand in for the detector's own, `name` becomes each frame's `source`, and `first_track` is the
    first identity to hand out.

    `detect` is three steps, which may be called apart to overlap frames: `observe` and `conclude` each
    take the frames in order, and `find`, which runs the network, may run on any thread between them.
    """

    def __init__(
        self,
        detector: FrameDetector,
        threshold: float | None = None,
        *,
        track: bool = False,
        motion: bool = True,
        options: FrameOptions | None = None,
        name: str = "",
        first_track: int = 1,
    ) -> None:
        self.detector, self.name = detector, name
        self.options = detector.options if options is None else options
        self._threshold = detector.threshold if threshold is None else check_threshold(threshold)
        self._reports_weak_boxes = threshold is None
        self._track, self._motion = track, motion
        self._prepare = Preparer(self.options)
        self._indices, self._ticks = count(), count()
        self._identities: Iterator[int] = count(first_track)
        self._before: Frame | None = None
        self._tracker: Tracker | None = None

    def push(self, pixels: np.ndarray, time: float | None = None) -> tuple[Frame, Detections]:
        """Prepare the next array, as `Detector` does, and find its people. `time` is in seconds."""
        grey, picture = self._prepare(pixels)
        frame = Frame(self.name, next(self._indices), grey, picture, time)
        return frame, self.detect(frame)

    def detect(self, frame: Frame) -> Detections:
        """The people in the next frame, which is already prepared, as by `read_frames`."""
        observation = self.observe(frame)
        return self.conclude(observation, self.find(observation))

    def observe(self, frame: Frame) -> Observation:
        height, width = frame.grey.shape
        self.detector.check_shape(width, height, frame.source or None)
        follows = self._before is not None and _follows(frame, self._before)
        self._before = frame
        tick = next(self._ticks)
        time = tick / ASSUMED_RATE if frame.time is None else frame.time
        return Observation(frame, time, follows)

    def find(self, observation: Observation) -> Detections:
        return self.detector.find(observation.frame.grey, WEAK_SCORE if self._track else self._threshold)

    def conclude(self, observation: Observation, found: Detections) -> Detections:
        return self._tracked(observation, found) if self._track else found

    def _tracked(self, observation: Observation, people: Detections) -> Detections:
        from warmsight.detection.tracking import Tracker  # SciPy is slow to load

        if self._tracker is None or not observation.follows:
            self._tracker = Tracker(max(self._threshold, WEAK_SCORE), self._identities)
        frame = observation.frame
        # Image files may lie far apart in time, so a person in one need not be seen a second time.
        wait = frame.time is not None or frame.source == self.name
        people = self._tracker.update(people, observation.time, frame.grey, wait)
        return people if self._reports_weak_boxes else people[people.scores >= self._threshold]


def _follows(frame: Frame, before: Frame) -> bool:
    """Frames of one source are a sequence, and so are the single images of one folder."""
    if frame.grey.shape != before.grey.shape:
        return False
    single_images = all(each.time is None and each.index == 0 for each in (frame, before))
    same_folder = single_images and PurePath(frame.source).parent == PurePath(before.source).parent
    return frame.source == before.source or same_folder
