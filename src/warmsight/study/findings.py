"""What a study found: the paper's two tables with intervals, and what they say about fusion."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from warmsight.detection.detections import Detections
from warmsight.evaluation.comparison import RESAMPLES, Comparison, Interval
from warmsight.evaluation.saliency_scores import SaliencyScores
from warmsight.reports.tables import UNDEFINED, Table, comparison_tables, percent
from warmsight.study.design import INPUTS, MAPS, Design, Input
from warmsight.study.material import Material, Pictures
from warmsight.study.stages import STUDY_VERSION

SALIENCY_COLUMNS = {
    "f_beta": "F-measure",
    "mae": "MAE",
    "f_beta_with_people": "F-measure, with people",
    "mae_with_people": "MAE, with people",
}

# Ghose et al. 2019, on KAIST, in the order of INPUTS.
PUBLISHED_SALIENCY = {"PiCANet": (0.5942, 0.0062), "R3Net": (0.6417, 0.0049)}
PUBLISHED_DETECTION = {
    "day mAP %": (61.6, 59.0, 64.5, 57.1, 64.0, 57.6, 68.5),
    "day LAMR %": (44.2, 47.9, 39.4, 34.2, 32.2, 35.2, 30.4),
    "night mAP %": (65.5, 60.5, 64.1, 63.9, 67.6, 58.5, 73.2),
    "night LAMR %": (40.4, 46.2, 40.5, 28.5, 21.7, 32.0, 21.0),
}


@dataclass(frozen=True)
class Findings:
    design: Design = field(repr=False)
    material: Material = field(repr=False)
    saliency: Mapping[str, SaliencyScores]  # by the names of MAPS
    comparison: Comparison  # in the order of INPUTS
    maps: Mapping[str, Pictures] = field(repr=False)
    detections: Mapping[Input, list[Detections]] = field(repr=False)  # one for each test frame
    thresholds: Mapping[Input, float] = field(repr=False)  # each detector's own

    @property
    def model_labelled(self) -> bool:
        """Whether Table 1 is scored against masks that a model made."""
        return any(sample.mask_is_model_labelled for sample in self.material.mask_test)

    @cached_property
    def saliency_figures(self) -> dict[str, dict[str, Any]]:
        """For each kind of map, and for blank ones: each of SALIENCY_COLUMNS, and its interval."""
        rows = {**self.saliency, "blank": self.saliency["static"].blank}
        return {
            name: _with_intervals(scores, "") | _with_intervals(scores.with_people, "_with_people")
            for name, scores in rows.items()
        }

    def saliency_table(self) -> Table:
        rows = [
            [
                MAPS.get(name, "(blank maps)"),
                *(_fraction(row[key], row[f"{key}_interval"]) for key in SALIENCY_COLUMNS),
            ]
            for name, row in self.saliency_figures.items()
        ]
        scores = self.saliency["static"]
        against = ", scored against model-labelled masks" if self.model_labelled else ""
        caption = (
            f"Table 1. Saliency on {len(scores)} test frames, "
            f"{len(scores.with_people)} with people{against}.\n"
            "Maximum F-measure (beta squared = 0.3) and mean absolute error, with 95% intervals over frames."
        )
        return Table(caption, ["Maps", *SALIENCY_COLUMNS.values()], rows)

    def detection_table(self) -> Table:
        comparison = self.comparison
        conditions = comparison.conditions[1:] or comparison.conditions  # as in the paper, without `all`
        columns = [(condition, metric) for condition in conditions for metric in ("ap50", "lamr")]
        rows = [
            [result.name]
            + [percent(getattr(result[name], key), result.intervals[name][key]) for name, key in columns]
            for result in comparison.results
        ]
        caption = (
            f"Table 2. Detection on {len(comparison.samples)} test frames; "
            f"{comparison.protocol.description}.\n"
            "AP50 (the paper's mAP) and log-average miss rate, with 95% intervals over frames."
        )
        return Table(caption, ["Input", *(f"{name} {key.upper()} %" for name, key in columns)], rows)

    def difference_table(self) -> Table:
        return comparison_tables(self.comparison)[1]

    def verdicts(self) -> list[str]:
        """For each fused input and each condition: did the miss rate fall, and by more than the interval?"""
        comparison, sentences = self.comparison, []
        for each, result in zip(INPUTS, comparison.results, strict=True):
            for condition in comparison.conditions if each.kind == "fused" else ():
                gap, ends = (
                    comparison.difference(result, condition, "lamr"),
                    result.intervals[condition]["lamr_difference"],
                )
                if gap is not None and ends is not None:
                    change = f"miss rate {percent(gap, ends, '+')} points"
                    sentences.append(f"{result.name}, {condition} frames: {verdict(ends)} ({change}).")
        return sentences

    def as_dict(self) -> dict[str, Any]:
        """What `results.json` holds."""
        frames = {name: len(dataset) for name, dataset in vars(self.material).items()}
        return {
            "version": STUDY_VERSION,
            "dataset": self.material.test.path.resolve().name,
            "frames": frames,
            "saliency": {"model_labelled_masks": self.model_labelled, "results": self.saliency_figures},
            "detection": self.comparison.as_dict(),
            "verdicts": self.verdicts(),
            "settings": self.design.as_dict(),
        }


def verdict(difference: Interval) -> str:
    """What the interval of a miss rate less the thermal detector's says."""
    if difference[1] < 0:
        return "fusion helped, beyond the interval"
    return (
        "fusion did harm, beyond the interval" if difference[0] > 0 else "no difference beyond the interval"
    )


def published_tables() -> list[Table]:
    saliency = [[name, *(f"{figure:.4f}" for figure in row)] for name, row in PUBLISHED_SALIENCY.items()]
    detection = [
        [each.title, *map(str, row)] for each, *row in zip(INPUTS, *PUBLISHED_DETECTION.values(), strict=True)
    ]
    return [
        Table("The paper's Table 1, on its own KAIST masks.", ["Maps", "F-measure", "MAE"], saliency),
        Table("The paper's Table 2, on KAIST.", ["Input", *PUBLISHED_DETECTION], detection),
    ]


def _with_intervals(scores: SaliencyScores, suffix: str) -> dict[str, Any]:
    random, count = np.random.default_rng(0), len(scores)
    drawn = (SaliencyScores(scores.histograms[random.integers(count, size=count)]) for _ in range(RESAMPLES))
    ends = (
        np.percentile([(each.f_beta, each.mae) for each in drawn], [2.5, 97.5], axis=0).T.tolist()
        if count
        else (None, None)
    )
    figures: dict[str, Any] = {}
    for key, interval in zip(("f_beta", "mae"), ends, strict=True):
        figures |= {key + suffix: getattr(scores, key), f"{key}{suffix}_interval": interval}
    return figures


def _fraction(value: float | None, interval: Interval) -> str:
    return UNDEFINED if value is None else "{:.4f} [{:.4f}, {:.4f}]".format(value, *interval)
