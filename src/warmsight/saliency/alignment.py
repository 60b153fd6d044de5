"""Laying one frame of a camera over another, although its gain has changed or it has shaken."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

LARGEST_SHORT_SIDE = 399  # pixels; larger frames are halved
NEIGHBOURS = np.ones((3, 3), np.uint8)
CELLS = 16  # across and down; each gives one edge by which to judge a fit
MIN_EDGE_CONTRAST = 5  # grey levels, across three pixels
MIN_EDGES = 24
GAINS = (0.25, 4.0)  # beyond these, it is another scene
# The misfit at edges, as a share of their height: about half the pixels by which they have slipped.
GOOD_FIT, WORST_FIT = 0.12, 0.25
UNHIDDEN_SHARE = 2 / 3  # of the edges, at least; people may hide the rest
OUTLIER_MEDIANS = 4  # a pixel whose error is this many times the median one has no say in the gain

FLOW_SIZE = (160, 128)
FLOW_GRID = np.array([(x, y) for x in range(14, 160, 22) for y in range(12, 128, 21)], np.float32)
MIN_POINTS = 8
STILL = 0.05  # pixels at FLOW_SIZE; noise, which would add up over a long recording


def shrink(grey: np.ndarray) -> np.ndarray:
    """A smoothed copy of an (H, W) uint8 frame, at the size at which frames are compared."""
    while min(grey.shape) > LARGEST_SHORT_SIDE:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(grey, (3, 3), 0)


class Alignment(NamedTuple):
    """How one image turns into another: a shift in pixels, and a straight line between their grey levels."""

    x: float = 0
    y: float = 0
    gain: float = 1
    offset: float = 0

    def then(self, other: "Alignment") -> "Alignment":
        offset = self.offset * other.gain + other.offset
        return Alignment(self.x + other.x, self.y + other.y, self.gain * other.gain, offset)

    def relit(self, image: np.ndarray) -> np.ndarray:
        return cv2.addWeighted(image, self.gain, image, 0, self.offset)

    def shifted(self, image: np.ndarray, behind: np.ndarray) -> np.ndarray:
        """`behind` shows where the shifted image does not reach."""
        if not (self.x or self.y):
            return image
        matrix = np.array([[1, 0, self.x], [0, 1, self.y]])
        return cv2.warpAffine(
            image, matrix, image.shape[::-1], behind.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )

    def apply(self, image: np.ndarray, behind: np.ndarray) -> np.ndarray:
        return self.shifted(self.relit(image), behind)


class Reference:
    """An image from `shrink`, to which others are compared."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image

    def align(self, image: np.ndarray) -> Alignment | None:
        """How the reference turns into `image`; None if no shift does that, or the scene is too bare."""
        if image.shape != self.image.shape or len(self._edges[0]) < MIN_EDGES:
            return None
        best = fit_gain(self.image, image)
        misfit = self._misfit(best, image)
        if misfit > GOOD_FIT:
            x, y = scene_shift(_with_levels_of(self.image, image), image)
            if x or y:
                moved = fit_gain(Alignment(x, y).shifted(self.image, self.image), image)._replace(x=x, y=y)
                if (moved_misfit := self._misfit(moved, image)) < misfit:
                    best, misfit = moved, moved_misfit
        return best if misfit <= WORST_FIT else None

    @cached_property
    def relief(self) -> np.ndarray:
        return relief(self.image)

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of the steepest edge in each cell that has one."""
        height, width = (side // CELLS for side in self.image.shape)
        if not height or not width:
            return np.zeros(0, int), np.zeros(0, int)
        cells = self.relief[: height * CELLS, : width * CELLS].reshape(CELLS, height, CELLS, width)
        steepest = cells.swapaxes(1, 2).reshape(CELLS, CELLS, -1).argmax(axis=2)
        rows = steepest // width + height * np.arange(CELLS)[:, None]
        columns = steepest % width + width * np.arange(CELLS)
        clear = self.relief[rows, columns] >= MIN_EDGE_CONTRAST
        return rows[clear], columns[clear]

    def _misfit(self, alignment: Alignment, image: np.ndarray) -> float:
        """It is the same for any contrast, and people who hide a third of the edges do not raise it."""
        if not GAINS[0] <= alignment.gain <= GAINS[1]:
            return np.inf
        rows, columns = self._edges
        places = np.stack([columns + alignment.x, rows + alignment.y], axis=1, dtype=np.float32)
        seen = cv2.remap(image, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        expected = np.clip(self.image[rows, columns] * alignment.gain + alignment.offset, 0, 255)
        errors = np.abs(seen - expected) / (self.relief[rows, columns] * alignment.gain)
        return quantile(errors, UNHIDDEN_SHARE)


def fit_gain(before: np.ndarray, now: np.ndarray) -> Alignment:
    """The straight line between two images' levels, which neither people nor clipped pixels bend."""
    old, new = sparse(before).astype(np.float32), sparse(now).astype(np.float32)
    unclipped = (np.minimum(old, new) > 0) & (np.maximum(old, new) < 255)
    old, new = old[unclipped], new[unclipped]
    if len(old) < 2:
        return Alignment()
    # Each pixel of the darker half is paired with one of the brighter; the median slope is robust (Theil).
    order = np.argsort(old + new)
    half = len(order) // 2
    dark, bright = order[:half], order[-half:]
    rise, run = new[bright] - new[dark], old[bright] - old[dark]
    gain = quantile((rise + 1e-3) / (np.abs(run) + 1e-3), 0.5)
    errors = new - gain * old
    errors = np.abs(errors - quantile(errors, 0.5))
    close = errors <= OUTLIER_MEDIANS * quantile(errors, 0.5) + 1
    old_mean, old_deviation = (each.item() for each in cv2.meanStdDev(old[close]))
    new_mean, new_deviation = (each.item() for each in cv2.meanStdDev(new[close]))
    gain = (new_deviation + 1e-3) / (old_deviation + 1e-3)
    return Alignment(gain=gain, offset=new_mean - gain * old_mean)


