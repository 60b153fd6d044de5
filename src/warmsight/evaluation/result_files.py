"""Reading result files: KAIST and MOT text, COCO JSON, and the JSON Lines and CSV that `detect` writes."""

import csv
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from warmsight.datasets.parsing import filled_lines, number, parse_json, read_text, split_fields, stated_size
from warmsight.errors import InputError, UsageError

CORNERS, SIZES = ("x1", "y1", "x2", "y2"), ("x", "y", "w", "h")
COLUMNS_BY_COUNT = {
    6: ["frame", *SIZES, "score"],  # KAIST
    9: ["frame", "track", *SIZES, "score", "class", "visibility"],  # MOT
    10: ["frame", "track", *SIZES, "score", "world x", "world y", "world z"],
}
SYNONYMS = {"conf": "score", "confidence": "score", "image": "frame", "file": "source", "file_name": "source"}
MAX_PIXELS = 1e9  # areas of larger boxes could overflow


class VideoFrame(NamedTuple):
    source: str
    frame: int  # from 0


FrameKey = str | int | VideoFrame


@dataclass
class ResultFile:
    """What a file says, before its frames are looked up. A `place` is a line, or an entry of a JSON list."""

    path: Path
    format: str = "text"  # or mot, csv, jsonl, coco
    places: dict[FrameKey, int] = field(default_factory=dict)  # where each frame first appears
    sizes: dict[FrameKey, tuple[int, int] | None] = field(default_factory=dict)
    keys: list[FrameKey] = field(default_factory=list)  # one for each row
    rows: list[tuple[float, ...]] = field(default_factory=list)  # x1, y1, x2, y2, score
    line_of: Callable[[int], int] = int

    def add(self, key: FrameKey, box: Sequence[Any], score: Any, *, corners: bool) -> None:
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError("a box needs four numbers")
        left, top, right, bottom = map(number, box)
        if not corners:
            right, bottom = left + right, top + bottom
        if right < left or bottom < top:
            raise ValueError(f"the box has a negative size ({right - left:g} by {bottom - top:g})")
        if max(-left, -top, right, bottom) > MAX_PIXELS:
            raise ValueError("the box is far larger than any frame")
        self.keys.append(key)
        self.rows.append((left, top, right, bottom, number(score)))

    def error(self, problem: object, place: int) -> InputError:
        text = f"{problem} is missing" if isinstance(problem, KeyError) else str(problem)
        return InputError(text, self.path, self.line_of(place))


def read_results(path: Path, category: str | None = None) -> ResultFile:
    """The format is told by the content. `category` is the person's `category_id`, where COCO has several."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; give one file for each detector, with all its frames in it")
    if not path.exists():
        raise UsageError(f"there is no result file {path}")
    text, file = read_text(path, names_files=True), ResultFile(path)
    if re.match(r"\s*\[\s*[{\]]", text):
        _read_coco(file, text, category)
    elif re.match(r"\s*\{", text):
        _read_json_lines(file, text)
    else:
        _read_table(file, text)
    return file


def _read_coco(file: ResultFile, text: str, category: str | None) -> None:
    file.format, file.line_of = "coco", lambda index: _line_of_entry(text, index)
    entries = parse_json(text, file.path)
    categories = [_category(entry) for entry in entries]
    present = sorted(set(categories) - {None}, key=str)
    if present and (category not in present if category is not None else len(present) > 1):
        listed = ", ".join(map(str, present[:20]))
        raise UsageError(f"{file.path} has the category_id {listed}; say which is a person with --category")
    for index, entry in enumerate(entries):
        if category is not None and categories[index] not in (None, category):
            continue
        try:
            if not isinstance(entry, dict):
                raise ValueError("expected an object with image_id, bbox and score")
            key = _coco_key(entry["image_id"], entry.get("file_name"))
            file.places.setdefault(key, index)
            file.add(key, entry["bbox"], entry["score"], corners=False)
        except (KeyError, ValueError, OverflowError) as problem:
            raise file.error(problem, index) from None


def _category(entry: Any) -> str | None:
    category = entry.get("category_id") if isinstance(entry, dict) else None
    return None if category is None else str(category).removesuffix(".0")


def _coco_key(image_id: Any, file_name: Any) -> FrameKey:
    """A file's name says more than a number or a stem."""
    if not isinstance(file_name, str):
        return image_id if isinstance(image_id, str) else _whole(image_id)
    stem, _, frame = str(image_id).rpartition("/")
    return (
        VideoFrame(file_name, int(frame))
        if stem == PurePath(file_name).stem and frame.isdecimal()
        else file_name
    )


def _line_of_entry(text: str, index: int) -> int:
    decoder, gap, start = json.JSONDecoder(), re.compile(r"[\s,]*"), text.index("[") + 1
    for _ in range(index + 1):
        entry = gap.match(text, start).end()  # type: ignore[union-attr]
        start = decoder.raw_decode(text, entry)[1]
    return text.count("\n", 0, entry) + 1


