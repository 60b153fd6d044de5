"""COCO's results: one JSON list, with an entry for each person."""

import json
import re
from pathlib import PurePath
from typing import Any

from warmsight.datasets.parsing import parse_json
from warmsight.results.frame_result import CocoIds, FrameResult
from warmsight.results.result_file import FrameKey, ResultFile, VideoFrame, stated_class, whole_number


def entries(result: FrameResult) -> list[str]:
    name = PurePath(result.source).stem
    if result.time is not None or result.frame:
        name += f"/{result.frame:06}"
    ids = result.ids or CocoIds(name)
    shared = {"image_id": ids.image, "file_name": result.source, "category_id": ids.category}
    people = [
        {**shared, "bbox": box, "score": score} | ({} if track is None else {"track_id": track})
        for box, score, track in result.rows(as_xywh=True)
    ]
    return ["\n" + json.dumps(person) for person in people]


def read(file: ResultFile, text: str) -> None:
    file.format, file.line_of = "coco", lambda index: _line_of_entry(text, index)
    for index, entry in enumerate(parse_json(text, file.path)):
        try:
            if not isinstance(entry, dict):
                raise ValueError("expected an object with image_id, bbox and score")
            key = _coco_key(entry["image_id"], entry.get("file_name"))
            file.locations.setdefault(key, index)
            file.add(key, entry["bbox"], entry["score"], corners=False, label=stated_class(entry))
        except (KeyError, ValueError, OverflowError) as problem:
            raise file.error(problem, index) from None


def _coco_key(image_id: Any, file_name: Any) -> FrameKey:
    """A file's name says more than a number or a stem."""
    if not isinstance(file_name, str):
        return image_id if isinstance(image_id, str) else whole_number(image_id)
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
