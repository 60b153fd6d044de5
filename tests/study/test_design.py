import pytest

from warmsight.errors import UsageError
from warmsight.study.arms import choose_arms
from warmsight.study.design import load_design
from warmsight.study.findings import verdict


def test_the_paper_preset_has_the_papers_schedules():
    design = load_design("paper")
    picanet, r3net, detector = *design.networks.values(), design.detector
    assert (picanet.epochs, picanet.batch_size, picanet.learning_rate, picanet.size) == (32, 4, 0.01, 224)
    assert (r3net.steps, r3net.batch_size, r3net.learning_rate, r3net.crf) == (9000, 10, 0.001, True)
    assert (detector.network, detector.epochs, detector.batch_size) == ("faster-rcnn", 6, 1)
    assert {recipe.validation.fraction for recipe in (picanet, r3net, detector)} == {0}
    assert (len(design.arms), design.folds, load_design("small").folds) == (7, 0, 3)


@pytest.mark.parametrize(
    ("names", "own_maps", "chosen"),
    [
        (["blank", "thermal", "blank"], [], ["thermal", "blank"]),
        (["thermal"], ["mine"], ["thermal", "mine-fused"]),
        (["mine-saliency"], ["mine"], ["mine-saliency"]),
    ],
)
def test_arms_are_chosen_by_name_with_thermal_first(names, own_maps, chosen):
    assert [arm.name for arm in choose_arms(names, own_maps)] == chosen


@pytest.mark.parametrize(
    ("names", "own_maps", "message"),
    [
        (["r3net"], [], "choose from .*r3net-fused"),
        ([], [], "at least one"),
        (None, ["R3Net"], "is taken"),
        (None, ["../up"], "letters, digits"),
    ],
)
def test_wrong_arms_are_refused(names, own_maps, message):
    with pytest.raises(UsageError, match=message):
        choose_arms(names, own_maps)


def test_a_change_reaches_only_its_part():
    design = load_design("small", {"static": "spectral-residual", "r3net": "r3net", "r3net.seed": 5})
    assert design.static == "spectral-residual"
    assert (design.networks["r3net"].width, design.networks["r3net"].seed, design.detector.seed) == (
        256,
        5,
        0,
    )


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("large", {}, "choose paper or small"),
        ("small", {"folds": 1}, "2 or more"),
        ("small", {"steps": 5}, "no setting steps"),
        ("small", {"detector.step": 5}, "step: Extra inputs"),
        ("small", {"static": "itti"}, "fine-grained"),
        ("small", {"picanet": "r3net"}, "needs a recipe for picanet"),
        ("small", {"picanet.local_window": 4}, "must be odd"),
        ("small", {"detector": "r3net"}, "a detector's recipe"),
    ],
)
def test_wrong_settings_are_named(preset, changes, message):
    with pytest.raises(UsageError, match=message):
        load_design(preset, changes)


@pytest.mark.parametrize(
    ("interval", "words"), [((-0.05, -0.01), "helped"), ((-0.05, 0), "no difference"), ((0.01, 0.05), "harm")]
)
def test_only_an_interval_clear_of_zero_is_a_finding(interval, words):
    assert words in verdict(interval)
