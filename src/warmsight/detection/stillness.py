"""Telling from the pixels that nothing has happened, so that the network may skip a frame."""

import cv2
import numpy as np

from warmsight.saliency.alignment import fit_gain, relief, sparse

MAX_SKIP_SECONDS = 1.0  # seconds, at most, from one frame that the network sees to the next
# A pixel may differ by the sum of these.
MIN_CHANGE = 6  # grey levels, for the blocks of compressed video
NOISE_MARGIN = 5.0  # times the mean difference
RINGING = 0.25  # of the range of levels around it
MAX_NOISE = 0.75  # of the frame's own deviation; the first two together never pass this
STEADY_DIFFERENCE = 1.0  # up to this mean difference, the gain is taken to be the same
STEADY_GAINS = (0.8, 1.25)  # a larger step of gain counts as a change
TIME_ROUNDING = 1e-6  # seconds


class Snapshot:
    """An image from `shrink`, against which later ones are compared."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self._max_noise = MAX_NOISE * cv2.meanStdDev(sparse(image))[1].item()

    def changed_pixels(self, image: np.ndarray) -> np.ndarray:
        """(H, W) bool: where `image` differs by more than noise and a little gain."""
        difference = cv2.absdiff(self.image, image)
        if _mean(difference) > STEADY_DIFFERENCE:
            lighting = fit_gain(self.image, image)
            if STEADY_GAINS[0] < lighting.gain < STEADY_GAINS[1]:
                difference = cv2.absdiff(lighting.relit(self.image), image)
        tolerance = int(min(MIN_CHANGE + NOISE_MARGIN * _mean(difference), self._max_noise))
        if difference.max() > tolerance:
            # An edge that is in only one of the two is itself the change.
            edges = cv2.min(relief(self.image), relief(image))
            difference = cv2.addWeighted(difference, 1, edges, -RINGING, 0)
        return difference > tolerance


class SkipSchedule:
    """Chooses the frames of one sequence that the network must see."""

    def __init__(self) -> None:
        self._seen: Snapshot | None = None
        self._seen_at = self._time = -np.inf
        self._has_changed = False

    def is_due(self, image: np.ndarray, time: float) -> bool:
        """Take every frame in order, as an image from `shrink`. `time` is in seconds."""
        next_time = time + (time - self._time)
        in_time = time > self._time and next_time - self._seen_at <= MAX_SKIP_SECONDS + TIME_ROUNDING
        # The frame after a change is seen untested, as a doubtful person's track needs a second sighting.
        follows_change, self._time = self._has_changed, time
        if follows_change:
            self._has_changed = False
        else:
            self._has_changed = self._seen is None or bool(self._seen.changed_pixels(image).any())
        due = self._has_changed or follows_change or not in_time
        if due:
            self._seen, self._seen_at = Snapshot(image), time
        return due


def _mean(image: np.ndarray) -> float:
    return cv2.mean(sparse(image))[0]
