"""Plots of a comparison: the paper's Figures 5 and 6, and precision against recall."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from warmsight.evaluation.comparison import Comparison, Result
from warmsight.evaluation.metrics import REFERENCE_RATES
from warmsight.evaluation.scoring import Scores
from warmsight.reports.page import printable

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
DASHES = ["-", "--", ":", "-."]
MISS_RATE_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1]
FPPI_TICKS = [0.001, 0.01, 0.1, 1, 10]  # false positives per image
PANEL_INCHES = (3.4, 3.0)  # small, so that the text stays legible when three panels fill a page's width
PANELS_ACROSS = 3
LEGEND_POINTS = 9
LEGEND_LINE_INCHES = 0.19
LEGEND_LETTERS = 34  # on one line; a longer name is wrapped
AXIS_LABEL_INCHES = 0.42
BAR_INCHES = 0.36


def miss_rate_figure(comparison: Comparison, conditions: Sequence[str] = ()) -> Figure:
    """Miss rate against false positives per image on log axes, a panel for each condition (Figure 6)."""
    figure, panels = _panels(comparison, conditions, "False positives per image", "Miss rate")
    lowest = 0.5
    for condition, axes in panels.items():
        for name, scores, style in _curves(comparison, condition, "lamr"):
            rates, misses = _drawable_miss_rates(scores)
            axes.step(rates, misses, where="post", label=_label(f"{scores.lamr:.2%} {name}"), **style)
            lowest = min(lowest, misses[rates <= FPPI_TICKS[-1]].min())
    for axes in panels.values():
        axes.set(xscale="log", yscale="log")
        for axis, ticks in ((axes.xaxis, FPPI_TICKS), (axes.yaxis, MISS_RATE_TICKS)):
            axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
            axis.set_minor_locator(NullLocator())
        axes.set(xlim=(FPPI_TICKS[0], FPPI_TICKS[-1]), ylim=(0.8 * lowest, 1.08))
        axes.axvspan(REFERENCE_RATES[0], REFERENCE_RATES[-1], color="0.96", zorder=0)
        _legend_below(axes, "Log-average miss rate")
    return figure


def precision_figure(comparison: Comparison) -> Figure:
    """The precision envelope against recall, a panel for each condition."""
    figure, panels = _panels(comparison, (), "Recall", "Precision")
    for condition, axes in panels.items():
        for name, scores, style in _curves(comparison, condition, "ap50"):
            recall, precision = scores.precision_curve()
            x = np.r_[0, recall, recall.max(initial=0)]
            y = np.r_[precision.max(initial=0), precision, 0]
            axes.step(x, y, where="pre", label=_label(f"{scores.ap50:.2%} {name}"), **style)
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        _legend_below(axes, "AP50")
    return figure


def bar_figure(comparison: Comparison) -> Figure:
    """Each result's log-average miss rate in each condition, with its interval where known (Figure 5)."""
    ranked, conditions = _best_first(comparison, "all", "lamr"), comparison.conditions
    width = np.clip(3 + BAR_INCHES * len(ranked) * len(conditions), 7, 24)
    height = max(3.6, 0.5 + _legend_inches(comparison))
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    bar_spacing = 0.8 / len(ranked)
    for rank, (position, result) in enumerate(ranked):
        centres = np.arange(len(conditions)) + bar_spacing * (rank - (len(ranked) - 1) / 2)
        heights = [100 * (result[condition].lamr or 0) for condition in conditions]
        repeat, colour = divmod(position, len(COLOURS))
        label = textwrap.indent(_label(result.name), " ")  # a leading underscore would hide a label
        axes.bar(centres, heights, 0.9 * bar_spacing, color=COLOURS[colour], hatch="/" * repeat, label=label)
        for centre, condition in zip(centres, conditions, strict=True):
            _annotate_bar(axes, centre, result, condition)
    axes.set_xticks(range(len(conditions)), map(_plain, conditions))
    axes.set(ylabel="Log-average miss rate, %", title=f"Protocol {comparison.protocol.name}")
    axes.margins(x=0.02, y=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, fontsize=LEGEND_POINTS)
    return figure


