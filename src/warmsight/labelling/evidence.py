"""Labelling a frame from more than the frame: the moments before and after it, and what has moved."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from warmsight.boxes import area, intersection
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.frames.reading import Frame
from warmsight.saliency.alignment import scene_shift
from warmsight.saliency.motion import change_map, changed_share

NEIGHBOUR_GAP = 0.25  # seconds to the frames in which a box is looked for again
BACKGROUND_GAP, BACKGROUND_FRAMES = 1.0, 6  # seconds between the background's frames; how many on each side
FEWEST_BACKGROUND_FRAMES = 3
# Confidence is measured in multiples of the model's own threshold.
FAINTEST, DOUBTFUL, SURE = 0.2, 0.6, 1.05
MOTION_BONUS, MOVING_SHARE = 0.35, 0.35  # the bonus is whole once this share of a box has changed
LONGEST_STEP, MOST_GROWTH = 0.35, 1.4  # between neighbouring frames: in a person's lengths, and as a factor


@dataclass
class Moment:
    """A frame to label, and what its video showed around it. A still has only the frame."""

    frame: Frame
    neighbours: list[np.ndarray] = field(default_factory=list)
    earlier: list[np.ndarray] = field(default_factory=list)
    later: list[np.ndarray] = field(default_factory=list)
    awaits_neighbour: bool = True


class Labels(NamedTuple):
    people: Detections
    doubtful: np.ndarray  # (M, 4)


def moments(frames: Iterable[Frame], chosen: Collection[int]) -> Iterator[Moment]:
    """The frames with these indices, each as soon as the seconds after it have been read."""
    recent: deque[tuple[float, np.ndarray]] = deque(maxlen=30)
    background: deque[np.ndarray] = deque(maxlen=BACKGROUND_FRAMES)
    waiting: deque[Moment] = deque()
    sampled_at, last = -np.inf, max(chosen)
    for frame in frames:
        if frame.time is None:
            yield from [Moment(frame)] if frame.index in chosen else []
            continue
        is_sample = not 0 <= frame.time - sampled_at < BACKGROUND_GAP
        for moment in waiting:
            gap = frame.time - (moment.frame.time or 0)
            if moment.awaits_neighbour and gap >= NEIGHBOUR_GAP:
                moment.neighbours += [frame.grey] * (gap < 2 * NEIGHBOUR_GAP)
                moment.awaits_neighbour = False
            moment.later += [frame.grey] * is_sample
        if frame.index in chosen:
            before = [grey for time, grey in recent if NEIGHBOUR_GAP <= frame.time - time < 2 * NEIGHBOUR_GAP]
            waiting.append(Moment(frame, before[-1:], list(background)))
        recent.append((frame.time, frame.grey))
        if is_sample:
            background.append(frame.grey)
            sampled_at = frame.time
        while waiting and len(waiting[0].later) >= BACKGROUND_FRAMES:
            yield waiting.popleft()
        if frame.index >= last and not waiting:
            return
    yield from waiting


def label_moment(moment: Moment, detector: Detector) -> Labels:
    """A box gains from being seen again and from moving; one that stays in doubt teaches nothing."""
    grey, threshold = moment.frame.grey, detector.threshold
    found = detector.find(grey, FAINTEST * threshold)
    bonus = _motion_bonus(moment, found)
    confidence = alone = found.scores / threshold + bonus
    again = []
    for other in moment.neighbours:
        if other.shape != grey.shape or not len(found):
            continue
        again.append(_scores_again(found, grey, other, detector))
        confidence = (found.scores + np.mean(again, axis=0)) / (2 * threshold) + bonus
        if np.array_equal(confidence >= SURE, alone >= SURE):  # the network is slow, and nothing is disputed
            break

    sure = confidence >= SURE
    doubtful = ~sure & (np.maximum(confidence, found.scores / threshold) >= DOUBTFUL)
    doubtful &= _overlap(found.xyxy, found.xyxy[sure]).max(axis=1, initial=0) < 0.9
    return Labels(found[sure], found.xyxy[doubtful])


def _motion_bonus(moment: Moment, found: Detections) -> np.ndarray:
    grey = moment.frame.grey
    others = [other for other in moment.earlier + moment.later if other.shape == grey.shape]
    if (
        len(others) < FEWEST_BACKGROUND_FRAMES
        or not len(found)
        or (change := change_map(grey, others)) is None
    ):
        return np.zeros(len(found))
    moved = np.minimum(changed_share(change, found.xyxy) / MOVING_SHARE, 1)
    # Motion would also vouch for a second, partial box on someone who has a better one.
    return MOTION_BONUS * moved * ~_lies_on_better(found)


def _scores_again(found: Detections, grey: np.ndarray, other: np.ndarray, detector: Detector) -> np.ndarray:
    """(N,) the best score, in the frame `other`, of a box that could be the same person; else 0."""
    there = detector.find(other, FAINTEST * detector.threshold)
    here, moved = found.xyxy[:, None], there.xyxy[None] + np.tile(scene_shift(other, grey), 2)
    lengths, other_lengths = ((boxes[..., 2:] - boxes[..., :2]).max(axis=2) for boxes in (here, moved))
    steps = np.linalg.norm((moved - here).reshape(len(found), len(there), 2, 2).mean(axis=2), axis=2)
    alike = (steps < LONGEST_STEP * lengths) & (np.abs(np.log(other_lengths / lengths)) < np.log(MOST_GROWTH))
    # Each box there vouches only for the nearest one here.
    nearest = np.where(alike, steps, np.inf).argmin(axis=0) == np.arange(len(found))[:, None]
    return (there.scores * (alike & nearest)).max(axis=1, initial=0)


def _lies_on_better(found: Detections) -> np.ndarray:
    overlap = _overlap(found.xyxy, found.xyxy)
    return ((np.maximum(overlap, overlap.T) > 0.6) & (found.scores > found.scores[:, None])).any(axis=1)


def _overlap(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, M) the share of each box that lies inside each of the others."""
    return intersection(boxes[:, None], others[None]) / area(boxes)[:, None]
