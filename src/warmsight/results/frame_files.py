"""Results as a folder with a text file for each frame."""

from warmsight.boxes import clip
from warmsight.datasets.formats.yolo_lines import label_text
from warmsight.results.frame_result import FrameResult


def yolo_entries(result: FrameResult) -> list[str]:
    """Label lines. Training and labelling tools refuse any with a score."""
    size = (result.width, result.height)
    return label_text(clip(result.people.xyxy, *size), size).splitlines(keepends=True)


def scored_yolo_entries(result: FrameResult) -> list[str]:
    lines = zip(yolo_entries(result), result.people.scores, strict=True)
    return [f"{line.rstrip()} {score:.6f}\n" for line, score in lines]
