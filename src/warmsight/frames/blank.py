"""Recognising frames that show nothing: a closed shutter, a lens cap, sensor noise."""

import cv2
import numpy as np

SMALLEST_SIDE = 12
SMALL_SIDE = 96  # up to here, compression makes neighbours in the thumbnail alike even in noise
NOISE_PEAK = 7.0  # deviations; noise never reaches this, and anything seen against it does
MIN_CONTRAST = 3  # grey levels above that peak
DEVIATION_PER_MEAN = 1.25  # of Gaussian noise, against its mean absolute value
ROUNDING = 0.5  # grey levels
THUMBNAIL = (64, 48)
# A near and a far gap in the thumbnail, and the factor by which a scene's differences grow between them.
SCENE_TEST, SMALL_SCENE_TEST = ((1, 6), 1.3), ((2, 8), 1.2)


def is_blank(grey: np.ndarray) -> bool:
    """Whether an (H, W) uint8 frame holds only noise, stripes and smooth shading."""
    if min(grey.shape) < SMALLEST_SIDE:
        return True
    # Most frames leave here: in a scene, far pixels differ more than near ones, and in noise they do not.
    thumbnail = cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_NEAREST).astype(np.float32)
    gaps, growth = SMALL_SCENE_TEST if min(grey.shape) <= SMALL_SIDE else SCENE_TEST
    near, far = (cv2.mean(np.abs(_corners(thumbnail, gap)))[0] for gap in gaps)
    if far > growth * near + ROUNDING:
        return False
    level: np.ndarray = cv2.medianBlur(grey, 3).astype(np.float32)  # without its dead pixels
    while min(level.shape) >= SMALLEST_SIDE:
        corners = np.abs(_corners(level, 3))
        deviation = DEVIATION_PER_MEAN * cv2.mean(corners)[0]
        if corners.max() > NOISE_PEAK * deviation + MIN_CONTRAST:
            return False
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return True


def _corners(image: np.ndarray, gap: int) -> np.ndarray:
    """Differences both across and down, in which row and column stripes and even slopes cancel."""
    across = image[:, gap:] - image[:, :-gap]
    return across[gap:] - across[:-gap]
