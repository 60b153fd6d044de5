"""The page that `evaluate --report` writes."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import has_picture, read_samples, require_picture, sequences
from warmsight.errors import InputError
from warmsight.evaluation.comparison import Comparison, Result
from warmsight.evaluation.matching import Matches
from warmsight.evaluation.mistakes import Mistake, worst_false_alarms, worst_misses
from warmsight.evaluation.stretches import stretches
from warmsight.files import exclusive, refuse_overwriting
from warmsight.reports.page import embed_picture, save_figure, write_page
from warmsight.reports.score_plots import bar_figure, miss_rate_figure, precision_figure
from warmsight.reports.tables import comparison_tables

log = logging.getLogger(__name__)

PLOTS = {
    "miss-rate": (
        miss_rate_figure,
        "Miss rate against false positives per image. The shaded range is averaged.",
    ),
    "miss-rate-bars": (bar_figure, "Log-average miss rate; lower is better. Lines are 95% intervals."),
    "precision-recall": (precision_figure, "Precision against recall at an overlap of 0.5."),
}
MISTAKES_SHOWN = 8
CLOSE_UP = np.array([400, 320])  # width, height
RED, GREEN, GREY, BLUE = (40, 40, 255), (90, 220, 60), (170, 170, 170), (255, 170, 60)

Pictures = list[tuple[str, str]]  # address, caption


def write_report(comparison: Comparison, folder: str | Path, title: str = "Detection scores") -> Path:
    """Write `index.html`, which needs no other file, and its plots as PDF and PNG. Gives the page's path."""
    with exclusive(Path(folder)):
        return write_page_and_plots(comparison, Path(folder), title)


def write_page_and_plots(comparison: Comparison, folder: Path, title: str) -> Path:
    """`write_report`, for a caller that holds the folder's lock."""
    page = folder / "index.html"
    images = {require_picture(sample) for sample in comparison.samples if has_picture(sample)}
    for name in PLOTS:
        refuse_overwriting(page.with_name(f"{name}.png"), images)
    write_page(
        page,
        Path(__file__).with_name("templates") / "evaluation.html",
        title=title,
        notes=comparison.notes,
        tables=comparison_tables(comparison),
        plots=[
            (save_figure(draw(comparison), page.parent, name), caption)
            for name, (draw, caption) in PLOTS.items()
        ],
        mistakes=[
            (result.name, *mistake_pictures(comparison, result)) for result in comparison.results if images
        ],
    )
    return page


def mistake_pictures(comparison: Comparison, result: Result) -> tuple[Pictures, Pictures]:
    """Close-ups of the worst misses and of the worst false alarms, ready for the `gallery` macro."""
    matches, samples = result["all"].matches, comparison.samples
    threshold = result["all"].threshold_at(comparison.false_alarms)
    threshold = np.inf if threshold is None else threshold
    stretch = np.where([has_picture(sample) for sample in samples], stretches(samples), -1)
    misses = worst_misses(matches, threshold, stretch, MISTAKES_SHOWN)
    false_alarms = worst_false_alarms(matches, stretch, MISTAKES_SHOWN)
    return _pictures(misses, samples, matches, threshold), _pictures(
        false_alarms, samples, matches, threshold
    )


def _pictures(
    mistakes: list[Mistake], samples: Sequence[Sample], matches: Matches, threshold: float
) -> Pictures:
    frames: dict[Sample, np.ndarray] = {}
    for sequence in sequences(samples[mistake.frame] for mistake in mistakes):
        try:
            frames.update(read_samples(sequence))
        except (InputError, OSError) as error:
            log.warning("left out of the report: %s", error)
    pictures = []
    for mistake in mistakes:
        sample = samples[mistake.frame]
        if (grey := frames.get(sample)) is None:
            continue
        verdict = "never found" if mistake.score is None else f"score {mistake.score:.3f}"
        caption = f"{sample.name}: {mistake.box[3] - mistake.box[1]:.0f} px, {verdict}"
        pictures.append((embed_picture(_close_up(grey, mistake, matches, threshold)), caption))
    return pictures


def _close_up(grey: np.ndarray, mistake: Mistake, matches: Matches, threshold: float) -> np.ndarray:
    """The mistake's surroundings, enlarged and at full contrast, with the frame's labels and detections."""
    size, centre = np.array(grey.shape[::-1]), (mistake.box[:2] + mistake.box[2:]) / 2
    wanted = (CLOSE_UP / np.maximum(2.5 * (mistake.box[2:] - mistake.box[:2]), 90)).min()
    zoom = max(wanted, (CLOSE_UP / size).min())
    spare = size - CLOSE_UP / zoom  # negative where the frame does not fill the picture
    corner = np.where(spare > 0, np.clip(centre - CLOSE_UP / zoom / 2, 0, np.maximum(spare, 0)), spare / 2)
    view = np.c_[zoom * np.eye(2), zoom * (0.5 - corner) - 0.5]
    patch = cv2.warpAffine(grey, view, CLOSE_UP.tolist())
    picture = cv2.cvtColor(cv2.normalize(patch, patch, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2BGR)

    truth, kept = matches.truth, matches.found[matches.scores >= threshold]
    layers = [(truth.regions, GREY), (truth.people, GREEN), (kept, BLUE)]
    outlines = [
        (box, colour, 1) for boxes, colour in layers for box in boxes.xyxy[boxes.frames == mistake.frame]
    ]
    for box, colour, thickness in [*outlines, (mistake.box, RED, 2)]:
        start, end = (
            np.clip((box.reshape(2, 2) - corner) * zoom, -9, CLOSE_UP + 9).round().astype(int).tolist()
        )
        cv2.rectangle(picture, start, end, colour, thickness)
    return picture
