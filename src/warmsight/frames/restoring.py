"""Winning back the detail that compression takes from false colour.

JPEG and video keep colour at half the resolution, but brightness whole. In a palette of many hues, several
levels share one brightness, so a small network chooses between them. scripts/rebuild_restorer.py trains it.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from warmsight.runtime import Graph

RESTORER = Path(__file__).with_name("restorer.onnx")
STEP_COST = 0.15  # a level further away must fit the brightness better by this much


def clue_table(brightness: np.ndarray) -> np.ndarray:
    """Four uint8 clues, packed in a uint32, for each pair of a level by colour and a brightness as seen.

    They are that level, how far above and below it the brightness fits best, and how much it misfits at it.
    The last three count from 128.
    """
    levels = np.arange(256)
    misfit = levels - brightness[:, None]
    clues = [np.broadcast_to(levels[:, None], misfit.shape)]
    for step in (-1, 1):
        cost = np.abs(misfit[::step]) - STEP_COST * levels[:, None]
        best_so_far = np.where(cost <= np.minimum.accumulate(cost), levels[:, None], 0)
        clues.append(128 - step * (levels[:, None] - np.maximum.accumulate(best_so_far))[::step])
    clues.append(128 + 2 * misfit)
    return np.stack(clues, axis=2).clip(0, 255).astype(np.uint8).view(np.uint32).ravel()


def gather_clues(grey: np.ndarray, luma_chroma: np.ndarray, table: np.ndarray) -> np.ndarray:
    """(H, W, 7) uint8 from the levels by colour, and the picture as Y, Cr, Cb."""
    packed = table.take(grey.astype(np.uint16) << 8 | luma_chroma[..., 0])
    return cv2.merge([packed[..., None].view(np.uint8), luma_chroma])


def restore(clues: np.ndarray) -> np.ndarray:
    """(H, W) uint8 levels."""
    height, width = clues.shape[:2]
    even = cv2.copyMakeBorder(clues, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(_restorer().run(even[None])[0][0, :height, :width])


@cache
def _restorer() -> Graph:
    return Graph(RESTORER.read_bytes(), RESTORER.name, threads=1)  # it may run beside the detector
