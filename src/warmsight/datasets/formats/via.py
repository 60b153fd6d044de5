"""VGG Image Annotator: projects and JSON exports of versions 1 and 2, and CSV exports."""

import csv
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.boxes import area, intersection
from warmsight.datasets.classes import PERSON_NAMES
from warmsight.datasets.dataset import Sample
from warmsight.datasets.folder import Folder, fold, split_named
from warmsight.datasets.labels import UNNAMED, LabelledFrame, Shape, labelled_boxes, merge_shapes
from warmsight.datasets.model_labelled import MODEL_LABELLED
from warmsight.datasets.outlines import Patch, ellipse, rectangle, rotate, trace
from warmsight.datasets.parsing import is_set, number, read_json, read_text, stated_size
from warmsight.errors import InputError

VERSION = "1"  # of the attributes that warmsight adds to the projects that it writes
_CLASS_KEYS = (
    "label",
    "labels",
    "class",
    "classes",
    "category",
    "name",
    "names",
    "type",
    "object",
    "objects",
)
_WHOLE_FLOAT = r"\.0\b"  # a browser saves 5.0 as 5
_OTHER_KEYS = ("box", "occlusion", "occluded", "ignore")


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    content = _read_csv(path) if path.suffix.lower() == ".csv" else read_json(path)
    options = {}
    if isinstance(content, dict):
        options = content.get("_via_attributes", {}).get("region", {})
        content = list(content.get("_via_img_metadata", content).values())
    for entry in content:
        regions = entry["regions"]
        regions = list(regions.values()) if isinstance(regions, dict) else regions  # version 1 numbers them
        regions = [region for region in regions if region and region["shape_attributes"]]
        notes = entry.get("file_attributes") or {}
        if (notes.get("warmsight_version") or VERSION) != VERSION:
            raise InputError("a newer warmsight wrote this project; install that version", path)
        own_split = split or split_named(str(notes.get("split", "")))
        try:
            shapes = _read_regions(regions, options)
        except ValueError as error:
            raise InputError(f"a region of {entry['filename']}: {error}", path) from None
        size = stated_size(*notes["frame_size"].split("x")) if notes.get("frame_size") else None
        yield LabelledFrame(
            entry["filename"],
            folder.find_image(entry["filename"], path, own_split),
            size,
            shapes,
            own_split,
            tuple(filter(None, map(str.strip, str(notes.get("conditions", "")).split(",")))),
            mask_by_model=notes.get("masks") == MODEL_LABELLED,
            boxes_by_model=notes.get("boxes") == MODEL_LABELLED,
            prefer_outlines="fingerprint" in notes and notes["fingerprint"] != fingerprint(regions),
        )


def fingerprint(regions: list[dict[str, Any]]) -> str:
    """Changes when a region is edited; then the frame's polygons count, and its mask file does not."""
    drawn = [
        (each["shape_attributes"], (each.get("region_attributes") or {}).get("label")) for each in regions
    ]
    text = json.dumps(drawn, sort_keys=True)
    return f"crc-{zlib.crc32(re.sub(_WHOLE_FLOAT, '', text).encode()):08x}"


def _read_regions(regions: list[dict[str, Any]], options: dict[str, Any]) -> list[Shape]:
    """Regions that lie in the same `box` attribute are the pieces of one person, and that is their box."""
    people: dict[Any, list[Shape]] = {}
    for index, region in enumerate(regions):
        drawn, attributes = region["shape_attributes"], region.get("region_attributes") or {}
        if drawn["name"] == "point":
            continue
        shape = Shape.around(_class_name(attributes, options), _points(drawn), filled=drawn["name"] != "rect")
        shape.occlusion = int(number(attributes.get("occlusion") or is_set(attributes.get("occluded"))))
        shape.ignore = is_set(attributes.get("ignore"))
        stated = np.array([number(value) for value in str(attributes.get("box", "")).split()])
        own = np.array(shape.box)
        if len(stated) == 4 and intersection(stated, own) > area(own) / 2:  # else it was copied or moved
            # A box grows with a corrected outline, but not by the rounding to whole pixels.
            overhang = (own - stated) * [-1, -1, 1, 1]
            shape.box = tuple(np.where(overhang > 1, own, stated).tolist())
            people.setdefault((shape.label, attributes["box"]), []).append(shape)
        else:
            people[index] = [shape]
    return [merge_shapes(pieces) for pieces in people.values()]


def _points(drawn: dict[str, Any]) -> np.ndarray:
    def values(*keys: str) -> list[float]:
        return [number(drawn[key]) for key in keys]

    match drawn["name"]:
        case "rect":
            x, y, width, height = values("x", "y", "width", "height")
            return rectangle(x, y, x + width, y + height)
        case "circle":
            return ellipse(*values("cx", "cy", "r", "r"))
        case "ellipse":
            return rotate(ellipse(*values("cx", "cy", "rx", "ry")), number(drawn.get("theta", 0)))
        case "polygon" | "polyline":
            return np.array(list(zip(drawn["all_points_x"], drawn["all_points_y"], strict=True)), float)
    raise ValueError(f"the shape {drawn['name']!r} is unknown")


