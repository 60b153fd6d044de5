"""The misses and false alarms most worth looking at."""

from dataclasses import dataclass

import numpy as np

from warmsight.evaluation.matching import FrameBoxes, Matches


@dataclass(frozen=True)
class Mistake:
    """A missed person or a false alarm."""

    frame: int  # position in the list of samples
    box: np.ndarray  # (4,) the person missed, or the false alarm
    score: float | None  # None for a person whom no detection took


def worst_misses(matches: Matches, threshold: float, stretch: np.ndarray, count: int) -> list[Mistake]:
    """People not found at `threshold`: the least noticed first, then the tallest.

    `stretch` has a number for each frame: each gives one mistake at most, and -1 gives none.
    """
    people, scores = matches.truth.people, matches.person_scores
    order = np.lexsort((people.xyxy[:, 1] - people.xyxy[:, 3], scores))
    return _one_for_each_stretch(people, scores, order[scores[order] < threshold], stretch, count)


def worst_false_alarms(matches: Matches, stretch: np.ndarray, count: int) -> list[Mistake]:
    """The false alarms with the highest scores."""
    return _one_for_each_stretch(
        matches.found, matches.scores, np.flatnonzero(matches.false_alarm[0]), stretch, count
    )


def _one_for_each_stretch(
    boxes: FrameBoxes, scores: np.ndarray, rows: np.ndarray, stretch: np.ndarray, count: int
) -> list[Mistake]:
    rows = rows[stretch[boxes.frames[rows]] >= 0]
    _, firsts = np.unique(stretch[boxes.frames[rows]], return_index=True)
    mistakes = []
    for row in rows[np.sort(firsts)[:count]]:
        score = float(scores[row]) if scores[row] > -np.inf else None
        mistakes.append(Mistake(int(boxes.frames[row]), boxes.xyxy[row], score))
    return mistakes
