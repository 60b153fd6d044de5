"""From a graph's many overlapping candidates to one box for each person."""

import numpy as np

from warmsight.boxes import iou_matrix

MAX_CANDIDATES = 4000
MAX_PEOPLE = 500
BLOCK = 128  # candidates compared at once; it bounds the work spent on those already suppressed


def suppress(boxes: np.ndarray, scores: np.ndarray, threshold: float, max_iou: float) -> np.ndarray:
    """Greedy non-maximum suppression. Gives the kept rows of (N, 4) boxes and (N,) scores, best first."""
    waiting = np.flatnonzero(scores >= threshold)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")[:MAX_CANDIDATES]]
    kept = [waiting[:0]]
    while len(waiting) and sum(map(len, kept)) < MAX_PEOPLE:
        block, waiting = waiting[:BLOCK], waiting[BLOCK:]
        kept.append(block[_survivors(boxes[block], max_iou)])
        if len(waiting):
            waiting = waiting[(iou_matrix(boxes[kept[-1]], boxes[waiting]) <= max_iou).all(axis=0)]
    return np.concatenate(kept)[:MAX_PEOPLE]


def _survivors(boxes: np.ndarray, max_iou: float) -> np.ndarray:
    """Settles, in a few matrix steps, on the greedy result (Cluster-NMS, Zheng et al. 2020)."""
    beats = np.triu(iou_matrix(boxes, boxes) > max_iou, k=1)
    alive = np.ones(len(boxes), bool)
    while not np.array_equal(alive, unbeaten := np.asarray(~beats[alive].any(axis=0))):
        alive = unbeaten
    return alive
