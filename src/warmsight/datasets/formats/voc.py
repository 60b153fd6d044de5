"""Pascal VOC: an XML file for each image, and lists of stems in ImageSets/Main."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from warmsight.datasets.dataset import HEAVY_OCCLUSION
from warmsight.datasets.folder import Folder, fold, name_parts, split_named
from warmsight.datasets.labels import UNNAMED, LabelledFrame, Shape
from warmsight.datasets.parsing import first_line, is_set, number, read_lines, read_xml, stated_size

_PASCAL = re.compile(r"VOC ?20\d\d", re.IGNORECASE)


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    root = read_xml(path)
    stated = (root.findtext("filename") or "").strip()
    # The XML's own name is the safer guide: renaming a pair of files leaves <filename> stale.
    own = path.stem + Path(stated).suffix if name_parts(stated)[-1] == Path(stated).stem else path.stem
    image = folder.find_image(own, path, split) or folder.find_image(stated, path, split)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    shapes = [read_object(each) for each in root.findall("object")]
    # PASCAL numbers pixels from 1, and a box includes its last. Labelling tools write the edges as drawn.
    if _PASCAL.search(f"{root.findtext('source/database')} {root.findtext('source/annotation')}"):
        shapes = [
            replace(shape, box=(shape.box[0] - 1, shape.box[1] - 1, *shape.box[2:])) for shape in shapes
        ]
    yield LabelledFrame(own, image, size, shapes)


def read_object(element: Element) -> Shape:
    """An <object>, whose box has corners or else a corner, a width and a height."""
    box = element.find("bndbox")
    if box is None:
        raise KeyError("bndbox")
    if box.find("w") is None:
        corners = tuple(number(box.findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax"))
    else:
        x, y, width, height = (number(box.findtext(tag)) for tag in "xywh")
        corners = (x, y, x + width, y + height)
    occlusion = int(number(element.findtext("occlusion") or is_set(element.findtext("occluded"))))
    if is_set(element.findtext("difficult")):  # still a person, but not a reasonable one
        occlusion = HEAVY_OCCLUSION
    label = (element.findtext("name") or UNNAMED).strip()
    return Shape(label, corners, occlusion=occlusion, ignore=is_set(element.findtext("ignore")))


def listed_splits(folder: Folder, stems: set[str]) -> dict[str, list[str]]:
    """The splits of each folded stem. `trainval` counts only where there is no `train`."""
    named = [file for file in folder.with_suffix(".txt") if split_named(file.stem)]
    plain = [file for file in named if file.stem.isalpha() and fold(file.parent.name) != "layout"]
    lists = (
        [file for file in plain if fold(file.parent.name) == "main"]
        or plain
        or [file for file in named if _starts_with_one_of(file, stems)]  # such as align_train.txt
    )
    splits: dict[str, list[str]] = defaultdict(list)
    for file in sorted(lists, key=lambda file: fold(file.stem) == "trainval"):
        split = split_named(file.stem)
        for _, line in read_lines(file):
            known = splits[fold(name_parts(line)[-1])]
            if split and split not in known and not (fold(file.stem) == "trainval" and "val" in known):
                known.append(split)
    return dict(splits)


def _starts_with_one_of(file: Path, stems: set[str]) -> bool:
    line = first_line(file)
    return line is not None and fold(name_parts(line)[-1]) in stems
