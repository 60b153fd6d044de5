import cv2
import numpy as np
import pytest

from warmsight.frames.generated_scene import generate_scene
from warmsight.training.augment import people, sensor
from warmsight.training.augment.crop import Crop, add_clutter, cut, join, turn
from warmsight.training.tasks import load_recipe
from warmsight.training.tasks.joint import JointTask
from warmsight.training.training_sets import load_training_sets

NO_BOXES = np.zeros((0, 4), np.float32)


def one_block():
    pixels = np.zeros((200, 240), np.uint8)
    pixels[80:140, 100:124] = 255
    return Crop(pixels, pixels.copy(), np.array([[100, 80, 124, 140]], np.float32), np.ones(1), NO_BOXES)


def outline(mask):
    left, top, width, height = cv2.boundingRect(np.uint8(mask > 127))
    return np.array([[left, top, left + width, top + height]])


@pytest.mark.parametrize("seed", range(20))
def test_boxes_and_masks_follow_the_pixels(seed):
    rng, frame = np.random.default_rng(seed), one_block()
    crop = cut(frame, (96, 128), sensor.log_uniform(rng, 0.3, 1.5), frame.boxes[0], [0], 7, rng)
    empty = Crop(*np.zeros((2, 128, 30), np.uint8), NO_BOXES, np.ones(0), NO_BOXES)
    crop = join(empty, crop, axis=1)
    np.testing.assert_array_equal(crop.pixels, crop.mask)
    np.testing.assert_allclose(crop.boxes, outline(crop.mask), atol=4)


def test_a_person_too_small_becomes_an_ignore_region():
    crop = cut(one_block(), (64, 64), 0.08, None, [0], 7, np.random.default_rng(0))
    assert (len(crop.boxes), len(crop.ignore)) == (0, 1)


def test_gain_curves_keep_the_order_of_levels_or_reverse_it():
    scene = np.random.default_rng(0).integers(0, 120, (40, 40), np.uint8)
    for seed in range(50):
        assert (np.diff(sensor.gain_curve(scene, 0, np.random.default_rng(seed))) >= 0).all()
        assert (np.diff(sensor.gain_curve(scene, 1, np.random.default_rng(seed))) <= 0).all()


def test_pasted_people_are_labelled_and_decoys_are_not():
    frame = one_block()
    cutouts, labelled = list(people.cutouts(frame)), set()
    for seed in range(20):
        crop = Crop(
            np.zeros((96, 96), np.float32), np.zeros((96, 96), np.uint8), NO_BOXES, np.ones(0), NO_BOXES
        )
        people.paste(crop, cutouts, np.random.default_rng(seed))
        labelled.add(len(crop.boxes))
        assert crop.mask.any() == bool(len(crop.boxes))
        if len(crop.boxes):
            np.testing.assert_allclose(crop.boxes, outline(crop.mask), atol=2)
    assert labelled == {0, 1}


def test_clutter_spares_the_people_and_its_own_people_are_ignored():
    crop, other = (
        cut(one_block(), (200, 200), 1, None, [0], 7, np.random.default_rng(seed)) for seed in (0, 1)
    )
    crop.mask[:], crop.mask[:20, :20] = 0, 255
    crop.pixels, other.pixels = np.tile(np.float32([0, 0.1]), (200, 100)), other.pixels / np.float32(255)
    before = crop.pixels.copy()
    add_clutter(crop, other, np.random.default_rng(0))
    added = crop.pixels - before
    assert not added[:17, :17].any()
    np.testing.assert_allclose(crop.ignore, outline(255 * (added > added.max() / 2)), atol=4)


def test_the_training_fixture_pastes_people(scenes, tiny):
    def people_in_crops(pasted):
        recipe = load_recipe(tiny, {"phases.0.augmentation.pasted": pasted})
        task = JointTask(recipe, load_training_sets([scenes], recipe))
        return sum(len(task.example(0, 0, np.random.default_rng(seed))[1].boxes) for seed in range(30))

    assert people_in_crops(1) >= people_in_crops(0) + 5


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_boxes_turn_with_the_pixels(quarters):
    crop = turn(cut(one_block(), (200, 200), 1, None, [0], 7, np.random.default_rng(0)), quarters)
    np.testing.assert_allclose(crop.boxes, outline(crop.pixels), atol=3)


@pytest.mark.parametrize("camera", [sensor.compress, sensor.through_false_colour, sensor.through_own_gain])
@pytest.mark.parametrize("seed", range(3))
def test_another_camera_changes_the_pixels_and_keeps_the_picture(camera, seed):
    frame = generate_scene(160, 128)[0]
    seen = camera(frame, np.random.default_rng(seed))
    assert seen.shape == frame.shape and (seen != frame).any()
    assert np.corrcoef(seen.ravel(), frame.ravel())[0, 1] > 0.75


@pytest.mark.parametrize("seed", range(10))
def test_a_poor_sensor_leaves_people_where_they_are(seed):
    rng, frame = np.random.default_rng(seed), one_block()
    pixels = sensor.coarsen(sensor.degrade(frame.pixels * np.float32(4 / 255), rng), frame.boxes, rng)
    assert pixels[frame.mask > 0].mean() > pixels[frame.mask == 0].mean() + 0.7


def test_weather_fades_a_person_or_turns_them_cold():
    contrasts = []
    for seed in range(20):
        crop = one_block()
        crop.pixels = crop.pixels / np.float32(255)
        people.change_weather(crop, False, np.random.default_rng(seed))
        contrasts.append(crop.pixels[crop.mask > 0].mean())
    assert -0.75 < min(contrasts) < 0 < max(contrasts) < 0.75
