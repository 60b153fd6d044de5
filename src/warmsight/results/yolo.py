"""Results as the lines of YOLO's label files. `folder_writer` and `folder_reader` handle the files."""

from warmsight.boxes import clip
from warmsight.datasets.formats.yolo_lines import label_text
from warmsight.results.frame_result import FrameResult


def entries(result: FrameResult) -> list[str]:
    """Label lines. Training and labelling tools refuse any with a score."""
    size = (result.width, result.height)
    return label_text(clip(result.people.xyxy, *size), size).splitlines(keepends=True)


def scored_entries(result: FrameResult) -> list[str]:
    lines = zip(entries(result), result.people.scores, strict=True)
    return [f"{line.rstrip()} {score:.6f}\n" for line, score in lines]
