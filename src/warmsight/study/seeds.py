"""Scores pooled over seeds, with intervals that cover the luck of training as well as the test frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import stats

from warmsight.datasets import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation.comparison import METRICS, Comparison, Interval, Result, add_intervals, compare
from warmsight.evaluation.protocols import Protocol
from warmsight.evaluation.scoring import Scores

CONFIDENCE = 0.95


class MeanScores(Scores):
    """The mean of detectors that differ only in their seed. Thresholds and counts are the first one's."""

    def __init__(self, seeds: Sequence[Scores]) -> None:
        super().__init__(seeds[0].matches, seeds[0].chosen)
        self.seeds = seeds

    def by_seed(self, metric: str) -> np.ndarray:
        """(seeds,) values of `lamr`, `ap50` or `coco_ap`; NaN if no person counts."""
        return np.array([getattr(scores, metric) for scores in self.seeds], float)

    @cached_property
    def lamr(self) -> float | None:
        return self._mean("lamr")

    @cached_property
    def ap50(self) -> float | None:
        return self._mean("ap50")

    @cached_property
    def coco_ap(self) -> float | None:
        return self._mean("coco_ap")

    def miss_rate_curve(self) -> tuple[np.ndarray, np.ndarray]:
        curves = [scores.miss_rate_curve() for scores in self.seeds]
        rates = np.unique(np.concatenate([own_rates for own_rates, _ in curves]))
        misses = [own_misses[own_rates.searchsorted(rates, "right") - 1] for own_rates, own_misses in curves]
        return rates, np.mean(misses, axis=0)

    def redrawn(self, times: np.ndarray) -> tuple[float, float]:
        lamr, ap50 = np.mean([scores.redrawn(times) for scores in self.seeds], axis=0)
        return lamr, ap50

    def _mean(self, metric: str) -> float | None:
        return float(self.by_seed(metric).mean()) if self.people else None


def compare_seeds(
    samples: Sequence[Sample], detections: Mapping[str, Sequence[Sequence[Detections]]], protocol: Protocol
) -> Comparison:
    """Score each named arm by the mean over its seeds. The first arm is the baseline.

    Args:
        samples: The test frames.
        detections: For each arm and each seed, one `Detections` for each sample. Differences are paired by
            seed, so all arms need the same seeds in the same order.
        protocol: Which labelled people count.

    Returns:
        A comparison whose scores are `MeanScores`.
    """
    by_seed = [
        compare(samples, dict(zip(detections, found, strict=True)), protocol, intervals=False)
        for found in zip(*detections.values(), strict=True)
    ]
    conditions = by_seed[0].conditions
    results = [Result(name, {}, {condition: {} for condition in conditions}) for name in detections]
    for condition in conditions:
        arms = [MeanScores([seed.results[n][condition] for seed in by_seed]) for n in range(len(results))]
        for result, scores in zip(results, arms, strict=True):
            result.scores[condition] = scores
        add_intervals(results, condition, samples)
        for result, scores in zip(results, arms, strict=True):
            _widen(result.intervals[condition], scores, baseline=arms[0])
    return replace(by_seed[0], results=results)


def with_seed_spread(over_frames: Interval, by_seed: np.ndarray) -> Interval:
    """Widen the bootstrap interval of a mean over seeds by Student's t interval of its (seeds,) values.

    The two are added in quadrature, each end by itself. A bootstrap over a few seeds would be far too narrow.
    """
    if len(by_seed) < 2:
        return over_frames
    mean = by_seed.mean()
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(by_seed) - 1) * stats.sem(by_seed)
    below, above = np.hypot(np.subtract(over_frames, mean), margin)
    return float(mean - below), float(mean + above)


def _widen(intervals: dict[str, Interval | None], scores: MeanScores, baseline: MeanScores) -> None:
    for metric in METRICS:
        values = scores.by_seed(metric)
        figures = ((metric, values, 0.0), (f"{metric}_difference", values - baseline.by_seed(metric), -1.0))
        for key, by_seed, least in figures:
            if over_frames := intervals.get(key):
                low, high = with_seed_spread(over_frames, by_seed)
                intervals[key] = max(low, least), min(high, 1.0)
