"""Mask pictures: 0/255, 0/1, or a number or colour for each class."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from warmsight.datasets.folder import MASK_FOLDERS, Folder
from warmsight.datasets.model_labelled import ModelLabelledFiles
from warmsight.datasets.outlines import inside_boxes
from warmsight.errors import InputError

COLOUR = 1 << 24  # added to a packed colour, to tell it from a class number
_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".gif", ".jpg", ".jpeg")
_EXAMPLES = 24  # masks that are read to tell which value is people
_MOST_CLASSES = 24  # a mask with white and more greys than this is soft


class FoundMask(NamedTuple):
    """A frame's mask; by default, none."""

    file: Path | None = None
    read: Callable[[], np.ndarray] | None = None  # gives (H, W) bool
    is_model_labelled: bool = False


def mask_path(folder: Folder, image: Path) -> Path | None:
    """The mask file of an image, if it has one."""
    if not folder.mirror_folders(image.parent, MASK_FOLDERS):
        return None
    names = [image.stem + ending + suffix for ending in ("", "_mask") for suffix in _SUFFIXES]
    return folder.paired_file(image, MASK_FOLDERS, names)


def read_values(path: Path, content: BytesIO | None = None) -> np.ndarray:
    """(H, W) class numbers or packed colours. A soft or JPEG mask becomes 0 and 255."""
    try:
        with Image.open(content or path) as picture:
            lossy = picture.format == "JPEG"
            values = np.asarray(picture if len(picture.getbands()) == 1 else picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"this mask cannot be read ({error})", path) from None
    if values.ndim == 3:
        if not lossy and (values != values[..., :1]).any():
            packed = values.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
            return np.where(packed > 0, packed + COLOUR, 0)
        values = values.max(axis=2)
    if values.dtype == np.uint8 and (lossy or _is_soft(values)):
        return np.where(values > 127, 255, 0).astype(np.uint8)
    return values.astype(np.uint8) if values.dtype == bool else values


def _is_soft(values: np.ndarray) -> bool:
    return values.max() == 255 and len(present(values)) > _MOST_CLASSES


def present(values: np.ndarray) -> set[int]:
    """The values in a mask, other than the background's zero."""
    return set(np.unique(values[values > 0]).tolist())


def _pixel_counts(values: np.ndarray) -> dict[int, int]:
    found, counts = np.unique(values[values > 0], return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


class MaskFiles:
    """Finds the mask files of a data set's frames."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._encoding = _MaskEncoding()
        self._model_labelled = ModelLabelledFiles(folder)

    def find(self, image: Path, boxes: np.ndarray) -> FoundMask:
        """The mask of an image, whose people have these (N, 4) boxes."""
        path = mask_path(self._folder, image)
        if path is None:
            return FoundMask()
        self._encoding.examples.append((path, boxes))
        return FoundMask(path, partial(self._encoding.read, path), path in self._model_labelled)


@dataclass
class _MaskEncoding:
    """What the masks' values mean. Of several classes, people are the one that fills the boxes."""

    examples: list[tuple[Path, np.ndarray]] = field(default_factory=list, repr=False)  # a mask, its boxes

    @cached_property
    def _person_value(self) -> int | None:
        """None if the masks hold nothing but people."""
        with_people = [example for example in self.examples if len(example[1])]
        everywhere: Counter[int] = Counter()
        in_boxes: Counter[int] = Counter()
        for path, boxes in with_people[:: len(with_people) // _EXAMPLES + 1]:
            try:
                values = read_values(path)
            except InputError:
                continue  # it is reported when its own frame is read
            everywhere.update(_pixel_counts(values))
            in_boxes.update(_pixel_counts(values[inside_boxes(boxes, values.shape)]))
        fitting = [value for value, count in in_boxes.most_common() if count > everywhere[value] / 2]
        if len(everywhere) < 2 or set(fitting) == set(everywhere):  # one value, or one for each person
            return None
        if not fitting:
            problem = f"no value of the masks ({sorted(everywhere)[:20]}) lies mostly in the people's boxes"
            raise InputError(problem, with_people[0][0].parent)
        return fitting[0]

    def read(self, path: Path) -> np.ndarray:
        """The (H, W) bool mask of the people."""
        values = read_values(path)
        if self._person_value is None:
            return values > 0
        return values == self._person_value
