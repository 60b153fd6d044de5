"""Choosing the frames that are worth labelling: spread over time, and dense where something happens."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from warmsight.detection.detector import Detector
from warmsight.frames.blank import is_blank
from warmsight.frames.reading import Frame

SPACING = 0.4  # seconds; closer frames of a video are too much alike
FAINTEST = 0.15  # score of a box that makes a frame interesting
THUMBNAIL = (80, 64)
CHANGED_LEVELS, BUSY_SHARE = 8, 0.02  # a frame is busy if this share of its thumbnail changes so much
QUIET_WEIGHT = 0.1  # empty scenes teach too, but one is much like the next


class Candidate(NamedTuple):
    source: int  # its place among the job's sources
    frame: int  # its index there
    weight: float  # how densely to choose around it
    doubt: float  # how much a quick model has to learn from it


def survey(frames: Iterable[Frame], source: int, scout: Detector) -> Iterator[Candidate]:
    """Rate the frames of one source by what a quick model sees in them, and by how much has changed."""
    rated_at, before = -np.inf, None
    for frame in frames:
        if (frame.time is not None and 0 <= frame.time - rated_at < SPACING) or is_blank(frame.grey):
            continue
        thumbnail = cv2.resize(frame.grey, THUMBNAIL, interpolation=cv2.INTER_AREA)
        changed = 1.0 if before is None else (cv2.absdiff(thumbnail, before) > CHANGED_LEVELS).mean()
        rated_at, before = frame.time or 0, thumbnail
        scores = scout.find(frame.grey, FAINTEST, is_still=False).scores
        weight = QUIET_WEIGHT + min(changed / BUSY_SHARE, 1) ** 0.5 * (1 + min(scores.sum(), 1))
        yield Candidate(source, frame.index, float(weight), float((scores * (1 - scores)).sum()))


def choose(candidates: list[Candidate], count: int) -> list[Candidate]:
    """The most doubtful frame of each of `count` stretches of equal weight, in their order."""
    if len(candidates) <= count:
        return candidates
    weights, doubts = np.array([(each.weight, each.doubt) for each in candidates]).T
    stretches = ((np.cumsum(weights) - weights / 2) * count / weights.sum()).astype(int)
    by_doubt = np.argsort(-doubts, kind="stable")
    is_best = np.zeros(len(candidates), bool)
    is_best[by_doubt[np.unique(stretches[by_doubt], return_index=True)[1]]] = True
    # A heavy frame may span several stretches; the most doubtful of the rest then make up the number.
    chosen = np.lexsort((-doubts, ~is_best))[:count]
    return [candidates[place] for place in np.sort(chosen)]
