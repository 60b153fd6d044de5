"""What is read from a result file of any format."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from warmsight.datasets.folder import fold
from warmsight.datasets.parsing import is_number, number
from warmsight.errors import InputError

MAX_PIXELS = 1e9  # areas of larger boxes could overflow
CLASS_FIELD = re.compile(
    r"(?:(?:pred|predicted|object|obj)_?)?(?:class(?:es)?|cls|labels?|category|cat)_?(?:name|id|idx|index)?"
)
_IMAGE_FILE = re.compile(r"\.(png|jpe?g|tiff?|bmp)$", re.IGNORECASE)  # a field called name may hold one


class VideoFrame(NamedTuple):
    source: str
    frame: int  # from 0


FrameKey = str | int | VideoFrame


@dataclass
class ResultFile:
    """What a file says, before its frames are looked up. A location is a line, a JSON entry or a file."""

    path: Path
    format: str = "text"  # or mot, csv, jsonl, coco, yolo
    locations: dict[FrameKey, int] = field(default_factory=dict)  # where each frame first appears
    sizes: dict[FrameKey, tuple[int, int] | None] = field(default_factory=dict)
    keys: list[FrameKey] = field(default_factory=list)  # one for each row
    rows: list[tuple[float, ...]] = field(default_factory=list)  # x1, y1, x2, y2, score
    classes: list[str] = field(default_factory=list)  # one for each row: folded, and empty if it has none
    in_fractions: bool = False  # by its format's own rule
    is_thresholded_by_default: bool = False  # its writer leaves out weak boxes unless told otherwise
    notes: list[str] = field(default_factory=list)
    line_of: Callable[[int], int] = int
    frame_files: list[Path] = field(default_factory=list)  # by location, for a folder

    def add(
        self, key: FrameKey, box: Sequence[Any], score: Any, *, corners: bool, label: object = None
    ) -> None:
        """Add a row. `box` is two corners, or else a corner and a size. Raises ValueError for a bad one."""
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError("a box needs four numbers")
        left, top, right, bottom = map(number, box)
        if not corners:
            right, bottom = left + right, top + bottom
        if right < left or bottom < top:
            raise ValueError(f"the box has a negative size ({right - left:g} by {bottom - top:g})")
        if max(-left, -top, right, bottom) > MAX_PIXELS:
            raise ValueError("the box is far larger than any frame")
        name = "" if label is None else class_name(str(label))
        self.classes.append("" if name == "-1" else name)
        self.keys.append(key)
        self.rows.append((left, top, right, bottom, number(score)))

    def error(self, problem: object, location: int) -> InputError:
        """An error that names the file, and the line where there is one."""
        text = f"{problem} is missing" if isinstance(problem, KeyError) else str(problem)
        if self.frame_files:
            return InputError(text, self.frame_files[location])
        return InputError(text, self.path, self.line_of(location))


@lru_cache(maxsize=1024)
def class_name(text: str) -> str:
    """One spelling of a class's name or number, however it was typed."""
    name = fold(unicodedata.normalize("NFKC", text)).rstrip(".")
    return f"{float(name.replace(',', '.')):.15g}" if is_number(name) else name


def stated_class(row: Mapping[str, Any]) -> Any:
    """The class in a row or a JSON entry: its name, else its number; None if it has neither."""
    stated = [row[field] for field in _class_fields(tuple(row)) if row[field] not in (None, "")]
    names = [each for each in stated if not is_number(str(each)) and not _IMAGE_FILE.search(str(each))]
    return [*names, *stated, None][0]


@lru_cache(maxsize=64)
def _class_fields(fields: tuple[str, ...]) -> list[str]:
    found = [field for field in fields if CLASS_FIELD.fullmatch(field.lower())]
    return [*found, "name"] if found and "name" in fields else found  # as YOLOv5's tables have them


def source_key(source: str, frame: Any, time: Any) -> FrameKey:
    """A still is known by its name, and a video's frame also by its number."""
    index = whole_number(frame or 0)
    return VideoFrame(source, index) if index or time not in (None, "") else source


def whole_number(value: Any) -> int:
    if (result := number(value)) % 1:
        raise ValueError(f"the frame number {value} is not a whole number")
    return value if isinstance(value, int) else int(result)
