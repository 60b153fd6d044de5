import numpy as np
import pytest

from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation.scoring import score

FRAME = Sample("a", None, (400, 300), np.array([[100.0, 100, 140, 200]]), np.zeros(1), np.zeros((0, 4)))


@pytest.mark.parametrize(
    ("box", "on_nobody"),
    [
        ([100, 100, 140, 200], 0),
        ([80, 70, 170, 230], 0),  # loose
        ([110, 100, 125, 118], 0),  # the head alone
        ([136, 100, 176, 200], 1),  # beside them
        ([0, 0, 400, 300], 1),
    ],
)
def test_which_boxes_lie_on_nobody(box, on_nobody):
    scores = score([FRAME], [Detections(np.array([box], float), np.array([0.6]))])
    assert (scores.on_nobody_at(0.5), scores.on_nobody_at(0.7)) == (on_nobody, 0)


def test_a_loose_box_does_not_push_the_threshold_up():
    boxes = np.array([[80.0, 70, 170, 230], [100, 100, 140, 200], [300, 10, 340, 110]])
    scores = score([FRAME], [Detections(boxes, np.array([0.9, 0.5, 0.25]))])
    assert (scores.threshold_at(0), scores.threshold_at(0, on_nobody=True)) == (None, 0.5)
