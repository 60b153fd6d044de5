"""YOLO: a text file for each image, a line for each object, in fractions of the frame's size."""

import logging
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from warmsight.datasets.classes import PERSON_NAMES
from warmsight.datasets.folder import Folder, fold, frames_among, name_parts, split_named, walk
from warmsight.datasets.formats.yolo_lines import Line, read_line
from warmsight.datasets.labels import LabelFile, LabelledFrame, Labels, Shape
from warmsight.datasets.model_labelled import MODEL_LABELLED_LIST, ModelLabelledFiles
from warmsight.datasets.parsing import first_line, read_lines, read_names, split_fields
from warmsight.errors import InputError
from warmsight.frames import IMAGE_SUFFIXES, frame_size

log = logging.getLogger(__name__)

CLASS_LIST = "classes.txt"
NAME_FILES = (CLASS_LIST, "obj.names", "classes.names", "_darknet.labels", "labels.txt")
NOT_LABELS = (*NAME_FILES, MODEL_LABELLED_LIST)


def read(folder: Folder, settings: dict[str, Any], settings_file: Path | None) -> Labels:
    labels = Labels("yolo")
    classes = _ClassLists(folder, settings, settings_file, labels)
    listed = list(_listed_images(folder, settings, settings_file, labels)) if settings_file else []
    listed = listed or list(_darknet_images(folder))
    listed_splits = {split for _, split in listed}
    listed_images = {image for image, _ in listed}
    files = _label_files(folder, listed_images.union(folder.images))
    found = [(image, folder.split_of(image.parent)) for image in folder.images if image not in listed_images]
    frames = listed + _in_unlisted_splits(found, listed) if listed else found
    _note_left_out({image for image, _ in found if files[image]} - {image for image, _ in frames})

    # A frame with no label file is empty, unless nothing around it is labelled: previews, plots.
    labelled = {image.parent for image, _ in frames if files[image]}
    labelled_splits = {split for image, split in frames if split and files[image]}
    model_labelled, is_pose = ModelLabelledFiles(folder), "kpt_shape" in settings
    for image, split in frames:
        if image.parent in labelled or split in labelled_splits:
            file = files[image]
            names = classes.of(file.parent) if file else {}
            by_model = file is not None and file in model_labelled
            reader = partial(_read_frame, image, file, names, is_pose, by_model)
            labels.files.append(LabelFile(file or image, split, reader))
    for split in sorted(filter(None, listed_splits - labelled_splits)):
        problem = f"no frame of the {split} split has a label file"
        labels.problems.append(InputError(problem, settings_file or folder.root))
    for file in _orphans(folder, set(files.values())):
        labels.problems.append(InputError("the image of this label file is missing", file))
    return labels


def _note_left_out(images: set[Path]) -> None:
    if images:
        note = "note: labelled frames that no split lists are left out: %d, such as %s"
        log.warning(note, len(images), min(images))


def _orphans(folder: Folder, used: set[Path | None]) -> list[Path]:
    """The label files that lie among `used` ones, and belong to no image."""
    label_folders = {file.parent for file in used if file and file.parent != folder.root}
    return [
        file
        for file in folder.with_suffix(".txt")
        if file.parent in label_folders and file not in used and file.name.lower() not in NOT_LABELS
    ]


def _in_unlisted_splits(
    found: list[tuple[Path, str | None]], listed: list[tuple[Path, str]]
) -> list[tuple[Path, str | None]]:
    """Roboflow leaves the test folder out of its data.yaml, though it lies as the listed ones do."""
    splits = {split for _, split in listed}
    layouts = {_without_split(parent) for parent in {image.parent for image, _ in listed}}
    return [
        (image, split)
        for image, split in found
        if split and split not in splits and _without_split(image.parent) in layouts
    ]


def _label_files(folder: Folder, images: set[Path]) -> dict[Path, Path | None]:
    """Each image's label file: by its stem, else by the name that Label Studio gave it."""
    files = {}
    for image in images:
        name = f"{image.stem}.txt"
        in_label_folder = folder.paired_file(image, ("labels", "annotations"), [name])
        files[image] = in_label_folder or folder.child(image.parent, name)
    used = set(files.values())
    for file in folder.with_suffix(".txt"):
        if file not in used and fold(file.parent.name) == "labels" and file.name.lower() not in NOT_LABELS:
            upload = folder.find_upload(file.stem, file, folder.split_of(file.parent))
            if upload and files.get(upload) is None:
                files[upload] = file
    return files


class _ClassLists:
    """Names by class number for each folder of labels: data.yaml's, else those of the nearest list."""

    def __init__(
        self, folder: Folder, settings: dict[str, Any], settings_file: Path | None, labels: Labels
    ) -> None:
        self._folder, self._labels = folder, labels
        self._first = class_names(folder, settings, settings_file)
        self._stated_in = settings_file if "names" in settings else None
        self._by_folder: dict[Path, dict[str, str]] = {}

    def of(self, place: Path) -> dict[str, str]:
        if place not in self._by_folder:
            names = self._by_folder[place] = self._find(place)
            for key, name in names.items():  # where the lists differ, a number means nothing
                if self._labels.classes.setdefault(key, name) != name:
                    self._labels.classes[name] = name
        return self._by_folder[place]

    def _find(self, place: Path) -> dict[str, str]:
        above = [each for each in (place, *place.parents) if each.is_relative_to(self._folder.root)]
        file = next(filter(None, (self._folder.child(each, *NAME_FILES) for each in above)), None)
        if self._stated_in is None:
            return (read_names(file) if file else {}) or self._only_list(place)
        is_own = file is not None and (file.parent == place or file.parent != self._folder.root)
        if file and is_own and _person_numbers(read_names(file)) - _person_numbers(self._first):
            problem = f"it numbers people otherwise than {self._stated_in}, which is followed"
            self._labels.problems.append(InputError(problem, file))
        return self._first

    def _only_list(self, place: Path) -> dict[str, str]:
        if self._lists_differ:
            raise InputError(f"the other folders' class lists differ; give this one its {CLASS_LIST}", place)
        return self._first

    @cached_property
    def _lists_differ(self) -> bool:
        lists = (file for file in self._folder.files if file.name.lower() in NAME_FILES)
        return any(read_names(file) != self._first for file in lists)


