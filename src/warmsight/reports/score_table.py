"""Detectors' scores as a paper prints them: a row for each result, and all, day and night across."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from warmsight.errors import UsageError
from warmsight.evaluation.comparison import Comparison, Result
from warmsight.reports.paper_tables import Cell, Column, PaperTable, Row
from warmsight.reports.tables import interval_method, label_caveats


class Metric(NamedTuple):
    """How a table shows one attribute of `Scores`."""

    heading: str
    best: Literal["lowest", "highest"]
    meaning: str


METRICS = {
    "lamr": Metric("LAMR", "lowest", "log-average miss rate (LAMR; lower is better)"),
    "ap50": Metric("AP50", "highest", "average precision at an IoU of 0.5 (AP50)"),
    "coco_ap": Metric("AP", "highest", "COCO's average precision (AP)"),
}
DEFAULT_METRICS = ("lamr", "ap50")
MOST_COLUMNS = 9  # more do not fit a page in legible type


def score_table(
    comparisons: Comparison | Sequence[Comparison],
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    *,
    intervals: bool = False,
) -> PaperTable:
    """A table of scores in percent, with the best of each column in bold.

    Several protocols stand side by side if that takes at most nine columns, and else one below the other.

    Args:
        comparisons: What `evaluate` returned, or that and the same results `under` further protocols.
        metrics: Any of `lamr`, `ap50` and `coco_ap`.
        intervals: Whether to show the comparisons' 95% intervals.

    Returns:
        The table, whose `latex`, `markdown` and `csv` give its text.
    """
    comparisons = [comparisons] if isinstance(comparisons, Comparison) else list(comparisons)
    metrics = choose_metrics(metrics)
    if len({_layout(comparison) for comparison in comparisons}) != 1:
        raise UsageError("the comparisons in one table must have the same results, frames and conditions")
    if intervals and not all(comparison.has_intervals for comparison in comparisons):
        raise UsageError("these scores have no intervals; evaluate them with intervals=True")

    def cells(result: Result) -> list[Cell]:
        return [
            Cell.percent(
                getattr(scores, metric), result.intervals[condition].get(metric) if intervals else None
            )
            for metric in metrics
            for condition, scores in result.scores.items()
        ]

    first, *further = comparisons
    columns = _columns(first.conditions, metrics)
    if further and len(columns) * len(comparisons) <= MOST_COLUMNS:
        columns = [
            column for each in comparisons for column in _columns(each.conditions, metrics, _title(each))
        ]
        by_result = zip(*(each.results for each in comparisons), strict=True)
        rows = [Row(same[0].name, [cell for result in same for cell in cells(result)]) for same in by_result]
    else:
        rows = [
            Row(result.name, cells(result), section=_title(each) if further else "")
            for each in comparisons
            for result in each.results
        ]
    caption = _caption(comparisons, metrics, intervals)
    return PaperTable(caption, columns, rows, section_heading="Protocol", label="tab:scores")


def choose_metrics(names: str | Sequence[str]) -> list[str]:
    """Keys of `METRICS`, each once, from names in any letter case."""
    names = [names] if isinstance(names, str) else names
    chosen = list(dict.fromkeys(name.lower().replace("-", "_") for name in names))
    for name in chosen or [""]:
        if name not in METRICS:
            raise UsageError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    return chosen


def _layout(comparison: Comparison) -> tuple[object, ...]:
    names = tuple(result.name for result in comparison.results)
    return names, tuple(comparison.conditions), len(comparison.samples)


def _title(comparison: Comparison) -> str:
    return _capitalised(comparison.protocol.name)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _columns(conditions: list[str], metrics: list[str], protocol: str = "") -> list[Column]:
    """One protocol's columns. Their headings name the protocol, if it is given."""
    chosen = [METRICS[name] for name in metrics]
    if len(conditions) == 1:
        return [Column(metric.heading, protocol, metric.best) for metric in chosen]
    return [
        Column(_capitalised(condition), f"{protocol} {metric.heading}".strip(), metric.best)
        for metric in chosen
        for condition in conditions
    ]


def _caption(comparisons: list[Comparison], metrics: list[str], intervals: bool) -> str:
    first = comparisons[0]
    *meanings, last = (METRICS[name].meaning for name in metrics)
    shown = f"{', '.join(meanings)} and {last}" if meanings else last
    split = f" of the split {first.split}" if first.split else ""
    sentences = [f"{_capitalised(shown)}, in %, on {len(first.samples):,} frames{split}."]
    sentences += [
        f"Protocol {each.protocol.name} counts {each.protocol.description}." for each in comparisons
    ]
    if len(first.results) > 1:
        sentences.append("The best is in bold.")
    if intervals:
        sentences.append(interval_method(first))
    return " ".join([*sentences, *label_caveats(first)])
