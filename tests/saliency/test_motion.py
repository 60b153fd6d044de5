import cv2
import numpy as np
import pytest

from warmsight.frames.generated_scene import generate_scene
from warmsight.saliency.alignment import shrink
from warmsight.saliency.motion import CHANGED, RunningBackground, change_map, changed_share

RATE = 5
GROUND = cv2.resize(np.random.default_rng(0).integers(30, 120, (24, 60), np.uint8), (480, 192))


def box(left):
    return np.array([[left, 70, left + 12, 110]])


def view(left=None, *, gain=1.0, offset=0, pan=0, seed=0):
    """A 240×192 frame with a clipped lamp, and a person at `left`, both in the ground's own pixels."""
    scene = GROUND.astype(float)
    scene[10:50, 150:158] = 600
    if left is not None:
        scene[70:110, left : left + 12] = 190
    scene = scene[:, pan : pan + 240] * gain + offset + np.random.default_rng(seed).normal(0, 1.5, (192, 240))
    return scene.clip(0, 255).astype(np.uint8)


def maps(frames):
    background = RunningBackground()
    for index, grey in enumerate(frames):
        image = shrink(grey)
        yield background.change(image)
        background.learn(image, index / RATE)


def assert_only_the_person_changed(change, left):
    assert changed_share(change, box(left)) > 0.9
    change[67:113, left - 3 : left + 15] = 0
    assert np.count_nonzero(change >= CHANGED) < 20


@pytest.mark.parametrize(
    "camera",
    [{}, {"gain": 0.5, "offset": 20}, {"gain": 1.8, "offset": -40}, {"pan": 3}, {"pan": 7, "gain": 0.7}],
    ids=str,
)
@pytest.mark.parametrize("scale", [1, 3])
def test_only_the_person_differs_from_other_frames(camera, scale):
    frame, *others = (
        cv2.resize(grey, None, fx=scale, fy=scale)
        for grey in [view(100, **camera), *(view(left, seed=left) for left in (200, 20, 104, 60, 160))]
    )
    change = change_map(frame, others)
    assert (change.shape, change.dtype, change.min(), change.max()) == (frame.shape, np.float32, 0, 1)
    assert_only_the_person_changed(cv2.resize(change, (240, 192)), 100 - camera.get("pan", 0))


@pytest.mark.parametrize(
    "others",
    [
        [],
        [view(pan=100), view(pan=200), view()],
        [cv2.resize(view()[20:-20, 25:-25], (240, 192))],
        [generate_scene(240, 192)[0]],
        [np.full((192, 240), 90, np.uint8)],
        [255 - view()],
        [view()[:100]],
    ],
    ids=["none", "far pan", "zoom", "another scene", "shutter", "other polarity", "other size"],
)
def test_there_is_no_map_if_the_camera_moved(others):
    assert change_map(view(100), others) is None


def test_shares_of_boxes_that_are_partly_outside_or_empty():
    change = np.zeros((10, 10), np.float32)
    change[:, :5] = 1
    boxes = np.array([[0, 0, 10, 10], [-5, -5, 4, 4], [5, 0, 9, 9], [2, 2, 2, 2]])
    assert changed_share(change, boxes).tolist() == [0.5, 1, 0, 0]
    assert changed_share(change, boxes[:0]).shape == (0,)


@pytest.mark.parametrize(
    "camera",
    [
        lambda step: {},
        lambda step: {"gain": 1 + 0.4 * np.sin(step / 3), "offset": step % 7},
        lambda step: {"pan": 3 * (step % 3)},
        lambda step: {"pan": step // 4},
    ],
    ids=["fixed", "automatic gain", "shake", "drift"],
)
def test_someone_from_the_first_frame_leaves_no_ghost(camera):
    first, *_, last = maps(view(20 + 4 * step, seed=step, **camera(step)) for step in range(40))
    assert first is None
    assert_only_the_person_changed(last, 176 - camera(39).get("pan", 0))


def test_the_background_outlasts_a_shutter():
    shutter = [np.full((192, 240), 90, np.uint8)] * 3 * RATE
    *_, closed, opened = maps([view()] * RATE + shutter + [view(100, offset=15)])
    assert closed is None
    assert_only_the_person_changed(opened, 100)


def test_a_wall_that_warms_slowly_is_no_change():
    def warmed(step):
        grey = view(seed=step)
        grey[:, :80] += step // (3 * RATE)
        return grey

    changes = list(maps(map(warmed, range(90 * RATE))))[1:]
    assert max(np.mean(change >= CHANGED) for change in changes) < 0.001


def test_a_turned_camera_learns_its_new_view():
    *_, last = maps([view()] * 20 * RATE + [view(pan=220)] * 2 * RATE + [view(320, pan=220)])
    assert_only_the_person_changed(last, 100)
