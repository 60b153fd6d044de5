"""Polygons and run lengths, to and from masks. A pixel is inside a polygon if its centre is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from warmsight.errors import InputError

MAX_MASK_PIXELS = 100_000_000
TRACE_TOLERANCE = 0.75  # pixels; enough to straighten a staircase
VERTICAL_WEIGHT = 0.5  # in a pixel's distance from a box's centre; a body fills the height, not the width


@dataclass(frozen=True, slots=True, eq=False)
class Polygon:
    points: np.ndarray  # (N, 2) x, y

    def draw(self, mask: np.ndarray) -> None:
        """OpenCV's fill includes the border, which would fatten a small person by a tenth."""
        height, width = mask.shape
        x, y = self.points.T
        next_x, next_y = np.roll(self.points, -1, axis=0).T
        first_row, end_row = _pixel_index(np.sort([y, next_y], axis=0), height)
        spans = end_row - first_row
        if not spans.any():
            return
        # A scanline fill: find where each edge crosses each of its rows, and flip the pixels from there on.
        edge = np.repeat(np.arange(len(x)), spans)
        rows_into_edge = np.arange(len(edge)) - np.repeat(spans.cumsum() - spans, spans)
        rows = first_row[edge] + rows_into_edge
        crossing = x[edge] + (rows + 0.5 - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
        top, bottom = rows.min(), rows.max() + 1
        flips = np.zeros((bottom - top, width + 1), bool)
        np.logical_xor.at(flips, (rows - top, _pixel_index(crossing, width)), True)
        mask[top:bottom] |= np.logical_xor.accumulate(flips, axis=1)[:, :width]


def _pixel_index(coordinates: np.ndarray, side: int) -> np.ndarray:
    """The first pixel whose centre lies at or after each coordinate, from 0 to `side`."""
    return np.ceil(coordinates - 0.5).clip(0, side).astype(int)


@dataclass(frozen=True, slots=True, eq=False)
class Runs:
    """Alternating lengths of background and person, over a patch of the frame."""

    counts: list[int] | str  # a string is COCO's compressed form
    size: tuple[int, int]  # the patch's width and height
    corner: tuple[int, int] = (0, 0)
    by_column: bool = True

    def draw(self, mask: np.ndarray) -> None:
        counts = _expand(self.counts) if isinstance(self.counts, str) else self.counts
        (width, height), (left, top) = self.size, self.corner
        if sum(counts) != width * height or width > mask.shape[1] + 1 or height > mask.shape[0] + 1:
            raise ValueError(f"run lengths for {width}×{height} do not fit the frame")
        flat = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
        rows, columns = np.nonzero(flat.reshape((height, width), order="F" if self.by_column else "C"))
        rows, columns = rows + top, columns + left
        inside = (rows >= 0) & (rows < mask.shape[0]) & (columns >= 0) & (columns < mask.shape[1])
        mask[rows[inside], columns[inside]] = True


Outline = Polygon | Runs


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """A bool mask of part of a frame."""

    pixels: np.ndarray
    left: int = 0
    top: int = 0

    def as_runs(self) -> Runs:
        height, width = self.pixels.shape
        return Runs(run_lengths(self.pixels), (width, height), (self.left, self.top))

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.pixels.shape[1], self.top + self.pixels.shape[0]


def draw_outlines(
    outlines: Iterable[Outline], size: tuple[int, int], source: Path | None = None
) -> np.ndarray:
    """The (H, W) bool mask that the outlines cover, in a frame of this width and height."""
    if size[0] * size[1] > MAX_MASK_PIXELS:
        limit = f"{MAX_MASK_PIXELS // 10**6} megapixels"
        raise InputError(f"a frame of {size[0]}×{size[1]} is past the limit of {limit}", source)
    mask = np.zeros(size[::-1], bool)
    try:
        for outline in outlines:
            outline.draw(mask)
    except (ValueError, TypeError) as error:
        raise InputError(f"a mask is malformed ({error})", source) from None
    return mask


def _expand(text: str) -> list[int]:
    """COCO packs signed numbers five bits a letter; from the fourth, each is added to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - 48
        value |= (bits & 31) << shift
        shift += 5
        if shift > 64:
            raise ValueError("a run is too long")
        if not bits & 32:
            value -= (1 << shift) if bits & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def run_lengths(mask: np.ndarray) -> list[int]:
    """Run lengths of a bool mask, as in COCO: by column, background first."""
    flat = mask.T.ravel()
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    return np.diff(changes, prepend=0, append=flat.size).tolist()


def trace(mask: np.ndarray, tolerance: float = TRACE_TOLERANCE) -> list[np.ndarray]:
    """(N, 2) polygons of whole numbers around each piece of a bool mask, with few enough corners to edit."""
    # Contours run through pixel centres; at twice the size they round to the pixels' edges.
    doubled = mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    exact = [(contour + 1) // 2 for contour in contours]
    simple = [cv2.approxPolyDP(contour, tolerance, closed=True) for contour in exact]
    return [(few if len(few) > 3 else every)[:, 0] for few, every in zip(simple, exact, strict=True)]


def ellipse(centre_x: float, centre_y: float, radius_x: float, radius_y: float) -> np.ndarray:
    """(64, 2) points on an ellipse."""
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return np.stack([centre_x + radius_x * np.cos(turn), centre_y + radius_y * np.sin(turn)], axis=1)


def rectangle(x1: float, y1: float, x2: float, y2: float) -> np.ndarray:
    """The (4, 2) corners of a box."""
    return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])


def rotate(points: np.ndarray, angle: float) -> np.ndarray:
    """Turn (N, 2) points clockwise about their mean, by `angle` radians."""
    if not angle:
        return points
    centre, cos, sin = points.mean(axis=0), np.cos(angle), np.sin(angle)
    return (points - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre


def box_window(box: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Rows and columns of the pixels of an (H, W) frame whose centres lie in a box."""
    x1, y1, x2, y2 = (math.ceil(value - 0.5) for value in box.tolist())
    top, left = min(max(y1, 0), shape[0]), min(max(x1, 0), shape[1])
    return slice(top, min(max(y2, top), shape[0])), slice(left, min(max(x2, left), shape[1]))


def inside_boxes(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The (H, W) bool mask of the pixels in any of (N, 4) boxes."""
    inside = np.zeros(shape, bool)
    for box in boxes:
        inside[box_window(box, shape)] = True
    return inside


def split_by_box(mask: np.ndarray, boxes: np.ndarray) -> list[Patch | None]:
    """Each box's share of a mask, or None. A pixel in two boxes goes to the one it is more central in."""
    owners, nearest = np.full(mask.shape, -1, np.int32), np.full(mask.shape, np.inf, np.float32)
    windows = [box_window(box, mask.shape) for box in boxes]
    for index, window in enumerate(windows):
        down, across = (np.abs(np.linspace(-1, 1, side.stop - side.start)) for side in window)
        distance = (VERTICAL_WEIGHT * down[:, None] ** 2 + across**2).astype(np.float32)
        won = mask[window] & (distance < nearest[window])
        owners[window][won], nearest[window][won] = index, distance[won]
    patches = [
        Patch(owners[window] == i, window[1].start, window[0].start) for i, window in enumerate(windows)
    ]
    return [patch if patch.pixels.any() else None for patch in patches]
