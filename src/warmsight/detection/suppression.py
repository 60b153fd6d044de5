"""From a graph's many overlapping candidates to one box for each person."""

from typing import NamedTuple

import numpy as np

from warmsight.boxes import iou_matrix

MAX_CANDIDATES = 4000
MAX_PEOPLE = 500
BLOCK = 128  # candidates compared at once; it bounds the work spent on those already suppressed
MIN_VOTE_SCORE = 0.05  # a weaker candidate has no say in the merged score
WEIGHT_FALLOFF = 4  # the power by which a scale's weight falls outside a model's best heights
MIN_WEIGHT = 1e-12  # so that the mean exists where no scale suits a person


class Candidates(NamedTuple):
    """The network's boxes for a frame at one scale, before suppression."""

    boxes: np.ndarray  # (N, 4) x1, y1, x2, y2 in the frame's own pixels
    scores: np.ndarray  # (N,)
    scale: float  # the network's input size over the frame's


def merge_scales(
    by_scale: list[Candidates], threshold: float, max_iou: float, best_heights: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Suppress the candidates of all scales together, and average each person's score over the scales.

    Returns:
        (N, 4) boxes and (N,) scores, best first. A scale counts less where a person's size does not suit it.
    """
    boxes = np.concatenate([candidates.boxes for candidates in by_scale])
    scores = np.concatenate([candidates.scores for candidates in by_scale])
    kept = suppress(boxes, scores, threshold, max_iou)
    if len(by_scale) == 1 or not len(kept):
        return boxes[kept], scores[kept]

    has_vote = scores >= MIN_VOTE_SCORE
    has_vote[kept] = True
    voters = np.flatnonzero(has_vote)
    counts = [len(candidates.scores) for candidates in by_scale]
    scale_of_voter = np.repeat(np.arange(len(by_scale)), counts)[voters]
    overlapping = iou_matrix(boxes[kept], boxes[voters]) > max_iou
    person_of_voter = overlapping.argmax(axis=0)
    votes = np.zeros((len(kept), len(by_scale)), np.float32)
    np.maximum.at(votes, (person_of_voter, scale_of_voter), scores[voters] * overlapping.any(axis=0))

    weights = _scale_weights(boxes[kept], [candidates.scale for candidates in by_scale], best_heights)
    means = (votes * weights).sum(axis=1) / weights.sum(axis=1)
    order = np.argsort(-means, kind="stable")[: np.count_nonzero(means >= threshold)]
    return boxes[kept[order]], means[order]


def _scale_weights(boxes: np.ndarray, scales: list[float], best_heights: tuple[int, int]) -> np.ndarray:
    """(N, S): how far each of S scales counts for each of (N, 4) boxes."""
    shortest, tallest = best_heights
    heights = (boxes[:, 3:] - boxes[:, 1:2]) * np.array(scales, np.float32)
    fit = np.minimum(heights / shortest, tallest / heights)
    return np.minimum(fit, 1) ** WEIGHT_FALLOFF + MIN_WEIGHT


def suppress(boxes: np.ndarray, scores: np.ndarray, threshold: float, max_iou: float) -> np.ndarray:
    """Greedy non-maximum suppression. Gives the kept rows of (N, 4) boxes and (N,) scores, best first."""
    waiting = np.flatnonzero(scores >= threshold)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")[:MAX_CANDIDATES]]
    kept = [waiting[:0]]
    while len(waiting) and sum(map(len, kept)) < MAX_PEOPLE:
        block, waiting = waiting[:BLOCK], waiting[BLOCK:]
        kept.append(block[_survivors(boxes[block], max_iou)])
        if len(waiting):
            overlaps = iou_matrix(boxes[kept[-1]], boxes[waiting])
            waiting = waiting[(overlaps <= max_iou).all(axis=0)]
    return np.concatenate(kept)[:MAX_PEOPLE]


def _survivors(boxes: np.ndarray, max_iou: float) -> np.ndarray:
    """Settles, in a few matrix steps, on the greedy result (Cluster-NMS, Zheng et al. 2020)."""
    beats = np.triu(iou_matrix(boxes, boxes) > max_iou, k=1)
    alive = np.ones(len(boxes), bool)
    while not np.array_equal(alive, unbeaten := np.asarray(~beats[alive].any(axis=0))):
        alive = unbeaten
    return alive
