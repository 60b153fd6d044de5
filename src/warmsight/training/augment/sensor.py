"""Other cameras: gain curves, polarity, optics, sharpening, noise and stripes."""

from functools import cache

import cv2
import numpy as np

from warmsight.frames import prepare_frame
from warmsight.frames.palettes import many_hued_palettes

LEVELS = np.arange(256, dtype=np.float32)
FEWEST_PIXELS = 10  # along the longer side of a person on a coarse sensor


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def gain_curve(scene: np.ndarray, inverted: float, rng: np.random.Generator) -> np.ndarray:
    """A look-up table (256,) that shows the frame sampled in `scene` under another automatic gain."""
    curve = LEVELS / 255
    if rng.random() < 0.35:  # plateau equalisation, as most cameras do it
        counts = np.bincount(scene.ravel(), minlength=256) / scene.size
        plateau = np.cumsum(np.minimum(counts, log_uniform(rng, 0.004, 0.05)))
        share = rng.uniform(0.2, 0.9)
        curve = (1 - share) * curve + share * plateau / plateau[-1]
    if rng.random() < 0.6:
        curve = (curve + 0.01) ** log_uniform(rng, 0.45, 1.7)
    if rng.random() < 0.15:  # the hottest parts burn out
        curve = np.minimum(curve, max(curve[scene.max()] * rng.uniform(0.5, 1), 1.5 * curve[scene].mean()))
    if rng.random() < inverted:
        curve = 1 - curve
    return (255 * curve).astype(np.float32)


def through_false_colour(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paint a uint8 frame, compress it and undo the palette. JPEG's coarse colour leaves ragged edges."""
    palettes = many_hued_palettes()
    palette = palettes[rng.integers(len(palettes))]
    painted = cv2.applyColorMap(grey, palette.colours[:, None])
    return palette.to_grey(through_jpeg(painted, rng.integers(70, 96)))


def compress(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uint8 frame as a cheap recorder would keep it: with fewer pixels, and as a poor JPEG."""
    scale = min(rng.uniform(0.55, 1.3), 1)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = through_jpeg(small, rng.integers(30, 90))
    return cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def through_own_gain(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uint8 frame as it would look had it come as raw counts, whose hot end no camera has flattened."""
    counts = 7000 + 1500 * (LEVELS / 255) ** np.float32(rng.uniform(1, 2.2))
    return prepare_frame(cv2.LUT(grey, counts))


def coarsen(pixels: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A standardised crop from a sensor with as few as 24 rows, but enough to show each person."""
    smallest = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, initial=0).min(initial=len(pixels))
    most = min(smallest / FEWEST_PIXELS, len(pixels) / 24)
    if most < 1.5:
        return pixels
    shrink = 1 / log_uniform(rng, max(1.5, most / 3), most)
    small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (3, 3), rng.uniform(0.3, 0.8))
    noise = rng.standard_normal(tuple(small.shape), np.float32) * log_uniform(rng, 0.02, 0.2)
    small = small + noise
    enlarging = rng.choice((cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT), p=(0.55, 0.3, 0.15))
    return cv2.resize(small, pixels.shape[1::-1], interpolation=int(enlarging))


def through_jpeg(picture: np.ndarray, quality: int | np.integer) -> np.ndarray:
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))


def degrade(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pass a standardised float32 crop through a random lens and sensor."""
    height, width = pixels.shape[:2]
    if pixels.ndim == 3:
        return np.dstack([degrade(plane, rng) for plane in cv2.split(pixels)])
    if rng.random() < 0.3:  # detail enhancement, which leaves halos
        small = cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        smooth = cv2.resize(cv2.GaussianBlur(small, (0, 0), log_uniform(rng, 0.5, 5)), (width, height))
        amount = rng.uniform(0.2, 1.2)
        pixels = cv2.addWeighted(pixels, 1 + amount / 2, smooth, -amount * 0.8, 0)
    if rng.random() < 0.3:  # uneven warmth of the housing
        pixels += cv2.resize(rng.normal(0, 0.4, (3, 3)).astype(np.float32), (width, height))
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.5, 1.8))
    if rng.random() < 0.45:
        noise = _noise(int(rng.integers(1, 3)), max(height, width))
        top, left = rng.integers(0, 256, 2)
        pixels += noise[top : top + height, left : left + width] * np.float32(log_uniform(rng, 0.02, 0.25))
    if rng.random() < 0.15:
        stripes = rng.normal(
            0, log_uniform(rng, 0.02, 0.12), (1, width) if rng.random() < 0.7 else (height, 1)
        )
        pixels += stripes.astype(np.float32)
    # A fire, a caption or a black border changes the frame's deviation, and with it everyone's contrast.
    return pixels * np.float32(log_uniform(rng, 0.55, 1.4)) + np.float32(rng.normal(0, 0.2))


@cache
def _noise(grain: int, size: int) -> np.ndarray:
    """Drawing fresh noise would cost as much as the rest of a crop, so crops take windows of one field."""
    field = np.random.default_rng(grain).standard_normal((size + 256,) * 2, dtype=np.float32)
    return cv2.resize(field, None, fx=grain, fy=grain)
