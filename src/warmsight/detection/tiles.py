"""A tiled image pyramid of a large frame, up to its own resolution, so that it keeps its small people."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from warmsight.detection.suppression import MIN_VOTE_SCORE, Candidates
from warmsight.errors import UsageError
from warmsight.frames.blank import is_blank

INPUT_SIZES = range(32, 8193)
MIN_SCALE_GAIN = 1.3  # a further scale must be this many times the model's own
PYRAMID_STEP = 3.0  # from one scale to the next; the network spans a wider range of sizes than this
TILE = 1280  # pixels a side, at most
OVERLAP = 192  # taller people are left to the next smaller scale
SEAM = 0.4  # of the overlap: a tile leaves the people this near to its edge to its neighbour

Network = Callable[[np.ndarray], dict[str, np.ndarray]]


def check_input_size(input_size: int | None) -> int | None:
    if input_size is not None and input_size not in INPUT_SIZES:
        raise UsageError(
            f"the input size must be from {INPUT_SIZES[0]} to {INPUT_SIZES[-1]}, not {input_size}"
        )
    return input_size


def pyramid_scales(largest: float, main: float) -> Iterator[float]:
    """The scales from `largest` down to, but without, the model's `main` one."""
    scale, gap = largest, MIN_SCALE_GAIN
    while scale >= gap * main:
        yield scale
        scale, gap = scale / PYRAMID_STEP, PYRAMID_STEP / 2


def tiled_candidates(network: Network, image: np.ndarray, scale: float, threshold: float) -> Candidates:
    """The candidates in an (H, W) or (H, W, C) image at `scale`. Only one tile is scaled at a time."""
    boxes, scores = [np.zeros((0, 4), np.float32)], [np.zeros(0, np.float32)]
    for rows, own_rows in _spans(image.shape[0], scale):
        for columns, own_columns in _spans(image.shape[1], scale):
            tile = image[rows, columns]
            if tile.ndim == 2 and is_blank(tile):  # standardised, its noise would look like a scene
                continue
            tile_boxes, tile_scores = _in_tile(network, tile, scale, min(threshold, MIN_VOTE_SCORE))
            found = (tile_boxes + (columns.start, rows.start) * 2).astype(np.float32)
            centre_x, centre_y = ((found[:, :2] + found[:, 2:]) / 2).T
            is_own = _within(centre_x, own_columns) & _within(centre_y, own_rows)
            boxes.append(found[is_own])
            scores.append(tile_scores[is_own])
    return Candidates(np.concatenate(boxes), np.concatenate(scores), scale)


def _in_tile(
    network: Network, tile: np.ndarray, scale: float, min_score: float
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) boxes in the tile's own pixels, and their (N,) scores."""
    height, width = tile.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    outputs = network(cv2.resize(tile, size, interpolation=interpolation))
    is_kept = outputs["scores"] >= min_score
    to_tile = np.tile(np.divide((width, height), size), 2)
    return outputs["boxes"][is_kept] * to_tile, outputs["scores"][is_kept]


def _spans(length: int, scale: float) -> Iterator[tuple[slice, tuple[float, float]]]:
    """Each tile's pixels along one side, and the stretch in which it answers for the people."""
    overlap = OVERLAP / scale
    count = max(math.ceil((length * scale - OVERLAP) / (TILE - OVERLAP)), 1)
    step = (length - overlap) / count
    for index in range(count):
        start, stop = index * step, (index + 1) * step + overlap
        # Neighbours both answer near the seam, so that nobody falls between them; suppression keeps one box.
        own = (
            -np.inf if index == 0 else start + SEAM * overlap,
            np.inf if index == count - 1 else stop - SEAM * overlap,
        )
        yield slice(round(start), round(stop)), own


def _within(places: np.ndarray, stretch: tuple[float, float]) -> np.ndarray:
    return (places >= stretch[0]) & (places <= stretch[1])
