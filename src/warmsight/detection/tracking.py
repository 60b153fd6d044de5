"""Following people from frame to frame.

Boxes go to the tracks that make them likeliest. As in ByteTrack (Zhang et al. 2022), a strong box may start a
track, and a weak one only continues it. The constants are tuned on the clips of benchmarks/walking_clips.py.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from warmsight.detection import motion_filter
from warmsight.detection.camera_motion import CameraMotion
from warmsight.detection.detections import Detections

SURE_MARGIN = 0.15  # a box this far above the threshold starts a track at once; others wait for a second
FADED = (
    0.8  # of the threshold: a standing track whose recent scores average less is followed, but not reported
)
WALKING = 0.3  # heights a second
MEMORY = 4.0  # seconds that an unseen person is kept: longer than a shutter's freeze
FREEZES, THAWS = 0.02, 0.05  # heights; a picture freezes if nobody moves so far, and thaws if someone does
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
        self._camera = CameraMotion()
        self._tracks = np.zeros(0, TRACK)
        self._time = self._moved = -np.inf  # of the last frame, and of the last in which someone moved
        self._shown = np.zeros((0, 4))  # the places that were reported then

    def update(self, people: Detections, time: float, grey: np.ndarray, wait: bool = True) -> Detections:
        """The people of the frame `grey` who belong to a track, with `track_ids`. `time` is in seconds.

        Without `wait`, every strong box is believed at once.
        """
        places, scores = motion_filter.to_places(people.xyxy), people.scores
        sureness, strong = np.minimum(scores / self._strong, 1), scores >= self._strong
        unmoved = FREEZES if self._moved == self._time else THAWS
        wait, self._time = wait and time - self._time < LONGEST_WAIT, time
        # A frozen picture repeats its boxes. Measuring them would erase the speeds needed afterwards.
        moving = not _repeats(self._shown, places, strong, unmoved)
        seconds = min(max(time - self._moved, 0), MEMORY) if moving else 0
        motion_filter.advance(self._tracks["motion"], seconds, self._camera(grey))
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
            self._moved, self._shown = time, places[identities > 0]
        return replace(people, track_ids=identities)[identities > 0]


def _repeats(shown: np.ndarray, places: np.ndarray, strong: np.ndarray, unmoved: float) -> bool:
    """Whether everyone is where they were, and nobody is new."""
    distances = np.abs(shown[:, None, :2] - places[:, :2]).max(axis=2)
    twins = distances < unmoved * np.exp(shown[:, 3:])
    return bool(len(shown) and twins.any(axis=1).all() and twins[:, strong].any(axis=0).all())


def _gone(tracks: np.ndarray, time: float, moved: float, frame_size: tuple[int, ...]) -> np.ndarray:
    centres = tracks["motion"]["place"][:, :2]
    outside = ((centres < 0) | (centres > frame_size)).any(axis=1)
    return (np.abs(time - tracks["seen"]) > MEMORY) | (outside & (moved - tracks["seen"] > GONE_OUTSIDE))


def _match(tracks: np.ndarray, places: np.ndarray, sureness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `tracks`, and the rows of `places` that continue them."""
    worth = WORTH + WORTH_OF_BELIEF * (tracks["identity"][:, None] > 0) + WORTH_OF_SCORE * np.log(sureness)
    gain = np.maximum(worth - motion_filter.surprise(tracks["motion"], places, sureness), 0)
    owners, rows = linear_sum_assignment(gain, maximize=True)
    matched = gain[owners, rows] > 0
    return owners[matched], rows[matched]
