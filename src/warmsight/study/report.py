"""The study's page and JSON, with the paper's Figures 2, 5, 6 and 7."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import yaml
from matplotlib.figure import Figure

from warmsight.evaluation.comparison import frames_by_condition
from warmsight.files import write_atomically
from warmsight.reports.drawing import GREEN, draw_box
from warmsight.reports.page import printable, save_figure, write_page
from warmsight.reports.score_plots import bar_figure, miss_rate_figure
from warmsight.saliency.pipeline import detector_input
from warmsight.study.design import INPUTS, Input
from warmsight.study.findings import Findings, published_tables
from warmsight.training.inputs import read_frame

EXAMPLES = 4
PANEL_WIDTH = 320  # pixels
BLUE = (255, 170, 60)


def write_report(findings: Findings, folder: Path) -> Path:
    """Write `results.json`, `index.html`, and each figure as PDF and PNG. Gives the page's path."""
    write_atomically(folder / "results.json", json.dumps(findings.as_dict(), indent=2) + "\n")
    examples = example_frames(findings)
    names = [printable(findings.material.test.samples[index].name) for index in examples]
    titles = [each.title for each in INPUTS]
    figures = {
        "figure-2": _grid(
            [[_panel(findings, each, index) for each in INPUTS] for index in examples], names, titles
        ),
        "figure-5": bar_figure(findings.comparison),
        "figure-6": miss_rate_figure(findings.comparison),
        "figure-7": _grid(
            [[_panel(findings, each, index, boxes=True) for index in examples] for each in INPUTS],
            titles,
            names,
        ),
    }
    page, dataset = folder / "index.html", findings.material.test.path.resolve().name
    write_page(
        page,
        Path(__file__).with_name("templates") / "study.html",
        title=f"Saliency study on {dataset}, preset {findings.design.preset}",
        findings=findings,
        published=published_tables(),
        figures={name: save_figure(figure, folder / "figures", name) for name, figure in figures.items()},
        settings=yaml.safe_dump(findings.design.as_dict(), sort_keys=False, default_flow_style=None),
    )
    return page


def example_frames(findings: Findings) -> list[int]:
    """Test frames with people, evenly spaced in each condition. The results play no part in the choice."""
    samples = findings.material.test.samples
    everything, *conditions = frames_by_condition(samples).values()
    people = np.array([len(sample.boxes) > 0 for sample in samples])
    groups = [frames for chosen in conditions if len(frames := np.flatnonzero(chosen & people))][:EXAMPLES]
    groups = groups or [np.flatnonzero(everything & people)]
    count = EXAMPLES // len(groups)
    spaced = (
        int(frames[len(frames) * (2 * n + 1) // (2 * count)]) for frames in groups for n in range(count)
    )
    return list(dict.fromkeys(spaced))


def _panel(findings: Findings, each: Input, index: int, boxes: bool = False) -> np.ndarray:
    """What one detector saw of one test frame, as RGB."""
    sample = findings.material.test.samples[index]
    seen = detector_input(
        read_frame(sample), findings.maps[each.maps](sample) if each.maps else None, each.kind
    )
    scale = PANEL_WIDTH / sample.size[0]
    size = (PANEL_WIDTH, max(round(sample.size[1] * scale), 1))
    picture = cv2.resize(
        seen if seen.ndim == 3 else np.dstack([seen] * 3), size, interpolation=cv2.INTER_AREA
    )
    if boxes:
        found = findings.detections[each][index]
        for people, colour in (
            (sample.boxes, GREEN),
            (found.xyxy[found.scores >= findings.thresholds[each]], BLUE),
        ):
            for box in people:
                draw_box(picture, box * scale, colour)
    return picture[..., ::-1]


def _grid(pictures: list[list[np.ndarray]], rows: Sequence[str], columns: Sequence[str]) -> Figure:
    height, width = pictures[0][0].shape[:2]
    side = 2.5  # inches
    size = (side * len(columns) + 0.3, side * min(height / width, 2) * len(rows) + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(rows), len(columns), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (row, column), axes in np.ndenumerate(panels):
        axes.imshow(pictures[row][column])
        if row == 0:
            axes.set_title(columns[column], fontsize=11, parse_math=False)
        if column == 0:
            axes.set_ylabel(rows[row], fontsize=11, parse_math=False)
    return figure
