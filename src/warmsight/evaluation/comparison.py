"""Several detectors on the same frames, in each condition, with bootstrap intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation.matching import Truth, match
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.scoring import Scores
from warmsight.evaluation.stretches import stretches

RESAMPLES = 1000
METRICS = ("lamr", "ap50")  # those with intervals, in the order of Scores.redrawn

Interval = tuple[float, float]


@dataclass(frozen=True)
class Result:
    """One detector. `result["night"].lamr` is a score; `result.intervals["night"]["lamr"]` its 95% interval.

    Results after the first also have intervals for `lamr_difference` and `ap50_difference`.
    """

    name: str
    scores: dict[str, Scores]
    intervals: dict[str, dict[str, Interval | None]] = field(repr=False)
    detect_threshold: float | None = None  # of a model

    def __getitem__(self, condition: str) -> Scores:
        return self.scores[condition]

    def at_detect_threshold(self, condition: str) -> dict[str, Any] | None:
        """What `detect` gives with no option: the share of people found, and mistakes a frame."""
        if (threshold := self.detect_threshold) is None:
            return None
        scores = self[condition]
        missed = scores.miss_rate_at(threshold)
        return {
            "threshold": threshold,
            "found": None if missed is None else 1 - missed,
            "false_alarms": scores.false_alarms_at(threshold),
            "on_nobody": scores.on_nobody_at(threshold),
        }


@dataclass(frozen=True)
class Comparison:
    """Results under one protocol. `conditions` starts with `all`."""

    protocol: Protocol
    results: list[Result]
    conditions: list[str]
    false_alarms: float  # per frame: the rate that thresholds are given for
    samples: Sequence[Sample] = field(repr=False)
    split: str | None = None
    notes: Sequence[str] = ()  # doubts about the input

    def difference(self, result: Result, condition: str, metric: str) -> float | None:
        """A result's `lamr` or `ap50` less that of the first result."""
        value, first = getattr(result[condition], metric), getattr(self.results[0][condition], metric)
        return None if value is None else value - first

    def as_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        return {
            "version": 1,
            "protocol": self.protocol.name,
            "counted": self.protocol.description,
            "split": self.split,
            "false_alarms_per_frame": self.false_alarms,
            "model_labelled_frames": sum(sample.boxes_are_model_labelled for sample in self.samples),
            "notes": list(self.notes),
            "results": [
                {"name": result.name} | {name: self._figures(result, name) for name in self.conditions}
                for result in self.results
            ],
        }

    def _figures(self, result: Result, condition: str) -> dict[str, Any]:
        scores = result[condition]
        figures = {
            key: getattr(scores, key) for key in (*METRICS, "coco_ap", "frames", "people", "detections")
        }
        threshold = scores.threshold_at(self.false_alarms)
        figures |= {"threshold": threshold, "miss_rate_at_threshold": scores.miss_rate_at(threshold)}
        if in_use := result.at_detect_threshold(condition):
            figures["at_detect_threshold"] = in_use
        if result is not self.results[0]:
            figures |= {f"{key}_difference": self.difference(result, condition, key) for key in METRICS}
        return figures | {f"{key}_interval": ends for key, ends in result.intervals[condition].items()}


def frames_by_condition(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """A bool for each frame, for `all` and then for each condition that the samples name."""
    chosen = {"all": np.ones(len(samples), bool)}
    for name in sorted({name for sample in samples for name in sample.conditions}):
        key = f"{name} (condition)" if name in ("all", "name") else name  # these two keys are taken in JSON
        chosen[key] = np.array([name in sample.conditions for sample in samples])
    return chosen


def compare(
    samples: Sequence[Sample],
    detections: Mapping[str, Sequence[Detections]],
    protocol: str | Protocol = "all",
    *,
    intervals: bool = True,
    false_alarms: float = 0.1,
) -> Comparison:
    """Score each named detector's `Detections`, one for each sample. The first is the baseline."""
    protocol = choose_protocol(protocol)
    truth, conditions = Truth.of(samples, protocol), frames_by_condition(samples)
    results = []
    for name, found in detections.items():
        matches = match(truth, found)
        scores = {condition: Scores(matches, chosen) for condition, chosen in conditions.items()}
        results.append(Result(name, scores, {condition: {} for condition in conditions}))
    for condition in conditions if intervals and results else ():
        draws = _bootstrap([result[condition] for result in results], samples)
        for position, result in enumerate(results):
            for column, metric in enumerate(METRICS):
                values = draws[:, position, column]
                result.intervals[condition][metric] = _middle_95(values)
                if position:
                    result.intervals[condition][f"{metric}_difference"] = _middle_95(
                        values - draws[:, 0, column]
                    )
    return Comparison(protocol, results, list(conditions), false_alarms, samples)


def _bootstrap(rivals: list[Scores], samples: Sequence[Sample]) -> np.ndarray:
    """(RESAMPLES, rivals, METRICS). All rivals meet the same draws, so differences are paired."""
    frames, random = np.flatnonzero(rivals[0].chosen), np.random.default_rng(0)
    stretch = stretches([samples[frame] for frame in frames.tolist()])
    count = stretch.max(initial=-1) + 1

    def draw() -> np.ndarray:
        times = np.zeros(len(samples), int)
        times[frames] = np.bincount(random.choice(count, count), minlength=count)[stretch]
        return times

    draws = (draw() for _ in range(RESAMPLES))
    return np.array([[scores.redrawn(times) for scores in rivals] for times in draws])


def _middle_95(values: np.ndarray) -> Interval | None:
    if np.isnan(values).all():
        return None
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
