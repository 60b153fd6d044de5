"""Label Studio: a JSON list of tasks, in its full form or as JSON-MIN. Places are percent of the frame."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from warmsight.datasets.classes import PERSON_NAMES, is_ignore_class
from warmsight.datasets.dataset import Sample
from warmsight.datasets.folder import Folder, fold, split_named
from warmsight.datasets.labels import UNNAMED, LabelledFrame, Shape
from warmsight.datasets.model_labelled import MODEL_LABELLED
from warmsight.datasets.outlines import ellipse, rectangle, rotate
from warmsight.datasets.parsing import number, read_json, stated_size
from warmsight.errors import InputError
from warmsight.frames import IMAGE_SUFFIXES, frame_size

log = logging.getLogger(__name__)

TASKS, INTERFACE_FILE = "label-studio-tasks.json", "label-studio-interface.xml"
INTERFACE = """<View>
  <Image name="image" value="$image" zoom="true"/>
  <RectangleLabels name="label" toName="image">
    <Label value="person" background="green"/>
    <Label value="ignore" background="orange"/>
  </RectangleLabels>
</View>
"""
_LOCAL_FILES = "/data/local-files/?d="

Region = dict[str, Any]


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    content = read_json(path)
    tasks, unlabelled = content if isinstance(content, list) else [content], 0
    for task in tasks:
        data = task.get("data", task)
        name = _image_name(data, path)
        regions, by_model = _regions(task)
        if regions is None:
            unlabelled += 1
            continue
        own_split = split or split_named(str(data.get("split", "")))
        image = folder.find_image(name, path, own_split) or folder.find_upload(name, path, own_split)
        sizes = (stated_size(each.get("original_width"), each.get("original_height")) for each in regions)
        size = next(filter(None, sizes), None) or (frame_size(image) if image else None)
        try:
            shapes = [shape for region in regions if size and (shape := _shape(region, size))]
        except ValueError as error:
            raise InputError(f"a region of {name}: {error}", path) from None
        yield LabelledFrame(name, image, size, shapes, own_split, boxes_by_model=by_model)
    if unlabelled:
        log.warning("note: %s: tasks that were skipped or not labelled are left out: %d", path, unlabelled)


def _image_name(data: dict[str, Any], path: Path) -> str:
    """The picture's path, from an upload's address, a local file's or a bucket's."""
    for value in [data.get("image"), *data.values()]:
        if isinstance(value, str):
            name = unquote(value.rpartition("?d=")[2].partition("?")[0], errors="surrogateescape")
            if Path(name).suffix.lower() in IMAGE_SUFFIXES:
                return name
    raise InputError("a task names no image file; only projects of images are read", path)


def _regions(task: dict[str, Any]) -> tuple[list[Region] | None, bool]:
    """What was drawn, or None if nobody has looked; and whether it is only a model's prediction."""
    if "data" not in task:  # JSON-MIN
        lists = [value for value in task.values() if isinstance(value, list)]
        regions = [each for value in lists for each in value if isinstance(each, dict)]
        return regions if regions or task.get("annotation_id") else None, False
    given = task.get("annotations") or task.get("completions") or []
    done = [each for each in given if not each.get("was_cancelled")]
    predicted = [each for each in task.get("predictions") or [] if isinstance(each, dict) and not given]
    if not (done or predicted):
        return None, False
    vouched = [each for each in done if each.get("ground_truth")]
    # A shape and its class are two results with one id, where the project has them as two controls.
    merged: dict[object, Region] = {}
    for index, result in enumerate((vouched or done or predicted)[-1]["result"]):
        merged.setdefault(result.get("id") or index, {}).update({**result, **result.get("value", {})})
    return list(merged.values()), not done


def _class_among(names: list[str]) -> str:
    """One of a region's labels. Person wins over walking, and crowd over person."""
    people = [name for name in names if fold(name) in PERSON_NAMES]
    ignored = [name for name in names if is_ignore_class(name) and name not in people]
    return [*ignored, *people, *names, UNNAMED][0]


def _shape(region: Region, size: tuple[int, int]) -> Shape | None:
    """None for what has no area, such as a key point or a choice."""
    scale = np.array(size) / 100

    def pixels(*keys: str) -> np.ndarray:
        return np.array([number(region[key]) for key in keys]) * scale

    names = [name for key, value in region.items() if key.endswith("labels") for name in value]
    label = _class_among([str(name).strip() for name in names])
    angle = math.radians(number(region.get("rotation") or 0))
    if "rle" in region:
        raise ValueError("brush masks are not read; export them as PNG into masks/")
    if "points" in region:
        return Shape.around(label, np.array(region["points"], float).reshape(-1, 2) * scale)
    if "radiusX" in region:
        return Shape.around(label, rotate(ellipse(*pixels("x", "y"), *pixels("radiusX", "radiusY")), angle))
    if "height" not in region and not str(region.get("type")).startswith("rectangle"):
        return None
    corners = rotate(rectangle(0, 0, *pixels("width", "height")), angle)
    corners += pixels("x", "y") - corners[0]  # a rectangle turns about its first corner
    return Shape.around(label, corners.round(3), filled=False)


def task(sample: Sample, file_name: str) -> dict[str, Any]:
    """One frame. A model's boxes are predictions, which become an annotation when someone submits them."""
    width, height = sample.size
    shared = {"type": "rectanglelabels", "from_name": "label", "to_name": "image", "image_rotation": 0}
    shared |= {"original_width": width, "original_height": height}
    results: list[Region] = []
    for label, boxes in (("person", sample.boxes), ("ignore", sample.ignore)):
        for x1, y1, x2, y2 in (boxes * 100 / (sample.size * 2)).tolist():
            value = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rotation": 0}
            results.append(
                {"id": f"box{len(results)}", **shared, "value": value | {"rectanglelabels": [label]}}
            )
    data = {"image": _LOCAL_FILES + quote(file_name, errors="surrogateescape"), "split": sample.split or ""}
    if sample.boxes_are_model_labelled:
        return {"data": data, "predictions": [{"model_version": MODEL_LABELLED, "result": results}]}
    return {"data": data, "annotations": [{"result": results}]}
