"""Several detectors on the same frames, in each condition, with bootstrap intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation.matching import GroundTruth, match
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.scoring import Scores
from warmsight.evaluation.stretches import stretches

RESAMPLES = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)
METRICS = ("lamr", "ap50")  # those with intervals, in the order of Scores.redrawn

Interval = tuple[float, float]


@dataclass(frozen=True)
class Result:
    """One detector's scores. `result["night"].lamr` is its miss rate at night.

    Attributes:
        name: What tables and legends call it.
        scores: Its `Scores` in each condition, `all` first.
        intervals: 95% intervals, as in `intervals["night"]["lamr"]`; empty for each condition if none were
            asked for. Results after the first also have `lamr_difference` and `ap50_difference`.
        detect_threshold: For a model, the threshold that `detect` uses.
        detections: What was scored: one `Detections` for each frame.
    """

    name: str
    scores: dict[str, Scores]
    intervals: dict[str, dict[str, Interval | None]] = field(repr=False)
    detect_threshold: float | None = None
    detections: Sequence[Detections] = field(default=(), repr=False)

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
    """Several detectors' results on the same frames, under one protocol.

    Attributes:
        protocol: Which labelled people count.
        results: In the order given. The first is the baseline of differences.
        conditions: `all`, and then those of the data set, such as `day` and `night`.
        false_alarms: The rate per frame that thresholds are given for.
        samples: The frames that were scored.
        split: The split that they are from.
        notes: Doubts about the input.
    """

    protocol: Protocol
    results: list[Result]
    conditions: list[str]
    false_alarms: float
    samples: Sequence[Sample] = field(repr=False)
    split: str | None = None
    notes: Sequence[str] = ()

    @property
    def has_intervals(self) -> bool:
        """Whether bootstrap intervals were computed."""
        return any(result.intervals["all"] for result in self.results)

    def under(self, protocol: str | Protocol) -> "Comparison":
        """The same detections under another protocol. No file is read, and no model is run, again."""
        detections = {result.name: result.detections for result in self.results}
        rescored = compare(self.samples, detections, protocol, intervals=self.has_intervals)
        results = [
            replace(new, detect_threshold=old.detect_threshold)
            for old, new in zip(self.results, rescored.results, strict=True)
        ]
        return replace(self, protocol=rescored.protocol, results=results)

    def difference(self, result: Result, condition: str, metric: str) -> float | None:
        """A result's `lamr` or `ap50` less that of the first result."""
        value = getattr(result[condition], metric)
        baseline = getattr(self.results[0][condition], metric)
        return None if value is None else value - baseline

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
    """Score several detectors' boxes, which are in memory, on the same frames.

    Args:
        samples: The labelled frames.
        detections: For each detector's name, one `Detections` for each sample. The first is the baseline.
        protocol: Which labelled people count.
        intervals: Whether to compute 95% bootstrap intervals.
        false_alarms: The rate per frame to give thresholds for.

    Returns:
        Each detector's scores, over all frames and in each condition.
    """
    protocol = choose_protocol(protocol)
    truth = GroundTruth.of(samples, protocol)
    conditions = frames_by_condition(samples)
    results = []
    for name, found in detections.items():
        matches = match(truth, found)
        scores = {condition: Scores(matches, chosen) for condition, chosen in conditions.items()}
        results.append(Result(name, scores, {condition: {} for condition in conditions}, detections=found))
    if intervals and results:
        for condition in conditions:
            add_intervals(results, condition, samples)
    return Comparison(protocol, results, list(conditions), false_alarms, samples)


def add_intervals(results: list[Result], condition: str, samples: Sequence[Sample]) -> None:
    draws = _bootstrap([result[condition] for result in results], samples)
    for position, result in enumerate(results):
        intervals = result.intervals[condition]
        for column, metric in enumerate(METRICS):
            values, baseline = draws[:, position, column], draws[:, 0, column]
            intervals[metric] = _middle_95(values)
            if position:
                intervals[f"{metric}_difference"] = _middle_95(values - baseline)


def _bootstrap(detectors: list[Scores], samples: Sequence[Sample]) -> np.ndarray:
    """(RESAMPLES, detectors, METRICS). All detectors meet the same draws, so differences are paired."""
    random = np.random.default_rng(0)
    frames = np.flatnonzero(detectors[0].chosen)
    stretch = stretches([samples[frame] for frame in frames.tolist()])
    count = stretch.max(initial=-1) + 1
    draws = []
    for _ in range(RESAMPLES):
        times_drawn = np.bincount(random.choice(count, count), minlength=count)
        frame_weights = np.zeros(len(samples), int)
        frame_weights[frames] = times_drawn[stretch]
        draws.append([scores.redrawn(frame_weights) for scores in detectors])
    return np.array(draws)


def _middle_95(values: np.ndarray) -> Interval | None:
    if np.isnan(values).all():
        return None
    low, high = np.nanpercentile(values, INTERVAL_PERCENTILES)
    return float(low), float(high)
