"""A piece of a frame with its labels, and how pieces are cut and put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from warmsight.boxes import area, clip

MIN_SHOWN = 0.45  # a person of whom the crop shows less becomes an ignore region
STRAY = 0.12  # and less than this is background


@dataclass
class Crop:
    pixels: np.ndarray  # (H, W) or (H, W, C): uint8 as read, float32 once standardised
    mask: np.ndarray  # (H, W) uint8, 255 on people
    boxes: np.ndarray  # (N, 4) float32
    trust: np.ndarray  # (N,) how far the mask is right inside each box, 0 to 1
    ignore: np.ndarray  # (M, 4) float32

    def add_outlined(self, extent: np.ndarray) -> None:
        """Label someone whose exact mask has this extent. People draw their boxes a little outside it."""
        box = extent + np.array([-1, -1, 1, 1], np.float32) * (0.5 + 0.015 * float(extent[3] - extent[1]))
        self.boxes, self.trust = np.vstack([self.boxes, box]), np.append(self.trust, 1)


def window(box: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns under a box."""
    x1, y1, x2, y2 = (round(side) for side in box.tolist())
    return slice(max(y1 - margin, 0), max(y2 + margin, 0)), slice(max(x1 - margin, 0), max(x2 + margin, 0))


def cut(
    frame: Crop,
    size: tuple[int, int],
    scale: float,
    around: np.ndarray | None,
    fill: Sequence[float],
    min_height: float,
    rng: np.random.Generator,
) -> Crop:
    """Scale, stretch, tilt and perhaps mirror a frame; cut out (width, height), holding the box `around`.

    Beyond the frame's edge, each channel takes its value in `fill`.
    """
    stretch = np.exp(rng.normal(0, 0.07))
    scales = scale * np.array([stretch * rng.choice((-1, 1)), 1 / stretch])
    tilt = rng.normal(0, 0.03)
    linear = np.array([[1, -tilt], [tilt, 1]]) * scales
    frame_size, tile = np.array(frame.mask.shape[::-1]), np.array(size)

    # `focus` is where the tile's middle lies in the frame; it keeps the tile inside where it can.
    half_view = tile / np.abs(scales) / 2
    if around is None:
        focus = rng.random(2) * frame_size
    else:
        slack = np.maximum(half_view - 0.3 * (around[2:] - around[:2]), 0)
        focus = (around[:2] + around[2:]) / 2 + rng.uniform(-1, 1, 2) * slack
    limits = np.sort([half_view, frame_size - half_view], axis=0)
    shift = tile / 2 - linear @ np.clip(focus, *limits)

    def move(boxes: np.ndarray) -> np.ndarray:
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift
        halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.abs(scales)
        return np.concatenate([centres - halves, centres + halves], axis=1, dtype=np.float32)

    whole = move(frame.boxes)
    boxes = clip(whole, *size)
    shown = area(boxes) / np.maximum(area(whole), 1e-6)
    kept = (shown >= MIN_SHOWN) & (boxes[:, 3] - boxes[:, 1] >= min_height)
    ignore = np.concatenate([boxes[~kept & (shown > STRAY)], clip(move(frame.ignore), *size)])
    pixels = _warp(frame.pixels, linear, shift, size, fill)
    mask = _warp(frame.mask, linear, shift, size, [0])
    return Crop(pixels, mask, boxes[kept], frame.trust[kept], ignore[area(ignore) > 0])


def _warp(
    image: np.ndarray, linear: np.ndarray, shift: np.ndarray, size: tuple[int, int], fill: Sequence[float]
) -> np.ndarray:
    while abs(linear[1, 1]) < 0.5 and min(image.shape[:2]) > 4:  # linear sampling alone would alias
        image, linear = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), linear * 2
    # Boxes count from pixel edges, and OpenCV from pixel centres.
    matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    return cv2.warpAffine(image, matrix, size, borderValue=tuple(fill))


def join(first: Crop, second: Crop, axis: int) -> Crop:
    """Put `second` below (axis 0) or to the right of (axis 1) `first`."""
    offset = np.array([axis, 1 - axis] * 2, np.float32) * first.mask.shape[axis]
    return Crop(
        np.concatenate([first.pixels, second.pixels], axis),
        np.concatenate([first.mask, second.mask], axis),
        np.concatenate([first.boxes, second.boxes + offset]),
        np.concatenate([first.trust, second.trust]),
        np.concatenate([first.ignore, second.ignore + offset]),
    )


def turn(crop: Crop, quarters: int) -> Crop:
    """Turn a square crop to the left. Walkers then lie, as real as no drawing is; drones have no up."""
    side, boxes, ignore = len(crop.mask), crop.boxes, crop.ignore
    for _ in range(quarters):
        boxes, ignore = (
            np.c_[each[:, 1], side - each[:, 2], each[:, 3], side - each[:, 0]] for each in (boxes, ignore)
        )
    pixels, mask = (np.ascontiguousarray(np.rot90(each, quarters)) for each in (crop.pixels, crop.mask))
    return Crop(pixels, mask, boxes, crop.trust, ignore)


def add_clutter(crop: Crop, other: Crop, rng: np.random.Generator) -> None:
    """Lay another standardised scene, upside down, behind the people, so no ground is learnt by heart."""
    side = len(crop.mask)
    behind = 1 - cv2.blur(crop.mask, (5, 5)) * np.float32(1 / 255)
    scene = other.pixels[::-1] - other.pixels.mean()
    scene *= np.float32(rng.uniform(0.2, 0.7) * min(crop.pixels.std() / (scene.std() + 1e-3), 1.5))
    crop.pixels += (scene.T * behind.T).T
    ghosts = np.concatenate([other.boxes, other.ignore])[:, [0, 3, 2, 1]] * (1, -1, 1, -1) + (
        0,
        side,
        0,
        side,
    )
    crop.ignore = np.concatenate([crop.ignore, ghosts], dtype=np.float32)
