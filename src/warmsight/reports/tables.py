"""Scores and counts as tables of text, for the terminal and for the `table` macro of the page templates."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from warmsight.datasets.dataset import Dataset
from warmsight.datasets.stats import model_labelled_share
from warmsight.evaluation.comparison import METRICS, Comparison, Interval
from warmsight.evaluation.saliency_scores import SaliencyScores

UNDEFINED = "undefined"
_COUNTS = ("frames", "people", "occluded", "ignore_regions", "masks", "model_labelled_masks")


@dataclass(frozen=True)
class Table:
    """Cells that are already text. `str` lines them up for the terminal."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # these first columns hold names; the others hold numbers

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if column < self.text_columns else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            for row in (self.header, ["-" * width for width in widths], *self.rows)
        ]
        return "\n".join([self.caption, "", *lines])


def percent(value: float | None, interval: Interval | None = None, sign: str = "") -> str:
    """A fraction as `7.58` or `7.58 [6.10, 9.21]`; `sign="+"` suits differences."""
    if value is None:
        return UNDEFINED
    text, *ends = (f"{100 * number:{sign}.2f}" for number in (value, *(interval or ())))
    return f"{text} [{', '.join(ends)}]" if ends else text


def comparison_tables(comparison: Comparison) -> list[Table]:
    """The scores; with several results, their differences; and what `detect` gives with each model."""
    differences = [_difference_table(comparison)] if len(comparison.results) > 1 else []
    return [_score_table(comparison), *differences, *_in_use_tables(comparison)]


def interval_method(comparison: Comparison) -> str:
    """A sentence for a caption, which says how the intervals were made."""
    resampled = "stretches of time" if any(sample.sequence for sample in comparison.samples) else "frames"
    return f"Brackets hold 95% bootstrap intervals over {resampled}."


def label_caveats(comparison: Comparison) -> list[str]:
    """A sentence for a caption, if a model made some of the labels."""
    share = model_labelled_share(comparison.samples)
    return [f"This is a score against a model's boxes: {share}."] if share else []


def _score_table(comparison: Comparison) -> Table:
    rows = []
    for condition, result in product(comparison.conditions, comparison.results):
        scores, intervals = result[condition], result.intervals[condition]
        counts = [str(scores.frames), str(scores.people)]
        figures = [percent(getattr(scores, metric), intervals.get(metric)) for metric in METRICS]
        threshold = _threshold(scores.threshold_at(comparison.false_alarms))
        rows.append([condition, result.name, *counts, *figures, percent(scores.coco_ap), threshold])

    split = f", split {comparison.split}" if comparison.split else ""
    caption = [
        f"Protocol {comparison.protocol.name}{split}: {comparison.protocol.description}.",
        "LAMR is the log-average miss rate. "
        f"The threshold gives {comparison.false_alarms:g} false alarms per frame.",
    ]
    if comparison.has_intervals:
        caption.append(interval_method(comparison))
    caption += label_caveats(comparison)
    header = ["Condition", "Result", "Frames", "People", "LAMR %", "AP50 %", "COCO AP %", "Threshold"]
    return Table("\n".join(caption), header, rows, text_columns=2)


def _difference_table(comparison: Comparison) -> Table:
    baseline, *others = comparison.results
    rows = []
    for condition, result in product(comparison.conditions, others):
        row = [condition, result.name]
        for metric in METRICS:
            interval = result.intervals[condition].get(f"{metric}_difference")
            row.append(percent(comparison.difference(result, condition, metric), interval, "+"))
        rows.append(row)
    paired = ", with paired 95% intervals" if comparison.has_intervals else ""
    caption = f"Difference from {baseline.name}, in points{paired}."
    return Table(caption, ["Condition", "Result", "LAMR", "AP50"], rows, text_columns=2)


def _in_use_tables(comparison: Comparison) -> list[Table]:
    """A good curve is no use to someone whose threshold keeps little of it."""
    rows = [
        [
            condition,
            result.name,
            _threshold(figures["threshold"]),
            percent(figures["found"]),
            f"{figures['false_alarms']:.3f}",
            f"{figures['on_nobody']:.3f}",
        ]
        for condition in comparison.conditions
        for result in comparison.results
        if (figures := result.at_detect_threshold(condition))
    ]
    caption = (
        "What detect gives, at each model's own threshold. Mistakes are per frame.\n"
        "False alarms include loose and second boxes on a real person; those on nobody do not."
    )
    header = ["Condition", "Model", "Threshold", "People found %", "False alarms", "On nobody"]
    return [Table(caption, header, rows, text_columns=2)] if rows else []


def saliency_table(methods: Mapping[str, SaliencyScores]) -> Table:
    """The paper's Table 1 for maps of the same frames, with all-black maps as the floor."""
    first = next(iter(methods.values()))
    rows = []
    for name, scores in [*methods.items(), ("(blank maps)", first.blank)]:
        figures = (scores.f_beta, scores.mae, scores.with_people.f_beta, scores.with_people.mae)
        rows.append([name, *(UNDEFINED if figure is None else f"{figure:.4f}" for figure in figures)])
    caption = (
        "Maximum F-measure (beta squared = 0.3) and mean absolute error,\n"
        f"over all {len(first)} frames and over the {len(first.with_people)} with people."
    )
    return Table(caption, ["Maps", "F-measure", "MAE", "F-measure, with people", "MAE, with people"], rows)


def stats_table(dataset: Dataset, rows: list[dict[str, Any]]) -> Table:
    """`rows` come from `describe`."""
    header = ["Split", "Condition", "Frames", "People", "Occluded", "Ignored", "Masks", "Model masks"]
    cells = [
        [
            row["split"],
            row["condition"],
            *(f"{row[key]:,}" for key in _COUNTS),
            f"{row['people'] / max(row['frames'], 1):.2f}",
            " / ".join(f"{height:.0f}" for height in row["height_percentiles"].values()),
        ]
        for row in rows
    ]
    share = model_labelled_share(dataset.samples)
    caption = f"{dataset.path} ({dataset.format})" + (f"; {share}" if share else "")
    return Table(caption, [*header, "Per frame", "Height 5/50/95%"], cells, 2)


def _threshold(score: float | None) -> str:
    """Scores crowd near 0 and near 1, where a fixed count of decimals would hide them."""
    if score is None:
        return "none"
    return f"{score:.4f}" if 0.001 <= score <= 0.999 else f"{score:.8g}"
