"""Following people from frame to frame.

Boxes go to the tracks that make them likeliest. As in ByteTrack (Zhang et al. 2022), a strong box may start a
track, and a weak one only continues it. The constants are tuned on the clips of benchmarks/walking_clips.py.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from warmsight.boxes import area
from warmsight.detection import kalman
from warmsight.detection.detections import Detections
from warmsight.detection.stillness import Snapshot
from warmsight.errors import UsageError
from warmsight.frames.reading import ASSUMED_RATE
from warmsight.saliency.alignment import scene_shift, shrink
from warmsight.saliency.motion import changed_share

CONFIRM_MARGIN = 0.15  # a box this far above the threshold confirms a track at once; others wait for a second
SCORE_SMOOTHING = 0.1  # a new score's share in a track's mean score
MIN_MEAN_SCORE = 0.8  # of the threshold; a standing track with less is followed, but not reported
WALKING_SPEED = 0.3  # heights a second
MAX_AGE = 4.0  # seconds that an unseen person is kept: longer than a shutter's freeze
MAX_AGE_OUTSIDE = 0.5  # seconds, for someone who should by now have left the frame
TIME_LAPSE_INTERVAL = 1.0  # seconds; where frames lie further apart, a second sighting may never come
# A box may continue a track if its negative log-likelihood is below the gate.
GATE = 11.0
CONFIRMED_GATE_BONUS = 1.5
GATE_PER_LOG_CONFIDENCE = 5.5  # narrows the gate for weak boxes

TRACK = np.dtype(
    [
        ("state", kalman.STATE),
        ("identity", int),  # 0 while the track is tentative
        ("mean_score", float),
        ("last_seen", float),  # seconds
    ]
)


class Tracker:
    """Gives identities to the people of one video or camera, from the boxes of any detector.

    Args:
        threshold: Boxes from this score up may start a track. Weaker ones only continue a track, so pass
            them in too, down to about 0.1.
        identities: The positive numbers to hand out. The default is 1, 2, 3 and so on.

    Examples:
        >>> tracker = Tracker(threshold=0.5)
        >>> tracker.update(Detections([[10, 20, 40, 100]], [0.9]), time=0.0).track_ids.tolist()
        [1]
        >>> people = Detections([[300, 20, 330, 100], [14, 20, 44, 100]], [0.8, 0.3])
        >>> tracker.update(people, time=0.1).track_ids.tolist()
        [2, 1]
    """

    def __init__(self, threshold: float = 0.5, identities: Iterator[int] | None = None) -> None:
        if not 0 < threshold <= 1:
            raise UsageError(f"a tracker's threshold must be above 0 and at most 1, not {threshold}")
        self._threshold = threshold
        self._identities = count(1) if identities is None else iter(identities)
        self._tracks = np.zeros(0, TRACK)
        self._time = -np.inf  # of the last frame
        self._moved_at = -np.inf  # of the last frame that was not frozen
        self._snapshot: Snapshot | None = None  # of that frame
        self._reported = Detections([], [], track_ids=[])

    @property
    def has_started(self) -> bool:
        """Whether `update` has been called."""
        return self._moved_at > -np.inf

    def hold(self, time: float) -> Detections:
        """Repeat the last answer, for a frame that the detector skipped. It is no second sighting."""
        self._time = time
        return self._reported[:]

    def update(
        self,
        people: Detections,
        time: float | None = None,
        image: np.ndarray | None = None,
        *,
        wait: bool = True,
    ) -> Detections:
        """Take the boxes of the next frame. Call it for frames with nobody in them too.

        Args:
            people: The frame's boxes, with scores from 0 to 1.
            time: The frame's time in seconds. Without it, frames are taken to come 20 a second.
            image: The frame as (H, W) or (H, W, 3) uint8. With it, the tracker allows for a camera that pans,
                shakes or freezes its picture.
            wait: Whether a box that is only a little above the threshold must be seen twice.

        Returns:
            Those of `people` who belong to a confirmed track, in the same order, with (N,) `track_ids`.
        """
        people, time = _trackable(people), self._checked_time(time)
        is_strong = people.scores >= self._threshold
        wait = wait and time - self._time < TIME_LAPSE_INTERVAL
        self._time = time
        # A frozen picture repeats its boxes. Measuring them would erase the speeds needed afterwards.
        is_moving = self._predict(time, image, people.xyxy[is_strong])

        measurements = kalman.to_measurements(people.xyxy)
        confidence = np.minimum(people.scores / self._threshold, 1)
        track_rows, box_rows = _associate(self._tracks, measurements, confidence)
        if is_moving:
            state = self._tracks["state"]
            state[track_rows] = kalman.correct(
                state[track_rows], measurements[box_rows], confidence[box_rows]
            )
        mean_scores = self._tracks["mean_score"]
        mean_scores[track_rows] += SCORE_SMOOTHING * (people.scores[box_rows] - mean_scores[track_rows])

        is_matched = np.zeros(len(people), bool)
        is_matched[box_rows] = True
        new_boxes = np.flatnonzero(is_strong & ~is_matched)
        new_tracks = self._start_tracks(measurements[new_boxes], people.scores[new_boxes])
        track_rows, box_rows = np.append(track_rows, new_tracks), np.append(box_rows, new_boxes)
        self._tracks["last_seen"][track_rows] = time

        confirms = is_matched | (people.scores >= self._threshold + CONFIRM_MARGIN) | (not wait)
        self._confirm(track_rows[confirms[box_rows]])
        self._report(people, track_rows, box_rows)
        is_kept = (self._tracks["identity"] > 0) | (self._tracks["last_seen"] == time)
        self._tracks = self._tracks[is_kept]
        return self._reported[:]

    def _checked_time(self, time: float | None) -> float:
        if time is None:
            return self._time + 1 / ASSUMED_RATE if self.has_started else 0.0
        if not math.isfinite(time):
            raise UsageError(f"the time must be a number of seconds, not {time}")
        return time

    def _predict(self, time: float, image: np.ndarray | None, strong_boxes: np.ndarray) -> bool:
        """Bring the tracks to `time`, and drop those that are lost. Gives False for a frozen picture."""
        snapshot, camera_shift, is_moving = None, np.zeros(2), True
        if image is not None:
            snapshot = Snapshot(shrink(_as_grey(image)))
            if self._snapshot and self._snapshot.image.shape == snapshot.image.shape:
                scale = np.divide(snapshot.image.shape, image.shape[:2])[::-1]
                is_moving = not self._is_frozen(self._snapshot, snapshot.image, strong_boxes, scale)
                if is_moving:
                    camera_shift = scene_shift(self._snapshot.image, snapshot.image) / scale
        if is_moving:
            seconds = min(max(time - self._moved_at, 0), MAX_AGE)
            kalman.predict(self._tracks["state"], seconds, camera_shift)
        self._drop_lost(time, image)
        if is_moving:
            self._moved_at, self._snapshot = time, snapshot
        return is_moving

    def _is_frozen(
        self, before: Snapshot, image: np.ndarray, strong_boxes: np.ndarray, scale: np.ndarray
    ) -> bool:
        """Only the people's own pixels count, as a camera's clock goes on ticking in a frozen picture."""
        if not len(self._reported):
            return False
        boxes = np.vstack([self._reported.xyxy, strong_boxes]) * np.tile(scale, 2)
        return not changed_share(before.changed_pixels(image), boxes).any()

    def _drop_lost(self, time: float, image: np.ndarray | None) -> None:
        last_seen = self._tracks["last_seen"]
        is_lost = np.abs(time - last_seen) > MAX_AGE
        if image is not None:
            centres = self._tracks["state"]["position"][:, :2]
            is_outside = ((centres < 0) | (centres > image.shape[1::-1])).any(axis=1)
            is_lost |= is_outside & (self._moved_at - last_seen > MAX_AGE_OUTSIDE)
        self._tracks = self._tracks[~is_lost]

    def _start_tracks(self, measurements: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Add a tentative track for each measurement, and give their rows."""
        rows = len(self._tracks) + np.arange(len(scores))
        if len(rows):
            new = np.zeros(len(rows), TRACK)
            new["state"], new["mean_score"] = kalman.initiate(measurements), scores
            self._tracks = np.append(self._tracks, new)
        return rows

    def _confirm(self, track_rows: np.ndarray) -> None:
        identities = self._tracks["identity"]
        for row in track_rows[identities[track_rows] == 0]:
            identities[row] = next(self._identities)

    def _report(self, people: Detections, track_rows: np.ndarray, box_rows: np.ndarray) -> None:
        tracks = self._tracks[track_rows]
        is_strong = people.scores[box_rows] >= self._threshold
        is_walking = np.hypot(*tracks["state"]["velocity"][:, :2].T) > WALKING_SPEED
        # Or one high score on a lamp would be kept alive by its weak boxes for ever.
        scores_well = tracks["mean_score"] >= MIN_MEAN_SCORE * self._threshold
        identities = np.zeros(len(people), int)
        identities[box_rows] = tracks["identity"] * (is_strong | is_walking | scores_well)
        self._reported = replace(people, track_ids=identities)[identities > 0]


