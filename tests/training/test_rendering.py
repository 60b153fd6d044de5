import numpy as np
import pytest

from warmsight.training.augment import staging
from warmsight.training.augment.crop import turn, window
from warmsight.training.augment.grounds import empty_ground
from warmsight.training.augment.overlays import add_overlay, dazzle
from warmsight.training.augment.sensor import coarsen
from warmsight.training.rendering.figures import photograph, posed_person, render
from warmsight.training.rendering.poses import POSES

TALL = {"stand": (0.9, 2.1), "crouch": (0.5, 1.5), "lie": (0.15, 1.2)}  # metres, children included


@pytest.fixture(autouse=True)
def few_figures(monkeypatch):
    monkeypatch.setattr(staging, "FIGURES", {"person": 4, "decoy": 2})


def staged(seed):
    rng = np.random.default_rng(seed)
    crop = empty_ground(192, rng)
    crop.pixels[:] = 0
    staging.add_rendered(crop, 0.3, rng)
    return crop, rng


@pytest.mark.parametrize("pose", POSES)
def test_each_pose_gives_a_person_of_a_likely_size(pose):
    rng = np.random.default_rng(1)
    cloud = posed_person(rng, pose)
    width, height, depth = np.ptp(cloud.points[cloud.on_person], axis=0)
    low, high = TALL.get(pose, (0.2, 2.3))
    assert low < height < high and max(width, depth) < 2.4
    figure = photograph(cloud, 20, rng)
    assert figure.person.sum() > 800 and not (figure.person & ~figure.outline).any()
    assert not figure.warmth[~figure.outline].any()
    if pose in ("cycle", "scooter"):
        assert figure.outline.sum() > figure.person.sum() + 200


def test_a_figure_follows_from_its_number_and_a_decoy_is_nobody():
    np.testing.assert_array_equal(render.__wrapped__("person", 1, 3).warmth, render("person", 1, 3).warmth)
    for number in range(12):
        decoy = render("decoy", number % 4, number)
        assert decoy.outline.any() and not decoy.person.any()


def test_every_staged_person_is_labelled_and_every_label_holds_someone():
    counts = []
    for seed in range(60):
        crop, _ = staged(seed)
        unlabelled = crop.mask.copy()
        for box in crop.boxes:
            assert crop.mask[window(box)].any() and np.abs(crop.pixels[window(box)]).max() > 0.15
        for box in [*crop.boxes, *crop.ignore]:
            unlabelled[window(box)] = 0
        assert not unlabelled.any()
        counts.append(len(crop.boxes))
    assert min(counts) == 0 and max(counts) >= 3  # decoys, and groups


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_boxes_turn_with_the_picture(quarters):
    crop = next(crop for crop, _ in map(staged, range(20)) if len(crop.boxes) == 1)
    turned = turn(crop, quarters)
    assert turned.mask[window(turned.boxes[0])].sum() == crop.mask[window(crop.boxes[0])].sum() > 0


def test_overlays_leave_most_of_each_person():
    marked = 0
    for seed in range(40):
        crop, rng = staged(seed)
        people, before = crop.mask > 0, crop.pixels.copy()
        add_overlay(crop, rng)
        marked += not np.array_equal(crop.pixels, before)
        assert not len(crop.boxes) or (crop.mask > 0).sum() > 0.5 * people.sum()
    assert marked > 30


def test_dazzling_fades_people_and_covers_none():
    covered = 0
    for seed in range(20):
        crop, rng = staged(seed)
        before = crop.pixels.copy()
        dazzle(crop, rng)
        covered += np.corrcoef(before.ravel(), crop.pixels.ravel())[0, 1] < 0.99
        for place in map(window, crop.boxes):
            assert 0.24 < crop.pixels[place].std() / before[place].std() < 0.71
    assert covered > 5


def test_a_coarse_sensor_still_shows_the_smallest_person():
    rng = np.random.default_rng(0)
    pixels = rng.standard_normal((192, 192), np.float32)
    assert coarsen(pixels, np.array([[0, 0, 6, 14], [0, 0, 90, 190]]), rng) is pixels
    assert coarsen(pixels, np.array([[0, 0, 90, 190]]), rng).std() < 0.5
