"""The paper's Figures 2 and 7: test frames as each arm sees them, and what its detector finds there."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from warmsight.datasets import Sample
from warmsight.datasets.pixels import read_frame
from warmsight.evaluation.comparison import frames_by_condition
from warmsight.models.model import load_model
from warmsight.reports.drawing import GREEN, draw_box
from warmsight.reports.page import printable
from warmsight.saliency.pipeline import detector_input
from warmsight.study.arms import Arm
from warmsight.study.detection_files import read_detections
from warmsight.study.plan import Plan

EXAMPLES = 4
PANEL_PIXELS = 320  # wide
PANEL_INCHES = 2.5
TITLE_INCHES = 0.3
BLUE = (255, 170, 60)


def example_figures(plan: Plan) -> tuple[Figure, Figure]:
    """The inputs, and the same with the boxes of each arm's first seed."""
    samples, arms = plan.splits.test.samples, plan.design.arms
    chosen = example_frames(samples)
    names = [printable(samples[index].name) for index in chosen]
    titles = [arm.title for arm in arms]
    inputs = [[_input_panel(plan, arm, samples[index]) for index in chosen] for arm in arms]
    boxed = [_with_boxes(plan, arm, chosen, panels) for arm, panels in zip(arms, inputs, strict=True)]
    return _grid(list(zip(*inputs, strict=True)), names, titles), _grid(boxed, titles, names)


def example_frames(samples: Sequence[Sample]) -> list[int]:
    """Frames with people, evenly spaced in each condition. The results play no part in the choice."""
    _, *conditions = frames_by_condition(samples).values()
    has_people = np.array([len(sample.boxes) > 0 for sample in samples])
    groups = [frames for chosen in conditions if len(frames := np.flatnonzero(chosen & has_people))]
    groups = groups[:EXAMPLES] or [np.flatnonzero(has_people)]
    count = EXAMPLES // len(groups)
    middles = (np.arange(count) + 0.5) / count
    return list(
        dict.fromkeys(int(frames[int(share * len(frames))]) for frames in groups for share in middles)
    )


def _input_panel(plan: Plan, arm: Arm, sample: Sample) -> np.ndarray:
    """(h, PANEL_PIXELS, 3) BGR."""
    saliency = plan.test_maps(arm.maps, plan.splits.name)(sample) if arm.maps else None
    seen = detector_input(read_frame(sample), saliency, arm.input)
    width, height = sample.size
    size = (PANEL_PIXELS, max(round(height * PANEL_PIXELS / width), 1))
    panel = cv2.resize(seen, size, interpolation=cv2.INTER_AREA)
    return panel if panel.ndim == 3 else cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR)


def _with_boxes(plan: Plan, arm: Arm, chosen: list[int], panels: list[np.ndarray]) -> list[np.ndarray]:
    seed = plan.design.seeds[0]
    threshold = load_model(plan.root / plan.detector_stage(arm, seed)).manifest.threshold
    detections = read_detections(plan.root / plan.results_stage(arm, seed, plan.splits.name))
    panels = [panel.copy() for panel in panels]
    for index, panel in zip(chosen, panels, strict=True):
        sample, found = plan.splits.test.samples[index], detections[index]
        for boxes, colour in ((sample.boxes, GREEN), (found.xyxy[found.scores >= threshold], BLUE)):
            for box in boxes:
                draw_box(panel, box * PANEL_PIXELS / sample.size[0], colour)
    return panels


def _grid(pictures: Sequence[Sequence[np.ndarray]], rows: Sequence[str], columns: Sequence[str]) -> Figure:
    height, width = pictures[0][0].shape[:2]
    row_inches = PANEL_INCHES * min(height / width, 2)
    size = (PANEL_INCHES * len(columns) + TITLE_INCHES, row_inches * len(rows) + TITLE_INCHES)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(rows), len(columns), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (row, column), axes in np.ndenumerate(panels):
        axes.imshow(pictures[row][column][..., ::-1])
        if row == 0:
            axes.set_title(columns[column], fontsize=11, parse_math=False)
        if column == 0:
            axes.set_ylabel(rows[row], fontsize=11, parse_math=False)
    return figure
