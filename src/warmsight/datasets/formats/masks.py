"""Masks with no boxes: each connected patch of a class is one object."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from warmsight.datasets.classes import PERSON_NAMES
from warmsight.datasets.folder import Folder, fold
from warmsight.datasets.labels import LabelFile, LabelledFrame, Labels, Shape
from warmsight.datasets.mask_files import COLOUR, mask_path, present, read_values
from warmsight.datasets.model_labelled import ModelLabelledFiles
from warmsight.datasets.outlines import Patch
from warmsight.datasets.parsing import read_lines
from warmsight.errors import InputError
from warmsight.frames import frame_size

MAX_CLASSES = 256


def read(folder: Folder, names: dict[str, str]) -> Labels | None:
    """`names` are in the order of the pixel values; CVAT's labelmap.txt names colours too."""
    if names and not re.search("back|void|unlabel", names.get("0", "background").lower()):
        names = {str(value): name for value, name in enumerate(names.values(), 1)}  # 0 is the background
    labels, model_labelled = Labels("masks", classes=names), ModelLabelledFiles(folder)
    if labelmap := folder.child(folder.root, "labelmap.txt"):
        for value, (line_number, line) in enumerate(read_lines(labelmap)):
            try:
                name, colour, *_ = line.split(":")
                key = "#" + bytes(map(int, colour.split(","))).hex()
            except ValueError:
                raise InputError("expected name:red,green,blue", labelmap, line_number) from None
            labels.classes[str(value)] = labels.classes[key] = name
    labels.classes.pop("0", None)
    labels.classes.pop("#000000", None)
    for image in folder.images:
        if mask := mask_path(folder, image):
            reader = partial(_read_frame, image, mask, labels.classes, mask in model_labelled)
            labels.files.append(LabelFile(mask, folder.split_of(image.parent), reader))
    return labels if labels.files else None


def _read_frame(image: Path, mask: Path, names: dict[str, str], by_model: bool) -> Iterator[LabelledFrame]:
    values, size = read_values(mask), frame_size(image)
    if values.shape[::-1] != size:
        height, width = values.shape
        raise InputError(f"the mask is {width}×{height}, and its frame is {size[0]}×{size[1]}", mask)
    found = present(values)
    if len(found) > MAX_CLASSES:
        raise InputError(f"this mask has {len(found)} colours; the limit is {MAX_CLASSES} classes", mask)
    if found == {255} and "255" not in names:  # in a two-valued mask, white is the person
        likely = [name for name in names.values() if fold(name) in PERSON_NAMES or len(names) == 1]
        names = {"255": likely[0]} if likely else {}
    shapes = []
    for value in sorted(found):
        key = f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)
        _, patches, boxes, _ = cv2.connectedComponentsWithStats((values == value).astype(np.uint8))
        for index, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
            patch = Patch(patches[top : top + height, left : left + width] == index, left, top)
            shapes.append(Shape(names.get(key, key), patch.box, (patch.as_runs(),)))
    yield LabelledFrame(
        image.name, image, size, shapes, mask_by_model=by_model, boxes_by_model=by_model, prefer_outlines=True
    )
