import pickle

import numpy as np
import pytest

from warmsight import Detections, UsageError

BOX = [10, 20, 40, 90]


def test_lists_become_arrays():
    people = pickle.loads(pickle.dumps(Detections([BOX, BOX], [0.9, 1], [7.0, 8])))
    assert (people.xyxy.shape, people.xyxy.dtype.kind, people.track_ids.dtype.kind) == ((2, 4), "f", "i")
    assert people[people.scores > 0.95].track_ids.tolist() == [8]
    assert Detections([], [], []).xyxy.shape == (0, 4)


def test_another_detectors_scores_may_have_any_range():
    assert Detections([BOX, BOX], [-3.5, 90]).scores.tolist() == [-3.5, 90]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((BOX, [0.9]), r"\(N, 4\) boxes"),
        (([BOX], [0.9, 0.8]), r"\(N,\) scores"),
        (([BOX, BOX[:3]], [0.9, 0.8]), "rows of equal length"),
        (([BOX], ["person"]), "must be numbers"),
        (([[100, 100, 30, 80]], [0.9]), "not x, y, w, h"),
        (([[0, 0, np.inf, 9]], [0.9]), "finite"),
        (([BOX], [np.nan]), "finite"),
        (([BOX], [0.9], [1, 2]), "1 track ids"),
        (([BOX], [0.9], [1.5]), "whole numbers"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Detections(*arguments)
