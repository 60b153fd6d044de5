"""The paper's channel replacement: the map takes the place of one of three equal channels."""

import cv2
import numpy as np

from warmsight.errors import UsageError

ROUNDING = 1e-3  # how far a float map may stray from the range of 0 to 1


def to_8_bit(saliency: np.ndarray) -> np.ndarray:
    """An (H, W) map from 0 to 1 as uint8. A map that is uint8 already stays as it is."""
    return saliency if saliency.dtype == np.uint8 else np.rint(saliency.clip(0, 1) * 255).astype(np.uint8)


def fit_map(saliency: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Check someone else's (h, w) map (uint8, bool, or float from 0 to 1), and give it as (H, W) uint8."""
    saliency = np.asarray(saliency)
    if saliency.ndim != 2 or not saliency.size or saliency.dtype.kind not in "buif":
        raise UsageError(f"a saliency map must be (H, W) numbers, not {saliency.shape} {saliency.dtype}")
    if saliency.dtype != np.uint8:
        saliency = saliency.astype(np.float32)
        if not -ROUNDING <= saliency.min() <= saliency.max() <= 1 + ROUNDING:
            found = f"{saliency.min():g} to {saliency.max():g}"
            raise UsageError(f"a saliency map must be uint8 or lie between 0 and 1, and one has {found}")
    return cv2.resize(to_8_bit(saliency), shape[::-1])


def fuse(grey: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """Put a map in the red channel of its frame.

    Args:
        grey: (H, W) uint8 frame.
        saliency: (H, W) map: uint8, or float from 0 to 1.

    Returns:
        (H, W, 3) uint8 BGR, with the frame in blue and green.

    Examples:
        >>> fuse(np.array([[40]], np.uint8), np.array([[1.0]])).tolist()
        [[[40, 40, 255]]]
    """
    return np.dstack([grey, grey, to_8_bit(saliency)])
