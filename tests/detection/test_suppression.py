import numpy as np
import pytest

from warmsight.boxes import iou, xywh_to_xyxy
from warmsight.detection.suppression import suppress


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
