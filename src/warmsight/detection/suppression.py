"""From a graph's many overlapping candidates to one box for each person."""

from typing import NamedTuple

import numpy as np

from warmsight.boxes import iou_matrix

MAX_CANDIDATES = 4000
MAX_PEOPLE = 500
BLOCK = 128  # candidates compared at once; it bounds the work spent on those already suppressed
FAINTEST_VOTE = 0.05
BEST_HEIGHTS = (32, 260)  # pixels; the network judges people less well outside this range


class Look(NamedTuple):
    """The candidates from a frame at one size."""

    boxes: np.ndarray  # (N, 4) in the frame's own pixels
    scores: np.ndarray
    zoom: float


def merge_looks(looks: list[Look], threshold: float, max_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """Each person's box and score, best first. The score is a mean over the looks that suit them."""
    boxes, scores = (
        np.concatenate([look.boxes for look in looks]),
        np.concatenate([look.scores for look in looks]),
    )
    kept = suppress(boxes, scores, threshold, max_iou)
    if len(looks) == 1 or not len(kept):
        return boxes[kept], scores[kept]
    has_vote = scores >= FAINTEST_VOTE
    has_vote[kept] = True
    voters = np.flatnonzero(has_vote)
    overlapping = iou_matrix(boxes[kept], boxes[voters]) > max_iou
    look_of = np.repeat(np.arange(len(looks)), [len(look.scores) for look in looks])[voters]
    votes = np.zeros((len(kept), len(looks)), np.float32)
    np.maximum.at(votes, (overlapping.argmax(axis=0), look_of), scores[voters] * overlapping.any(axis=0))
    heights = (boxes[kept, 3:] - boxes[kept, 1:2]) * np.array([look.zoom for look in looks], np.float32)
    weights = np.minimum(np.minimum(heights / BEST_HEIGHTS[0], BEST_HEIGHTS[1] / heights), 1) ** 4 + 1e-12
    means = (votes * weights).sum(axis=1) / weights.sum(axis=1)
    order = np.argsort(-means, kind="stable")[: np.count_nonzero(means >= threshold)]
    return boxes[kept[order]], means[order]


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
