"""What a study found, and what that says about fusion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from warmsight.datasets import Dataset
from warmsight.datasets.outlines import inside_boxes
from warmsight.evaluation.comparison import INTERVAL_PERCENTILES, METRICS, RESAMPLES, Comparison, Interval
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.saliency_scores import SaliencyScores, score_saliency
from warmsight.reports.tables import percent
from warmsight.saliency.dataset_masks import unmasked_boxes
from warmsight.saliency.map_lookup import MapReader
from warmsight.study.arms import BLANK, THERMAL
from warmsight.study.design import Design
from warmsight.study.detection_files import read_detections
from warmsight.study.plan import Plan
from warmsight.study.seeds import MeanScores, compare_seeds
from warmsight.study.splits import Splits
from warmsight.study.stages import STUDY_VERSION


@dataclass(frozen=True)
class Findings:
    """The scores of a finished study.

    Attributes:
        design: Its settings.
        splits: Its frames.
        saliency: For each kind of map, and `blank`: `f_beta` and `mae`, each also `_with_people`, and the
            `_interval` of all four. It is empty if no arm has maps to score.
        model_labelled_masks: Whether those are scores against masks that a model made.
        comparisons: For each test set, the data set's own first: a result for each of `design.arms`, as
            the mean over its seeds.
    """

    design: Design = field(repr=False)
    splits: Splits = field(repr=False)
    saliency: Mapping[str, Mapping[str, Any]]
    model_labelled_masks: bool
    comparisons: Mapping[str, Comparison]

    @property
    def comparison(self) -> Comparison:
        """The results on the data set's own test frames."""
        return self.comparisons[self.splits.name]

    def verdicts(self) -> list[str]:
        """For each test set, fused arm and condition: did the miss rate fall, beyond the interval?"""
        if self.design.arms[0] != THERMAL:
            return []
        return [sentence for test_name in self.comparisons for sentence in self._verdicts_on(test_name)]

    def as_dict(self) -> dict[str, Any]:
        """What `results.json` holds."""
        return {
            "version": STUDY_VERSION,
            "dataset": self.splits.name,
            "frames": self.splits.counts(),
            "saliency": {"model_labelled_masks": self.model_labelled_masks, "results": self.saliency},
            "detection": _with_seeds(self.comparison),
            "further_tests": {
                name: _with_seeds(self.comparisons[name]) for name in self.splits.further_tests
            },
            "verdicts": self.verdicts(),
            "settings": self.design.as_dict(),
        }

    def _verdicts_on(self, test_name: str) -> Iterator[str]:
        comparison = self.comparisons[test_name]
        for arm, result in zip(self.design.arms, comparison.results, strict=True):
            for condition in comparison.conditions if arm.input == "fused" else ():
                difference = comparison.difference(result, condition, "lamr")
                interval = result.intervals[condition]["lamr_difference"]
                if difference is not None and interval is not None:
                    change = f"miss rate {percent(difference, interval, '+')} points"
                    yield f"{result.name}, {test_name}, {condition} frames: {verdict(interval)} ({change})."


def verdict(difference: Interval) -> str:
    """What the interval of a miss rate less the thermal detector's says."""
    low, high = difference
    if high < 0:
        return "fusion helped, beyond the interval"
    return "fusion did harm, beyond the interval" if low > 0 else "no difference beyond the interval"


def score_study(plan: Plan, protocol: Protocol | None = None) -> Findings:
    """Score what the finished stages left. Without a `protocol`, each test set gets its usual one."""
    design, comparisons = plan.design, {}
    for name, test in plan.splits.tests.items():
        detections = {
            arm.title: [
                read_detections(plan.root / plan.results_stage(arm, seed, name)) for seed in design.seeds
            ]
            for arm in design.arms
        }
        chosen = choose_protocol(protocol or test.default_protocol)
        comparison = compare_seeds(test.samples, detections, chosen)
        comparisons[name] = replace(comparison, split=test.split)

    saliency = {
        maps: score_saliency(_maps_and_masks(plan.test_maps(maps, plan.splits.name), plan.mask_test))
        for maps in plan.scored_maps
    }
    if saliency:
        saliency[BLANK] = next(iter(saliency.values())).blank
    figures = {
        maps: _with_intervals(scores, "") | _with_intervals(scores.with_people, "_with_people")
        for maps, scores in saliency.items()
    }
    model_labelled = any(sample.mask_is_model_labelled for sample in plan.mask_test)
    return Findings(design, plan.splits, figures, model_labelled, comparisons)


def _maps_and_masks(read_map: MapReader, frames: Dataset) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pixels that count. A map is not wrong to show a boxed person whom the mask leaves out."""
    for sample in frames:
        assert sample.read_mask is not None
        mask = sample.read_mask()
        counted = mask | ~inside_boxes(unmasked_boxes(mask, sample.boxes), mask.shape)
        if counted.any():
            yield read_map(sample)[counted], mask[counted]


def _with_intervals(scores: SaliencyScores, suffix: str) -> dict[str, Any]:
    intervals = [None, None]
    if count := len(scores):
        draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
        redrawn = (SaliencyScores(scores.histograms[frames]) for frames in draws)
        values = np.array([(each.f_beta, each.mae) for each in redrawn])
        intervals = np.percentile(values, INTERVAL_PERCENTILES, axis=0).T.tolist()
    figures: dict[str, Any] = {}
    for metric, interval in zip(("f_beta", "mae"), intervals, strict=True):
        figures[metric + suffix] = getattr(scores, metric)
        figures[f"{metric}{suffix}_interval"] = interval
    return figures


def _with_seeds(comparison: Comparison) -> dict[str, Any]:
    content = comparison.as_dict()
    for result, described in zip(comparison.results, content["results"], strict=True):
        for condition in comparison.conditions:
            seeds = cast(MeanScores, result[condition]).seeds
            for metric in METRICS:
                described[condition][f"{metric}_by_seed"] = [getattr(scores, metric) for scores in seeds]
    return content
