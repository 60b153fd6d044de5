"""Other weather and places: people made warmer or colder than the ground, and pasted into new scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from warmsight.boxes import area, intersection
from warmsight.training.augment.crop import Crop, window
from warmsight.training.augment.sensor import log_uniform

FAINT_HEIGHT = 36  # a smaller person who is also faint would look like any speck of clutter
CUTOUT_HEIGHT = 128  # taller people are stored at this height


@dataclass(frozen=True)
class Cutout:
    alpha: np.ndarray  # (h, w) float32, 1 on the person
    texture: np.ndarray  # (h, w) float32, mean 0 and deviation 1 on the person


def cutouts(frame: Crop) -> Iterator[Cutout]:
    """The whole, upright, free-standing people of a grey frame whose masks can be relied on."""
    height, width = frame.mask.shape
    touching = (intersection(frame.boxes[:, None], frame.boxes[None]) > 0).sum(axis=1) > 1
    for box, trust in zip(frame.boxes[~touching], frame.trust[~touching], strict=True):
        place = window(box, 2)
        if not trust or min(box[0], box[1], width - box[2], height - box[3]) < 3:
            continue
        left, top, wide, tall = cv2.boundingRect(frame.mask[place])
        if tall < max(40, 0.88 * (box[3] - box[1])) or not 1.8 < tall / wide < 5:
            continue
        pixels, inside = frame.pixels[place], frame.mask[place] > 0
        if trust < 1 and not _stands_out(pixels, inside, wide * tall):
            continue
        tight = np.s_[top : top + tall, left : left + wide]
        planes = np.dstack([inside[tight], _texture(pixels, inside)[tight]]).astype(np.float32)
        scale = min(1, CUTOUT_HEIGHT / tall)
        yield Cutout(*cv2.split(cv2.resize(planes, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)))


def _stands_out(pixels: np.ndarray, inside: np.ndarray, extent: int) -> bool:
    """Whether a thresholded mask is surely a person: one warm piece of a likely size, on quiet ground."""
    pieces = cv2.connectedComponents(inside.astype(np.uint8))[0] - 1
    if pieces != 1 or not 0.4 < inside.sum() / extent < 0.75:
        return False
    return bool(pixels[inside].mean() - pixels[~inside].mean() > 4 * pixels[~inside].std())


def _texture(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return np.clip((pixels - pixels[inside].mean()) / (pixels[inside].std() + 1e-3), -2, 2.5)


def _shade(ground: np.ndarray, cutout: Cutout, rng: np.random.Generator) -> None:
    """Draw a figure on standardised `ground`: mostly warmer, at times colder, or partly each."""
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(ground))
    unit = min(max(deviation, 0.4), 1.2)
    kind = rng.random() * (1 if len(ground) >= FAINT_HEIGHT else 0.7)
    if kind < 0.55:
        level = log_uniform(rng, 1.2 if len(ground) >= FAINT_HEIGHT else 2, 5)
        relief = level * rng.uniform(0.08, 0.35)
    elif kind < 0.8:
        level, relief = -log_uniform(rng, 1, 3), rng.uniform(-0.3, 0.7)
    else:
        level, relief = rng.uniform(-0.8, 1), rng.uniform(0.7, 1.4)
    ground += cutout.alpha * (mean + unit * (level + relief * cutout.texture) - ground)


def change_weather(crop: Crop, photo: bool, rng: np.random.Generator) -> None:
    """Shade a photo's people as if by their warmth; fade a thermal frame's people, or turn them cold."""
    factor = rng.uniform(0.25, 0.7) * (1 if rng.random() < 0.65 else -1)
    unchanged = crop.mask.copy()
    for box in crop.boxes[crop.trust > 0]:
        place = window(box, 3)
        pixels, inside = crop.pixels[place], unchanged[place] > 127
        if len(pixels) < FAINT_HEIGHT or inside.all() or not inside.any():
            continue
        unchanged[place] = 0
        alpha = inside.astype(np.float32)
        if photo:
            _shade(pixels, Cutout(cv2.GaussianBlur(alpha, (3, 3), 0.6), _texture(pixels, inside)), rng)
        else:
            widened = cv2.blur(cv2.dilate(alpha, np.ones((5, 5), np.uint8)), (3, 3))
            pixels += widened * (factor - 1) * (pixels - np.median(pixels[~inside]))


def paste(crop: Crop, people: Sequence[Cutout], rng: np.random.Generator) -> None:
    """Add a person or, so that the seams of pasting tell nothing, a thing that is none."""
    cutout = people[int(rng.integers(len(people)))]
    is_person = rng.random() < 0.6
    alpha = cutout.alpha if is_person else _decoy(cutout.alpha.shape, rng)
    tall = round(log_uniform(rng, 22, min(2.6 * len(alpha), 0.85 * len(crop.mask))))
    stretch = log_uniform(rng, 0.85, 1.25) if is_person else log_uniform(rng, 0.4, 2)
    wide = max(round(tall * stretch * alpha.shape[1] / len(alpha)), 4)
    room = np.array(crop.mask.shape[::-1]) - (wide, tall)
    if room.min() < 1:
        return
    corner = rng.integers(room)
    box = np.concatenate([corner, np.add(corner, (wide, tall))]).astype(np.float32)
    if (intersection(crop.boxes, box) > 0.3 * area(crop.boxes)).any():
        return
    planes = cv2.resize(cv2.merge([alpha, cutout.texture]), (wide, tall), interpolation=cv2.INTER_AREA)
    planes = cv2.GaussianBlur(planes[:, :: rng.choice((-1, 1))], (5, 5), rng.uniform(0.4, 1.1))
    place = window(box)
    _shade(crop.pixels[place], Cutout(planes[..., 0], planes[:: 1 if is_person else -1, :, 1]), rng)
    crop.mask[place][planes[..., 0] > 0.5] = 255 * is_person
    if is_person:
        crop.add_outlined(box)


def _decoy(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The outline of a window, a lamp or sign on its post, an oval, or a ragged patch such as foliage."""
    height, width = shape
    alpha = np.zeros(shape, np.float32)
    kind = rng.random()
    if kind < 0.2:
        alpha[2:-2, 2:-2] = 1
    elif kind < 0.45:
        head, waist, neck = rng.uniform((0.15, 0.1, 0.03), (0.55, 0.5, 0.15))
        outline = np.array([(rng.uniform(0.15, 0.5), 0), (waist, head), (neck, head * 1.2), (neck, 1)])
        corners = (np.vstack([outline, outline[::-1] * (-1, 1)]) + np.array([0.5, 0])) * (width, height)
        cv2.fillPoly(alpha, [corners.astype(np.int32)], 1)
    elif kind < 0.55:
        cv2.ellipse(alpha, (width // 2, height // 2), (width // 2 - 1, height // 2 - 1), 0, 0, 360, 1, -1)
    else:
        lumps = np.pad(rng.random(rng.integers((3, 2), (8, 5)), dtype=np.float32), 1)
        alpha[cv2.resize(lumps, (width, height), interpolation=cv2.INTER_CUBIC) > 0.4] = 1
    return alpha
