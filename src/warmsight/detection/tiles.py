"""Further looks at a large frame, up to its own resolution, so that it keeps its small people."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from warmsight.detection.suppression import FAINTEST_VOTE, Look
from warmsight.errors import UsageError
from warmsight.frames.blank import is_blank

INPUT_SIZES = range(32, 8193)
WORTHWHILE = 1.3  # a look must be this many times the size of the model's own
PYRAMID_STEP = 3.0  # from one look to the next; the network spans a wider range of sizes than this
TILE = 1280  # pixels a side, at most
OVERLAP = 192  # taller people are left to the next smaller look

Network = Callable[[np.ndarray], dict[str, np.ndarray]]


def check_input_size(input_size: int | None) -> int | None:
    if input_size is not None and input_size not in INPUT_SIZES:
        raise UsageError(
            f"the input size must be from {INPUT_SIZES[0]} to {INPUT_SIZES[-1]}, not {input_size}"
        )
    return input_size


def further_zooms(largest: float, main: float) -> Iterator[float]:
    """The zooms from `largest` down to, but without, that of the model's main look."""
    zoom, gap = largest, WORTHWHILE
    while zoom >= gap * main:
        yield zoom
        zoom, gap = zoom / PYRAMID_STEP, PYRAMID_STEP / 2


def tiled_look(network: Network, image: np.ndarray, zoom: float, threshold: float) -> Look:
    """The candidates in an (H, W) or (H, W, C) image at `zoom`. Only one tile is scaled at a time."""
    boxes, scores = [np.zeros((0, 4), np.float32)], [np.zeros(0, np.float32)]
    for rows, own_rows in _spans(image.shape[0], zoom):
        for columns, own_columns in _spans(image.shape[1], zoom):
            tile = image[rows, columns]
            if tile.ndim == 2 and is_blank(tile):  # standardised, its noise would look like a scene
                continue
            size = max(round(tile.shape[1] * zoom), 1), max(round(tile.shape[0] * zoom), 1)
            outputs = network(
                cv2.resize(tile, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
            )
            counts = outputs["scores"] >= min(threshold, FAINTEST_VOTE)
            scale = np.tile(np.divide(tile.shape[1::-1], size), 2)
            found = (outputs["boxes"][counts] * scale + (columns.start, rows.start) * 2).astype(np.float32)
            across, down = ((found[:, :2] + found[:, 2:]) / 2).T
            is_own = _within(across, own_columns) & _within(down, own_rows)
            boxes.append(found[is_own])
            scores.append(outputs["scores"][counts][is_own])
    return Look(np.concatenate(boxes), np.concatenate(scores), zoom)


def _spans(length: int, zoom: float) -> Iterator[tuple[slice, tuple[float, float]]]:
    """Each tile's pixels along one side, and the stretch in which it answers for the people."""
    overlap = OVERLAP / zoom
    count = max(math.ceil((length * zoom - OVERLAP) / (TILE - OVERLAP)), 1)
    step = (length - overlap) / count
    for index in range(count):
        start, stop = index * step, (index + 1) * step + overlap
        # Neighbours both answer near the seam, so that nobody falls between them; suppression keeps one box.
        own = (
            -np.inf if index == 0 else start + 0.4 * overlap,
            np.inf if index == count - 1 else stop - 0.4 * overlap,
        )
        yield slice(round(start), round(stop)), own


def _within(places: np.ndarray, stretch: tuple[float, float]) -> np.ndarray:
    return (places >= stretch[0]) & (places <= stretch[1])
