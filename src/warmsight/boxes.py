"""Box arithmetic. A box is x1, y1, x2, y2 in pixels unless a name says otherwise; its area is w·h."""

import numpy as np


def xywh_to_xyxy(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) left, top, width, height to corners."""
    return np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)


def xyxy_to_xywh(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) corners to left, top, width, height."""
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)


def area(boxes: np.ndarray) -> np.ndarray:
    """Areas of (..., 4) boxes."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Areas shared by two (..., 4) arrays of boxes that broadcast against each other."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of two (..., 4) arrays of boxes that broadcast against each other."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-12)


def iou_matrix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M) intersection over union of every pair from (N, 4) and (M, 4) boxes."""
    return iou(first[:, None], np.asfortranarray(second)[None])  # whole columns are read much faster


def clip(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    """Cut (N, 4) boxes to a frame."""
    return np.clip(boxes, 0, np.array([width, height, width, height], dtype=boxes.dtype))
