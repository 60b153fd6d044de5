"""What the picture as a whole did since the last frame: it moved with the camera, or it froze."""

import cv2
import numpy as np

THUMBNAIL = (160, 128)
GRID = np.array([(x, y) for x in range(14, 160, 22) for y in range(12, 128, 21)], np.float32)
FEWEST_POINTS = 8
UNCHANGED = 6  # grey levels; a video codec changes a frozen picture's thumbnail by less
STILL = 0.05  # thumbnail pixels; noise, which would add up over a long recording


class CameraMotion:
    def __init__(self) -> None:
        self._before: np.ndarray | None = None

    def __call__(self, grey: np.ndarray) -> np.ndarray | None:
        """The scene's shift in x and y, in pixels, or None if the picture has not changed."""
        now, before = cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_LINEAR), self._before
        now = cv2.blur(now, (3, 3))
        if before is not None and cv2.norm(now, before, cv2.NORM_INF) <= UNCHANGED:
            return None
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