def scene_shift(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """How far the whole picture moved in x and y, in pixels; zero where that is not clear."""
    old, new = (cv2.blur(cv2.resize(image, FLOW_SIZE), (3, 3)) for image in (before, now))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        old, new, FLOW_GRID, FLOW_GRID.copy(), winSize=(15, 15), maxLevel=2, minEigThreshold=1e-3
    )
    shifts = (moved - FLOW_GRID)[found[:, 0] > 0]
    if len(shifts) < MIN_POINTS:  # so few may all be on the people
        return np.zeros(2)
    shift = np.median(shifts, axis=0)
    agreeing = np.count_nonzero(np.abs(shifts - shift).max(axis=1) < 1)  # across a cut, they do not
    trusted = agreeing >= max(MIN_POINTS, len(shifts) / 2)
    return shift * (trusted & (np.abs(shift) > STILL)) * now.shape[::-1] / FLOW_SIZE


def relief(image: np.ndarray) -> np.ndarray:
    """The range of levels around each pixel."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS)


def sparse(image: np.ndarray) -> np.ndarray:
    """About a thousand pixels from all over an image."""
    return image[:: max(image.shape[0] // 32, 1), :: max(image.shape[1] // 32, 1)].ravel()


def quantile(values: np.ndarray, share: float) -> float:
    """As `np.quantile` without interpolating, and ten times as quick on short arrays."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def _with_levels_of(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A rough match of gain that needs no alignment."""
    (low, high), (other_low, other_high) = (
        (quantile(levels, 0.2), quantile(levels, 0.8)) for levels in (sparse(image), sparse(other))
    )
    gain = (other_high - other_low + 1) / (high - low + 1)
    return Alignment(gain=gain, offset=other_low - gain * low).relit(image)
