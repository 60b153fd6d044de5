"""Made-up backgrounds of kinds that the training frames lack: bare rooms, and rock or forest from above."""

import cv2
import numpy as np

from warmsight.training.augment.crop import Crop
from warmsight.training.augment.sensor import log_uniform


def empty_ground(side: int, rng: np.random.Generator) -> Crop:
    """A standardised square with nobody in it."""
    pixels = _room(side, rng) if rng.random() < 0.65 else _terrain(side, rng)
    no_boxes = np.zeros((0, 4), np.float32)
    return Crop(pixels - pixels.mean(), np.zeros((side, side), np.uint8), no_boxes, np.zeros(0), no_boxes)


def _room(side: int, rng: np.random.Generator) -> np.ndarray:
    pixels, lean = np.zeros((side, side), np.float32), rng.choice((0.02, 0.3))
    for size in np.sort(side * 0.08 * 12 ** rng.random(rng.integers(1, 14)))[::-1]:
        centre, sides = rng.uniform(0, side, 2).tolist(), (size * rng.uniform(0.1, 1.2, 2)).tolist()
        panel = centre, sides, np.degrees(rng.normal(0, lean))
        warmth = rng.normal(0, 0.3) if rng.random() < 0.85 else rng.uniform(0.8, 3)
        cv2.fillConvexPoly(pixels, cv2.boxPoints(panel).astype(np.int32), warmth)
    return cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.7, 4)) + 0.25 * _noise(side, 3, rng)


def _terrain(side: int, rng: np.random.Generator) -> np.ndarray:
    roughness = rng.uniform(0.2, 0.8)
    pixels = sum(_noise(side, cells, rng) * cells**-roughness for cells in (4, 9, 20, 45, 100))
    pixels /= np.std(pixels)
    stones = _noise(side, int(rng.integers(8, 30)), rng) + 0.5 * _noise(side, 50, rng) > rng.uniform(1, 2.4)
    return 0.7 * pixels + cv2.GaussianBlur(stones * np.float32(rng.uniform(-1, 2.5)), (0, 0), 1)


def _noise(side: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
