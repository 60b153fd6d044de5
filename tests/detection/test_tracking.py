import numpy as np
import pytest

from warmsight import Detections
from warmsight.detection.tracking import Tracker

RATE = 10


def follow(frames):
    """`frames` holds (time, [(left, score), ...]). Gives each frame's identities, in the same order."""
    tracker, rng, identities = Tracker(0.5), np.random.default_rng(0), []
    for time, people in frames:
        boxes = np.array([[left, 100, left + 30, 180] for left, _ in people]).reshape(-1, 4)
        found = Detections(boxes + rng.normal(0, 0.1, boxes.shape), np.array([score for _, score in people]))
        identities.append(tracker.update(found, time, (640, 512)).track_ids.tolist())
    return identities


def walkers(time):
    """Two people, at a normal pace, who pass each other at 3.6 s."""
    return [(100 + 60 * time, 0.9), (492 - 50 * time, 0.9)]


@pytest.mark.parametrize(
    "interruption",
    [
        lambda time: (time, walkers(time)),
        lambda time: (time, walkers(2)),
        lambda time: (time, []),
        lambda time: None,
        lambda time: (time, walkers(time)[: 1 if 3 < time < 4 else 2]),
    ],
    ids=["none", "frozen picture", "blank frames", "no frames", "one hides the other"],
)
def test_identities_last_through_three_seconds_of_shutter(interruption):
    frames = [interruption(t) if 2 < t < 5 else (t, walkers(t)) for t in np.arange(7 * RATE) / RATE]
    identities = follow(filter(None, frames))
    assert identities[-20:] == [[1, 2]] * 20
    assert all(each == [1, 2][: len(each)] for each in identities)


def test_someone_who_stopped_during_a_freeze_keeps_their_identity():
    lefts = [100 + 6 * min(step, 20) + 8 * (step > 50) for step in range(60)]
    assert follow((step / RATE, [(left, 0.9)]) for step, left in enumerate(lefts)) == [[1]] * 60


def test_weak_boxes_continue_a_track_but_start_none():
    frames = [(0, [(100, 0.9), (300, 0.2)]), (0.1, [(103, 0.2), (300, 0.2)])]
    assert follow(frames) == [[1], [1]]


def test_a_doubtful_box_must_be_seen_twice():
    frames = [(0, []), (0.1, [(100, 0.55), (300, 0.55)]), (0.2, [(103, 0.55)])]
    assert follow(frames) == [[], [], [1]]


def test_a_newcomer_elsewhere_or_much_later_is_someone_else():
    frames = [(0, [(100, 0.9)]), (0.1, []), (0.2, [(400, 0.9)]), (9, [(400, 0.9)])]
    assert follow(frames) == [[1], [], [2], [3]]


def test_weak_boxes_bridge_a_dip_but_do_not_keep_a_false_alarm_alive():
    tracker, box = Tracker(0.5), np.array([[10.0, 10, 30, 60]])
    scores = [0.7] + [0.2] * 30 + [0.7]
    ids = [
        tracker.update(Detections(box, np.array([score])), frame / 25, (640, 512)).track_ids.tolist()
        for frame, score in enumerate(scores)
    ]
    assert (ids[3], ids[30], ids[31]) == ([1], [], [1])
