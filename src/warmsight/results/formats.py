"""The formats that `detect` writes, and the reader for any result file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from warmsight.datasets.parsing import read_text
from warmsight.errors import UsageError
from warmsight.results import coco, jsonl, tables, yolo
from warmsight.results.frame_result import FrameResult
from warmsight.results.result_file import ResultFile

SCORING_THRESHOLD = 0.01  # curves need the weak boxes too


@dataclass(frozen=True)
class ResultFormat:
    """A file is `head`, then every frame's entries with `between` among them, then `tail`."""

    entries: Callable[[FrameResult], list[str]]
    head: str = ""
    between: str = ""
    tail: str = ""
    threshold: float | None = None  # in place of the model's own
    is_folder: bool = False  # of a file for each frame
    numbers_frames: bool = False  # by their place among the sources
    follows_test_list: bool = False  # KAIST's frames get their numbers in its test list
    takes_label_ids: bool = False
    holds_one_sequence: bool = False


FORMATS = {
    "jsonl": ResultFormat(jsonl.entries),
    "csv": ResultFormat(tables.csv_entries, head=tables.CSV_HEADER),
    "csv-wide": ResultFormat(tables.wide_csv_entries, head=tables.WIDE_CSV_HEADER),
    "coco": ResultFormat(
        coco.entries,
        head="[",
        between=",",
        tail="\n]\n",
        threshold=SCORING_THRESHOLD,
        follows_test_list=True,
        takes_label_ids=True,
    ),
    "kaist": ResultFormat(
        tables.kaist_entries, threshold=SCORING_THRESHOLD, numbers_frames=True, follows_test_list=True
    ),
    "mot": ResultFormat(tables.mot_entries, numbers_frames=True, holds_one_sequence=True),
    "yolo": ResultFormat(yolo.entries, is_folder=True),
    "yolo-conf": ResultFormat(yolo.scored_entries, threshold=SCORING_THRESHOLD, is_folder=True),
}


def choose_format(name: str) -> ResultFormat:
    """Look a format up by the name that `--format` takes."""
    if name not in FORMATS:
        raise UsageError(f"unknown format {name}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def read_results(path: Path) -> ResultFile:
    """A file, or a folder with a file for each frame. The format is told by the content."""
    if path.is_dir():
        from warmsight.results import folder_reader  # detect starts without the label formats

        return folder_reader.read(path)
    if not path.exists():
        raise UsageError(f"there is no result file {path}")
    text, file = read_text(path, names_files=True), ResultFile(path)
    if re.match(r"\s*\[\s*[{\]]", text):
        coco.read(file, text)
    elif re.match(r"\s*\{", text):
        jsonl.read(file, text)
    else:
        tables.read(file, text)
    return file
