"""Telling a data set's format from its files."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from warmsight.datasets.folder import MASK_FOLDERS, Folder, fold, split_named
from warmsight.datasets.formats import coco, cvat, label_studio, labelme, masks, mot, via, voc, yolo
from warmsight.datasets.labels import LabelFile, LabelledFrame, Labels
from warmsight.datasets.parsing import read_yaml, sniff
from warmsight.errors import InputError, UsageError
from warmsight.frames.file_kinds import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

Reader = Callable[[Path, Folder, str | None, dict[str, str]], Iterable[LabelledFrame]]
# Where a folder holds several formats, the first of these is read.
READERS: dict[str, Reader] = {
    "via": via.read,
    "coco": coco.read,
    "cvat": cvat.read,
    "label-studio": label_studio.read,
    "voc": voc.read,
    "labelme": labelme.read,
}
_FILE_FOR_EACH_FRAME = ("voc", "labelme")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2", ".7z", ".rar")
_SETTINGS_KEYS = {"names", "conditions", "person"}
_INNER_FOLDERS = {"annotations", "annotation", "labels", "images", "jpegimages", "gt", "img1", *MASK_FOLDERS}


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
        if path.suffix.lower() in _ARCHIVES:
            raise UsageError(f"{path} is an archive; unpack it, and give the folder")
        if (name := sniff(path) or "") not in READERS:
            if path.suffix.lower() in (".txt", *VIDEO_SUFFIXES) and (labels := mot.read(folder, path)):
                return labels
            problem = (
                "this is no COCO, VOC, VIA, LabelMe, CVAT, Label Studio, MOT or KAIST label file; "
                "give the data set's folder"
            )
            raise InputError(problem, path)
        return _from_files(name, [path], folder)

    def as_yolo() -> Labels | None:
        above = settings_file and not settings_file.is_relative_to(folder.root)
        labels = yolo.read(folder, settings, None if above else settings_file)
        return labels if labels.files else None

    if "names" in settings and (labels := as_yolo()):
        return labels
    # The root may lie above the folder that was named, and hold other people's labels too.
    candidates = folder.with_suffix(".json", ".xml", ".csv")
    own = [file for file in candidates if file.is_relative_to(path)]
    if labels := (
        _recognise(own, path, folder)
        or (_recognise(candidates, path, folder) if own != candidates else None)
        or as_yolo()
        or mot.read(folder, path)
        or masks.read(folder, yolo.class_names(folder, settings, settings_file))
    ):
        return labels
    packed = folder.with_suffix(*_ARCHIVES)
    advice = f"unpack {packed[0].name} first" if packed else "give the folder that holds frames and labels"
    raise InputError(
        f"found no labelled frames here; {advice}. warmsight reads KAIST, COCO, VOC, YOLO, VIA, LabelMe, "
        "CVAT, Label Studio and MOT labels, and masks/ beside images/",
        path,
    )


def _recognise(candidates: list[Path], path: Path, folder: Folder) -> Labels | None:
    by_format = defaultdict(list)
    for file in candidates:
        by_format[sniff(file)].append(file)
    if not (present := [name for name in READERS if name in by_format]):
        return None
    name, files = present[0], by_format[present[0]]
    if len(present) > 1:
        log.info("%s holds %s labels; reading %s (name a file to choose)", path, " and ".join(present), name)
    # A label file too damaged to recognise must be reported, not passed over.
    unknown = [file for file in by_format[None] if file.suffix.lower() == files[0].suffix.lower()]
    if name in _FILE_FOR_EACH_FRAME:
        files += [file for file in unknown if folder.find_image(file.stem, file)]
        _note_unlabelled(files, folder)
    else:
        files = _without_repeats(name, files) + [file for file in unknown if not file.stat().st_size]
    return _from_files(name, sorted(files), folder)


def _note_unlabelled(label_files: list[Path], folder: Folder) -> None:
    """Labelling tools save no file for an empty frame, nor for one that nobody has looked at yet."""
    stems = {fold(file.stem) for file in label_files}
    labelled = {image.parent for image in folder.images if fold(image.stem) in stems}
    if left := [each for each in folder.images if each.parent in labelled and fold(each.stem) not in stems]:
        log.warning("note: images with no label file are left out: %d, such as %s", len(left), left[0])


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
    stems = {fold(file.stem) for file in files}
    listed = voc.listed_splits(folder, stems) if name in _FILE_FOR_EACH_FRAME else {}
    for file in files:
        own = None if name in _FILE_FOR_EACH_FRAME else folder.split_at(file, file.stem)
        splits: list[Any] = listed.get(fold(file.stem)) or [own or folder.split_of(file.parent)]
        for split in splits:
            labels.files.append(
                LabelFile(file, split, partial(READERS[name], file, folder, split, labels.classes))
            )
    if len(files) > 1:
        labels.problems += [
            InputError(f"{stem} is listed in the {splits[0]} split and has no label file", folder.root)
            for stem, splits in listed.items()
            if stem not in stems and splits
        ]
    return labels