def _class_name(attributes: dict[str, Any], options: dict[str, Any]) -> str:
    """VIA has no class field: users make an attribute for it, as text, a choice or check boxes."""
    named = {}
    for key, value in attributes.items():
        if isinstance(value, dict):
            value = next((name for name, ticked in value.items() if ticked), "")
        value = str(value).strip()
        if value.isdigit():  # a choice's number, whose name stands in the project
            value = options.get(key, {}).get("options", {}).get(value) or value
        if fold(key) in PERSON_NAMES and value.lower() in ("1", "true", "yes"):
            value = key
        if value and fold(key) not in _OTHER_KEYS:
            named[fold(key)] = value
    likely = [value for value in named.values() if fold(value) in PERSON_NAMES]
    in_class_fields = [named[key] for key in _CLASS_KEYS if key in named]
    return [*likely, *in_class_fields, *named.values(), UNNAMED][0]


def _read_csv(path: Path) -> list[dict[str, Any]]:
    lines = io.StringIO(read_text(path)).readlines()
    column = "region_shape_attributes"
    plain = [line.lower().replace(" ", "_") for line in lines]
    start = next((index for index, line in enumerate(plain) if column in line), None)
    if start is None:
        raise InputError(f"no header names the column {column}", path)
    rows = csv.reader(lines[start:], delimiter=max(",;\t|", key=lines[start].count), skipinitialspace=True)
    entries: dict[str, dict[str, Any]] = {}
    try:
        header = [name.strip("# ").lower().replace(" ", "_") for name in next(rows)]
        for row in rows:
            cells = dict(zip(header, map(str.strip, row), strict=False))
            if any(cells.values()) and row[0].strip("# ").lower() != "filename":
                name = cells["filename"]
                entry = entries.setdefault(name, {"filename": name, "regions": []})
                entry["file_attributes"] = json.loads(cells.get("file_attributes") or "{}")
                attributes = json.loads(cells.get("region_attributes") or "{}")
                shape = json.loads(cells[column] or "{}")
                entry["regions"].append({"shape_attributes": shape, "region_attributes": attributes})
    except (ValueError, KeyError, csv.Error) as error:
        problem = f"it lacks the column {error}" if isinstance(error, KeyError) else error
        raise InputError(f"this row is no VIA region ({problem})", path, start + rows.line_num) from None
    return list(entries.values())


def entry(sample: Sample, file_name: str, patches: list[Patch | None]) -> dict[str, Any]:
    """One frame of a project: polygons for each person who has a mask, and rectangles for the rest."""
    regions = []
    for (label, box, occlusion), patch in zip_longest(labelled_boxes(sample), patches):
        attributes = {"label": label, "occlusion": str(occlusion)}
        if patch:
            attributes["box"] = " ".join(f"{edge:.10g}" for edge in box)
            polygons = [
                (points + np.array([patch.left, patch.top])).T.tolist() for points in trace(patch.pixels)
            ]
            shapes = [{"name": "polygon", "all_points_x": xs, "all_points_y": ys} for xs, ys in polygons]
        else:
            x1, y1, x2, y2 = box
            shapes = [
                {"name": "rect", "x": x1, "y": y1, "width": round(x2 - x1, 3), "height": round(y2 - y1, 3)}
            ]
        regions += [{"shape_attributes": shape, "region_attributes": attributes} for shape in shapes]
    notes = {
        "split": sample.split or "",
        "conditions": ",".join(sample.conditions),
        "frame_size": "{}x{}".format(*sample.size),
        "masks": MODEL_LABELLED if sample.mask_is_model_labelled else "",
        "boxes": MODEL_LABELLED if sample.boxes_are_model_labelled else "",
        "fingerprint": fingerprint(regions),
        "warmsight_version": VERSION,
    }
    return {"filename": file_name, "size": -1, "regions": regions, "file_attributes": notes}


def project(entries: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    """A VIA 2 project, whose images lie below `folder`."""

    def text(default: str = "") -> dict[str, str]:
        return {"type": "text", "description": "", "default_value": default}

    return {
        "_via_settings": {
            "core": {"default_filepath": f"{folder.resolve().as_posix()}/"},
            "project": {"name": "via_project"},
        },
        "_via_img_metadata": {f"{each['filename']}{each['size']}": each for each in entries},
        "_via_attributes": {
            "region": {"label": text("person"), "occlusion": text("0"), "box": text()},
            "file": {key: text() for each in entries[:1] for key in each["file_attributes"]},
        },
        "_via_data_format_version": "2.0.10",
    }