def _trackable(people: Detections) -> Detections:
    """Without the boxes that have no area or no score, as the filter takes the logarithm of both."""
    if not isinstance(people, Detections):
        raise UsageError(f"a tracker takes warmsight.Detections(boxes, scores), not {type(people)}")
    if ((people.scores < 0) | (people.scores > 1)).any():
        raise UsageError("a tracker needs scores from 0 to 1; scale percentages and logits first")
    is_trackable = (area(people.xyxy) > 0) & (people.scores > 0)
    return people if is_trackable.all() else people[is_trackable]


def _as_grey(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise UsageError(f"a tracker's image is (H, W) or (H, W, 3) uint8, not {image.shape} {image.dtype}")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _associate(
    tracks: np.ndarray, measurements: np.ndarray, confidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `tracks`, and the rows of `measurements` that continue them."""
    state = tracks["state"]
    radius = kalman.gating_radius(state, GATE + CONFIRMED_GATE_BONUS)
    distances = cdist(state["position"][:, :2], measurements[:, :2], "chebyshev")
    track_rows, box_rows = np.nonzero(distances < radius[:, None])

    is_confirmed = tracks["identity"][track_rows] > 0
    gate = GATE + CONFIRMED_GATE_BONUS * is_confirmed + GATE_PER_LOG_CONFIDENCE * np.log(confidence[box_rows])
    cost = kalman.negative_log_likelihood(state[track_rows], measurements[box_rows], confidence[box_rows])
    affinity = np.zeros((len(tracks), len(measurements)))
    affinity[track_rows, box_rows] = np.maximum(gate - cost, 0)

    track_rows, box_rows = linear_sum_assignment(affinity, maximize=True)
    is_within_gate = affinity[track_rows, box_rows] > 0
    return track_rows[is_within_gate], box_rows[is_within_gate]
