"""The paper's channel replacement: the map takes the place of one of three equal channels."""

import numpy as np


def to_8_bit(saliency: np.ndarray) -> np.ndarray:
    """An (H, W) map from 0 to 1 as uint8. A map that is uint8 already stays as it is."""
    return saliency if saliency.dtype == np.uint8 else np.rint(saliency.clip(0, 1) * 255).astype(np.uint8)


def fuse(grey: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 BGR: the frame in blue and green, and its map in red."""
    return np.dstack([grey, grey, to_8_bit(saliency)])
