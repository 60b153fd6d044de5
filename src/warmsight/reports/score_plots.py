"""Plots of a comparison: the paper's Figures 5 and 6, and precision against recall."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from warmsight.evaluation.comparison import Comparison
from warmsight.evaluation.scoring import Scores
from warmsight.reports.page import printable

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
DASHES = ["-", "--", ":", "-."]
MISS_RATE_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1]
RATE_TICKS = [0.001, 0.01, 0.1, 1, 10]


def miss_rate_figure(comparison: Comparison) -> Figure:
    """Miss rate against false positives per image on log axes, a panel for each condition (Figure 6)."""
    figure, panels = _panels(comparison, "False positives per image", "Miss rate")
    lowest = 0.5
    for condition, axes in panels.items():
        for name, scores, style in _curves(comparison, condition):
            rates, misses = scores.miss_rate_curve()
            # Zero has no place on a log axis; a short curve keeps its last value, as in the score.
            rates = np.maximum(np.append(rates, max(rates[-1], RATE_TICKS[-1])), 1e-6)
            misses = np.maximum(np.append(misses, misses[-1]), MISS_RATE_TICKS[0])
            axes.step(rates, misses, where="post", label=f"{scores.lamr:.2%} {name}", **style)
            lowest = min(lowest, misses[rates <= RATE_TICKS[-1]].min())
    for axes in panels.values():
        axes.set(xscale="log", yscale="log")
        for axis, ticks in ((axes.xaxis, RATE_TICKS), (axes.yaxis, MISS_RATE_TICKS)):
            axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
            axis.set_minor_locator(NullLocator())
        axes.set(xlim=(RATE_TICKS[0], RATE_TICKS[-1]), ylim=(0.8 * lowest, 1.08))
        axes.axvspan(0.01, 1, color="0.96", zorder=0)  # the range that is averaged
        _legend(axes, "Log-average miss rate")
    return figure


def precision_figure(comparison: Comparison) -> Figure:
    """The precision envelope against recall, a panel for each condition."""
    figure, panels = _panels(comparison, "Recall", "Precision")
    for condition, axes in panels.items():
        for name, scores, style in _curves(comparison, condition):
            recall, precision = scores.precision_curve()
            x, y = np.r_[0, recall, recall.max(initial=0)], np.r_[precision.max(initial=0), precision, 0]
            axes.step(x, y, where="pre", label=f"{scores.ap50:.2%} {name}", **style)
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        _legend(axes, "AP50")
    return figure


def bar_figure(comparison: Comparison) -> Figure:
    """Each result's log-average miss rate in each condition, with its interval where known (Figure 5)."""
    results, conditions = comparison.results, comparison.conditions
    width = min(max(8, 3 + 0.45 * len(results) * len(conditions)), 24)
    figure = Figure(figsize=(width, 4), layout="constrained")
    axes, step = figure.subplots(), 0.8 / len(results)
    for position, result in enumerate(results):
        places = np.arange(len(conditions)) + step * (position - (len(results) - 1) / 2)
        rates = [result[condition].lamr for condition in conditions]
        colour, hatch = COLOURS[position % len(COLOURS)], "/" * (position // len(COLOURS))
        label = _plain(f" {result.name}")  # a leading underscore would hide a label
        heights = [100 * (rate or 0) for rate in rates]
        axes.bar(places, heights, 0.9 * step, color=colour, hatch=hatch, label=label)
        for place, rate, condition in zip(places, rates, conditions, strict=True):
            low, high = 100 * np.array(result.intervals[condition].get("lamr") or (rate or 0,) * 2)
            axes.vlines(place, low, high, color="0.3")
            words = "n/a" if rate is None else f"{100 * rate:.1f}"
            axes.annotate(words, (place, high), (0, 2), textcoords="offset points", ha="center", fontsize=8)
    axes.set_xticks(range(len(conditions)), map(_plain, conditions))
    axes.set(ylabel="Log-average miss rate, %", title=f"Protocol {comparison.protocol.name}")
    axes.margins(y=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _panels(comparison: Comparison, xlabel: str, ylabel: str) -> tuple[Figure, dict[str, Axes]]:
    count = len(comparison.conditions)
    columns, rows = min(count, 3), -(-count // 3)
    figure = Figure(figsize=(max(4.4 * columns, 6), 4.2 * rows), layout="constrained")
    figure.suptitle(f"Protocol {comparison.protocol.name}", fontsize=10)
    panels = {name: figure.add_subplot(rows, columns, n + 1) for n, name in enumerate(comparison.conditions)}
    for condition, axes in panels.items():
        axes.set(title=_plain(condition), xlabel=xlabel, ylabel=ylabel)
        axes.grid(color="0.88")
    return figure, panels


def _curves(comparison: Comparison, condition: str) -> Iterator[tuple[str, Scores, dict[str, Any]]]:
    for position, result in enumerate(comparison.results):
        if result[condition].people:
            dashes, colour = divmod(position, len(COLOURS))
            style = {"color": COLOURS[colour], "linestyle": DASHES[dashes % len(DASHES)]}
            yield _plain(result.name), result[condition], style


def _legend(axes: Axes, title: str) -> None:
    if axes.lines:
        axes.legend(title=title, loc="lower left", fontsize=8, title_fontsize=8)
    else:
        axes.text(0.5, 0.5, "No person counts here", ha="center", transform=axes.transAxes)


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")
