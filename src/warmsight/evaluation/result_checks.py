"""Signs that a result file does not mean what it seems to. They give notes, and never change a score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from warmsight.boxes import iou
from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.evaluation.comparison import frames_by_condition
from warmsight.evaluation.matching import FrameBoxes, close_pairs

ENOUGH_BOXES = 10  # fewer say too little about a pattern
HIGH_THRESHOLD = 0.2  # with no score below this, the weak boxes were dropped
POOR_FIT = 0.2  # of the best boxes, or fewer, overlap a label
FEW_FRAMES = 0.25  # of the frames with people, or fewer, have a detection
SHIFT_GAIN = 1.25  # times as many labels must be overlapped in the neighbouring frames
WHOLE_SHIFT = 0.9  # if shifting every frame gains this share of the most, the whole file is off


class Fit(NamedTuple):
    """How many labels a result's best boxes overlap, of how many they could."""

    hits: int  # labels that one of the best boxes overlaps by half
    possible: int

    @property
    def is_poor(self) -> bool:
        return self.possible > 0 and self.hits <= POOR_FIT * self.possible


def all_labels(samples: Sequence[Sample]) -> FrameBoxes:
    """People and ignore regions alike."""
    return FrameBoxes.join([np.vstack([sample.boxes, sample.ignore]) for sample in samples])


def fit(boxes: FrameBoxes, scores: np.ndarray, labels: FrameBoxes) -> Fit:
    """How well the best boxes fit, taking as many as there are labels in the frames that have any box."""
    within_reach = int(np.isin(labels.frames, boxes.frames).sum())
    best = boxes[np.argsort(-scores, kind="stable")[:within_reach]]
    return Fit(len(np.unique(close_pairs(best, labels, iou)[1])), len(best))


def poor_fit(samples: Sequence[Sample], detections: Sequence[Detections]) -> Iterator[str]:
    """The boxes may be for other frames, or for another size."""
    boxes = FrameBoxes.join([people.xyxy for people in detections])
    own = fit(boxes, np.concatenate([people.scores for people in detections]), all_labels(samples))
    if own.is_poor:
        yield (
            f"only {own.hits} of its best {own.possible} boxes fit a label; check that they are for these "
            "very frames at this size, and that the labels are right"
        )


def empty_conditions(samples: Sequence[Sample], detections: Sequence[Detections]) -> Iterator[str]:
    """A file may hold only the day or only the night."""
    counts = np.array([len(people) for people in detections])
    for condition, chosen in frames_by_condition(samples).items():
        if not counts[chosen].any():
            frames = "frames" if condition == "all" else f"{condition} frames"
            yield f"it has no detections in any of the {chosen.sum()} {frames}, so everyone there is missed"
            if condition == "all":
                return


def few_frames(samples: Sequence[Sample], detections: Sequence[Detections]) -> Iterator[str]:
    """A detector that was run on a part of the frames seems to miss nearly everyone."""
    covered = sum(len(people) > 0 for people in detections)
    peopled = sum(len(sample.boxes) > 0 for sample in samples)
    if peopled >= ENOUGH_BOXES and 0 < covered < FEW_FRAMES * peopled:
        yield (
            f"it has detections in only {covered} frames, and {peopled} hold people; "
            "if it was run on a part of the frames, name that part with --split"
        )


def high_threshold(detections: Sequence[Detections]) -> Iterator[str]:
    """`detect` drops weak boxes by default, and the curves need them."""
    scores = np.concatenate([people.scores for people in detections])
    if len(scores) >= 2 * ENOUGH_BOXES and HIGH_THRESHOLD <= scores.min() < scores.max():
        yield f"it has no score below {scores.min():.2f}; detect with --threshold 0.01 to score whole curves"


def misnumbering(
    samples: Sequence[Sample], detections: Sequence[Detections], order: list[int]
) -> Iterator[str]:
    """Compare how the best boxes fit their own frames and the neighbouring ones."""
    labels = all_labels([samples[n] for n in order])
    scores = np.concatenate([detections[n].scores for n in order])
    boxes = FrameBoxes.join([detections[n].xyxy for n in order])
    best = boxes[np.argsort(-scores)[: len(labels)]]

    def fits(shift: int) -> np.ndarray:
        """How many labels are overlapped, from each frame to the end."""
        shifted = FrameBoxes(best.xyxy, (best.frames + shift) % len(order))
        overlapped = np.unique(close_pairs(shifted, labels, iou)[1])
        per_frame = np.bincount((labels.frames[overlapped] - shift) % len(order), minlength=len(order))
        return per_frame[::-1].cumsum()[::-1]

    own = fits(0)
    for shift, way in ((-1, "before"), (1, "after")):
        moved = fits(shift)
        gain = moved - own
        start = 0 if gain[0] >= WHOLE_SHIFT * gain.max() else int(gain.argmax())
        # A frame lost in the middle shifts only the rest; a short stretch needs more proof than the whole.
        if moved[start] >= SHIFT_GAIN * own[start] + (ENOUGH_BOXES if start else 2):
            where = f" from about {samples[order[start]].name} on" if start else ""
            yield (
                f"its frames seem numbered one off{where}: the boxes fit {moved[start]} labels in the frame "
                f"{way}, and {own[start]} in their own (KAIST and MOT text count from 1, COCO JSON from 0)"
            )
            return
