"""From what label files say to samples: people, ignore regions, names, conditions and masks."""

from collections import Counter
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.datasets.classes import is_ignore_class
from warmsight.datasets.dataset import Sample
from warmsight.datasets.folder import Folder, fold, name_parts
from warmsight.datasets.labels import LabelledFrame, Shape
from warmsight.datasets.mask_files import FoundMask, MaskFiles
from warmsight.datasets.outlines import draw_outlines
from warmsight.errors import InputError

_TIMES_OF_DAY = {"day": "day", "daytime": "day", "night": "night", "nighttime": "night"}


def box_array(shapes: list[Shape]) -> np.ndarray:
    """(N, 4) float64 corners."""
    return np.array([shape.box for shape in shapes], np.float64).reshape(-1, 4)


def make_samples(
    frames: list[LabelledFrame],
    people: Collection[str],
    folder: Folder,
    conditions: dict[str, Callable[[str], bool]],
) -> list[Sample]:
    """`people` are the classes to keep; `conditions` tell their frames by folded stem."""
    has_images = any(frame.image for frame in frames)
    has_outlines = any(shape.outlines for frame in frames for shape in frame.shapes if shape.label in people)
    mask_files = MaskFiles(folder)
    samples = []
    for frame, name in zip(frames, _unique_names(frames), strict=True):
        assert frame.size
        counted = [shape for shape in frame.shapes if shape.label in people and not shape.ignore]
        ignored = [shape for shape in frame.shapes if _is_ignored(shape, people)]
        boxes = box_array(counted)

        mask = FoundMask()
        if frame.image and not frame.prefer_outlines:
            mask = mask_files.find(frame.image, boxes)
        # A mask that lacks some of its people would teach that they are background.
        all_drawn = all(shape.outlines for shape in counted) and (counted or not ignored)
        if not mask.read and all_drawn and (has_outlines or frame.prefer_outlines):
            mask = _drawn_mask(frame, people)

        image = frame.image
        if image is None and has_images and not frame.video:
            image = folder.image_root / frame.file_name  # missing among others, so opening it names it
        stem = fold(name.rpartition("/")[2])
        matching = [key for key, matches in conditions.items() if matches(stem)]
        if not (conditions or frame.conditions):
            matching = _time_of_day(frame.picture_file, folder.image_root)
        sample = Sample(
            name=name,
            image=image,
            size=frame.size,
            boxes=boxes,
            occlusion=np.array([shape.occlusion for shape in counted], np.int64),
            ignore=box_array(ignored),
            split=frame.split,
            conditions=tuple(dict.fromkeys([*frame.conditions, *matching])),
            image_id=frame.image_id,
            read_mask=mask.read,
            mask_is_model_labelled=mask.read is not None and (mask.is_model_labelled or frame.mask_by_model),
            mask_file=mask.file,
            label_file=frame.label_file,
            boxes_are_model_labelled=frame.boxes_by_model,
            sequence=_sequence_name(frame.sequence, folder.root) if frame.sequence else None,
            place=frame.place,
            video=frame.video,
        )
        samples.append(sample)
    return samples


def _is_ignored(shape: Shape, people: Collection[str]) -> bool:
    return shape.ignore if shape.label in people else is_ignore_class(shape.label)


def _drawn_mask(frame: LabelledFrame, people: Collection[str]) -> FoundMask:
    assert frame.size
    outlines = [outline for shape in frame.shapes if shape.label in people for outline in shape.outlines]
    return FoundMask(read=partial(draw_outlines, outlines, frame.size, frame.label_file))


def read_conditions(settings: dict[str, Any], source: Path | None) -> dict[str, Callable[[str], bool]]:
    """`conditions` of data.yaml: a pattern for file stems, or a list of them, under each name."""
    conditions = settings.get("conditions") or {}
    if isinstance(conditions, dict):
        lists = {str(key): value if isinstance(value, list) else [value] for key, value in conditions.items()}
        if all(isinstance(glob, str) for globs in lists.values() for glob in globs):
            return {key: _matcher({fold(glob) for glob in globs}) for key, globs in lists.items()}
    raise InputError('conditions must give a quoted pattern for each name, such as night: "*N"', source)


def _time_of_day(picture: Path | None, root: Path) -> list[str]:
    """The condition that the nearest folder called day or night gives, within the data set."""
    folders = picture.parent.relative_to(root).parts if picture and picture.is_relative_to(root) else ()
    named = [_TIMES_OF_DAY[name] for name in map(fold, folders) if name in _TIMES_OF_DAY]
    return named[-1:]


def _matcher(patterns: set[str]) -> Callable[[str], bool]:
    """Plain stems are looked up in the set, as they may be thousands."""
    wild = [pattern for pattern in patterns if set(pattern) & set("*?[")]
    return lambda stem: stem in patterns or any(fnmatchcase(stem, pattern) for pattern in wild)


@lru_cache(maxsize=1024)
def _sequence_name(sequence: Path, root: Path) -> str:
    return sequence.relative_to(root).as_posix() if root in sequence.parents else sequence.name


def _unique_names(frames: list[LabelledFrame]) -> list[str]:
    """Stems; frames of one split that share a stem get as many of their folders as tell them apart."""
    files = [
        frame.file_name if frame.named_by_sequence else frame.image or frame.file_name for frame in frames
    ]
    paths = [name_parts(str(file)) for file in files]
    names = [
        "/".join(parts[-2:]) if frame.named_by_sequence else parts[-1]
        for frame, parts in zip(frames, paths, strict=True)
    ]
    splits = [frame.split for frame in frames]
    for index in _add_folders(names, paths, splits):  # a.png and a.jpg in one folder
        names[index] = paths[index][-1] = Path(files[index]).name
    _add_folders(names, paths, splits)
    return names


def _add_folders(names: list[str], paths: list[list[str]], splits: list[str | None]) -> list[int]:
    """Lengthen the `names` that clash, in place, with more of their paths. Gives those that still clash."""
    clashes = _clashes(names, splits)
    for depth in range(2, max(map(len, paths), default=0) + 1):
        if not clashes:
            break
        for index in clashes:
            names[index] = "/".join(paths[index][-depth:])
        clashes = _clashes(names, splits)
    return clashes


def _clashes(names: list[str], splits: list[str | None]) -> list[int]:
    keys = list(zip(splits, map(fold, names), strict=True))
    counts = Counter(keys)
    return [index for index, key in enumerate(keys) if counts[key] > 1]
