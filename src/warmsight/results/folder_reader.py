"""Reading a folder of text files: one for each frame (YOLO, the KAIST kit) or for each sequence (MOT)."""

from contextlib import suppress
from pathlib import Path

from warmsight.datasets.folder import walk
from warmsight.datasets.formats.yolo import CLASS_LIST, NOT_LABELS
from warmsight.datasets.formats.yolo_lines import LARGEST_FRACTION, read_line
from warmsight.datasets.frame_names import name_in_sequence
from warmsight.datasets.parsing import (
    is_heading,
    is_number,
    number,
    read_lines,
    read_names,
    read_text,
    split_fields,
)
from warmsight.errors import InputError, UsageError
from warmsight.results import kaist, tables
from warmsight.results.result_file import ResultFile

NO_SCORES = (
    "it has no scores, so the curves have a single point; "
    "write it with save_conf=True, or with detect --format yolo-conf"
)


def read(folder: Path) -> ResultFile:
    """The first row tells the layout of all."""
    files = [
        file for file in walk(folder) if file.suffix.lower() == ".txt" and file.name.lower() not in NOT_LABELS
    ]
    if not files:
        raise UsageError(
            f"{folder} holds no .txt files; give a result file, or a folder with one for each frame. "
            f"{_how_to_compare(folder)}"
        )
    results = ResultFile(folder, frame_files=files)
    rows = [
        (place, line_number, split_fields(line))
        for place, file in enumerate(files)
        for line_number, line in read_lines(file)
        if not is_heading(line)
    ]
    first = rows[0][2] if rows else []
    in_pixels = any(map(_is_past_a_fraction, first[1:5]))
    if in_pixels and len(first) in (9, 10):
        return _read_sequences(results)
    keys = [str(file.absolute().with_suffix("")) for file in files]
    results.locations = {key: place for place, key in enumerate(keys)}
    if not in_pixels:
        results.format, results.in_fractions, results.is_thresholded_by_default = "yolo", True, True
    names = read_names(folder / CLASS_LIST) if (folder / CLASS_LIST).is_file() else {}
    untracked = _length_without_track([fields for _, _, fields in rows])
    for place, line_number, fields in rows:
        try:
            if in_pixels:
                _add_corners(results, keys[place], fields, names)
            else:
                _add_yolo_line(results, keys[place], fields[:untracked], names)
        except ValueError as problem:
            advice = ""
            if in_pixels and is_number(first[0]):  # which may be a frame's, and not a class's
                advice = f". A folder is read as one file for each frame. {_how_to_compare(folder)}"
            raise InputError(f"{problem}{advice}", files[place], line_number) from None
    return results


def _how_to_compare(folder: Path) -> str:
    return f"To compare the files in it, give {folder / '*'}"


def _length_without_track(rows: list[list[str]]) -> int | None:
    """For boxes that end with a track's number. Those in frames before any track is sure have none."""
    longest = max(map(len, rows), default=0)
    are_tracks = all(fields[-1].isdecimal() for fields in rows if len(fields) == longest)
    return longest - 1 if longest in (6, 7) and are_tracks else None


def _is_past_a_fraction(field: str) -> bool:
    with suppress(ValueError):  # it is reported when its row is read
        return abs(number(field)) > LARGEST_FRACTION
    return False


def _add_yolo_line(results: ResultFile, key: str, fields: list[str], names: dict[str, str]) -> None:
    line = read_line(fields)
    lacked_scores = NO_SCORES in results.notes
    if results.rows and (line.score is None) != lacked_scores:
        raise ValueError("some rows have a score, and some have none")
    if line.score is None and not lacked_scores:
        results.notes.append(NO_SCORES)
    score = 1 if line.score is None else line.score
    results.add(key, line.box().tolist(), score, corners=True, label=names.get(line.label, line.label))


def _add_corners(results: ResultFile, key: str, fields: list[str], names: dict[str, str]) -> None:
    if len(fields) != 6:
        raise ValueError(f"expected class, x1, y1, x2, y2 and score, and found {len(fields)} values")
    label, *corners, score = fields
    offset = kaist.kit_offset(key)
    box = [number(edge) + offset for edge in corners]
    results.add(key, box, score, corners=True, label=names.get(label, label))


def _read_sequences(results: ResultFile) -> ResultFile:
    for place, file in enumerate(results.frame_files):
        own = ResultFile(file)
        tables.read(own, read_text(file))
        sequence = str(file.absolute().with_suffix(""))
        keys = [name_in_sequence(sequence, key - 1) if isinstance(key, int) else key for key in own.keys]
        results.locations.update(dict.fromkeys(keys, place))
        results.keys += keys
        results.rows += own.rows
        results.classes += own.classes
    return results
