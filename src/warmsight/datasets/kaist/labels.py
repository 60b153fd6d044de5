"""Finding and reading KAIST's labels: XML, bbGt text, vbb or the test set's JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.folder import Folder, entries
from warmsight.datasets.formats import vbb
from warmsight.datasets.formats.voc import read_object
from warmsight.datasets.kaist.names import (
    FORMAT,
    condition_of,
    frame_name,
    frame_number,
    official_index,
    split_of,
    video_of,
)
from warmsight.datasets.labels import Shape, reading
from warmsight.datasets.mask_files import FoundMask, MaskFiles
from warmsight.datasets.parsing import (
    is_set,
    number,
    read_json,
    read_lines,
    read_xml,
    sniff,
    split_fields,
    stated_size,
)
from warmsight.datasets.sample_building import box_array
from warmsight.errors import InputError
from warmsight.frames import IMAGE_SUFFIXES, frame_size

SIZE = (640, 512)
CLASSES = ("person", "people", "person?", "cyclist")
_LABEL_FOLDER = re.compile("annotation|labels?$", re.IGNORECASE)
_SET = re.compile(r"set\d\d", re.IGNORECASE)
_SUFFIXES = (".jpg", *sorted(IMAGE_SUFFIXES))
_LONGEST_NAME = 32  # characters at the end of a path; a folder further up names no frame
MOST_JSON_FILES = 20  # to look into; another data set may have one for each frame

Labelled = tuple[list[Shape], tuple[int, int] | None]  # a frame's shapes, and its size if that is stated


@dataclass
class KaistLabels:
    """A KAIST layout. `source` is a JSON file, a tree of set/V folders, or a flat folder of label files."""

    source: Path
    folder: Folder

    def names(self, split: str | None = None) -> list[str]:
        """The labelled frames of a split, in the protocol's order."""
        return sorted(name for name in self._files if split in (None, split_of(name)))

    @cached_property
    def _files(self) -> dict[str, str]:
        if self.source.is_file():
            return dict.fromkeys(self._json, str(self.source))
        return dict(_label_files(self.source)) or {name: str(file) for name, (file, _) in self._vbb.items()}

    @cached_property
    def _vbb(self) -> dict[str, tuple[Path, list[Shape]]]:
        return {
            f"{video}/I{index:05}": (file, shapes)
            for video, file in _vbb_files(self.source)
            for index, shapes in enumerate(vbb.read(file))
        }

    def _labels(self, name: str, file: Path) -> Labelled:
        if file == self.source:
            return self._json[name]
        return (self._vbb[name][1], None) if file.suffix.lower() == ".vbb" else _read_file(file)

    @cached_property
    def _json(self) -> dict[str, Labelled]:
        with reading(self.source):
            content = read_json(self.source)
            frames: dict[str, Labelled] = {}
            by_id: dict[str, Labelled] = {}
            for image in content["images"]:
                if (name := frame_name(image["im_name"])) is None:
                    raise ValueError(f"{image['im_name']!r} is not a name like set06/V000/I00019")
                size = stated_size(image.get("width"), image.get("height"))
                frames[name] = by_id[str(image["id"])] = ([], size)
            classes = {str(each["id"]): each["name"] for each in content.get("categories", [])}
            for entry in content["annotations"]:
                x, y, width, height = map(number, entry["bbox"])
                label = classes.get(str(entry.get("category_id")), "person")
                shape = Shape(label, (x, y, x + width, y + height), (), int(entry.get("occlusion", 0)))
                shape.ignore = is_set(entry.get("ignore"))
                by_id[str(entry["image_id"])][0].append(shape)
        return frames

    @cached_property
    def _frame_folders(self) -> dict[str, Path]:
        """Each video's folder of thermal frames."""
        root = self.folder.image_root
        videos = _videos(self.folder.child(root, "images") or root)
        folders = {}
        for video in videos:
            if frames := self.folder.child(video, "lwir"):
                folders[f"{video.parent.name.lower()}/{video.name.upper()}"] = frames
        return folders

    @cached_property
    def _flat_frames(self) -> dict[str, Path]:
        """Copies of KAIST often keep the frames in one folder, as set06_V000_I00019.jpg."""
        root = self.folder.image_root
        files = entries(self.folder.child(root, "lwir", "images", "JPEGImages") or root)
        images = [Path(file) for file in files if file.name.lower().endswith(_SUFFIXES)]
        return {
            name: image
            for image in images
            if "visible" not in image.name and (name := frame_name(image.name))
        }

    def _image(self, name: str) -> Path | None:
        """None if there are no frames at all; if only this one is missing, where it should be."""
        if not self._frame_folders:
            return self._flat_frames.get(name)
        video, _, stem = name.rpartition("/")
        frames = self._frame_folders.get(video)
        image = frames and self.folder.child(frames, *(stem + suffix for suffix in _SUFFIXES))
        return image or self.folder.image_root / "images" / video / "lwir" / f"{stem}.jpg"

    @cached_property
    def _masks(self) -> MaskFiles:
        return MaskFiles(self.folder)

    def read(self, name: str, people: set[str]) -> Sample:
        """One frame. `people` are the classes that count; KAIST's others are ignore regions."""
        file = Path(self._files[name])
        shapes, size = self._labels(name, file)
        counted, ignored = [], []
        for shape in shapes:
            if shape.label.lower() in people and not shape.ignore:
                counted.append(shape)
            elif shape.label.lower() in (*CLASSES, *people, "__ignore__"):
                ignored.append(shape)
        boxes = box_array(counted)
        image = self._image(name)
        if size is None and image and image.exists():
            size = frame_size(image)
        mask = self._masks.find(image, boxes) if image else FoundMask()
        return Sample(
            name=name,
            image=image,
            size=size or SIZE,
            boxes=boxes,
            occlusion=np.array([shape.occlusion for shape in counted], np.int64),
            ignore=box_array(ignored),
            split=split_of(name),
            conditions=(condition_of(name),),
            image_id=official_index(name),
            read_mask=mask.read,
            mask_is_model_labelled=mask.is_model_labelled,
            mask_file=mask.file,
            label_file=file,
            sequence=video_of(name),
            place=frame_number(name),
        )


