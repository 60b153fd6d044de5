"""The five forms in which `detect` writes its results."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Self

from warmsight.boxes import xyxy_to_xywh
from warmsight.detection.detections import Detections

if TYPE_CHECKING:
    from warmsight.frames.reading import Frame


@dataclass(frozen=True)
class FrameResult:
    """What is written about one frame."""

    source: str
    frame: int  # from 0, within its source
    number: int  # from 1, within the whole job, or within KAIST's test list
    width: int
    height: int
    people: Detections
    time: float | None = None  # seconds, for video
    dropped: int | None = None  # frames of a live stream passed over so far
    in_kaist_test: bool = False

    @classmethod
    def of(cls, frame: "Frame", people: Detections, number: int, in_kaist_test: bool = False) -> Self:
        height, width = frame.grey.shape
        return cls(
            frame.source, frame.index, number, width, height, people, frame.time, frame.dropped, in_kaist_test
        )


@dataclass(frozen=True)
class ResultFormat:
    """A file is `head`, then every frame's entries with `between` among them, then `tail`."""

    entries: Callable[[FrameResult], list[str]]
    head: str = ""
    between: str = ""
    tail: str = ""
    threshold: float | None = None  # formats made for scoring need the weak boxes too


def json_record(result: FrameResult) -> dict[str, Any]:
    """One line of JSON Lines, before it becomes text."""
    people = [
        {"box": box, "score": score} | ({} if track is None else {"track": track})
        for box, score, track in _people(result)
    ]
    record = {
        "source": result.source,
        "frame": result.frame,
        "time": _seconds(result),
        "dropped": result.dropped,
        "width": result.width,
        "height": result.height,
        "people": people,
    }
    return {key: value for key, value in record.items() if value is not None}


def _jsonl(result: FrameResult) -> list[str]:
    return [json.dumps(json_record(result)) + "\n"]


def _csv(result: FrameResult) -> list[str]:
    # A spreadsheet would run =1+1.png as a formula; ./=1+1.png is text, and still names the same file.
    source = f"./{result.source}" if result.source[:1] in "=+-@\t\r\n " else result.source
    place = [source, result.frame, _seconds(result), result.width, result.height]
    text = io.StringIO()
    csv.writer(text).writerows([*place, *box, score, track] for box, score, track in _people(result))
    return [text.getvalue()]


def _coco(result: FrameResult) -> list[str]:
    name = PurePath(result.source).stem
    if result.time is not None or result.frame:
        name += f"/{result.frame:06}"
    shared = {"image_id": result.number - 1 if result.in_kaist_test else name, "file_name": result.source}
    return [
        "\n"
        + json.dumps(
            {**shared, "category_id": 1, "bbox": box, "score": score}
            | ({} if track is None else {"track_id": track})
        )
        for box, score, track in _people(result, as_xywh=True)
    ]


def _kaist(result: FrameResult) -> list[str]:
    return [_line(result.number, *box, f"{score:.6f}") for box, score, _ in _people(result, as_xywh=True)]


def _mot(result: FrameResult) -> list[str]:
    return [
        _line(result.number, track or -1, *box, f"{score:.6f}", -1, -1, -1)
        for box, score, track in _people(result, as_xywh=True)
    ]


def _people(result: FrameResult, as_xywh: bool = False) -> list[tuple[list[float], float, int | None]]:
    people = result.people
    corners = people.xyxy.astype(float).round(2)
    boxes = xyxy_to_xywh(corners).round(2) if as_xywh else corners
    tracks = [None] * len(people) if people.track_ids is None else people.track_ids.tolist()
    return list(zip(boxes.tolist(), people.scores.astype(float).round(6).tolist(), tracks, strict=True))


def _seconds(result: FrameResult) -> float | None:
    return None if result.time is None else round(result.time, 3)


def _line(*fields: object) -> str:
    return ",".join(map(str, fields)) + "\n"


FORMATS = {
    "jsonl": ResultFormat(_jsonl),
    "csv": ResultFormat(_csv, head="source,frame,time,width,height,x1,y1,x2,y2,score,track\r\n"),
    "coco": ResultFormat(_coco, head="[", between=",", tail="\n]\n", threshold=0.01),
    "kaist": ResultFormat(_kaist, threshold=0.01),
    "mot": ResultFormat(_mot),
}
