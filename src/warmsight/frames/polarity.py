"""Telling white-hot from black-hot. A frame and its negative give exactly opposite evidence."""

import cv2
import numpy as np

from warmsight.frames.blank import is_blank

THUMBNAIL = (128, 96)
SCALES = 3
# Logistic regression on training frames; benchmarks/polarity_guess.py fits and checks these.
WEIGHTS = np.array([-0.84, 0.55, -0.26, 0.43, 0.87, 0.43, 0.77, -0.01])
MIN_LOG_ODDS = 0.4  # for black-hot; inverting a white-hot frame is the worse mistake
MEMORY = 30  # frames


def polarity_cues(grey: np.ndarray) -> np.ndarray:
    """The top's brightness; the longer tail; then, by scale, if details are bright and on bright ground."""
    level: np.ndarray = cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_LINEAR).astype(np.float32)
    mean, deviation = (value.item() for value in cv2.meanStdDev(level))
    level -= mean
    deviation += 1e-6
    darkest, brightest = cv2.minMaxLoc(level)[:2]
    cues = [cv2.mean(level[: len(level) // 6])[0] / deviation, np.log((0.1 + brightest) / (0.1 - darkest))]
    for _ in range(SCALES):
        ground = cv2.blur(level, (3, 3))
        detail = level - ground
        strength = np.abs(detail)
        cues.append(3 * float(np.vdot(strength, detail)) / (float(np.vdot(detail, detail)) + 1e-6))
        cues.append(float(np.vdot(strength, ground)) / (cv2.sumElems(strength)[0] * deviation + 1e-6))
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.array(cues)


class PolarityGuess:
    """A guess that gathers evidence over a sequence, and does not flicker."""

    def __init__(self) -> None:
        self._frames = 0
        self._white_hot = 0.0  # mean log-odds
        self._inverted = False

    def is_inverted(self, grey: np.ndarray, min_log_odds: float = MIN_LOG_ODDS) -> bool:
        if self._frames and is_blank(grey):  # a shutter's noise is no evidence
            return self._inverted
        self._frames = min(self._frames + 1, MEMORY)
        self._white_hot += (float(polarity_cues(grey) @ WEIGHTS) - self._white_hot) / self._frames
        self._inverted = self._white_hot < (min_log_odds / 2 if self._inverted else -min_log_odds)
        return self._inverted
