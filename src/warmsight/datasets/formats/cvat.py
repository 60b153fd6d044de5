"""CVAT's own XML, for images and for video."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from warmsight.datasets.dataset import Sample, Video
from warmsight.datasets.folder import Folder, split_named
from warmsight.datasets.labels import LabelledFrame, Shape, labelled_boxes, merge_shapes
from warmsight.datasets.model_labelled import MODEL_LABELLED
from warmsight.datasets.outlines import Runs, ellipse, rectangle, rotate
from warmsight.datasets.parsing import is_set, number, read_xml, stated_size
from warmsight.datasets.videos import check_length, find_videos, lone_video, measure_video, video_named
from warmsight.errors import InputError

_SHAPES = ("box", "polygon", "polyline", "ellipse", "mask")
ANNOTATIONS = "annotations.xml"
_VIDEO_FRAME = re.compile(r"frame_(\d{6,})(\.png)?", re.IGNORECASE)


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> list[LabelledFrame]:
    root = read_xml(path)
    names = [(name.text or "").strip() for name in root.findall("meta/*/labels/label/name")]
    classes.update({name: name for name in names if name != MODEL_LABELLED})
    has_images = root.find("image") is not None
    frames = list((_image_frames if has_images else _video_frames)(root, path, folder, split))
    numbers = [_VIDEO_FRAME.fullmatch(frame.file_name) for frame in frames]
    if frames and all(numbers) and root.find("meta/project") is None:
        for frame, match in zip(frames, filter(None, numbers), strict=True):
            frame.sequence, frame.place = path.with_suffix(""), int(match[1])
        if not any(frame.image for frame in frames) and (video := _find_video(root, path, folder)):
            _take_from_video(frames, video, path)
    return frames


def _find_video(root: Element, path: Path, folder: Folder) -> Path | None:
    """The one that the task was made from, or that shares the label file's stem, or that lies alone."""
    videos = find_videos(folder)
    source = Path(root.findtext(".//source") or "").stem
    home = path.parent if folder.image_root == folder.root else folder.image_root
    return (
        video_named(source, videos, path)
        or video_named(path.stem, videos, path)
        or lone_video(videos, home, path)
    )


def _take_from_video(frames: list[LabelledFrame], path: Path, label_file: Path) -> None:
    count, size = measure_video(path)
    places = frozenset(frame.place for frame in frames)
    if max(places) >= count:
        raise InputError(f"it labels frame {max(places)}, and {path} has only {count}", label_file)
    video, sequence = Video(path, places), path.with_suffix("")
    for frame in frames:
        frame.video, frame.sequence, frame.size = video, sequence, frame.size or size
        frame.file_name, frame.named_by_sequence = str(sequence / frame.file_name), True


def _image_frames(root: Element, path: Path, folder: Folder, split: str | None) -> Iterator[LabelledFrame]:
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
        by_model = any(tag.get("label") == MODEL_LABELLED for tag in image.findall("tag"))
        picture = folder.find_image(name, path, own_split)
        yield LabelledFrame(name, picture, size, shapes, own_split, boxes_by_model=by_model)


def _video_frames(root: Element, path: Path, folder: Folder, split: str | None) -> Iterator[LabelledFrame]:
    """Tracks give a shape for each frame, and CVAT exports the frames as frame_000000.PNG."""
    if root.find("meta/project") is not None:
        raise InputError("this is a whole project's tracks; export it as CVAT for images", path)
    first = int(root.findtext("meta/*/start_frame") or 0)
    last = int(root.findtext("meta/*/stop_frame") or -1)
    step = int(re.sub(r"\D", "", root.findtext("meta/*/frame_filter") or "") or 1)
    check_length(last - first, path)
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


def entry(sample: Sample, file_name: str) -> Element:
    """One frame, to be numbered by `document`. CVAT has no ignore regions, so they get a class."""
    subset = {"subset": sample.split or "default"}
    image = Element("image", subset, name=file_name, width=str(sample.size[0]), height=str(sample.size[1]))
    for label, box, occlusion in labelled_boxes(sample):
        corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, box), strict=True))
        SubElement(image, "box", corners, label=label, occluded="1" if occlusion else "0")
    if sample.boxes_are_model_labelled:  # CVAT takes a frame's subset from its tag, if it has one
        SubElement(image, "tag", subset, label=MODEL_LABELLED)
    return image


def document(images: list[Element]) -> bytes:
    """A project in the format "CVAT for images 1.1"."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    project = SubElement(SubElement(root, "meta"), "project")
    SubElement(project, "subsets").text = "\n".join(dict.fromkeys(image.attrib["subset"] for image in images))
    labels = SubElement(project, "labels")
    for name in ("person", "ignore", MODEL_LABELLED):
        SubElement(SubElement(labels, "label"), "name").text = name
    for index, image in enumerate(images):
        image.set("id", str(index))
        root.append(image)
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)
