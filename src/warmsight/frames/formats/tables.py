"""Temperatures as text: a line for each row of pixels, or for each whole frame of a small sensor."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.layouts import FLATTENED, MIN_SENSOR_BYTES, SENSORS, as_frames, holds_flattened_frames
from warmsight.frames.limits import check_size

MAX_BYTES = 500_000_000
FEWEST = 12  # columns and rows
SEPARATORS = ";\t|, "  # a comma may be a decimal mark, so it comes late
UNIT = re.compile(r"\s*[°\ufffd]?\s*[CFK]$|\s*°$")
MISSING = float("nan")  # told by its identity from a NaN that is written out
NO_VALUE = ("", "na", "n/a", "#n/a", "null", "none", "-", "--")
NOT_A_TABLE = f"not a table of temperatures, which has at least {FEWEST} lines of {FEWEST} numbers"
MIN_NUMBERED_SHARE = 0.9  # of a column that counts up; it may start again with each frame
SAMPLE_ROWS = 256
MAX_NEAR_TO_FAR = 1.5  # in a picture, the step to the next column against those to later ones
MAX_ACROSS_TO_DOWN = 50  # and against that to the next row
BREAK_FACTOR, BREAK_QUANTILE = 2, 0.9  # between frames, rows differ by this many times that quantile within

# For a file that nobody has named.
PEEK_CHARACTERS, PEEK_LINES, PEEK_ROWS = 1 << 17, 200, 24
MIN_UNNAMED_COLUMNS = 32  # the narrowest sensor's


class Row(NamedTuple):
    line: int
    values: np.ndarray  # NaN for empty cells and labels
    texts: dict[int, str]  # the cells that are no numbers, by column
    follows_gap: bool  # an empty line
    follows_title: bool  # such as "Frame 2", on a line of its own or in the first cell


def table_frames(path: Path) -> Iterator[np.ndarray]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"a table may have up to {MAX_BYTES:,} bytes; split it, or save it as .npy", path)
    with _open(path) as file:
        rows = list(_rows(file))
    table = _without_labels(_joined(rows, path))
    for flattened in (table, table[:, 1:], table[:, 2:], table[:, :-1]):  # loggers add a time or a count
        if holds_flattened_frames(flattened):
            yield from as_frames(flattened)
            return
    if min(table.shape) < FEWEST:
        raise InputError(NOT_A_TABLE, path)
    if not _is_like_a_picture(table):
        raise InputError(
            "its columns are unlike each other, so it is no picture; "
            "if commas stand both in and between its numbers, export it with semicolons",
            path,
        )
    height = _frame_height(table, rows)
    check_size(table.shape[1], height, path)
    whole, rest = divmod(len(table), height)
    yield from table[: whole * height].reshape(whole, height, -1)
    if rest:
        raise InputError(f"the last frame has {rest} rows, and others have {height}", path, rows[-rest].line)


def looks_like_table(path: Path) -> bool:
    """Whether a text file starts like a picture, as labels, results, logs and notes do not."""
    if path.stat().st_size < MIN_SENSOR_BYTES:
        return False
    with _open(path) as file:
        lines = file.read(PEEK_CHARACTERS).splitlines()[:PEEK_LINES]
    rows = list(islice(_rows(lines), PEEK_ROWS))
    width = len(rows[0].values) if rows else 0
    table = np.array([row.values for row in rows if len(row.values) == width])
    if width < MIN_UNNAMED_COLUMNS or 2 * len(table) < len(rows) or _is_like_yolo(table):
        return False
    return width >= min(FLATTENED) or (len(table) > 2 and _is_like_a_picture(table[:, 1:]))


def _is_like_yolo(table: np.ndarray) -> bool:
    """Whether each row is a class number, then fractions of the frame, and perhaps a track."""
    classes, fractions = table[:, 0], table[:, 1:-1]
    return (classes == classes.round()).all() and not (np.abs(fractions) > 2).any()


def _open(path: Path) -> TextIO:
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors="replace")


def _rows(lines: Iterable[str]) -> Iterator[Row]:
    """The lines of numbers, without titles, settings and column numbers."""
    separator, follows_gap, follows_title = None, False, False
    for number, line in enumerate(lines, 1):
        if not line.strip(SEPARATORS + '"\n'):
            follows_gap = True
            continue
        line = unicodedata.normalize("NFKC", line)  # wide digits, and signs such as ℃
        chosen = separator or _find_separator(line)
        cells = _cells(line, chosen) if chosen else []
        values = _values(cells)
        texts = {column: cells[column] for column, value in enumerate(values) if value is None}
        # A row that is cut short, or that has no data, must not pass for a title.
        is_bare = len(values) > 1 and not texts and not follows_title and "" not in cells
        if not (is_bare or _is_row(values)) or _counts_up(values):
            follows_title = True
            continue
        yield Row(number, np.array(values, np.float32), texts, follows_gap, follows_title or 0 in texts)
        separator, follows_gap, follows_title = chosen, False, False


def _find_separator(line: str) -> str | None:
    return next((each for each in SEPARATORS if _is_row(_values(_cells(line, each)))), None)


def _is_row(values: list[float | None]) -> bool:
    numbers = sum(value is not None and value is not MISSING for value in values)
    return numbers >= max(FEWEST, values.count(None))


def _cells(line: str, separator: str) -> list[str]:
    if separator not in line:
        return []
    if separator == " ":
        return line.replace("[", " ").replace("]", " ").split()
    return [cell.strip(" []") for cell in next(csv.reader([line.rstrip("\n")], delimiter=separator))]


def _values(cells: list[str]) -> list[float | None]:
    try:
        return [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return list(map(_value, cells))


def _value(cell: str) -> float | None:
    cell = cell.strip()
    if cell.lower() in NO_VALUE:
        return MISSING
    try:
        return float(UNIT.sub("", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _counts_up(values: list[float | None]) -> bool:
    """Whether these are the numbers of the columns."""
    numbers = np.array(values, float)
    numbers = numbers[np.isfinite(numbers)]
    return len(numbers) >= FEWEST and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _joined(rows: list[Row], path: Path) -> np.ndarray:
    if not rows:
        raise InputError(NOT_A_TABLE, path)
    filled = [len(row.values) - int(np.isfinite(row.values)[::-1].argmax()) for row in rows]
    width = max(filled)
    for row, length in zip(rows, filled, strict=True):
        if len(row.values) < width:
            usual = int(np.median(filled))
            line, length = (rows[filled.index(width)].line, width) if usual < width else (row.line, length)
            raise InputError(f"this row has {length} values, and others have {usual}", path, line)
    table = np.array([row.values[:width] for row in rows])
    has_numbers = np.isfinite(table).any(axis=0)
    for row in rows:
        for column, text in row.texts.items():
            if column < width and has_numbers[column]:  # labels have columns of their own
                raise InputError(f"{text[:40]!r} in column {column + 1} is not a number", path, row.line)
    return table


def _without_labels(table: np.ndarray) -> np.ndarray:
    """Without leading columns that are empty, or that name or number the rows."""
    for _ in range(2):
        first = table[:, 0]
        starts_a_count = len(first) >= FEWEST and first[0] in (0, 1)
        is_numbering = starts_a_count and np.mean(np.diff(first) == 1) > MIN_NUMBERED_SHARE
        if is_numbering or np.isnan(first).all():
            table = table[:, 1:]
    return table


def _is_like_a_picture(table: np.ndarray) -> bool:
    """Whether a value is as like the next one as those a little further on, and those below it."""
    sample = table[:: len(table) // SAMPLE_ROWS + 1]
    across, *further = (_mean_step(sample[:, gap:], sample[:, :-gap]) for gap in (1, 2, 3))
    top = table[: SAMPLE_ROWS + 1]
    down = _mean_step(top[1:], top[:-1])
    return across <= MAX_NEAR_TO_FAR * min(further) and across <= MAX_ACROSS_TO_DOWN * down


def _frame_height(table: np.ndarray, rows: list[Row]) -> int:
    """The rows of each frame: up to a title, or to a gap or a sensor's last row where the picture breaks."""
    titles = [index for index, row in enumerate(rows) if row.follows_title and index]
    if titles and titles[0] >= FEWEST and titles == list(range(titles[0], len(rows), titles[0])):
        is_whole = len(rows) % titles[0] == 0
        if is_whole or len(titles) > 1 or _breaks_at(table, titles[0]):
            return titles[0]
    gaps = [index for index, row in enumerate(rows) if row.follows_gap and index]
    known = [height for height, width in SENSORS if width == table.shape[1]]
    for height in [*gaps[:1], *known]:
        if FEWEST <= height < len(rows) and len(rows) % height == 0:
            is_regular = len(gaps) > 1 and gaps == list(range(height, len(rows), height))
            if is_regular or _breaks_at(table, height):
                return height
    return len(rows)


def _breaks_at(table: np.ndarray, row: int) -> bool:
    *inside, across = (_mean_step(table[index], table[index + 1]) for index in range(row))
    return bool(across > BREAK_FACTOR * np.quantile(inside, BREAK_QUANTILE))


def _mean_step(first: np.ndarray, second: np.ndarray) -> float:
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.abs(first - second)
    return float(np.mean(steps[np.isfinite(steps)], dtype=float)) if np.isfinite(steps).any() else 0.0
