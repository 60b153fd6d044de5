"""Following people from frame to frame.

Boxes go to the tracks that make them likeliest. As in ByteTrack (Zhang et al. 2022), a strong box may start a
track, and a weak one only continues it. The constants are tuned on the clips of benchmarks/walking_clips.py.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from warmsight.detection import motion_filter
from warmsight.detection.detections import Detections
from warmsight.detection.stillness import Snapshot
from warmsight.saliency.alignment import scene_shift, shrink
from warmsight.saliency.motion import changed_share

SURE_MARGIN = 0.15  # a box this far above the threshold starts a track at once; others wait for a second
FADED = (
    0.8  # of the threshold: a standing track whose recent scores average less is followed, but not reported
)
WALKING = 0.3  # heights a second
MEMORY = 4.0  # seconds that an unseen person is kept: longer than a shutter's freeze
LONGEST_WAIT = 1.0  # seconds; where frames lie further apart, a second sighting may never come
GONE_OUTSIDE = 0.5  # seconds, for someone who should by now have left the frame
# A match is made if its surprise is less than what it is worth.
WORTH, WORTH_OF_SCORE, WORTH_OF_BELIEF = 11.0, 5.5, 1.5

TRACK = np.dtype(
    [
        ("motion", motion_filter.MOTION),
        ("identity", int),  # 0 until the track is believed
        ("confidence", float),  # a moving average of scores, over about ten frames
        ("seen", float),  # when
    ]
)


class Tracker:
    """Gives identities to the people of one sequence. Boxes from `strong` up may start a track."""

    def __init__(self, strong: float, identities: Iterator[int] | None = None) -> None:
        self._strong, self._identities = strong, identities or count(1)
        self._tracks = np.zeros(0, TRACK)
        self._time = self._moved = -np.inf  # of the last frame, and of the last in which someone moved
        self._snapshot: Snapshot | None = None  # of that frame
        self._reported = Detections.empty()

    @property
    def has_started(self) -> bool:
        return self._snapshot is not None

    def hold(self, time: float) -> Detections:
        """In place of `update`, for a frame in which nothing has happened. It is no second sighting."""
        self._time = time
        return self._reported[:]

    def update(self, people: Detections, time: float, grey: np.ndarray, wait: bool = True) -> Detections:
        """The people of the frame `grey` who belong to a track, with `track_ids`. `time` is in seconds.

        Without `wait`, every strong box is believed at once.
        """
        places, scores = motion_filter.to_places(people.xyxy), people.scores
        sureness, strong = np.minimum(scores / self._strong, 1), scores >= self._strong
        wait, self._time = wait and time - self._time < LONGEST_WAIT, time
        # A frozen picture repeats its boxes. Measuring them would erase the speeds needed afterwards.
        image = shrink(grey)
        zoom = np.divide(image.shape, grey.shape)[::-1]
        moving = not self._is_frozen(image, people.xyxy[strong], zoom)
        if moving:
            shift = scene_shift(self._snapshot.image, image) / zoom if self._snapshot else np.zeros(2)
            motion_filter.advance(self._tracks["motion"], min(max(time - self._moved, 0), MEMORY), shift)
        tracks = self._tracks[~_gone(self._tracks, time, self._moved, grey.shape[::-1])]

        owners, rows = _match(tracks, places, sureness)
        if moving:
            tracks["motion"][owners] = motion_filter.corrected(
                tracks["motion"][owners], places[rows], sureness[rows]
            )
        tracks["confidence"][owners] += 0.1 * (scores[rows] - tracks["confidence"][owners])

        sure = (scores >= self._strong + SURE_MARGIN) | (not wait)
        sure[rows] = True
        newcomers = strong.copy()
        newcomers[rows] = False
        if newcomers.any():
            born = np.zeros(newcomers.sum(), TRACK)
            born["motion"], born["confidence"] = motion_filter.start(places[newcomers]), scores[newcomers]
            owners = np.append(owners, len(tracks) + np.arange(len(born)))
            rows, tracks = np.append(rows, np.flatnonzero(newcomers)), np.append(tracks, born)
        tracks["seen"][owners] = time
        for owner in owners[sure[rows] & (tracks["identity"][owners] == 0)]:
            tracks["identity"][owner] = next(self._identities)

        # Or one high score on a lamp would be kept alive by its weak boxes for ever.
        walking = np.hypot(*tracks["motion"]["speed"][:, :2].T) > WALKING
        lively = walking | (tracks["confidence"] >= FADED * self._strong)
        identities = np.zeros(len(scores), int)
        identities[rows] = tracks["identity"][owners] * (strong[rows] | lively[owners])
        self._tracks = tracks[(tracks["identity"] > 0) | (tracks["seen"] == time)]
        if moving:
            self._moved, self._snapshot = time, Snapshot(image)
        self._reported = replace(people, track_ids=identities)[identities > 0]
        return self._reported[:]

    def _is_frozen(self, image: np.ndarray, strong_boxes: np.ndarray, zoom: np.ndarray) -> bool:
        """Only the people's own pixels count, as a camera's clock goes on ticking in a frozen picture."""
        if self._snapshot is None or not len(self._reported):
            return False
        boxes = np.vstack([self._reported.xyxy, strong_boxes]) * np.tile(zoom, 2)
        return not changed_share(self._snapshot.stirred(image), boxes).any()


def _gone(tracks: np.ndarray, time: float, moved: float, frame_size: tuple[int, ...]) -> np.ndarray:
    centres = tracks["motion"]["place"][:, :2]
    outside = ((centres < 0) | (centres > frame_size)).any(axis=1)
    return (np.abs(time - tracks["seen"]) > MEMORY) | (outside & (moved - tracks["seen"] > GONE_OUTSIDE))


def _match(tracks: np.ndarray, places: np.ndarray, sureness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `tracks`, and the rows of `places` that continue them."""
    motion = tracks["motion"]
    reach = motion_filter.reach(motion, WORTH + WORTH_OF_BELIEF)
    owners, rows = np.nonzero(cdist(motion["place"][:, :2], places[:, :2], "chebyshev") < reach[:, None])
    believed = tracks["identity"][owners] > 0
    worth = WORTH + WORTH_OF_BELIEF * believed + WORTH_OF_SCORE * np.log(sureness[rows])
    surprise = motion_filter.surprise(motion[owners], places[rows], sureness[rows])
    gain = np.zeros((len(tracks), len(places)))
    gain[owners, rows] = np.maximum(worth - surprise, 0)
    owners, rows = linear_sum_assignment(gain, maximize=True)
    matched = gain[owners, rows] > 0
    return owners[matched], rows[matched]
