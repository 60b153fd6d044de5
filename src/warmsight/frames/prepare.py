"""The one way from a file or an array to what a network sees."""

from pathlib import Path

import cv2
import numpy as np

from warmsight.frames.stills import read_image


def prepare_frame(frame: str | Path | np.ndarray) -> np.ndarray:
    """An image file or array as (H, W) uint8, white-hot."""
    pixels = frame if isinstance(frame, np.ndarray) else read_image(frame)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels[..., :3], cv2.COLOR_BGR2GRAY) if pixels.shape[2] > 2 else pixels[..., 0]
    if pixels.dtype == np.uint8:
        return pixels
    low, high = np.nanpercentile(pixels[::4, ::4], [0.5, 99.5])
    scaled = (np.nan_to_num(pixels.astype(np.float32), nan=low) - low) * (255 / max(high - low, 1e-9))
    return scaled.clip(0, 255).astype(np.uint8)