def find_kaist(path: Path, image_root: Path | None) -> KaistLabels | None:
    """The KAIST labels at `path`, found without listing its hundreds of thousands of files."""
    if path.is_file():
        root = path.parent.parent if _LABEL_FOLDER.match(path.parent.name) else path.parent
        return KaistLabels(path, Folder(root, image_root)) if sniff(path) == FORMAT else None
    # Unpacking an archive often leaves the data set in a lone folder.
    inner = [Path(entry) for entry in entries(path) if entry.is_dir()]
    return _find_in(path, image_root) or (_find_in(inner[0], image_root) if len(inner) == 1 else None)


def _find_in(path: Path, image_root: Path | None) -> KaistLabels | None:
    # By name, so that annotations-xml-new comes before its -sanitized twin.
    inner = [Path(entry) for entry in entries(path) if entry.is_dir()]
    trees = sorted((place for place in inner if _LABEL_FOLDER.match(place.name)), key=_preference)
    for place in [*trees, path]:
        if _holds_labels(place):
            is_inner = place == path and _LABEL_FOLDER.match(path.name)
            return KaistLabels(place, Folder(path.parent if is_inner else path, image_root))
    for place in (path, *trees):
        files = [Path(entry) for entry in entries(place) if entry.name.lower().endswith(".json")]
        if file := next((file for file in files[:MOST_JSON_FILES] if sniff(file) == FORMAT), None):
            return KaistLabels(file, Folder(path, image_root))
    return None


def _preference(tree: Path) -> tuple[bool, ...]:
    """The XML tree has the improved test labels, a flat folder may hold only those, and vbb has none."""
    is_vbb = any(_vbb_files(tree))
    is_flat = not any(_videos(tree))
    return is_vbb, is_flat, "xml" not in tree.name.lower()


def _holds_labels(folder: Path) -> bool:
    """YOLO and VOC copies of KAIST keep its file names, so look inside a file too."""
    for _, file in _label_files(folder):
        if content := Path(file).read_bytes().strip():
            signs = rb"bbGt|KAIST|<occlusion>|(?m:^(person|people|cyclist)\??(\s\S+){9})"
            return bool(re.search(signs, content)) or (b"<annotation" in content and any(_videos(folder)))
    return any(_vbb_files(folder))


def _vbb_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Videos such as set06/V000, and their files."""
    for group in entries(folder):
        for file in entries(Path(group)) if _SET.fullmatch(group.name) else ():
            if re.fullmatch(r"v\d{3}\.vbb", file.name.lower()):
                yield f"{group.name.lower()}/{file.name[:4].upper()}", Path(file)


def _videos(folder: Path) -> Iterator[Path]:
    for entry in entries(folder):
        if _SET.fullmatch(entry.name):
            yield from (Path(video) for video in entries(Path(entry)) if video.is_dir())


def _label_files(folder: Path) -> Iterator[tuple[str, str]]:
    """Frame names and their files, in a flat folder or in set/V folders, perhaps with lwir inside."""
    for place in chain([folder], _videos(folder)):
        inside = entries(place)
        thermal = [each for entry in inside if entry.name.lower() == "lwir" for each in entries(Path(entry))]
        for entry in inside + thermal:
            is_label_file = entry.name.lower().endswith((".xml", ".txt"))
            if is_label_file and (name := frame_name(entry.path[-_LONGEST_NAME:])):
                yield name, entry.path


def _read_file(path: Path) -> Labelled:
    if path.suffix.lower() == ".txt":
        return [_read_bbgt_line(line, path, line_number) for line_number, line in read_lines(path)], None
    with reading(path):
        root = read_xml(path)
        size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
        return [read_object(element) for element in root.findall("object")], size


def _read_bbgt_line(line: str, path: Path, line_number: int) -> Shape:
    """Label, x, y, width, height, occlusion, the visible box, the ignore flag and an angle."""
    label, *fields = split_fields(line)
    try:
        if len(fields) not in (4, 5, 9, 10, 11):
            raise ValueError(f"expected a label and 11 numbers, and found {len(fields)}")
        values = [*map(number, fields), *[0.0] * (11 - len(fields))]
    except ValueError as error:
        raise InputError(str(error), path, line_number) from None
    x, y, width, height, occlusion, *_visible_box, ignore, _angle = values
    return Shape(label, (x, y, x + width, y + height), occlusion=int(occlusion), ignore=ignore > 0)
