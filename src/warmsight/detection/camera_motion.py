"""How far the whole picture moved since the last frame, as it does when the camera pans or shakes."""

import cv2
import numpy as np

THUMBNAIL = (160, 128)
GRID = np.array([(x, y) for x in range(14, 160, 22) for y in range(12, 128, 21)], np.float32)
FEWEST_POINTS = 8
STILL = 0.05  # thumbnail pixels; noise, which would add up over a long recording


class CameraMotion:
    def __init__(self) -> None:
        self._before: np.ndarray | None = None

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        """The scene's shift in x and y, in pixels."""
        now, before = cv2.blur(cv2.resize(grey, THUMBNAIL), (3, 3)), self._before
        self._before = now
        if before is None:
            return np.zeros(2)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before, now, GRID, GRID.copy(), winSize=(15, 15), maxLevel=2, minEigThreshold=1e-3
        )
        shifts = (moved - GRID)[found[:, 0] > 0]
        shift = np.median(shifts, axis=0) if len(shifts) else np.zeros(2)
        # Few points may all be on the people, and across a cut they disagree.
        agreeing = np.count_nonzero(np.abs(shifts - shift).max(axis=1) < 1)
        trusted = agreeing >= max(FEWEST_POINTS, len(shifts) / 2)
        return shift * (trusted & (np.abs(shift) > STILL)) * grey.shape[::-1] / THUMBNAIL
