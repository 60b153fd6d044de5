"""Label files as text, JSON, YAML and XML, with errors that name the file and the line."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warmsight.errors import InputError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_SNIFFED_BYTES = 1 << 16
_FEWEST_IN_ROW = 4  # numbers, as in a box
_UTF_16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")
_SIGNATURES = {
    ".json": {
        "kaist": r'"im_name"\s*:',
        "label-studio": r'"(from_name|(rectangle|polygon)labels|completed_by)"\s*:'
        r'|"/data/(upload/|local-files/)',
        "via": r'"(_via_settings|_via_img_metadata|regions)"\s*:',
        "labelme": r'"(shapes|imagePath)"\s*:',
        # FLIR's index.json has lists called annotations too, with other contents.
        "coco": r'(?s)"(images|categories)"\s*:\s*\[|\A(?=.*"annotations").*"(image_id|segmentation)"',
    },
    ".xml": {"cvat": r"<annotations[\s>]", "voc": r"<annotation[\s>]"},
    ".csv": {"via": r"(?i)region.shape.attributes"},
}


def sniff(path: Path) -> str | None:
    """The format that a label file's start shows."""
    signs = _SIGNATURES.get(path.suffix.lower(), {})
    if not signs or not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES).replace(b"\0", b"").decode("latin-1")
    return next((name for name, sign in signs.items() if re.search(sign, start)), None)


def read_text(path: Path, *, names_files: bool = False) -> str:
    """UTF-8 text. If it `names_files`, other bytes stay as they are, since a file's name can hold any."""
    with suppress(UnicodeDecodeError):
        text = path.read_text("utf-8-sig", errors="surrogateescape" if names_files else "strict")
        if not text.startswith(_UTF_16_MARKS):
            return text
    raise InputError("this is not UTF-8 text; save it as UTF-8", path)


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines that hold something. A leading tab may stand for an empty cell, so it stays."""
    return ((count, line) for count, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"\xa0\x1a'))


def read_lines(path: Path, *, names_files: bool = False) -> Iterator[tuple[int, str]]:
    """Numbered lines, without the blank ones and comments."""
    for line_number, line in filled_lines(read_text(path, names_files=names_files)):
        if not line.lstrip().startswith(("#", "%")):
            yield line_number, line.strip()


def first_line(path: Path, *, names_files: bool = False) -> str | None:
    """None if there is none, or if the file is no text: it may be anybody's log or note."""
    with suppress(InputError):
        for _, line in read_lines(path, names_files=names_files):
            return line
    return None


def read_names(path: Path, first: int = 0) -> dict[str, str]:
    """Class names by their numbers, from a file with a name on each line."""
    return {str(index): name for index, (_, name) in enumerate(read_lines(path), first)}


def split_fields(line: str) -> list[str]:
    """Fields between spaces, tabs or semicolons, or else between commas."""
    fields = re.split(r"[,;]?\s+|;", line.strip(",; \t"))
    return [field.strip("\"'") for field in (fields if len(fields) > 1 else fields[0].split(","))]


def number(value: Any) -> float:
    """A finite number, from a number or from text with a decimal point or comma."""
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError("a number is missing" if value is None else f"{value!r:.40} is not a number")
    return result


def is_number(text: str) -> bool:
    with suppress(ValueError):
        float(text.replace(",", "."))
        return True
    return False


def is_heading(line: str) -> bool:
    """Whether a line above a table of numbers is a title or a header, and not a row."""
    fields = re.split(r'[,;\s"]+', line.strip(' "'))
    return not is_number(fields[0]) and sum(map(is_number, fields)) < _FEWEST_IN_ROW


def is_set(flag: Any) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """A frame's size, or None where a labelling tool left it out or wrote zero."""
    size = (int(number(width or 0)), int(number(height or 0)))
    return size if min(size) > 0 else None


def read_json(path: Path) -> Any:
    return parse_json(path.read_bytes(), path)


def parse_json(content: str | bytes, path: Path) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON ({error.msg})", path, error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error})", path) from None


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML file's keys, in lower case; none if it holds something else."""
    import yaml  # slow to load, and detect needs only this module's text

    try:
        content = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(f"this is not valid YAML ({problem})", path, mark and mark.line + 1) from None
    return {str(key).lower(): value for key, value in content.items()} if isinstance(content, dict) else {}


def read_xml(path: Path) -> "Element":
    """Parse XML, and refuse any that declares entities."""
    from xml.etree import ElementTree

    import defusedxml.ElementTree

    content = path.read_bytes().lstrip()
    # The guarded parser is several times slower, and a declaration needs "<!" (with zero bytes, in UTF-16).
    may_declare = b"<!" in content or b"\0" in content
    try:
        return (defusedxml.ElementTree if may_declare else ElementTree).fromstring(content)
    except defusedxml.DefusedXmlException:
        raise InputError("this XML declares entities, which are never expanded; remove them", path) from None
    except ElementTree.ParseError as error:
        problem = str(error).partition(":")[0]
        raise InputError(f"this is not valid XML ({problem})", path, error.position[0]) from None
    except (ValueError, LookupError) as error:
        raise InputError(f"this XML cannot be read ({error}); save it as UTF-8", path) from None
