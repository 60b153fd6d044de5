"""Telling a data set's format from its files."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from warmsight.datasets.folder import MASK_FOLDERS, Folder, fold, split_named
from warmsight.datasets.formats import coco, cvat, labelme, masks, via, voc, yolo
from warmsight.datasets.labels import LabelledFrame, Labels, Part
from warmsight.datasets.parsing import read_yaml, sniff
from warmsight.errors import InputError, UsageError

log = logging.getLogger(__name__)

Reader = Callable[[Path, Folder, str | None, dict[str, str]], Iterator[LabelledFrame]]
# Where a folder holds several formats, the first of these is read.
READERS: dict[str, Reader] = {
    "via": via.read,
    "coco": coco.read,
    "cvat": cvat.read,
    "voc": voc.read,
    "labelme": labelme.read,
}
_FILE_FOR_EACH_FRAME = ("voc", "labelme")
_SETTINGS_KEYS = {"names", "conditions", "person"}
_INNER_FOLDERS = {"annotations", "annotation", "labels", "images", "jpegimages", *MASK_FOLDERS}


def data_root(path: Path) -> Path:
    """The data set's own folder, from a label file or from a folder such as images/test."""
    folder = path if path.is_dir() else path.parent
    if fold(folder.name) in _INNER_FOLDERS and not _settings_files(folder):
        return folder.parent
    if fold(folder.parent.name) in _INNER_FOLDERS and split_named(folder.name):
        return folder.parent.parent
    return folder


def _settings_files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.glob("*.[yY]*[mM][lL]") if not file.name.startswith("."))
    usual = [file for file in files if fold(file.stem) in ("data", "dataset")]
    return usual[:1] or [file for file in files if _SETTINGS_KEYS & set(read_yaml(file))]


def find_settings(path: Path, folder: Folder) -> Path | None:
    """The data.yaml, by any name: at the root, above a split's folder, or in a folder that was zipped."""
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        return path
    found = _settings_files(folder.root)
    if not found and folder.split_of(folder.root):
        found = _settings_files(folder.root.parent)
    if not found and path.is_dir():
        found = [
            file for file in folder.with_suffix(".yaml", ".yml") if fold(file.stem) in ("data", "dataset")
        ]
    if len(found) > 1:
        raise UsageError(f"{path} holds several data sets ({found[0]}, {found[1]}); name one of them")
    return found[0] if found else None


def find_labels(path: Path, folder: Folder, settings: dict[str, Any], settings_file: Path | None) -> Labels:
    """List the label files at `path`, without reading them."""
    if path.is_file() and path != settings_file:
        if (name := sniff(path)) not in READERS:
            raise InputError("this is no COCO, VOC, VIA, LabelMe, CVAT or KAIST label file", path)
        assert name
        return _from_files(name, [path], folder)

    def as_yolo() -> Labels | None:
        above = settings_file and not settings_file.is_relative_to(folder.root)
        labels = yolo.read(folder, settings, None if above else settings_file)
        return labels if labels.parts else None

    if "names" in settings and (labels := as_yolo()):
        return labels
    by_format = defaultdict(list)
    for file in folder.with_suffix(".json", ".xml", ".csv"):
        by_format[sniff(file)].append(file)
    if present := [name for name in READERS if name in by_format]:
        name, files = present[0], by_format[present[0]]
        if len(present) > 1:
            log.info(
                "%s holds %s labels; reading %s (name a file to choose)", path, " and ".join(present), name
            )
        # A label file too damaged to recognise must be reported, not passed over.
        damaged = [
            file
            for file in by_format[None]
            if file.suffix.lower() == files[0].suffix.lower()
            and (
                folder.find_image(file.stem, file)
                if name in _FILE_FOR_EACH_FRAME
                else not file.stat().st_size
            )
        ]
        return _from_files(name, sorted(_without_repeats(name, files) + damaged), folder)
    if labels := as_yolo() or masks.read(folder, yolo.class_names(folder, settings, settings_file)):
        return labels
    raise InputError(
        "found no labelled frames here; warmsight reads KAIST, COCO, VOC, YOLO, VIA, LabelMe and CVAT "
        "labels, and masks/ beside images/",
        path,
    )


def _without_repeats(name: str, files: list[Path]) -> list[Path]:
    """COCO ships captions and keypoints of the same frames, and VIA exports the same labels as CSV."""
    if name == "coco":
        return [
            file for file in files if not file.name.startswith(("captions_", "person_keypoints_"))
        ] or files
    stems = {file.with_suffix("") for file in files if file.suffix.lower() == ".json"}
    return [file for file in files if file.suffix.lower() != ".csv" or file.with_suffix("") not in stems]


def _from_files(name: str, files: list[Path], folder: Folder) -> Labels:
    labels = Labels(name)
    listed = voc.listed_splits(folder) if name in _FILE_FOR_EACH_FRAME else {}
    for file in files:
        own = None if name in _FILE_FOR_EACH_FRAME else split_named(file.stem)
        splits: list[Any] = listed.get(fold(file.stem)) or [own or folder.split_of(file.parent)]
        for split in splits:
            labels.parts.append(
                Part(file, split, partial(READERS[name], file, folder, split, labels.classes))
            )
    if len(files) > 1:
        stems = {fold(file.stem) for file in files}
        labels.strays += [
            InputError(f"{stem} is listed in the {splits[0]} split and has no label file", folder.root)
            for stem, splits in listed.items()
            if stem not in stems and splits
        ]
    return labels
