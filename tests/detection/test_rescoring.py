import numpy as np
import pytest

from warmsight import Detections
from warmsight.detection.rescoring import HISTORY, Rescorer

PERSON, TORSO, ELSEWHERE = (40, 20, 60, 80), (42, 22, 58, 50), (100, 20, 120, 80)
CAR = (0, 0, 100, 100)


def rescored(scores, changed, frames=HISTORY):
    """Each box's last score, where the box `changed` has changed in every frame. The map is at half size."""
    change = np.zeros((50, 80), np.float32)
    left, top, right, bottom = np.array(changed) // 2
    change[top:bottom, left:right] = 1
    rescore, found = Rescorer(), Detections(np.array(list(scores), float), np.array(list(scores.values())))
    *_, people = (rescore(found, change, (100, 160)) for _ in range(frames))
    assert (np.diff(people.scores) <= 0).all()
    return dict(zip(map(tuple, people.xyxy.tolist()), people.scores, strict=True))


def test_a_doubtful_box_that_moves_passes_a_better_one_that_does_not():
    scores = rescored({ELSEWHERE: 0.45, PERSON: 0.3}, PERSON)
    assert scores == {PERSON: pytest.approx(0.55, abs=0.01), ELSEWHERE: 0.45}


@pytest.mark.parametrize(
    ("scores", "changed", "frames"),
    [
        ({PERSON: 0.8}, PERSON, HISTORY),
        ({PERSON: 0.8, TORSO: 0.3}, PERSON, HISTORY),
        ({PERSON: 0.3}, CAR, HISTORY),
        ({PERSON: 0.2}, PERSON, 2),
        ({PERSON: 0.03}, PERSON, HISTORY),
    ],
    ids=["sure", "part of a person", "part of a car", "seen twice", "too faint"],
)
def test_scores_that_stay(scores, changed, frames):
    assert rescored(scores, changed, frames) == scores
