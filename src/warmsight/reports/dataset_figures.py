"""A data set as pictures: the paper's Figures 3 and 4, and people's heights."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from warmsight.datasets.checks import require_size
from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.pixels import read_samples
from warmsight.datasets.stats import groups, heights
from warmsight.files import atomic_path, exclusive, write_atomically
from warmsight.reports.drawing import GREEN, draw_box, draw_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HEIGHT_BINS = 24
TILE_WIDTH, COLUMNS, MOST_TILES = 320, 4, 12
AMBER, WHITE = (0, 170, 255), (255, 255, 255)


def write_figures(dataset: Dataset, folder: Path) -> list[Path]:
    """Write the plots and, if there are images, the contact sheet."""
    written = [folder / "people-per-frame.png", folder / "heights.png"]
    with exclusive(folder):
        _write_plots(dataset, *written)
        if shown := [sample for sample in dataset if sample.picture_file]:
            written.append(folder / "contact-sheet.png")
            write_atomically(written[-1], cv2.imencode(".png", contact_sheet(shown))[1].tobytes())
    return written


def _write_plots(dataset: Dataset, counts_file: Path, heights_file: Path) -> None:
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    splits = {split: samples for (split, condition), samples in groups(dataset).items() if condition == "all"}
    splits = {split: samples for split, samples in splits.items() if split != "all"} or splits

    counts = {split: [len(sample.boxes) for sample in samples] for split, samples in splits.items()}
    most = max((len(sample.boxes) for sample in dataset), default=0)
    with _histogram(counts_file, counts, np.arange(most + 2) - 0.5) as axes:
        axes.set(xlabel="People in a frame", ylabel="Frames")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    by_split = {split: heights(samples).clip(min=1) for split, samples in splits.items()}
    every = np.concatenate(list(by_split.values()))
    lowest, highest = (every.min(), every.max()) if len(every) else (50, 50)
    with _histogram(
        heights_file, by_split, np.geomspace(lowest / 1.1, highest * 1.1, HEIGHT_BINS + 1)
    ) as axes:
        axes.set(xlabel="Height in pixels", ylabel="People")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(ScalarFormatter())


@contextmanager
def _histogram(path: Path, series: Mapping[str, Any], bins: np.ndarray) -> Iterator["Axes"]:
    """Yield its axes to be labelled, and then save it."""
    from matplotlib.figure import Figure  # slow to load

    from warmsight.reports.page import PNG_DPI
    from warmsight.reports.score_plots import COLOURS

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.hist(
        list(series.values()), bins.tolist(), label=list(series), color=COLOURS[: len(series)], rwidth=0.85
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    yield axes
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=PNG_DPI)


def contact_sheet(samples: Sequence[Sample]) -> np.ndarray:
    """A BGR sheet of evenly spread frames with people, each with its mask below it where any has one."""
    with_people = [sample for sample in samples if len(sample.boxes)] or list(samples)
    pool = [sample for sample in with_people if sample.read_mask] or with_people
    count = min(len(pool), MOST_TILES if pool[0].read_mask is None else 2 * COLUMNS)
    chosen = [pool[(2 * index + 1) * len(pool) // (2 * count)] for index in range(count)]
    height = round(TILE_WIDTH * np.clip(chosen[0].size[1] / chosen[0].size[0], 0.4, 1.5))
    frames = dict(read_samples(chosen))
    tiles = [_tile(sample, frames[sample], height) for sample in chosen]
    tiles += [np.full_like(tiles[0], 255)] * (-count % COLUMNS if count > COLUMNS else 0)
    return np.vstack([np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])


def _tile(sample: Sample, frame: np.ndarray, height: int) -> np.ndarray:
    scale = min(TILE_WIDTH / sample.size[0], height / sample.size[1])
    size = [max(int(side * scale), 1) for side in sample.size]

    def panel(grey: np.ndarray, what: str) -> np.ndarray:
        require_size(sample, grey.shape, what)
        canvas = np.full((height + 4, TILE_WIDTH + 4, 3), 255, np.uint8)
        canvas[: size[1], : size[0]] = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)[..., None]
        return canvas

    panels = [panel(frame, "image")]
    for boxes, colour in ((sample.ignore, AMBER), (sample.boxes, GREEN)):
        for box in (boxes * scale).clip(0, size * 2):
            draw_box(panels[0], box, colour)
    draw_label(panels[0], sample.name[:44].encode("ascii", "replace").decode(), 0, 0, WHITE)
    if sample.read_mask:
        panels.append(panel(sample.read_mask().astype(np.uint8) * 255, "mask"))
        if sample.mask_is_model_labelled:
            draw_label(panels[1], "model-labelled", 0, 0, WHITE)
    return np.vstack(panels)
