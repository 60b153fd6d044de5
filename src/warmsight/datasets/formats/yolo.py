"""YOLO: a text file for each image, a line for each object, in fractions of the frame's size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.datasets.folder import Folder, frames_among, name_parts, split_named, walk
from warmsight.datasets.labels import LabelledFrame, Labels, Part, Shape
from warmsight.datasets.mask_files import MODEL_LABELLED_NOTE
from warmsight.datasets.parsing import number, read_lines, split_fields
from warmsight.errors import InputError
from warmsight.frames import frame_size

CLASS_LIST = "classes.txt"
NAME_FILES = (CLASS_LIST, "obj.names", "classes.names", "_darknet.labels", "labels.txt")
NOT_LABELS = (*NAME_FILES, MODEL_LABELLED_NOTE)


def label_file(folder: Folder, image: Path) -> Path | None:
    name = f"{image.stem}.txt"
    return folder.companion(image, ("labels", "annotations"), [name]) or folder.child(image.parent, name)


def read(folder: Folder, settings: dict[str, Any], settings_file: Path | None) -> Labels:
    labels = Labels("yolo", classes=class_names(folder, settings, settings_file))
    listed = list(_listed_images(folder, settings, settings_file, labels)) if settings_file else []
    listed_splits, listed_images = {split for _, split in listed}, {image for image, _ in listed}
    found = [(image, folder.split_of(image.parent)) for image in folder.images if image not in listed_images]
    if listed:  # Roboflow leaves the test folder out of its data.yaml
        known = {_without_split(parent) for parent in {image.parent for image in listed_images}}
        found = [(image, split) for image, split in found if split and split not in listed_splits]
        found = [(image, split) for image, split in found if _without_split(image.parent) in known]
    files = {image: label_file(folder, image) for image, _ in listed + found}
    # A frame with no label file is empty, unless nothing around it is labelled: previews, plots.
    labelled = {image.parent for image, file in files.items() if file}
    labelled_splits = {split for image, split in listed + found if split and files[image]}
    for image, split in listed + found:
        if image.parent in labelled or split in labelled_splits:
            reader = partial(_read_frame, image, files[image], labels.classes, "kpt_shape" in settings)
            labels.parts.append(Part(files[image] or image, split, reader))
    for split in sorted(filter(None, listed_splits - labelled_splits)):
        labels.strays.append(InputError(f"no frame of the {split} split has a label file", settings_file))

    used = {*files.values(), *(label_file(folder, image) for image in folder.images if image not in files)}
    label_folders = {file.parent for file in used if file and file.parent != folder.root}
    labels.strays += [
        InputError("the image of this label file is missing", file)
        for file in folder.with_suffix(".txt")
        if file.parent in label_folders and file not in used and file.name.lower() not in NOT_LABELS
    ]
    return labels


def _without_split(folder: Path) -> tuple[str, ...]:
    return tuple("" if split_named(part) else part for part in folder.parts)


def class_names(folder: Folder, settings: dict[str, Any], settings_file: Path | None) -> dict[str, str]:
    """Names by class number, from data.yaml or from a file with a name on each line."""
    names = settings.get("names")
    if names is None:
        file = next((file for file in folder.files if file.name.lower() in NAME_FILES), None)
        names = [line for _, line in read_lines(file)] if file else []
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
                labels.strays.append(InputError(problem, settings_file))
            elif place.is_dir():
                yield from ((image, split) for image in frames_among(walk(place), place))
            else:
                for _, line in read_lines(place, names_files=True):
                    yield _locate(folder, line, [place.parent, home, base]) or place.parent / line, split


def _locate(folder: Folder, entry: str, bases: list[Path]) -> Path | None:
    """A listed path, though it may start with Roboflow's needless `../` or come from another machine."""
    if Path(entry).is_absolute() and Path(entry).exists():
        return Path(entry)
    parts = name_parts(entry + "/end")[:-1]
    plain = [part for part in parts if part != ".."]
    # A shortened path must keep its split, or a missing val/images would turn into images.
    tails = [
        plain[start:] for start in range(1, len(plain)) if not any(map(split_named, plain[start - 1 : start]))
    ]
    tries = (folder.descend(base, tail) for tail in (plain, parts, *tails) for base in bases)
    return next(filter(None, tries), None)


def _read_frame(image: Path, file: Path | None, names: dict[str, str], pose: bool) -> list[LabelledFrame]:
    size = frame_size(image)
    shapes = []
    for line_number, line in read_lines(file) if file else ():
        try:
            shapes.append(_read_shape(split_fields(line)[: 5 if pose else None], names, size))
        except ValueError as error:
            raise InputError(str(error), file, line_number) from None
    return [LabelledFrame(image.name, image, size, shapes)]


def _read_shape(fields: list[str], names: dict[str, str], size: tuple[int, int]) -> Shape:
    if len(fields) < 5:
        raise ValueError(
            f"expected class, centre x, centre y, width and height, and found {len(fields)} values"
        )
    label, *values = map(number, fields)
    key = f"{label:g}"
    if not key.isdigit() or (names and key not in names):
        raise ValueError(f"class {key} is not one of the {len(names)} named classes, which count from 0")
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))  # an odd value at the end is a score
    if np.abs(points).max() > 2:
        raise ValueError(f"{np.abs(points).max():g} is not a fraction of the frame's size, as YOLO needs")
    points *= size
    if len(points) > 2:  # four points are a turned box, not a silhouette
        return Shape.around(names.get(key, key), points, filled=len(points) != 4)
    centre, extent = points
    # Rounding keeps a 55 px person at 55 px, though the file has only six decimals.
    return Shape(
        names.get(key, key), tuple(np.round([*centre - extent / 2, *centre + extent / 2], 2).tolist())
    )


def label_text(boxes: np.ndarray, size: tuple[int, int]) -> str:
    """A label file for (N, 4) boxes of class 0."""
    rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / (size * 2)
    return "".join("0 " + " ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)
