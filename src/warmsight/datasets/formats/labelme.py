"""LabelMe: a JSON file for each image."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.datasets.folder import Folder
from warmsight.datasets.labels import LabelledFrame, Shape, merge_shapes
from warmsight.datasets.mask_files import read_values
from warmsight.datasets.outlines import Patch, ellipse
from warmsight.datasets.parsing import is_set, read_json, stated_size


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    content = read_json(path)
    stated = content.get("imagePath") or path.stem
    people: dict[Any, list[Shape]] = {}
    for index, drawn in enumerate(content["shapes"]):
        if drawn.get("shape_type") not in ("point", "points"):
            group = drawn.get("group_id")
            person = index if group is None else (drawn["label"], group)
            people.setdefault(person, []).append(_shape(drawn, path))
    yield LabelledFrame(
        stated,
        folder.find_image(path.stem, path, split) or folder.find_image(stated, path, split),
        stated_size(content.get("imageWidth"), content.get("imageHeight")),
        [merge_shapes(pieces) for pieces in people.values()],
    )


def _shape(drawn: dict[str, Any], path: Path) -> Shape:
    kind, points = drawn.get("shape_type") or "polygon", np.array(drawn["points"], float).reshape(-1, 2)
    if kind == "circle":
        radius = float(np.hypot(*(points[1] - points[0])))
        points = ellipse(points[0, 0], points[0, 1], radius, radius)
    filled = kind in ("polygon", "circle", "linestrip")
    shape = Shape.around(str(drawn["label"]).strip(), points, filled=filled)
    if kind == "mask":
        pixels = read_values(path, io.BytesIO(base64.b64decode(drawn["mask"]))) > 0
        patch = Patch(pixels, int(shape.box[0]), int(shape.box[1]))
        shape.box, shape.outlines = patch.box, (patch.as_runs(),)
    shape.occlusion = int(is_set((drawn.get("flags") or {}).get("occluded")))
    return shape