def _read_json_lines(file: ResultFile, text: str) -> None:
    file.format = "jsonl"
    for line_number, line in filled_lines(text):
        try:
            record = json.loads(line)
            key = _source_key(str(record["source"]), record.get("frame"), record.get("time"))
            if file.places.setdefault(key, line_number) != line_number:
                raise ValueError(f"this frame already stands on line {file.places[key]}")
            file.sizes[key] = stated_size(record.get("width"), record.get("height"))
            for person in record["people"]:
                file.add(key, person["box"], person["score"], corners=True)
        except (json.JSONDecodeError, TypeError, RecursionError):
            problem = "expected a whole line as detect writes it (COCO results are one list, in [ ])"
            raise file.error(problem, line_number) from None
        except (KeyError, ValueError, OverflowError) as problem:
            raise file.error(problem, line_number) from None


def _source_key(source: str, frame: Any, time: Any) -> FrameKey:
    index = _whole(frame or 0)
    return VideoFrame(source, index) if index or time not in (None, "") else source


def _read_table(file: ResultFile, text: str) -> None:
    """Rows under a header that names the columns, or else in KAIST's or MOT's order."""
    columns: list[str] = []
    split: Callable[[str], list[str]] = split_fields
    title = None
    for line_number, line in filled_lines(text):
        try:
            if header := (not columns and _header(line)):
                columns, split = header
                file.format = "csv" if "source" in columns else "text"
                continue
            if line.startswith(("#", "%")) and file.format == "text":
                continue
            if not columns and re.match(r'\[?\{"|[{\[]$', line.strip()):
                raise ValueError("JSON starts here; remove the lines above it")
            if not columns and _is_title(line):
                title = title or line_number
                continue
            fields = split(line)
            if not (fields[0].lower() in columns and _header(line)):  # joined files repeat their header
                columns = columns or _columns_for(len(fields))
                _read_row(file, columns, fields, line_number)
        except (KeyError, ValueError, csv.Error) as problem:
            raise file.error(problem, line_number) from None
    if file.format == "text" and "track" in columns:
        file.format = "mot"
    if title and not columns:
        raise file.error("this is not KAIST or MOT text, COCO JSON, or what detect writes", title)


def _read_row(file: ResultFile, columns: list[str], fields: list[str], line_number: int) -> None:
    if any(fields[len(columns) :]) or len(fields) <= columns.index("score"):
        raise ValueError(f"expected {len(columns)} fields ({', '.join(columns)}), and found {len(fields)}")
    row = dict(zip(columns, fields, strict=False))
    if "source" in row:
        key = _source_key(row["source"], row.get("frame"), row.get("time"))
        file.sizes[key] = stated_size(row.get("width"), row.get("height"))
    else:
        key = _whole(row["frame"]) if _is_number(row["frame"]) else row["frame"]
    file.places.setdefault(key, line_number)
    corners = "x2" in row
    file.add(key, [row[name] for name in (CORNERS if corners else SIZES)], row["score"], corners=corners)


def _header(line: str) -> tuple[list[str], Callable[[str], list[str]]] | None:
    """The columns that a line names, and how the rows below it are split."""
    for delimiter in ",;\t| ":

        def split(row: str, delimiter: str = delimiter) -> list[str]:
            return [
                cell.strip() for cell in next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
            ]

        names = [SYNONYMS.get(name, name) for name in split(line.lstrip("#% ").lower())]
        if not {"w", "h", "x2"} & set(names):
            names = [{"width": "w", "height": "h"}.get(name, name) for name in names]
        if (
            "score" in names
            and {"source", "frame"} & set(names)
            and any(set(names) >= set(box) for box in (CORNERS, SIZES))
        ):
            return names, split
        if {"x1", "y1"} <= set(names) or {"x", "y"} <= set(names):
            raise ValueError("a header must name source or frame; x, y, w, h or x1, y1, x2, y2; and score")
    return None


def _columns_for(count: int) -> list[str]:
    if count not in COLUMNS_BY_COUNT:
        raise ValueError(
            f"expected frame, x, y, w, h, score, or MOT's 9 or 10 fields, and found {count} fields"
        )
    return COLUMNS_BY_COUNT[count]


def _is_title(line: str) -> bool:
    fields = re.split(r'[,;\s"]+', line.strip(' "'))
    return not _is_number(fields[0]) and sum(map(_is_number, fields)) < 4


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        float(text.replace(",", "."))
        return True
    return False


def _whole(value: Any) -> int:
    if (result := number(value)) % 1:
        raise ValueError(f"the frame number {value} is not a whole number")
    return value if isinstance(value, int) else int(result)