def _person_numbers(names: dict[str, str]) -> set[str]:
    return {key for key, name in names.items() if fold(name) in PERSON_NAMES}


def _darknet_images(folder: Folder) -> Iterator[tuple[Path, str]]:
    """The frames in train.txt, valid.txt and the like, wherever those lie."""
    validating: set[Path] = set()
    for file in sorted(folder.with_suffix(".txt"), key=lambda file: "trainval" in fold(file.stem)):
        if (split := split_named(file.stem)) and _lists_images(file):
            images = list(_images_in_list(folder, file, [folder.root]))
            if split == "val":
                validating.update(images)
            elif "trainval" in fold(file.stem):  # it repeats the frames of val.txt
                images = [image for image in images if image not in validating]
            yield from ((image, split) for image in images)


def _lists_images(file: Path) -> bool:
    return Path(first_line(file, names_files=True) or "").suffix.lower() in IMAGE_SUFFIXES


def _images_in_list(folder: Folder, file: Path, bases: list[Path]) -> Iterator[Path]:
    for _, line in read_lines(file, names_files=True):
        yield (
            _locate(folder, line, [file.parent, *bases])
            or folder.find_image(line, file)
            or file.parent / line
        )


def _without_split(folder: Path) -> tuple[str, ...]:
    return tuple("" if split_named(part) else part for part in folder.parts)


def class_names(folder: Folder, settings: dict[str, Any], settings_file: Path | None) -> dict[str, str]:
    """Names by class number, from data.yaml or from a file with a name on each line."""
    names = settings.get("names")
    if names is None:
        file = next((file for file in folder.files if file.name.lower() in NAME_FILES), None)
        return read_names(file) if file else {}
    numbered = names if isinstance(names, dict) else dict(enumerate(_as_list(names)))
    if any(isinstance(name, list | dict) for name in numbered.values()):
        raise InputError("names must be a list of class names", settings_file)
    return {str(key): str(name).strip() for key, name in numbered.items()}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _listed_images(
    folder: Folder, settings: dict[str, Any], settings_file: Path, labels: Labels
) -> Iterator[tuple[Path, str]]:
    home = settings_file.parent
    stated = settings.get("path")
    base = home / stated if isinstance(stated, str) and (home / stated).is_dir() else home
    for key, value in settings.items():
        if not key.isalpha() or (split := split_named(key)) is None:
            continue
        for entry in _as_list(value):
            place = _locate(folder, entry, [home, base]) if isinstance(entry, str) else None
            if place is None:
                problem = (
                    f"the {split} split's folder, {entry if isinstance(entry, str) else '?'}, is missing"
                )
                labels.problems.append(InputError(problem, settings_file))
            elif place.is_dir():
                yield from ((image, split) for image in frames_among(walk(place), place))
            else:
                yield from ((image, split) for image in _images_in_list(folder, place, [home, base]))


def _locate(folder: Folder, entry: str, bases: list[Path]) -> Path | None:
    """A listed path, though it may start with Roboflow's needless `../` or come from another machine."""
    if Path(entry).is_absolute() and Path(entry).exists():
        return Path(entry)
    parts = name_parts(entry + "/end")[:-1]  # as folders, so that the last part keeps its suffix
    plain = [part for part in parts if part != ".."]
    # A shortened path must keep its split, or a missing val/images would turn into images.
    tails = [
        plain[start:] for start in range(1, len(plain)) if not any(map(split_named, plain[start - 1 : start]))
    ]
    tries = (folder.descend(base, tail) for tail in (plain, parts, *tails) for base in bases)
    return next(filter(None, tries), None)


def _read_frame(
    image: Path, file: Path | None, names: dict[str, str], is_pose: bool, by_model: bool
) -> list[LabelledFrame]:
    size = frame_size(image)
    shapes = []
    for line_number, line in read_lines(file) if file else ():
        try:
            shapes.append(_shape(read_line(split_fields(line), is_pose), names, size))
        except ValueError as error:
            raise InputError(str(error), file, line_number) from None
    return [LabelledFrame(image.name, image, size, shapes, boxes_by_model=by_model)]


def _shape(line: Line, names: dict[str, str], size: tuple[int, int]) -> Shape:
    if not line.label.isdigit() or (names and line.label not in names):
        raise ValueError(
            f"class {line.label} is not one of the {len(names)} named classes, which count from 0"
        )
    label, points = names.get(line.label, line.label), line.points * size
    if len(points) > 2:  # four points are a turned box, not a silhouette
        return Shape.around(label, points, filled=len(points) != 4)
    # Rounding keeps a 55 px person at 55 px, though the file has only six decimals.
    return Shape(label, tuple(line.box(size).round(2).tolist()))
