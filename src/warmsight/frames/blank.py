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
DETAIL_GAP = 3  # pixels; nearer ones are alike after the median filter


def is_blank(grey: np.ndarray) -> bool:
    """Whether an (H, W) uint8 frame holds only noise, stripes and smooth shading."""
    if min(grey.shape) < SMALLEST_SIDE:
        return True
    return not (_has_large_structure(grey) or _has_detail_above_noise(grey))


def _has_large_structure(grey: np.ndarray) -> bool:
    """A cheap test that most frames pass: in a scene, but not in noise, far pixels differ more than near."""
    thumbnail = cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_NEAREST).astype(np.float32)
    gaps, growth = SMALL_SCENE_TEST if min(grey.shape) <= SMALL_SIDE else SCENE_TEST
    near, far = (cv2.mean(np.abs(_corners(thumbnail, gap)))[0] for gap in gaps)
    return far > growth * near + ROUNDING


def _has_detail_above_noise(grey: np.ndarray) -> bool:
    """Whether anything stands out at any level of the frame's pyramid."""
    level: np.ndarray = cv2.medianBlur(grey, 3).astype(np.float32)  # without its dead pixels
    while min(level.shape) >= SMALLEST_SIDE:
        corners = np.abs(_corners(level, DETAIL_GAP))
        deviation = DEVIATION_PER_MEAN * cv2.mean(corners)[0]
        if corners.max() > NOISE_PEAK * deviation + MIN_CONTRAST:
            return True
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return False


def _corners(image: np.ndarray, gap: int) -> np.ndarray:
    """Differences both across and down, in which row and column stripes and even slopes cancel."""
    across = image[:, gap:] - image[:, :-gap]
    return across[gap:] - across[:-gap]
