"""Person masks from boxes, with no network. Each method gives a bool array over `box_window(box, ...)`."""

from collections.abc import Callable

import cv2
import numpy as np

from warmsight.datasets.outlines import box_window

BoxMethod = Callable[[np.ndarray, np.ndarray], np.ndarray]

# How often, in percent, each part of a box's left half is person, over MSRS's training masks.
_LEFT_HALF = [
    [10, 18, 35, 51],
    [18, 36, 64, 84],
    [35, 63, 84, 93],
    [45, 72, 87, 94],
    [42, 68, 85, 91],
    [34, 59, 80, 87],
    [24, 47, 70, 78],
    [18, 39, 58, 64],
    [14, 29, 43, 48],
    [8, 14, 22, 25],
]
SILHOUETTE = np.array([row + row[::-1] for row in _LEFT_HALF], np.float32) / 100


def surroundings(grey: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, tuple[slice, slice]]:
    """A box with a margin, equalised so that a hot face does not flatten the rest; and the box within it."""
    rows, columns = box_window(box, grey.shape)
    margin = max(2, (columns.stop - columns.start) // 4)
    top, left = max(rows.start - margin, 0), max(columns.start - margin, 0)
    around = cv2.equalizeHist(grey[top : rows.stop + margin, left : columns.stop + margin])
    return around, (
        slice(rows.start - top, rows.stop - top),
        slice(columns.start - left, columns.stop - left),
    )


def grey_evidence(around: np.ndarray, inner: tuple[slice, slice], belief: np.ndarray) -> np.ndarray:
    """For each pixel of a box, the log of how much commoner its grey is on the person than around them.

    `belief`, from 0 to 1, says where in the box the person is. They may be warmer or colder, or both.
    """
    patch = around[inner]
    person = np.bincount(patch.ravel(), belief.ravel(), 256)
    rest = np.maximum(np.bincount(around.ravel(), minlength=256) - person, 0)
    shares = cv2.GaussianBlur(np.stack([person, rest]), (0, 1), 8, sigmaY=0.1)
    shares = shares / (shares.sum(axis=1, keepdims=True) + 1e-9) + 1e-4
    evidence = np.log(shares[0] / shares[1]).clip(-3, 3).astype(np.float32)[patch]
    return cv2.GaussianBlur(evidence, (0, 0), max(0.025 * patch.size**0.5, 0.3))


def log_odds(belief: np.ndarray) -> np.ndarray:
    belief = belief.clip(0.002, 0.998)
    return np.log(belief / (1 - belief))


def threshold_mask(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The pixels whose grey and place in the box together speak for a person. The quickest method."""
    around, inner = surroundings(grey, box)
    prior = cv2.resize(SILHOUETTE, around[inner].shape[::-1])
    return 2 * grey_evidence(around, inner, prior) + log_odds(prior) > 0


def grabcut_mask(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """GrabCut (Rother et al. 2004), started from `threshold_mask`."""
    around, inner = surroundings(grey, box)
    start = threshold_mask(grey, box)
    if not 5 <= start.sum() <= around.size - 5:  # too few pixels for its mixtures of five Gaussians
        return start
    labels = np.full(around.shape, cv2.GC_BGD, np.uint8)
    labels[inner] = np.where(start, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    core = cv2.resize(SILHOUETTE, start.shape[::-1]) > 0.6
    labels[inner][start & core] = cv2.GC_FGD  # or the cut shrinks a small person to nothing
    cv2.setRNGSeed(0)
    picture, models = cv2.cvtColor(around, cv2.COLOR_GRAY2BGR), np.zeros((2, 1, 65))
    cv2.grabCut(picture, labels, (0, 0, 0, 0), models[0], models[1], 1, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels[inner], (cv2.GC_FGD, cv2.GC_PR_FGD))


def threshold_masks(grey: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The (H, W) bool mask of the people in (N, 4) boxes of a prepared frame, by the quickest method."""
    return frame_mask(grey, boxes, threshold_mask)


def frame_mask(grey: np.ndarray, boxes: np.ndarray, method: BoxMethod) -> np.ndarray:
    """The (H, W) bool mask of the people in (N, 4) boxes. Each box that covers a pixel gets a person."""
    mask = np.zeros(grey.shape, bool)
    for box in boxes:
        window = mask[box_window(box, grey.shape)]
        if window.size:
            person = method(grey, box)
            window |= person if person.any() else cv2.resize(SILHOUETTE, person.shape[::-1]) > 0.5
    return mask
