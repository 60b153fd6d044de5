"""Colours as points, between which distance tells how unlike they are after compression."""

from copy import copy

import cv2
import numpy as np

WEIGHTS = np.array([1, 0.5, 0.5], np.float32)  # Y, Cr, Cb: compression keeps brightness best
EDGE = 14  # levels between neighbours


def colours_to_points(colours: np.ndarray) -> np.ndarray:
    """(N, 3) float32 from (N, 3) uint8 BGR."""
    return luma_chroma_to_points(cv2.cvtColor(np.ascontiguousarray(colours)[None], cv2.COLOR_BGR2YCrCb)[0])


def luma_chroma_to_points(luma_chroma: np.ndarray) -> np.ndarray:
    return (luma_chroma.astype(np.float32) - np.array([0, 128, 128], np.float32)) * WEIGHTS


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # OpenCV's product, as NumPy's would wake threads that then spin beside the network's.
    distances = cv2.gemm(first, second, -2, np.empty(0), 0, flags=cv2.GEMM_2_T)
    distances += np.square(first).sum(axis=1)[:, None]
    distances += np.square(second).sum(axis=1)
    return distances


class ColourSample:
    """The distinct colours of a BGR picture, and which of them lie side by side in it."""

    def __init__(self, picture: np.ndarray, size: tuple[int, int] = (96, 72)) -> None:
        gap = min(2, min(picture.shape[:2]) - 1)  # compression gives two pixels one colour
        views = picture[: len(picture) - gap, : picture.shape[1] - gap], picture[gap:, gap:]
        pixels = np.concatenate([cv2.resize(view, size, interpolation=cv2.INTER_NEAREST) for view in views])
        blue, green, red = pixels.reshape(-1, 3).astype(np.intp).T >> 4
        cells = blue << 8 | green << 4 | red
        counts = np.bincount(cells)
        present = np.flatnonzero(counts)
        sums = [np.bincount(cells, channel)[present] for channel in pixels.reshape(-1, 3).T]
        self.counts = counts[present]
        self.colours = (np.stack(sums, axis=1) / self.counts[:, None]).round().astype(np.uint8)
        self.points = colours_to_points(self.colours)
        # At edges, colours bleed into ones that no palette has. Elsewhere, a few hot pixels still count.
        change = cv2.cvtColor(cv2.absdiff(pixels[: size[1]], pixels[size[1] :]), cv2.COLOR_BGR2GRAY)
        even_counts = np.bincount(cells, np.tile(change.ravel() < EDGE, 2))[present]
        weights = (even_counts + 0.02 * self.counts) / np.sqrt(self.counts)
        self.weights = weights / weights.sum()
        self.neighbours = (np.cumsum(counts > 0) - 1)[cells].reshape(2, -1)  # rows of `colours`, in pairs

    def swapped(self) -> "ColourSample":
        """As if the picture were RGB."""
        other = copy(self)
        other.colours = self.colours[:, ::-1]
        other.points = colours_to_points(other.colours)
        return other
