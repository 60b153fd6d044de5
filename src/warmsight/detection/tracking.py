"""Following people from frame to frame.

As in ByteTrack (Zhang et al. 2022), strong boxes are matched first, and weak ones only continue a track.
Motion runs on seconds, not frames, so dropped frames and a camera's shutter do not upset it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from warmsight.boxes import iou, iou_matrix
from warmsight.detection.detections import Detections

WEAK_SCORE = 0.1
SURE_MARGIN = 0.15  # a box this far above the threshold starts a track at once; others wait for a second
FADED = 0.8  # of the threshold: a track whose recent scores average less is followed, but not reported
MEMORY = 4.0  # seconds that an unseen person is kept: longer than a shutter's freeze
RECENT = 0.5  # seconds for which a track's prediction is good enough to match by overlap alone
UNCHANGED_IOU = 0.93
# Lengths are in the person's own height.
JITTER, ACCELERATION, UNKNOWN_SPEED = 0.05, 0.3, 1.0
REACH, REACH_PER_SECOND = 0.35, 0.25


class Track:
    """One person's place and speed, by a Kalman filter that treats x and y alike."""

    def __init__(self, box: np.ndarray, score: float, time: float) -> None:
        self.confidence = score  # a moving average over about ten frames
        self.identity: int | None = None  # given once the track is believed
        self.box = box  # as last measured
        self.state = np.array([_centre(box), (0, 0)])  # centre, velocity
        self.size = box[2:] - box[:2]
        self.covariance = np.diag([JITTER**2, UNKNOWN_SPEED**2])
        self.measured = self.seen = time

    def elapsed(self, time: float) -> float:
        return min(max(time - self.measured, 0), MEMORY)

    def predict(self, time: float) -> np.ndarray:
        centre = self.state[0] + self.state[1] * self.elapsed(time)
        return np.concatenate([centre - self.size / 2, centre + self.size / 2])

    def update(self, box: np.ndarray, score: float, time: float) -> None:
        self.confidence += 0.1 * (score - self.confidence)
        self.seen = time
        # A frozen picture repeats the box. Measuring that would erase the speed, which is needed afterwards.
        if iou(box, self.box) > UNCHANGED_IOU:
            return
        gap = self.elapsed(time)
        motion = np.array([[1, gap], [0, 1]])
        drift = ACCELERATION**2 * np.array([[gap**3 / 3, gap**2 / 2], [gap**2 / 2, gap]])
        state, covariance = motion @ self.state, motion @ self.covariance @ motion.T + drift
        gain = covariance[:, :1] / (covariance[0, 0] + JITTER**2)
        self.state = state + gain * (_centre(box) - state[0])
        self.covariance = covariance - gain * covariance[0]
        self.size = self.size + max(gain[0, 0], 0.3) * (box[2:] - box[:2] - self.size)
        self.box, self.measured = box, time


class Tracker:
    """Gives identities to the people of one sequence. Boxes from `strong` up may start a track."""

    def __init__(self, strong: float, identities: Iterator[int] | None = None) -> None:
        self._strong, self._identities = strong, identities or count(1)
        self._tracks: list[Track] = []
        self._time: float | None = None

    def update(
        self, people: Detections, time: float, frame_size: tuple[int, ...], wait: bool = True
    ) -> Detections:
        """The people who belong to a track, with `track_ids`. `time` is in seconds.

        Without `wait`, every strong box is believed at once.
        """
        boxes, strong = people.xyxy.astype(float), people.scores >= self._strong
        self._tracks = [track for track in self._tracks if not self._is_gone(track, time, frame_size)]
        owners = self._match(boxes, strong, time) if self._tracks and len(boxes) else {}
        identities, wait = np.zeros(len(boxes), int), wait and self._time is not None
        for row, (box, score) in enumerate(zip(boxes, people.scores.tolist(), strict=True)):
            if track := owners.get(row):
                track.update(box, score, time)
            elif strong[row]:
                self._tracks.append(track := Track(box, score, time))
            else:
                continue
            sure = row in owners or not wait or score >= self._strong + SURE_MARGIN
            if track.identity is None and sure:
                track.identity = next(self._identities)
            # Or one high score on a lamp would be kept alive by its weak boxes for ever.
            if strong[row] or track.confidence >= FADED * self._strong:
                identities[row] = track.identity or 0
        self._time = time
        return replace(people, track_ids=identities)[identities > 0]

    def _is_gone(self, track: Track, time: float, frame_size: tuple[int, ...]) -> bool:
        if abs(time - track.seen) > MEMORY:
            return True
        if track.seen == self._time:
            return False
        if track.identity is None:
            return True
        centre = _centre(track.predict(time))
        return time - track.seen > RECENT and bool((centre < 0).any() or (centre > frame_size).any())

    def _match(self, boxes: np.ndarray, strong: np.ndarray, time: float) -> dict[int, Track]:
        """The track that each row of `boxes` continues."""
        tracks = self._tracks
        predicted = np.array([track.predict(time) for track in tracks])
        elapsed = np.array([[track.elapsed(time)] for track in tracks])
        unseen = np.array([[time - track.seen] for track in tracks])
        believed = np.array([[track.identity is not None] for track in tracks])
        in_view = np.array([[track.seen == self._time] for track in tracks])
        overlap = iou_matrix(predicted, boxes)
        unmoved = iou_matrix(np.array([track.box for track in tracks]), boxes)

        heights, box_heights = np.array([track.size[1:] for track in tracks]), boxes[:, 3] - boxes[:, 1]
        distance = np.linalg.norm(_centre(predicted)[:, None] - _centre(boxes), axis=2) / heights
        growth = np.abs(np.log(box_heights / heights))
        walked = np.array([[np.hypot(*track.state[1])] for track in tracks]) * elapsed / heights
        reach = REACH + REACH_PER_SECOND * elapsed + walked * np.where(in_view, 1, 0.5)
        nearness = np.where((distance < reach) & (growth < 0.45), 1 / (1 + distance**2 + 4 * growth**2), 0)

        # In turn: frozen boxes; strong, then weak ones by overlap; after a gap; tracks seen only once.
        rounds = [
            np.where(in_view & believed & (elapsed > RECENT / 2) & (unmoved > UNCHANGED_IOU), unmoved, 0),
            np.where(believed & strong & (elapsed <= RECENT) & (overlap > 0.2), overlap, 0),
            np.where(believed & (unseen <= RECENT) & (overlap > 0.3), overlap, 0),
            np.where(believed & strong, nearness, 0),
            np.where(strong & ~believed, nearness, 0),
            np.where(~believed & (overlap > 0.3), overlap, 0),
        ]
        owners = {}
        free = np.ones(overlap.shape, bool)
        for fit in rounds:
            fit *= free
            for track_row, row in zip(*linear_sum_assignment(fit, maximize=True), strict=True):
                if fit[track_row, row] > 0:
                    owners[int(row)] = tracks[track_row]
                    free[track_row], free[:, row] = False, False
        return owners


def _centre(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2
