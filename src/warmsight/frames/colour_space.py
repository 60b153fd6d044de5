"""Colours as points, between which distance tells how unlike they are after compression."""

from copy import copy

import cv2
import numpy as np

WEIGHTS = np.array([1, 0.5, 0.5], np.float32)  # Y, Cr, Cb: compression keeps brightness best
EDGE = 14  # levels between neighbours
EDGE_WEIGHT = 0.02  # of a pixel at an edge, where colours bleed into ones that no palette has
NEIGHBOUR_GAP = 2  # pixels; compression gives nearer ones the same colour


def colours_to_points(colours: np.ndarray) -> np.ndarray:
    """(N, 3) float32 from (N, 3) uint8 BGR."""
    return luma_chroma_to_points(cv2.cvtColor(np.ascontiguousarray(colours)[None], cv2.COLOR_BGR2YCrCb)[0])


def luma_chroma_to_points(luma_chroma: np.ndarray) -> np.ndarray:
    return (luma_chroma.astype(np.float32) - np.array([0, 128, 128], np.float32)) * WEIGHTS


def levels_by_brightness(levels: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """A table from brightness to `levels`, which go from dark to bright. `brightness` is (256,)."""
    strictly_rising = np.maximum.accumulate(brightness[levels]) + np.arange(len(levels)) * 1e-3
    return np.interp(np.arange(256), strictly_rising, levels).round().astype(np.uint8)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # OpenCV's product, as NumPy's would wake threads that then spin beside the network's.
    distances = cv2.gemm(first, second, -2, np.empty(0), 0, flags=cv2.GEMM_2_T)
    distances += np.square(first).sum(axis=1)[:, None]
    distances += np.square(second).sum(axis=1)
    return distances


def _neighbouring_pixels(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(2, height, width, 3): a grid of the picture's pixels, and the diagonal neighbour of each."""
    height, width = picture.shape[:2]
    gap = min(NEIGHBOUR_GAP, height - 1, width - 1)
    views = picture[: height - gap, : width - gap], picture[gap:, gap:]
    return np.stack([cv2.resize(view, size, interpolation=cv2.INTER_NEAREST) for view in views])


class ColourSample:
    """The distinct colours of a BGR picture, and which of them lie side by side in it.

    Attributes:
        colours: (N, 3) uint8 BGR, the mean of each occupied bin of a 16×16×16 histogram.
        points: (N, 3), the same in colour space.
        counts: (N,) pixels.
        weights: (N,), each colour's say in a fit. They add up to 1.
        neighbours: (2, pairs) rows of `colours`.
    """

    def __init__(self, picture: np.ndarray, size: tuple[int, int] = (96, 72)) -> None:
        pairs = _neighbouring_pixels(picture, size)
        channels = pairs.reshape(-1, 3).T
        blue, green, red = channels.astype(np.intp) >> 4
        bins = blue << 8 | green << 4 | red
        histogram = np.bincount(bins)
        occupied = np.flatnonzero(histogram)
        self.counts = histogram[occupied]

        sums = np.stack([np.bincount(bins, channel)[occupied] for channel in channels], axis=1)
        self.colours = (sums / self.counts[:, None]).round().astype(np.uint8)
        self.points = colours_to_points(self.colours)

        is_smooth = cv2.cvtColor(cv2.absdiff(pairs[0], pairs[1]), cv2.COLOR_BGR2GRAY).ravel() < EDGE
        smooth_counts = np.bincount(bins, np.tile(is_smooth, 2))[occupied]
        # By the root of its count, so that a few hot pixels still have a say.
        weights = (smooth_counts + EDGE_WEIGHT * self.counts) / np.sqrt(self.counts)
        self.weights = weights / weights.sum()

        row_of_bin = np.cumsum(histogram > 0) - 1
        self.neighbours = row_of_bin[bins].reshape(2, -1)

    def swapped(self) -> "ColourSample":
        """As if the picture were RGB."""
        other = copy(self)
        other.colours = self.colours[:, ::-1]
        other.points = colours_to_points(other.colours)
        return other
