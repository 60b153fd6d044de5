"""All that is remembered about one camera or video, over a detector that remembers nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Protocol

import numpy as np

from warmsight.detection.detections import Detections, check_threshold
from warmsight.detection.rescoring import HISTORY, MIN_RAISED_SCORE, Rescorer
from warmsight.detection.stillness import SkipSchedule
from warmsight.frames.options import FrameOptions
from warmsight.frames.prepare import Preparer
from warmsight.frames.reading import ASSUMED_RATE, Frame
from warmsight.saliency.alignment import shrink
from warmsight.saliency.motion import RunningBackground

if TYPE_CHECKING:
    from warmsight.detection.tracking import Tracker

WEAK_SCORE = 0.1  # a box below this continues no track


class FrameDetector(Protocol):
    """What a stream needs of a `Detector`."""

    options: FrameOptions

    @property
    def threshold(self) -> float: ...

    def find(
        self, grey: np.ndarray, threshold: float | None = None, *, is_still: bool = True
    ) -> Detections: ...

    def check_shape(self, width: int, height: int, source: str | None = None) -> None: ...


@dataclass(frozen=True)
class Observation:
    """What a frame's pixels say, before the network has seen it."""

    frame: Frame
    time: float
    follows: bool  # whether people may be followed into it from the frame before
    change: np.ndarray | None = None  # the motion map, perhaps smaller than the frame
    is_skipped: bool = False  # nothing has happened, so the boxes of the frame before stand
    passed: tuple["Observation", ...] = ()  # the frames passed over that still bear on this one


class Stream:
    """Finds the people in the frames of one camera, given in order. Many streams may share one `Detector`.

    Call each stream from one thread at a time. It starts afresh when the frames' size or source changes.

    `detect` is three steps, which may be called apart to overlap frames: `observe` and `conclude` each
    take the frames in order, and `find`, which runs the network, may run on any thread between them.

    Args:
        detector: The `Detector` to run.
        threshold: The lowest score to report, from 0 to 1. The default is the model's own.
        track: Whether to follow people from frame to frame, and set `track_ids`.
        motion: Whether to raise the scores of boxes that move, and skip frames in which nothing does.
        options: This camera's `FrameOptions`, in place of the detector's.
        name: Becomes each frame's `source`.
        first_track: The first identity to hand out.

    Examples:
        >>> from warmsight import Detector
        >>> from warmsight.frames.generated_scene import generate_scene
        >>> pixels, _ = generate_scene()
        >>> gate = Stream(Detector(), track=True, name="gate")
        >>> frame, people = gate.push(pixels, time=0.0)
        >>> frame.source, frame.grey.shape, int(people.track_ids[0])
        ('gate', (512, 640), 1)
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
        self._lowest_score = WEAK_SCORE if track else self._threshold
        self._prepare = Preparer(self.options)
        self._indices, self._ticks = count(), count()
        self._identities: Iterator[int] = count(first_track)
        self._before: Frame | None = None
        self._background, self._schedule = RunningBackground(), SkipSchedule()
        self._passed: tuple[Observation, ...] = ()
        self._rescorer = Rescorer()
        self._tracker: Tracker | None = None
        self._latest = Detections.empty()

    def push(self, pixels: np.ndarray, time: float | None = None) -> tuple[Frame, Detections]:
        """Find the people in the camera's next frame.

        Args:
            pixels: An (H, W) grey or (H, W, 3) colour array of uint8, uint16 or float.
            time: The frame's time in seconds. Without it, frames are taken to come 20 a second.

        Returns:
            The prepared frame, and its people, best first.
        """
        grey, picture = self._prepare(pixels)
        index, is_inverted = next(self._indices), self._prepare.guessed_black_hot
        frame = Frame(self.name, index, grey, picture, time, guessed_black_hot=is_inverted)
        return frame, self.detect(frame)

    def detect(self, frame: Frame) -> Detections:
        """The people in the next frame, which is already prepared, as by `read_frames`."""
        observation = self.observe(frame)
        return self.conclude(observation, self.find(observation))

    def pass_over(self, frame: Frame) -> None:
        """Take a frame whose people are not wanted. Later frames get the same boxes as if they had been.

        The network sees only the last few of such frames, and the tracker sees none.
        """
        observation = self.observe(frame)
        self._passed = observation.passed
        if self._motion and not observation.is_skipped:
            self._passed = (*self._passed, replace(observation, passed=()))[-HISTORY:]

    def observe(self, frame: Frame) -> Observation:
        """Step one: update the background, make the motion map, and decide whether to skip the frame."""
        height, width = frame.grey.shape
        self.detector.check_shape(width, height, frame.source or None)
        before, self._before = self._before, frame
        passed, self._passed = self._passed, ()
        follows, tick = frame.follows(before), next(self._ticks)
        continues = before and follows and frame.source == before.source and frame.index > before.index
        if not continues:
            self._background, self._schedule, passed = RunningBackground(), SkipSchedule(), ()
        time = tick / ASSUMED_RATE if frame.time is None else frame.time
        is_image_file = frame.time is None and frame.index == 0 and frame.source != self.name
        if is_image_file or not self._motion:
            return Observation(frame, time, follows, passed=passed)

        # Not by ticks, which a resumed job counts from another start.
        source_time = frame.index / ASSUMED_RATE if frame.time is None else frame.time
        image = shrink(frame.grey)
        is_due = self._schedule.is_due(image, source_time)
        change = self._background.change(image) if is_due else None
        self._background.learn(image, source_time)
        return Observation(frame, time, follows, change, not is_due, passed)

    def find(self, observation: Observation) -> Detections:
        """Step two: run the network, unless the frame is skipped."""
        if observation.is_skipped:
            return Detections.empty()
        lowest = self._lowest_score
        if observation.change is not None:
            lowest = min(lowest, MIN_RAISED_SCORE)
        frame = observation.frame
        is_still = frame.time is None and frame.source != self.name
        return self.detector.find(frame.grey, lowest, is_still=is_still)

    def conclude(self, observation: Observation, found: Detections) -> Detections:
        """Step three: raise the scores of the boxes that move, and track."""
        for earlier in observation.passed:
            self._rescore(earlier, self.find(earlier))
        self._rescore(observation, found)
        people = self._latest[self._latest.scores >= self._lowest_score]
        return self._tracked(observation, people) if self._track else people

    def _rescore(self, observation: Observation, found: Detections) -> None:
        if not observation.is_skipped:
            self._latest = self._rescorer(found, observation.change, observation.frame.grey.shape)

    def _tracked(self, observation: Observation, people: Detections) -> Detections:
        from warmsight.detection.tracking import Tracker  # SciPy is slow to load

        if self._tracker is None or not observation.follows:
            self._tracker = Tracker(max(self._threshold, WEAK_SCORE), self._identities)
        frame = observation.frame
        # Image files may lie far apart in time, so a person in one need not be seen a second time.
        wait = frame.time is not None or frame.source == self.name
        if observation.is_skipped and self._tracker.has_started:
            people = self._tracker.hold(observation.time)
        else:
            people = self._tracker.update(people, observation.time, frame.grey, wait=wait)
        return people if self._reports_weak_boxes else people[people.scores >= self._threshold]
