"""What cameras and recorders put into the picture: crosshairs, captions, scale bars, borders, interlacing."""

import cv2
import numpy as np

from warmsight.boxes import area, intersection
from warmsight.training.augment.crop import Crop, window
from warmsight.training.augment.sensor import log_uniform

CAPTIONS = (
    "{:02}:{:02}:{:02}",
    "20{:02}-{:02}-{:02}",
    "MAX {}.{} C {}",
    "e=0.{} {}.{}",
    "CAM {} IR {}/{}",
    "{}",
)


def add_overlay(crop: Crop, rng: np.random.Generator) -> None:
    """Draw one to three of these on a standardised crop."""
    marks = (_crosshair, _caption, _caption, _scale_bar, _border, _interlace)
    for index in rng.choice(len(marks), rng.integers(1, 4), replace=False):
        white = max(float(crop.pixels.max()), 2.5) * rng.uniform(0.8, 1.4)
        black = min(float(crop.pixels.min()), -1) * rng.uniform(1, 1.5)
        marks[index](crop, (white, black) if rng.random() < 0.7 else (black, white), rng)


def _crosshair(crop: Crop, ink: tuple[float, float], rng: np.random.Generator) -> None:
    side, centre = len(crop.mask), rng.uniform(0, len(crop.mask), 2)
    if len(crop.boxes) and rng.random() < 0.7:  # it is aimed at someone
        centre = rng.uniform(*crop.boxes[rng.integers(len(crop.boxes))].reshape(2, 2))
    reach, width = log_uniform(rng, 6, side), int(rng.integers(1, 4))
    gap, lines = min(reach, 30) * rng.choice((0, 0.4)), np.zeros_like(crop.mask)
    for way in np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]):
        cv2.polylines(
            lines, [np.array([centre + gap * way, centre + reach * way], np.int32)], False, 255, width
        )
    if rng.random() < 0.4:
        cv2.circle(lines, centre.astype(int).tolist(), int(rng.integers(4, 20)), 255, width)
    _stamp(crop, lines, ink, rng)


def _caption(crop: Crop, ink: tuple[float, float], rng: np.random.Generator) -> None:
    text, letters = rng.choice(CAPTIONS).format(*rng.integers(0, 60, 3)), np.zeros_like(crop.mask)
    corner, size = rng.integers((-30, 15), len(letters)).tolist(), log_uniform(rng, 0.4, 2)
    cv2.putText(
        letters, text, corner, int(rng.integers(4)), size, 255, int(rng.integers(1, int(2 + 2 * size)))
    )
    _stamp(crop, letters, ink, rng)


def _stamp(crop: Crop, shape: np.ndarray, ink: tuple[float, float], rng: np.random.Generator) -> None:
    if rng.random() < 0.4:
        crop.pixels[cv2.dilate(shape, np.ones((3, 3), np.uint8)) > 0] = ink[1]
    crop.pixels += (ink[0] - crop.pixels) * cv2.GaussianBlur(shape, (3, 3), 0.5) * np.float32(1 / 255)


def _scale_bar(crop: Crop, ink: tuple[float, float], rng: np.random.Generator) -> None:
    side = len(crop.mask)
    corner = rng.integers((side - 24, side // 2))
    box = np.r_[corner, np.minimum(corner + rng.integers((6, 60), (24, side)), side)]
    if not (intersection(crop.boxes, box) > 0.3 * area(crop.boxes)).any():
        crop.pixels[window(box)] = np.linspace(*ink, box[3] - box[1])[:, None]
        crop.mask[window(box)] = 0


def _border(crop: Crop, ink: tuple[float, float], rng: np.random.Generator) -> None:
    side, edge = len(crop.mask), int(rng.integers(4))
    box, width = np.array([0, 0, side, side]), int(side * rng.uniform(0.03, 0.2))
    box[edge] = side - width if edge < 2 else width
    if not (intersection(crop.boxes, box) > 0.1 * area(crop.boxes)).any():
        crop.pixels[window(box)], crop.mask[window(box)] = rng.choice(ink), 0


def _interlace(crop: Crop, ink: tuple[float, float], rng: np.random.Generator) -> None:
    shift = int(rng.choice((-2, -1, 1, 2)))
    for field, way in ((crop.pixels[::2], 1), (crop.pixels[1::2], -1)):
        field[:] = np.roll(field, way * shift, axis=1)


def dazzle(crop: Crop, rng: np.random.Generator) -> None:
    """A fire, a hot wall or a cold sky takes most of the frame's contrast, and may reach into the crop."""
    side, sign = len(crop.mask), rng.choice((1, -1), p=(0.75, 0.25))
    crop.pixels *= np.float32(log_uniform(rng, 0.25, 0.7))
    crop.pixels -= np.float32(sign * rng.uniform(0.2, 0.7))
    radius = side * log_uniform(rng, 0.08, 2)
    angle, depth = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.5) * side
    centre = side / 2 + np.array([np.cos(angle), np.sin(angle)]) * (radius + side / 2 - depth)
    disc = cv2.circle(np.zeros_like(crop.mask), centre.astype(int).tolist(), int(radius), 255, -1)
    cover = cv2.blur(disc, (int(log_uniform(rng, 1, 20)),) * 2) * np.float32(1 / 255)
    if not any(cover[window(box)].any() for box in crop.boxes):
        crop.pixels += (np.float32(sign * rng.uniform(1.3, 3.5)) - crop.pixels) * cover
        crop.mask[cover > 0.5] = 0
