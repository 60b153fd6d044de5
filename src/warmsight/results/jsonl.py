"""JSON Lines: a line for each frame, empty ones too."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from warmsight.datasets.parsing import filled_lines, stated_size
from warmsight.errors import InputError
from warmsight.results.frame_result import FrameResult
from warmsight.results.result_file import ResultFile, source_key, stated_class


def json_record(result: FrameResult) -> dict[str, Any]:
    """One line of JSON Lines, before it becomes text."""
    people = [
        {"box": box, "score": score} | ({} if track is None else {"track": track})
        for box, score, track in result.rows()
    ]
    record = {
        "source": result.source,
        "frame": result.frame,
        "time": result.seconds,
        "dropped": result.dropped,
        **result.stamps,
        "width": result.width,
        "height": result.height,
        "people": people,
    }
    return {key: value for key, value in record.items() if value is not None}


def entries(result: FrameResult) -> list[str]:
    return [json.dumps(json_record(result)) + "\n"]


def read(file: ResultFile, text: str) -> None:
    file.format, file.is_thresholded_by_default = "jsonl", True
    for line_number, line in filled_lines(text):
        try:
            record = json.loads(line)
            key = source_key(str(record["source"]), record.get("frame"), record.get("time"))
            if file.locations.setdefault(key, line_number) != line_number:
                raise ValueError(f"this frame already stands on line {file.locations[key]}")
            file.sizes[key] = stated_size(record.get("width"), record.get("height"))
            for person in record["people"]:
                file.add(key, person["box"], person["score"], corners=True, label=stated_class(person))
        except (json.JSONDecodeError, TypeError, RecursionError):
            problem = "expected a whole line as detect writes it (COCO results are one list, in [ ])"
            raise file.error(problem, line_number) from None
        except (KeyError, ValueError, OverflowError) as problem:
            raise file.error(problem, line_number) from None


def whole_lines(path: Path) -> Iterator[tuple[str, int, int, int]]:
    """For each line that was written to its end: source, frames so far, bytes so far and highest track."""
    size = 0
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.endswith(b"\n") and b'{"source"'.startswith(line[:9]):
                return
            size += len(line)
            try:
                record = json.loads(line)
                tracks = [person.get("track", 0) for person in record["people"]]
                yield record["source"], record["frame"] + 1, size, max(tracks, default=0)
            except (ValueError, TypeError, KeyError, AttributeError):
                raise InputError(
                    "cannot resume: this line is not one that detect wrote", path, number
                ) from None
