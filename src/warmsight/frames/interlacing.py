"""Mending frames whose odd and even rows were taken at different times, as analogue cameras take them."""

import cv2
import numpy as np

COLUMN_STEP = 4
TEETH = 6  # steps in a row, up and down by turns, that make a comb
MIN_STEP, MIN_STEP_IN_NOISE = 6, 2  # a tooth's height: in levels, and in mean steps within a field
MIN_COMBS = 12
MIN_SIDE = 64
ALL_COMBED = 1.1  # the fields differ by this many times what the rows of one field do
AROUND_COMB = (25, 13)  # rows and columns that are mended with it


def deinterlaced(grey: np.ndarray) -> np.ndarray | None:
    """An (H, W) uint8 frame with only its even rows wherever something moved; None if nothing is combed."""
    height, width = grey.shape
    if min(height, width) < MIN_SIDE:
        return None
    columns = cv2.resize(grey, (width // COLUMN_STEP, height), interpolation=cv2.INTER_NEAREST)
    # In a whole picture a row is more like the next than like the one after that.
    between_fields, within_field = (cv2.norm(columns[gap:], columns[:-gap], cv2.NORM_L1) for gap in (1, 2))
    if between_fields > ALL_COMBED * within_field:
        return _even_field(grey)
    min_step = max(MIN_STEP, MIN_STEP_IN_NOISE * within_field / columns.size)
    if cv2.countNonZero(_combs(columns, min_step)) < MIN_COMBS:
        return None
    combs = cv2.copyMakeBorder(_combs(grey, min_step), TEETH // 2, TEETH // 2, 0, 0, cv2.BORDER_CONSTANT)
    moved = cv2.dilate(combs, np.ones(AROUND_COMB, np.uint8))
    return cv2.copyTo(_even_field(grey), moved, grey.copy())


def _combs(grey: np.ndarray, min_step: float) -> np.ndarray:
    """A mask, TEETH rows shorter, of where the level goes up and down from row to row."""
    rises, falls = cv2.subtract(grey[1:], grey[:-1]), cv2.subtract(grey[:-1], grey[1:])
    peaks, troughs = cv2.min(rises[:-1], falls[1:]), cv2.min(falls[:-1], rises[1:])
    depth = cv2.max(_least_of_three(peaks), _least_of_three(troughs))
    return cv2.threshold(depth, min_step, 255, cv2.THRESH_BINARY)[1]


def _least_of_three(heights: np.ndarray) -> np.ndarray:
    """The minimum over three consecutive rows of one field."""
    return cv2.min(cv2.min(heights[:-4], heights[2:-2]), heights[4:])


def _even_field(grey: np.ndarray) -> np.ndarray:
    mended = grey.copy()
    mended[1:-1:2] = cv2.addWeighted(grey[:-2:2], 0.5, grey[2::2], 0.5, 0)
    if len(grey) % 2 == 0:
        mended[-1] = grey[-2]
    return mended
