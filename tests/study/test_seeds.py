import numpy as np
import pytest

from warmsight.datasets import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation import comparison
from warmsight.evaluation.protocols import choose_protocol
from warmsight.study.seeds import compare_seeds, with_seed_spread

PERSON = np.array([[10.0, 10, 30, 60]])
FRAMES = [Sample(str(n), None, (64, 64), PERSON, np.zeros(1, int), PERSON[:0]) for n in range(20)]
ALL = choose_protocol("all")


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 100)


def finds(count):
    """A detector that finds the people of the first `count` frames, and nothing else."""
    return [Detections(PERSON, [0.9]) if n < count else Detections.empty() for n in range(len(FRAMES))]


def test_one_seed_scores_as_evaluate_does():
    found = {"thermal": finds(10), "fused": finds(15)}
    pooled = compare_seeds(FRAMES, {name: [each] for name, each in found.items()}, ALL)
    assert pooled.as_dict() == comparison.compare(FRAMES, found).as_dict()


def test_scores_and_curves_are_means_over_seeds():
    scores = compare_seeds(FRAMES, {"thermal": [finds(10), finds(12), finds(17)]}, ALL).results[0]["all"]
    assert (scores.ap50, scores.lamr, scores.miss_rate_curve()[1][-1]) == pytest.approx((0.65, 0.35, 0.35))


def test_a_gain_is_beyond_the_interval_only_if_the_seeds_agree_on_it():
    thermal = [finds(count) for count in (2, 6, 10)]
    arms = {
        "thermal": thermal,
        "steady": [finds(count) for count in (10, 14, 18)],
        "lucky": [finds(count) for count in (18, 14, 10)],
    }
    _, steady, lucky = compare_seeds(FRAMES, arms, ALL).results
    assert steady["all"].lamr == pytest.approx(lucky["all"].lamr)
    assert steady.intervals["all"]["lamr_difference"][1] < 0 < lucky.intervals["all"]["lamr_difference"][1]


def test_the_spread_of_seeds_alone_gives_students_interval():
    assert with_seed_spread((2, 2), np.array([1.0, 2, 3])) == pytest.approx((-0.4841, 4.4841), abs=1e-4)


@pytest.mark.parametrize("seed_deviation", [1, 4])
def test_three_seeds_cover_the_truth_95_times_in_100(seed_deviation):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        by_seed = rng.normal() + rng.normal(0, seed_deviation, 3)  # the frames' luck is the same for all
        low, high = with_seed_spread((by_seed.mean() - 1.96, by_seed.mean() + 1.96), by_seed)
        covered.append(low < 0 < high)
    assert np.mean(covered) > 0.93
