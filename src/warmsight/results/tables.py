"""Results with a row for each person: CSV, and KAIST's and MOT's text."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from warmsight.datasets.classes import PERSON_NAMES
from warmsight.datasets.parsing import filled_lines, is_heading, is_number, split_fields, stated_size
from warmsight.results.frame_result import FrameResult
from warmsight.results.result_file import ResultFile, class_name, source_key, stated_class, whole_number

CSV_HEADER = "source,frame,time,width,height,x1,y1,x2,y2,score,track\r\n"
WIDE_CSV_HEADER = CSV_HEADER.rstrip() + ",clock,captured,latitude,longitude,altitude\r\n"
CORNERS, SIZES = ("x1", "y1", "x2", "y2"), ("x", "y", "w", "h")
COLUMNS_BY_COUNT = {
    6: ["frame", *SIZES, "score"],  # KAIST
    9: ["frame", "track", *SIZES, "score", "class", "visibility"],  # MOT
    10: ["frame", "track", *SIZES, "score", "world x", "world y", "world z"],
}
SYNONYMS = {
    "conf": "score",
    "confidence": "score",
    "image": "frame",
    "file": "source",
    "file_name": "source",
    "filename": "source",
    "xmin": "x1",
    "ymin": "y1",
    "xmax": "x2",
    "ymax": "y2",
}
# These stand for the frame only where no other column does, as beside one they may be a mere count.
OTHER_FRAME_COLUMNS = {
    **dict.fromkeys(["image_path", "image_name", "image_file", "file_path", "path", "img"], "source"),
    **dict.fromkeys(["frame_id", "frame_number", "image_id"], "frame"),
}
POSSIBLE_CLASS_COLUMNS = (
    "name",
    "type",
    "object",
    "object_name",
    "object_type",
)  # classes, if one holds "person"


def csv_entries(result: FrameResult, further: Sequence[object] = ()) -> list[str]:
    # A spreadsheet would run =1+1.png as a formula; ./=1+1.png is text, and still names the same file.
    source = f"./{result.source}" if result.source[:1] in "=+-@\t\r\n " else result.source
    place = [source, result.frame, result.seconds, result.width, result.height]
    text = io.StringIO()
    csv.writer(text).writerows([*place, *box, score, track, *further] for box, score, track in result.rows())
    return [text.getvalue()]


def wide_csv_entries(result: FrameResult) -> list[str]:
    position = result.stamps["gps"].values() if "gps" in result.stamps else [None] * 3
    return csv_entries(result, [result.stamps.get("clock"), result.stamps.get("captured"), *position])


def kaist_entries(result: FrameResult) -> list[str]:
    return [_line(result.number, *box, f"{score:.6f}") for box, score, _ in result.rows(as_xywh=True)]


def mot_entries(result: FrameResult) -> list[str]:
    return [
        _line(result.number, track or -1, *box, f"{score:.6f}", -1, -1, -1)
        for box, score, track in result.rows(as_xywh=True)
    ]


def _line(*fields: object) -> str:
    return ",".join(map(str, fields)) + "\n"


def read(file: ResultFile, text: str) -> None:
    """Rows under a header that names the columns, or else in KAIST's or MOT's order."""
    columns: list[str] = []
    split: Callable[[str], list[str]] = split_fields
    title = header_line = None
    possible_classes: dict[str, list[str]] = defaultdict(list)
    for line_number, line in filled_lines(text):
        try:
            if not columns and (header := _header(line)):
                columns, split, file.format = header
                header_line = line
                file.is_thresholded_by_default = file.format == "csv"
                continue
            if line.startswith(("#", "%")) and file.format != "csv":
                continue
            if not columns and re.match(r'\[?\{"|[{\[]$', line.strip()):
                raise ValueError("JSON starts here; remove the lines above it")
            if not columns and is_heading(line):
                title = title or line_number
                continue
            fields = split(line)
            # Joined files repeat their header.
            if line != header_line and not (fields[0].lower() in columns and _header(line)):
                columns = columns or _columns_for(len(fields))
                _read_row(file, columns, fields, line_number)
                for name, cell in zip_longest(columns, fields, fillvalue=""):
                    if name in POSSIBLE_CLASS_COLUMNS:
                        possible_classes[name].append(class_name(cell))
        except (KeyError, ValueError, csv.Error) as problem:
            raise file.error(problem, line_number) from None
    if not any(file.classes):
        with_people = (cells for cells in possible_classes.values() if PERSON_NAMES.intersection(cells))
        file.classes = next(with_people, file.classes)
    if file.format == "text" and "track" in columns:
        file.format = "mot"
    if title and not columns:
        raise file.error("this is not KAIST or MOT text, COCO JSON, or what detect writes", title)


def _read_row(file: ResultFile, columns: list[str], fields: list[str], line_number: int) -> None:
    if any(fields[len(columns) :]) or len(fields) <= columns.index("score"):
        raise ValueError(f"expected {len(columns)} fields ({', '.join(columns)}), and found {len(fields)}")
    row = dict(zip(columns, fields, strict=False))
    if "source" in row:
        key = source_key(row["source"], row.get("frame"), row.get("time"))
        file.sizes[key] = stated_size(row.get("width"), row.get("height"))
    else:
        key = whole_number(row["frame"]) if is_number(row["frame"]) else row["frame"]
    file.locations.setdefault(key, line_number)
    corners = "x2" in row
    label = stated_class(row)
    if {class_name(row.get(axis, "")) for axis in ("world y", "world z")} == {"-1"}:
        label = row["world x"]  # with no place in the world, trackers put the class here
    box = [row[name] for name in (CORNERS if corners else SIZES)]
    file.add(key, box, row["score"], corners=corners, label=label)


class _Header(NamedTuple):
    columns: list[str]
    split: Callable[[str], list[str]]  # for the rows below it
    format: str


def _header(line: str) -> _Header | None:
    """None if the line names no columns."""
    for delimiter in ",;\t| ":
        split = partial(_split_at, delimiter)
        written = [re.sub(r"[\s-]+", "_", name) for name in split(line.lstrip("#% ").lower())]
        columns = _standard_names(written)
        names = set(columns)
        has_box = names >= set(CORNERS) or names >= set(SIZES)
        if has_box and "score" in names and "source" in names:
            return _Header(columns, split, "csv")
        if has_box and "score" in names and "frame" in names:
            are_coco_ids = written[columns.index("frame")] == "image_id"
            return _Header(columns, split, "coco" if are_coco_ids else "text")
        if {"x1", "y1"} <= names or {"x", "y"} <= names:
            raise ValueError("a header must name source or frame; x, y, w, h or x1, y1, x2, y2; and score")
    return None


def _split_at(delimiter: str, line: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _standard_names(written: list[str]) -> list[str]:
    names = [SYNONYMS.get(name, name) for name in written]
    further = {}
    if not {"w", "h", "x2"} & set(names):  # else width and height are the frame's
        further = {"width": "w", "height": "h"}
    if not {"source", "frame"} & set(names):
        present = [name for name in OTHER_FRAME_COLUMNS if name in names]
        further |= {name: OTHER_FRAME_COLUMNS[name] for name in present[:1]}
    return [further.get(name, name) for name in names]


def _columns_for(count: int) -> list[str]:
    if count not in COLUMNS_BY_COUNT:
        raise ValueError(
            f"expected frame, x, y, w, h, score, or MOT's 9 or 10 fields, and found {count} fields"
        )
    return COLUMNS_BY_COUNT[count]
