"""The page that `evaluate --report` writes."""

import logging
import re
from collections.abc import Sequence
from itertools import product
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
from warmsight.reports.page import embed_picture, save_figure, save_pdf_pages, write_page
from warmsight.reports.paper_tables import SUFFIXES, PaperTable
from warmsight.reports.score_plots import bar_figure, miss_rate_figure, precision_figure
from warmsight.reports.score_table import score_table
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
PAGE = "index.html"
TABLE_NAME = "score-table"
PANELS_NAME = "miss-rate-panels"  # a page for each condition, to fit one column of a paper
MISTAKES_SHOWN = 8
CLOSE_UP = np.array([400, 320])  # width, height
SURROUNDINGS = 2.5  # a close-up spans this many times its box
SMALLEST_VIEW = 90  # pixels of the frame
RED, GREEN, GREY, BLUE = (40, 40, 255), (90, 220, 60), (170, 170, 170), (255, 170, 60)

Pictures = list[tuple[str, str]]  # address, caption


def write_report(
    comparison: Comparison | Sequence[Comparison], folder: str | Path, title: str = "Detection scores"
) -> Path:
    """Write a page that needs no other file, its plots as PDF and PNG, and its table for a paper.

    Args:
        comparison: What `evaluate` returned, or that and the same results `under` further protocols.
        folder: It is made if it is missing.
        title: The page's heading.

    Returns:
        The path of `index.html`.
    """
    with exclusive(Path(folder)):
        return write_page_and_plots(comparison, Path(folder), title)


def write_page_and_plots(
    comparison: Comparison | Sequence[Comparison], folder: Path, title: str, table: PaperTable | None = None
) -> Path:
    """`write_report`, for a caller that holds the folder's lock. `table` replaces the usual paper table."""
    comparisons = [comparison] if isinstance(comparison, Comparison) else list(comparison)
    first = comparisons[0]
    table = table or score_table(comparisons)
    images = {require_picture(sample) for sample in first.samples if has_picture(sample)}
    endings = [_file_ending(each) if len(comparisons) > 1 else "" for each in comparisons]
    for name, ending in product(PLOTS, endings):
        refuse_overwriting(folder / f"{name}{ending}.png", images)

    protocols = []
    for each, ending in zip(comparisons, endings, strict=True):
        plots = [
            (save_figure(draw(each), folder, name + ending), caption)
            for name, (draw, caption) in PLOTS.items()
        ]
        if len(each.conditions) > 1:
            panels = (miss_rate_figure(each, [condition]) for condition in each.conditions)
            save_pdf_pages(panels, folder / f"{PANELS_NAME}{ending}.pdf")
        protocols.append((each.protocol.name, comparison_tables(each), plots))
    write_page(
        folder / PAGE,
        Path(__file__).with_name("templates") / "evaluation.html",
        title=title,
        notes=first.notes,
        table_files=[path.name for path in table.write(folder, TABLE_NAME)],
        protocols=protocols,
        mistakes=[(result.name, *mistake_pictures(first, result)) for result in first.results if images],
    )
    return folder / PAGE


def refuse_report_over(folder: Path, inputs: Sequence[str | Path]) -> None:
    """Stop if a report in `folder` would replace one of `inputs` with its page or its table."""
    for name in (PAGE, *(TABLE_NAME + suffix for suffix in SUFFIXES.values())):
        refuse_overwriting(folder / name, inputs)


def _file_ending(comparison: Comparison) -> str:
    return "-" + re.sub(r"\W+", "-", comparison.protocol.name)


def mistake_pictures(comparison: Comparison, result: Result) -> tuple[Pictures, Pictures]:
    """Close-ups of the worst misses and of the worst false alarms, ready for the `gallery` macro."""
    matches, samples = result["all"].matches, comparison.samples
    threshold = result["all"].threshold_at(comparison.false_alarms)
    threshold = np.inf if threshold is None else threshold
    stretch = np.where([has_picture(sample) for sample in samples], stretches(samples), -1)
    misses = worst_misses(matches, threshold, stretch, MISTAKES_SHOWN)
    false_alarms = worst_false_alarms(matches, stretch, MISTAKES_SHOWN)
    return (
        _pictures(misses, samples, matches, threshold),
        _pictures(false_alarms, samples, matches, threshold),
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
    zoom, corner = _view_around(mistake.box, np.array(grey.shape[::-1]))
    transform = np.c_[zoom * np.eye(2), zoom * (0.5 - corner) - 0.5]
    patch = cv2.warpAffine(grey, transform, CLOSE_UP.tolist())
    cv2.normalize(patch, patch, 0, 255, cv2.NORM_MINMAX)
    picture = cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)

    def outline(box: np.ndarray, colour: tuple[int, int, int], thickness: int) -> None:
        corners = (box.reshape(2, 2) - corner) * zoom
        corners = np.clip(corners, -9, CLOSE_UP + 9)  # out of sight, and within OpenCV's integers
        start, end = corners.round().astype(int).tolist()
        cv2.rectangle(picture, start, end, colour, thickness)

    truth, kept = matches.truth, matches.found[matches.scores >= threshold]
    for boxes, colour in [(truth.regions, GREY), (truth.people, GREEN), (kept, BLUE)]:
        for box in boxes.xyxy[boxes.frames == mistake.frame]:
            outline(box, colour, 1)
    outline(mistake.box, RED, 2)
    return picture


def _view_around(box: np.ndarray, frame_size: np.ndarray) -> tuple[float, np.ndarray]:
    """The zoom of a box's close-up, and its top left corner in the frame."""
    span = np.maximum(SURROUNDINGS * (box[2:] - box[:2]), SMALLEST_VIEW)
    zoom = max((CLOSE_UP / span).min(), (CLOSE_UP / frame_size).min())
    centred = (box[:2] + box[2:] - CLOSE_UP / zoom) / 2
    spare = frame_size - CLOSE_UP / zoom  # negative where the frame does not fill the picture
    inside = np.clip(centred, 0, np.maximum(spare, 0))
    return zoom, np.where(spare > 0, inside, spare / 2)
