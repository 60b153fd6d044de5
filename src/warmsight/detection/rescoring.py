"""Raising the scores of boxes that move. A box that stands still keeps the score that its frame gives it."""

from dataclasses import replace

import numpy as np

from warmsight.boxes import area, clip, intersection, iou_matrix
from warmsight.detection.detections import Detections
from warmsight.saliency.motion import changed_share

MIN_RAISED_SCORE = 0.07  # a box below this is not raised; weaker ones come by the hundred
HISTORY = 12  # frames whose evidence counts, the present one included
MIN_HISTORY = 3  # so that pictures taken days apart, of one view, are judged alone
MAX_RAISED_SCORE = (
    0.7  # motion raises no box past this: among strong boxes, the network's order is the better one
)
ODDS_FACTOR = 5.0  # the factor by which it raises the odds of a box, as a share of that score
PAST_WEIGHT = 0.7  # of the history's mean score, against the present one
LINK_IOU = 0.3  # between a box and its sighting in the frame before
# Parts of a box, as x1, y1, x2, y2 in its own width and height.
TRUNK = np.array([0.25, 0.1, 0.75, 0.9])
SURROUNDINGS = np.array([-0.5, -0.25, 1.5, 1.25])
# By how much more of the trunk than of the surroundings has changed: where raising starts, and is full.
CONTRASTS = (0.03, 0.3)


class Rescorer:
    """Takes the frames of one sequence in order. Only the last `HISTORY` of them bear on its answer."""

    def __init__(self) -> None:
        self._boxes = np.zeros((0, 4))  # those that moved in the frame before
        self._history = np.zeros((0, HISTORY))  # their scores, newest first

    def __call__(self, found: Detections, change: np.ndarray | None, shape: tuple[int, ...]) -> Detections:
        """`change` is the frame's motion map, at any size, and `shape` the frame's own."""
        candidates = np.flatnonzero(found.scores >= MIN_RAISED_SCORE)
        if change is None:
            evidence = np.zeros(len(candidates))
        else:
            scale = np.tile(np.divide(change.shape, shape)[::-1], 2)
            evidence = _motion_evidence(change, found.xyxy[candidates] * scale)
        moving, evidence = candidates[evidence > 0], evidence[evidence > 0]
        history = self._follow(found.xyxy[moving], found.scores[moving])
        if not len(moving):
            return found

        scores = found.scores.copy()
        rises = evidence * _full_rise(history)
        scores[moving] += rises
        scores[moving] = found.scores[moving] + rises * (1 - _explained(found.xyxy, scores, moving))
        return replace(found, scores=scores)[np.argsort(-scores, kind="stable")]

    def _follow(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(N, HISTORY) scores, with zeros from where a box was not seen to move."""
        history = np.zeros((len(boxes), HISTORY))
        history[:, 0] = scores
        if len(boxes) and len(self._boxes):
            overlaps = iou_matrix(boxes, self._boxes)
            links = (overlaps > LINK_IOU) * overlaps * self._history[:, 0]
            linked = links.any(axis=1)
            history[linked, 1:] = self._history[links[linked].argmax(axis=1), :-1]
        self._boxes, self._history = boxes, history
        return history


def _motion_evidence(change: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """From 0 to 1. A box on part of a passing car gets none, as its surroundings change too."""
    corners = np.tile(boxes[:, :2], 2)
    sizes = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    parts = np.vstack([corners + sizes * TRUNK, boxes, corners + sizes * SURROUNDINGS])
    parts = clip(parts, *change.shape[::-1]).round()
    trunk, inner, outer = changed_share(change, parts).reshape(3, -1)
    _, inner_area, outer_area = area(parts).reshape(3, -1)
    around = (outer * outer_area - inner * inner_area) / np.maximum(outer_area - inner_area, 1)
    return np.interp(trunk - around, CONTRASTS, (0, 1))


def _full_rise(scores: np.ndarray) -> np.ndarray:
    """(N,) rises for (N, HISTORY) scores, newest first, where the evidence of motion is full."""
    present = scores[:, 0]
    steady = (1 - PAST_WEIGHT) * present + PAST_WEIGHT * scores.mean(axis=1)
    steady = np.minimum(steady / MAX_RAISED_SCORE, 1)
    raised = MAX_RAISED_SCORE * ODDS_FACTOR * steady / (ODDS_FACTOR * steady + 1 - steady)
    has_history = scores[:, MIN_HISTORY - 1] > 0
    return np.maximum(raised - present, 0) * has_history


def _explained(boxes: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far a better box, in or around each of these, accounts for its motion."""
    smaller_area = np.minimum.outer(area(boxes[rows]), area(boxes))
    shared = intersection(boxes[rows, None], boxes[None]) / smaller_area
    is_better = scores > scores[rows, None]
    return (shared * is_better).max(axis=1).clip(max=1)
