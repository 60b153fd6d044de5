from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmsight.boxes import area, intersection, iou
from warmsight.errors import UsageError
from warmsight.evaluation import matching
from warmsight.evaluation.comparison import compare
from warmsight.evaluation.mistakes import worst_false_alarms, worst_misses
from warmsight.evaluation.protocols import PROTOCOLS, choose_protocol
from warmsight.evaluation.scoring import score

PERSON = [100, 100, 130, 180]
ELSEWHERE = [300, 300, 330, 380]


@pytest.mark.parametrize(
    ("people", "regions", "boxes", "outcomes"),
    [
        ([PERSON], [], [PERSON, PERSON], "hit false"),
        ([PERSON], [], [[100, 100, 130, 140]], "hit"),
        ([PERSON], [], [[100, 100, 130, 139]], "false"),
        ([[0.1, 0.1, 0.4, 0.7]], [], [[0.1, 0.1, 0.4, 0.4]], "hit"),
        ([PERSON], [], [[160, 260, 190, 340]], "false"),
        ([], [[0, 0, 200, 200]], [PERSON, PERSON], "ignored ignored"),
        ([], [[0, 0, 110, 200], [120, 0, 300, 200]], [PERSON], "false"),
        ([PERSON], [[0, 0, 200, 200]], [PERSON, PERSON], "hit ignored"),
        ([PERSON, [110, 100, 140, 180]], [], [[105, 100, 135, 180], [95, 100, 125, 180]], "hit hit"),
        ([PERSON], [], [[110, 110, 110, 110]], "false"),
    ],
)
def test_matching_rules(sample, found, people, regions, boxes, outcomes):
    rows = [[*box, 0.9 - rank / 10] for rank, box in enumerate(boxes)]
    matches = score([sample(people, regions)], [found(rows)]).matches
    assert (
        " ".join(np.select([matches.hit[0], matches.false_alarm[0]], ["hit", "false"], "ignored")) == outcomes
    )


@pytest.mark.parametrize(
    ("box", "occlusion", "protocols"),
    [
        ([5, 5, 30, 60], 0, {"reasonable", "reasonable-50", "medium", "no-occlusion"}),
        ([5, 5, 30, 59.9998], 1, {"reasonable", "reasonable-50", "partial-occlusion"}),
        ([5, 5, 30, 59], 1, {"reasonable-50", "partial-occlusion"}),
        ([5, 5, 30, 60], 2, {"heavy-occlusion"}),
        ([5, 5, 30, 50], 0, {"medium", "far", "no-occlusion"}),
        ([280, 120, 315, 235], 0, {"reasonable", "reasonable-50", "near", "medium", "no-occlusion"}),
        ([280, 120, 316, 235], 0, set()),
        ([4, 5, 30, 60], 0, set()),
    ],
)
def test_who_counts(sample, found, box, occlusion, protocols):
    frame = sample([box], occlusion=[occlusion], size=(320, 240))
    assert {name for name in PROTOCOLS if score([frame], [found()], name).people} == protocols | {"all"}


def test_people_under_the_minimum_height_become_ignore_regions(sample, found):
    small, protocol = [0, 0, 10, 30], choose_protocol("all", min_height=55)
    scores = score([sample([PERSON, small])], [found([[*small, 0.9], [*PERSON, 0.5]])], protocol)
    assert (scores.people, scores.ap50, protocol.name) == (1, 1, "all, from 55 px")


def test_figures_worked_by_hand(sample, found):
    # Over 10 frames and 4 people: hit, false, hit, false, false, hit.
    samples = [sample([PERSON])] * 4 + [sample()] * 6
    hits = [found([[*PERSON, value]]) for value in (0.9, 0.7, 0.4)]
    false = found([[*ELSEWHERE, value] for value in (0.8, 0.6, 0.5)])
    scores = score(samples, [*hits, found(), false, *[found()] * 5])
    assert scores.ap50 == pytest.approx((1 + 2 / 3 + 1 / 2) / 4)
    assert scores.lamr == pytest.approx((0.75**4 * 0.5**2 * 0.25**3) ** (1 / 9))
    assert [scores.threshold_at(rate) for rate in (0, 0.1, 0.25, 5)] == [0.9, 0.7, 0.6, 0.4]
    assert scores.miss_rate_at(0.7) == 0.5

    frames = np.arange(10)
    assert [(m.frame, m.score) for m in worst_misses(scores.matches, 0.7, frames, 8)] == [
        (3, None),
        (2, 0.4),
    ]
    assert [(m.frame, m.score) for m in worst_false_alarms(scores.matches, frames, 8)] == [(4, 0.8)]


def test_a_threshold_never_splits_equal_scores(sample, found):
    assert score([sample([PERSON])], [found([[*PERSON, 0.5], [*ELSEWHERE, 0.5]])]).threshold_at(0) is None


