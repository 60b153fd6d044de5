"""Person masks from boxes."""

import cv2
import numpy as np

from warmsight.datasets.outlines import box_window


def threshold_mask(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The person among a box's pixels, `grey[box_window(box, grey.shape)]`, as a bool array of that shape.

    Otsu's threshold cuts the box in two, and the person is the side that is rarer just outside the box
    than in its middle: so they may be warmer or colder than their surroundings.
    """
    rows, columns = box_window(box, grey.shape)
    patch = grey[rows, columns]
    if min(patch.shape) < 3 or patch.min() == patch.max():
        return np.ones(patch.shape, bool)
    level, _ = cv2.threshold(patch, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    warm = patch > level
    height, width = patch.shape
    margin = max(2, width // 4)
    around = grey[
        max(rows.start - margin, 0) : rows.stop + margin,
        max(columns.start - margin, 0) : columns.stop + margin,
    ]
    ring = around.size - patch.size
    warm_outside = (np.count_nonzero(around > level) - np.count_nonzero(warm)) / ring if ring else 0.5
    warm_middle = warm[height // 8 : height - height // 4, width // 4 : width - width // 4].mean()
    return warm if warm_middle >= warm_outside else ~warm


def threshold_masks(grey: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The (H, W) bool mask of the people in (N, 4) boxes of a prepared frame."""
    mask = np.zeros(grey.shape, bool)
    for box in boxes:
        mask[box_window(box, grey.shape)] |= threshold_mask(grey, box)
    return mask
