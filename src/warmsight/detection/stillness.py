"""Telling from the pixels that nothing has happened, so that the network may rest."""

import cv2
import numpy as np

from warmsight.saliency.alignment import fit_gain, relief, sparse

LOOK_PERIOD = 1.0  # seconds, at most, from one frame that the network sees to the next
# A pixel may differ by the sum of these.
LEAST_CHANGE = 6  # grey levels, for the blocks of compressed video
NOISE_MARGIN = 5.0  # times the mean difference
RINGING = 0.25  # of the range of levels around it
MOST_NOISE = 0.75  # of the frame's own deviation; the first two together never pass this
STEADY = 1.0  # up to this mean difference, the gain is taken to be the same
STEADY_GAINS = (0.8, 1.25)


class Snapshot:
    """An image from `shrink`, against which later ones are held."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self._most_noise = MOST_NOISE * cv2.meanStdDev(sparse(image))[1].item()

    def stirred(self, image: np.ndarray) -> np.ndarray:
        """(H, W) bool: where `image` differs by more than noise and a little gain."""
        difference = cv2.absdiff(self.image, image)
        if _mean(difference) > STEADY:
            lighting = fit_gain(self.image, image)
            if STEADY_GAINS[0] < lighting.gain < STEADY_GAINS[1]:
                difference = cv2.absdiff(lighting.relit(self.image), image)
        tolerance = int(min(LEAST_CHANGE + NOISE_MARGIN * _mean(difference), self._most_noise))
        if difference.max() > tolerance:
            # An edge that is in only one of the two is itself the change.
            edges = cv2.min(relief(self.image), relief(image))
            difference = cv2.addWeighted(difference, 1, edges, -RINGING, 0)
        return difference > tolerance


class LookSchedule:
    """Chooses the frames of one sequence that the network must see."""

    def __init__(self) -> None:
        self._seen: Snapshot | None = None
        self._looked = self._time = -np.inf
        self._has_stirred = False

    def is_due(self, image: np.ndarray, time: float) -> bool:
        """Take every frame in order, as an image from `shrink`. `time` is in seconds."""
        next_time = time + (time - self._time)
        in_time = time > self._time and next_time - self._looked <= LOOK_PERIOD + 1e-6
        # The frame after a change is seen untested, as a doubtful person's track needs a second sighting.
        follows_change, self._time = self._has_stirred, time
        if follows_change:
            self._has_stirred = False
        else:
            self._has_stirred = self._seen is None or bool(self._seen.stirred(image).any())
        due = self._has_stirred or follows_change or not in_time
        if due:
            self._seen, self._looked = Snapshot(image), time
        return due


def _mean(image: np.ndarray) -> float:
    return cv2.mean(sparse(image))[0]