def test_nothing_found_and_nobody_there(sample, found):
    blind = score([sample([PERSON])], [found()])
    assert (blind.lamr, blind.ap50, blind.coco_ap, blind.threshold_at(1)) == (1, 0, 0, None)
    comparison = compare([sample()], {"a": [found([[*PERSON, 1]])], "b": [found()]})
    figures = comparison.as_dict()["results"][1]["all"]
    assert {figures[key] for key in ("lamr", "ap50", "coco_ap", "lamr_interval", "lamr_difference")} == {None}


def test_detections_must_be_for_as_many_frames(sample, found):
    with pytest.raises(UsageError, match="2 frames"):
        score([sample()], [found()] * 2)


@pytest.fixture(scope="module")
def crowd(sample, found):
    """Seeded frames where whole-pixel boxes often overlap equally, with detections near them."""

    def make(seed, frames=8, boxes=12):
        random = np.random.default_rng(seed)
        samples, detections = [], []
        for _ in range(frames):
            corners = random.integers(0, 12, (random.integers(0, 7), 2))
            labels = np.c_[corners, corners + random.integers(6, 12, corners.shape)]
            samples.append(sample(labels[:4], labels[4:]))
            near = random.choice(np.r_[labels, [[0, 0, 9, 9]]], random.integers(0, boxes))
            detections.append(
                found(np.c_[near + random.integers(-2, 3, near.shape), random.random(len(near))])
            )
        return samples, detections

    return make


def outcomes_one_by_one(frame, people):
    free = list(range(len(frame.boxes)))
    for row in np.argsort(-people.scores):
        box = people.xyxy[row]
        overlap, person = max([(iou(box, frame.boxes[n]), n) for n in free], default=(0, 0))
        if overlap >= 0.5:
            free.remove(person)
        covered = (intersection(box, frame.ignore) >= area(box) / 2).any()
        yield people.scores[row], overlap >= 0.5, overlap < 0.5 and not covered


@given(st.integers(0, 10**6))
def test_matching_equals_the_plain_loop(crowd, seed):
    samples, detections = crowd(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "PAIRS_AT_ONCE", 7)
        matches = score(samples, detections).matches
    expected = [row for pair in zip(samples, detections, strict=True) for row in outcomes_one_by_one(*pair)]
    actual = zip(matches.scores, matches.hit[0], matches.false_alarm[0], strict=True)
    assert list(actual) == sorted(expected, reverse=True)


@given(st.integers(0, 10**6))
def test_order_does_not_matter_even_with_equal_scores(crowd, seed):
    samples, detections = crowd(seed)
    tied = [replace(people, scores=people.scores.round()) for people in detections]
    one, other = score(samples, tied), score(samples, [people[::-1] for people in tied])
    assert (one.lamr, one.ap50, one.coco_ap) == (other.lamr, other.ap50, other.coco_ap)


@pytest.mark.parametrize(("seed", "boxes"), [*((seed, 12) for seed in range(12)), (12, 400), (13, 400)])
def test_coco_ap_equals_pycocotools(crowd, pycocotools_ap, seed, boxes):
    samples, detections = crowd(seed, boxes=boxes)
    assert score(samples, detections).coco_ap == pytest.approx(pycocotools_ap(samples, detections), abs=1e-6)


@given(st.integers(0, 10**6))
def test_a_bootstrap_draw_equals_scoring_the_drawn_frames(crowd, seed):
    samples, detections = crowd(seed)
    drawn = np.random.default_rng(seed).integers(0, len(samples), len(samples))
    literal = score([samples[n] for n in drawn], [detections[n] for n in drawn])
    redrawn = score(samples, detections).redrawn(np.bincount(drawn, minlength=len(samples)))
    assert redrawn == pytest.approx(
        (literal.lamr, literal.ap50) if literal.people else (np.nan,) * 2, nan_ok=True
    )


def test_intervals_are_paired(crowd):
    samples, detections = crowd(0, frames=60)
    worse = [people[people.scores < 0.7] for people in detections]
    first, twin, weak = compare(samples, {"first": detections, "twin": detections, "weak": worse}).results
    low, high = first.intervals["all"]["ap50"]
    assert low < first["all"].ap50 < high
    assert twin.intervals["all"]["ap50_difference"] == (0, 0)
    low, high = weak.intervals["all"]["ap50_difference"]
    assert low < weak["all"].ap50 - first["all"].ap50 < high


def test_each_condition_is_scored_on_its_own_frames(sample, found):
    samples = [sample([PERSON], conditions=("day", "all")), sample([PERSON], conditions=("night",))]
    (result,) = compare(samples, {"a": [found([[*PERSON, 1]]), found()]}, intervals=False).results
    assert {name: scores.ap50 for name, scores in result.scores.items()} == {
        "all": 0.5,
        "all (condition)": 1,
        "day": 1,
        "night": 0,
    }
