import cv2
import numpy as np
import pytest

from warmsight import Detections, UsageError
from warmsight.detection.tracking import Tracker
from warmsight.saliency.alignment import scene_shift

RATE = 10
GROUND = cv2.resize(np.random.default_rng(0).integers(0, 120, (32, 80), np.uint8), (1280, 512))


def picture(lefts, pan=0):
    grey = GROUND[:, pan : pan + 640].copy()
    for left in lefts:
        grey[100:180, max(round(left), 0) : max(round(left) + 30, 0)] = 255
    return grey


def with_clock(grey, time):
    grey[10:30, 500:520] = 100 * (int(time) % 3)
    return grey


def follow(frames, pan=lambda time: 0, jitter=lambda time: 0):
    """`frames` holds (time, [(left, score), ...]). Gives each frame's identities, in the same order."""
    tracker, rng, identities = Tracker(0.5), np.random.default_rng(0), []
    for time, people in frames:
        lefts = [left - pan(time) for left, _ in people]
        boxes = np.array([[left, 100, left + 30, 180] for left in lefts]).reshape(-1, 4)
        boxes = boxes + rng.normal(0, 0.1, boxes.shape) + jitter(time) * np.array([1, 0, 1, 0])
        found = Detections(boxes, np.array([score for _, score in people]))
        grey = with_clock(picture(lefts, pan(time)), time)
        identities.append(tracker.update(found, time, grey).track_ids.tolist())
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


def test_a_freeze_is_told_from_the_pixels_although_its_boxes_jitter():
    frames = [(t, walkers(2 if 2 < t < 5 else t)) for t in np.arange(7 * RATE) / RATE]
    assert follow(frames, jitter=lambda time: 6 * (2 < time < 5) * (round(time * RATE) % 2)) == [[1, 2]] * 70


def test_thousands_of_people_keep_their_identities():
    corners = np.mgrid[0:600:10, 0:500:10].reshape(2, -1).T
    boxes, tracker = np.hstack([corners, corners + np.array([4, 9])]), Tracker(0.5)
    for step in range(2):
        found = Detections(boxes + 0.3 * step, np.full(3000, 0.9))
        people = tracker.update(found, step / RATE, picture([100 + 9 * step]))
    assert people.track_ids.tolist() == list(range(1, 3001))


def test_someone_who_stopped_during_a_freeze_keeps_their_identity():
    lefts = [100 + 6 * min(step, 20) + 8 * (step > 50) for step in range(60)]
    assert follow((step / RATE, [(left, 0.9)]) for step, left in enumerate(lefts)) == [[1]] * 60


def test_weak_boxes_continue_a_track_but_start_none():
    frames = [(0, [(100, 0.9), (300, 0.2)]), (0.1, [(103, 0.2), (300, 0.2)])]
    assert follow(frames) == [[1], [1]]


def test_a_doubtful_box_must_be_seen_twice():
    frames = [(0, []), (0.1, [(100, 0.55), (300, 0.55)]), (0.2, [(103, 0.55)])]
    assert follow(frames) == [[], [], [1]]


def test_nobody_waits_for_a_second_sighting_in_a_time_lapse():
    assert follow((5 * step, [(100, 0.55)]) for step in range(3)) == [[1], [2], [3]]


def test_a_newcomer_elsewhere_or_much_later_is_someone_else():
    frames = [(0, [(100, 0.9)]), (0.1, []), (0.2, [(400, 0.9)]), (9, [(400, 0.9)])]
    assert follow(frames) == [[1], [], [2], [3]]


def test_weak_boxes_bridge_a_dip_but_do_not_keep_a_false_alarm_alive():
    scores = [0.7] + [0.2] * 30 + [0.7]
    ids = follow((frame / 25, [(10, score)]) for frame, score in enumerate(scores))
    assert (ids[3], ids[30], ids[31]) == ([1], [], [1])


def test_someone_faint_is_reported_while_they_walk():
    scores = [0.7] + [0.2] * 40
    assert follow((frame / 25, [(10 + 2 * frame, score)]) for frame, score in enumerate(scores)) == [[1]] * 41


def test_a_jerk_of_the_camera_does_not_pass_identities_along_a_queue():
    queue = [(left, 0.9) for left in (300, 340, 380)]
    ids = follow(((step / RATE, queue) for step in range(10)), pan=lambda time: 40 * (time > 0.5))
    assert ids == [[1, 2, 3]] * 10


def test_someone_who_walks_past_in_front_keeps_apart_from_the_one_behind():
    def people(time):
        front = 200 + 40 * time
        return [(front, 0.9)] + [(300, 0.8)] * int(abs(front - 300) > 20)

    ids = follow((time, people(time)) for time in np.arange(5 * RATE) / RATE)
    assert [1] in ids
    assert all(each == [1, 2][: len(each)] for each in ids)


@pytest.mark.parametrize(
    ("second", "shift"),
    [
        (picture([100], pan=12), (-12, 0)),
        (picture([110]), (0, 0)),
        (picture([100])[::-1], (0, 0)),
        (np.full((512, 640), 90, np.uint8), (0, 0)),
    ],
    ids=["pan", "walker", "cut", "shutter"],
)
def test_the_camera_moved_only_if_the_whole_scene_did(second, shift):
    assert scene_shift(picture([100]), second) == pytest.approx(shift, abs=0.5)


def test_boxes_alone_are_enough():
    tracker = Tracker()
    for step in range(140):
        boxes = [[left, 100, left + 30, 180] for left, _ in walkers(step / 20)]
        assert tracker.update(Detections(boxes, [0.9, 0.9])).track_ids.tolist() == [1, 2]
    assert tracker.update(Detections([], [])).track_ids.tolist() == []


@pytest.mark.filterwarnings("error")
def test_boxes_without_area_or_score_are_left_out():
    tracker = Tracker()
    found = Detections([[9, 9, 9, 50], [100, 100, 130, 180], [101, 100, 131, 180]], [0.9, 0.9, 0])
    for _ in range(2):
        assert tracker.update(found).xyxy.tolist() == [[100, 100, 130, 180]]


def test_the_image_may_be_colour_change_its_size_or_be_missing():
    tracker, found = Tracker(), Detections([[100, 100, 130, 180]], [0.9])
    grey = picture([100])
    for image in (grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), grey[:300], None, grey):
        assert tracker.update(found, image=image).track_ids.tolist() == [1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([[[0, 0, 9, 9]]], "takes warmsight.Detections"),
        ([Detections([[0, 0, 9, 9]], [90])], "from 0 to 1"),
        ([Detections.empty(), np.nan], "number of seconds"),
        ([Detections.empty(), 0, GROUND.astype(np.uint16)], "uint8"),
    ],
)
def test_a_wrong_call_is_explained(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Tracker().update(*arguments)
