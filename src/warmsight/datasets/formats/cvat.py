"""CVAT's own XML, for images and for video."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from warmsight.datasets.folder import Folder, split_named
from warmsight.datasets.labels import LabelledFrame, Shape, merge_shapes
from warmsight.datasets.outlines import Runs, ellipse, rectangle, rotate
from warmsight.datasets.parsing import is_set, number, read_xml, stated_size
from warmsight.errors import InputError

_SHAPES = ("box", "polygon", "polyline", "ellipse", "mask")
MAX_VIDEO_FRAMES = 1_000_000


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    root = read_xml(path)
    names = [(name.text or "").strip() for name in root.findall("meta/*/labels/label/name")]
    classes.update({name: name for name in names})
    for image in root.findall("image"):
        name = image.attrib["name"]
        own_split = split or split_named(image.get("subset") or root.findtext("meta/*/subset") or "")
        people: dict[object, list[Shape]] = {}
        for index, drawn in enumerate(image):
            if drawn.tag in _SHAPES:
                label, group = drawn.attrib["label"].strip(), drawn.get("group_id", "0")
                people.setdefault(index if group == "0" else (label, group), []).append(_shape(drawn, label))
        shapes = [merge_shapes(pieces) for pieces in people.values()]
        size = stated_size(image.get("width"), image.get("height"))
        yield LabelledFrame(name, folder.find_image(name, path, own_split), size, shapes, own_split)
    if root.find("image") is None:
        yield from _video_frames(root, path, folder, split)


def _video_frames(root: Element, path: Path, folder: Folder, split: str | None) -> Iterator[LabelledFrame]:
    """Tracks give a shape for each frame, and CVAT exports the frames as frame_000000.PNG."""
    if root.find("meta/project") is not None:
        raise InputError("this is a whole project's tracks; export it as CVAT for images", path)
    first = int(root.findtext("meta/*/start_frame") or 0)
    last = int(root.findtext("meta/*/stop_frame") or -1)
    step = int(re.sub(r"\D", "", root.findtext("meta/*/frame_filter") or "") or 1)
    if last - first > MAX_VIDEO_FRAMES:
        raise InputError(f"the video is past the limit of {MAX_VIDEO_FRAMES:,} frames", path)
    frames: dict[int, list[Shape]] = {index: [] for index in range(first, last + 1, step)}
    for track in root.findall("track"):
        for drawn in track:
            if drawn.tag in _SHAPES and not is_set(drawn.get("outside")):
                shape = _shape(drawn, track.attrib["label"].strip())
                frames.setdefault(int(drawn.attrib["frame"]), []).append(shape)
    size = stated_size(root.findtext(".//original_size/width"), root.findtext(".//original_size/height"))
    for index, shapes in sorted(frames.items()):
        name = f"frame_{index:06}.png"
        yield LabelledFrame(name, folder.find_image(name, path, split), size, shapes)


def _shape(drawn: Element, label: str) -> Shape:
    def values(*keys: str) -> list[float]:
        return [number(drawn.attrib[key]) for key in keys]

    angle = math.radians(number(drawn.get("rotation", 0)))
    if drawn.tag == "mask":
        left, top, width, height = map(int, values("left", "top", "width", "height"))
        counts = [int(count) for count in drawn.attrib["rle"].split(",")]
        runs = Runs(counts, (width, height), (left, top), by_column=False)
        shape = Shape(label, (left, top, left + width, top + height), (runs,))
    elif drawn.tag == "box":
        corners = rectangle(*values("xtl", "ytl", "xbr", "ybr"))
        shape = Shape.around(label, rotate(corners, angle), filled=False)
    elif drawn.tag == "ellipse":
        shape = Shape.around(label, rotate(ellipse(*values("cx", "cy", "rx", "ry")), angle))
    else:
        points = [point.split(",") for point in drawn.attrib["points"].split(";")]
        shape = Shape.around(label, np.array(points, float).reshape(-1, 2))
    shape.occlusion = int(is_set(drawn.get("occluded")))
    return shape
