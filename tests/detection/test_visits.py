from datetime import datetime

import numpy as np
import pytest

from warmsight import Detections
from warmsight.events.visits import Visits
from warmsight.frames.reading import Frame

GREY = np.zeros((200, 400), np.uint8)


def visits_of(stays, rate=10):
    """The start and end of each visit. A stay is a track, its first and last second, left edge and score."""
    visits, ended = Visits(threshold=0.5), []
    for index in range(30 * rate if rate >= 1 else 6):
        time = index / rate
        rows = np.array([stay for stay in stays if stay[1] <= time <= stay[2]], float).reshape(-1, 5)
        boxes = rows[:, 3:4] * (1, 0, 1, 0) + (0, 50, 20, 110)
        people = Detections(boxes, rows[:, 4], rows[:, 0].astype(int))
        changed = visits.update(Frame("gate", index, GREY, GREY, time), people)
        ended += [visit for visit in changed if visit.has_ended]
    return sorted((visit.first.time, visit.last.time) for visit in [*ended, *visits.end_all()])


CASES = {
    "one stay": ([(1, 1, 5, 100, 0.8)], [(1, 5)]),
    "a flicker": ([(1, 1, 1.1, 100, 0.9)], []),
    "a second of doubtful boxes": ([(1, 1, 2, 100, 0.51)], []),
    "many doubtful boxes": ([(1, 1, 5, 100, 0.51)], [(1, 5)]),
    "a second box on one person": ([(1, 1, 5, 100, 0.8), (2, 2, 4, 102, 0.8)], [(1, 5)]),
    "only weak boxes": ([(1, 1, 9, 100, 0.3)], []),
    "weak boxes prolong a visit": ([(1, 1, 2, 100, 0.8), (1, 2.1, 15, 100, 0.3)], [(1, 15)]),
    "a gap in one track": ([(1, 1, 3, 100, 0.8), (1, 6, 8, 200, 0.8)], [(1, 8)]),
    "a new track in the same place": ([(1, 1, 3, 100, 0.8), (2, 8, 12, 110, 0.8)], [(1, 12)]),
    "a new track elsewhere": ([(1, 1, 3, 100, 0.8), (2, 4, 6, 200, 0.8)], [(1, 3), (4, 6)]),
    "one leaves, another comes": ([(1, 1, 3, 0, 0.8), (2, 5, 8, 0, 0.8)], [(1, 3), (5, 8)]),
    "much later": ([(1, 1, 3, 100, 0.8), (2, 20, 22, 100, 0.8)], [(1, 3), (20, 22)]),
    "side by side": ([(1, 1, 5, 100, 0.8), (2, 2, 6, 110, 0.8)], [(1, 5), (2, 6)]),
}


@pytest.mark.parametrize(("stays", "expected"), CASES.values(), ids=CASES)
def test_tracks_become_visits(stays, expected):
    assert visits_of(stays) == expected


@pytest.mark.parametrize("time", [0, 20])
def test_one_sighting_is_enough_in_a_time_lapse(time):
    assert visits_of([(1, time, time, 100, 0.8)], rate=0.1) == [(time, time)]


@pytest.mark.parametrize(("times", "count"), [([0, 0.1, 5], 0), ([0, 5], 0), ([0, 5, 10], 1)])
def test_one_stall_of_a_camera_is_no_time_lapse(times, count):
    visits = Visits(threshold=0.5)
    flicker = Detections(np.array([[100.0, 50, 120, 110]]), np.array([0.51]), np.array([1]))
    for time in times:
        frame = Frame("gate", round(10 * time), GREY, GREY, time, clock=datetime.now())
        confirmed = list(visits.update(frame, flicker if time == times[-1] else flicker[:0]))
    assert len(confirmed) == count
