import numpy as np
import pytest

from warmsight.boxes import iou, xywh_to_xyxy
from warmsight.detection.suppression import Candidates, merge_scales, suppress


@pytest.mark.parametrize("count", [0, 1, 7, 129, 600])
def test_equals_the_greedy_loop(count):
    rng = np.random.default_rng(count)
    boxes = xywh_to_xyxy(rng.uniform((0, 0, 10, 10), (80, 80, 40, 40), (count, 4)))
    scores = rng.random(count).round(2)
    expected = []
    for row in np.argsort(-scores, kind="stable"):
        if scores[row] >= 0.1 and not (iou(boxes[expected], boxes[row]) > 0.4).any():
            expected.append(row)
    assert suppress(boxes, scores, 0.1, 0.4).tolist() == expected


@pytest.mark.parametrize(
    ("height", "main_score", "overview_score", "merged"),
    [(100, 0.8, 0.4, 0.6), (100, 0.8, 0, 0.4), (10, 0.8, 0, 0.8), (600, 0, 0.7, 0.7)],
)
def test_a_scale_counts_where_the_person_has_a_size_that_suits_it(height, main_score, overview_score, merged):
    box = np.array([[0, 0, height / 2, height]], np.float32)
    by_scale = [
        Candidates(box, np.array([main_score]), 1.5),
        Candidates(box, np.array([overview_score]), 0.4),
    ]
    assert merge_scales(by_scale, 0.3, 0.5, (32, 260))[1] == pytest.approx([merged], abs=0.01)
    assert len(merge_scales(by_scale, merged + 0.02, 0.5, (32, 260))[0]) == 0