def _annotate_bar(axes: Axes, centre: float, result: Result, condition: str) -> None:
    """Its interval as a line, and its value above that."""
    rate = result[condition].lamr
    interval = result.intervals[condition].get("lamr") or (rate or 0, rate or 0)
    low, high = (100 * end for end in interval)
    axes.vlines(centre, low, high, color="0.5")
    words = "n/a" if rate is None else f"{100 * rate:.1f}"
    axes.annotate(words, (centre, high), (0, 2), textcoords="offset points", ha="center", fontsize=8)


def _drawable_miss_rates(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """A short curve keeps its last value, as in the score. Zero has no place on a log axis."""
    rates, misses = scores.miss_rate_curve()
    rates = np.append(rates, max(rates[-1], FPPI_TICKS[-1]))
    misses = np.append(misses, misses[-1])
    return np.maximum(rates, 1e-6), np.maximum(misses, MISS_RATE_TICKS[0])


def _panels(
    comparison: Comparison, conditions: Sequence[str], xlabel: str, ylabel: str
) -> tuple[Figure, dict[str, Axes]]:
    """A panel for each of `conditions`, or else for all of the comparison's."""
    conditions = conditions or comparison.conditions
    count = len(conditions)
    columns, rows = min(count, PANELS_ACROSS), math.ceil(count / PANELS_ACROSS)
    width, height = PANEL_INCHES
    size = (width * columns, (height + _legend_inches(comparison)) * rows)
    figure = Figure(figsize=size, layout="constrained")
    panels = {}
    for number, condition in enumerate(conditions, 1):
        axes = panels[condition] = figure.add_subplot(rows, columns, number)
        axes.set_title(_label(f"{comparison.protocol.name.capitalize()}: {condition}"), fontsize=10)
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.grid(color="0.88")
    return figure, panels


def _best_first(comparison: Comparison, condition: str, metric: str) -> list[tuple[int, Result]]:
    """The results, each with its position in the comparison, which gives it one colour in every plot."""
    direction = 1 if metric == "lamr" else -1
    numbered = enumerate(comparison.results)
    return sorted(numbered, key=lambda each: direction * (getattr(each[1][condition], metric) or 0))


def _curves(
    comparison: Comparison, condition: str, metric: str
) -> Iterator[tuple[str, Scores, dict[str, Any]]]:
    for position, result in _best_first(comparison, condition, metric):
        if result[condition].people:
            repeat, colour = divmod(position, len(COLOURS))
            style = {"color": COLOURS[colour], "linestyle": DASHES[repeat % len(DASHES)]}
            yield result.name, result[condition], style


def _legend_inches(comparison: Comparison) -> float:
    """The height of a legend with a title."""
    lines = sum(_label(f"00.00% {result.name}").count("\n") + 1 for result in comparison.results)
    return LEGEND_LINE_INCHES * (lines + 1)


def _legend_below(axes: Axes, title: str) -> None:
    """Inside the axes, there is no corner that the curves always leave free."""
    if not axes.lines:
        axes.text(0.5, 0.5, "No person counts here", ha="center", transform=axes.transAxes)
        return
    past_the_labels = ScaledTranslation(-AXIS_LABEL_INCHES, -AXIS_LABEL_INCHES, axes.figure.dpi_scale_trans)
    axes.legend(
        title=title,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=axes.transAxes + past_the_labels,
        alignment="left",
        handlelength=1.6,
        frameon=False,
        fontsize=LEGEND_POINTS,
        title_fontsize=LEGEND_POINTS,
    )


def _label(text: str) -> str:
    return _plain(textwrap.fill(text, LEGEND_LETTERS, break_on_hyphens=False))


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")
