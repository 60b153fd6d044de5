"""COCO: one JSON file of images, annotations and categories for each split."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.boxes import xyxy_to_xywh
from warmsight.datasets.dataset import HEAVY_OCCLUSION, PARTIAL_OCCLUSION, Sample
from warmsight.datasets.folder import Folder
from warmsight.datasets.labels import LabelledFrame, Shape, merge_shapes
from warmsight.datasets.outlines import Outline, Patch, Runs, draw_outlines, run_lengths
from warmsight.datasets.parsing import is_set, number, read_json, stated_size
from warmsight.errors import InputError

_FLIR_OCCLUSION = {
    "1%_-_70%_occluded_(partially_occluded)": PARTIAL_OCCLUSION,
    "70%_-_90%_occluded_(difficult_to_see)": HEAVY_OCCLUSION,
}


def read(path: Path, folder: Folder, split: str | None, classes: dict[str, str]) -> Iterator[LabelledFrame]:
    content = read_json(path)
    names = {str(category["id"]): str(category["name"]).strip() for category in content.get("categories", [])}
    # Roboflow adds the project's name, often "people", as an unused parent of the real classes.
    parents = {category.get("supercategory") for category in content.get("categories", [])}
    used = {str(annotation["category_id"]) for annotation in content["annotations"]}
    classes.update({key: name for key, name in names.items() if key in used or name not in parents})

    frames: dict[str, LabelledFrame] = {}
    for entry in content["images"]:
        key = str(entry["id"])
        if key in frames:
            raise InputError(f"two images have the id {key}", path)
        hours = _flir_note(entry, "hours")
        frames[key] = LabelledFrame(
            entry["file_name"],
            folder.find_image(entry["file_name"], path, split),
            stated_size(entry.get("width"), entry.get("height")),
            [],
            conditions=tuple(map(str, entry.get("conditions", [hours] if hours else []))),
            image_id=entry["id"],
            mask_by_model=is_set(entry.get("model_labelled")),
            boxes_by_model=is_set(entry.get("model_labelled_boxes")),
        )
    for annotation in content["annotations"]:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        try:
            if image not in frames:
                raise ValueError(f"its image, {image}, is not listed")
            if names and category not in names:
                raise ValueError(f"its category, {category}, is not listed")
            frames[image].shapes.append(_read_shape(annotation, names.get(category, category)))
        except ValueError as error:
            raise InputError(f"annotation {annotation.get('id', 'without an id')}: {error}", path) from None
    yield from frames.values()


def _read_shape(annotation: dict[str, Any], label: str) -> Shape:
    segmentation = annotation.get("segmentation") or []
    outlines: tuple[Outline, ...]
    if isinstance(segmentation, dict):
        height, width = map(int, segmentation["size"])
        outlines = (Runs(segmentation["counts"], (width, height)),)
        pieces = []
    else:
        polygons = segmentation if not segmentation or isinstance(segmentation[0], list) else [segmentation]
        points = [np.array(polygon, float).reshape(-1, 2) for polygon in polygons if polygon]
        pieces = [Shape.around(label, each, filled=not _is_box(each)) for each in points]
        outlines = tuple(outline for piece in pieces for outline in piece.outlines)

    if annotation.get("bbox"):
        if len(annotation["bbox"]) != 4:
            raise ValueError("its bbox is not x, y, width and height")
        x, y, box_width, box_height = map(number, annotation["bbox"])
        box: tuple[float, ...] = (x, y, x + box_width, y + box_height)
    elif pieces:
        box = merge_shapes(pieces).box
    elif outlines:
        rows, columns = np.nonzero(draw_outlines(outlines, (width, height)))
        box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else (0, 0, 0, 0)
    else:
        raise ValueError("it has neither a bbox nor a segmentation")
    flagged = is_set((annotation.get("attributes") or {}).get("occluded"))
    occluded = _FLIR_OCCLUSION.get(_flir_note(annotation, "occluded"), flagged)
    ignore = is_set(annotation.get("iscrowd")) or is_set(annotation.get("ignore"))
    return Shape(label, box, outlines, int(number(annotation.get("occlusion", occluded))), ignore)


def _flir_note(entry: dict[str, Any], key: str) -> str:
    notes = entry.get("extra_info")
    return str(notes.get(key) or "") if isinstance(notes, dict) else ""


def _is_box(points: np.ndarray) -> bool:
    """Converters often fill `segmentation` with the box's corners, which is no silhouette."""
    return len(points) in (4, 5) and all(len(set(axis)) <= 2 for axis in points.T.tolist())


Entry = tuple[dict[str, Any], list[dict[str, Any]]]  # an image and its annotations


def entry(sample: Sample, file_name: str, patches: list[Patch | None]) -> Entry:
    """One frame, to be numbered by `document`. Ignore regions become crowds."""
    width, height = sample.size
    image: dict[str, Any] = {"id": sample.image_id, "file_name": file_name, "width": width, "height": height}
    if sample.conditions:
        image["conditions"] = sample.conditions
    if sample.mask_is_model_labelled:
        image["model_labelled"] = True
    if sample.boxes_are_model_labelled:
        image["model_labelled_boxes"] = True
    annotations = [
        {"category_id": 1, "bbox": box, "area": round(box[2] * box[3], 3), "iscrowd": crowd}
        for crowd, boxes in enumerate([sample.boxes, sample.ignore])
        for box in xyxy_to_xywh(boxes).round(3).tolist()
    ]
    for annotation, occlusion, patch in zip(annotations, sample.occlusion.tolist(), patches, strict=False):
        annotation["occlusion"] = occlusion
        if patch:
            counts = run_lengths(draw_outlines([patch.as_runs()], sample.size))
            annotation["segmentation"] = {"size": [height, width], "counts": counts}
            annotation["area"] = sum(counts[1::2])
    return image, annotations


def document(entries: list[Entry]) -> dict[str, Any]:
    """A whole label file. Images keep their ids if each has its own."""
    images = [image for image, _ in entries]
    if len({image["id"] for image in images} - {None}) < len(images):
        for image_id, image in enumerate(images, 1):
            image["id"] = image_id
    flat = [{"image_id": image["id"], **each} for image, annotations in entries for each in annotations]
    return {
        "info": {},
        "images": images,
        "annotations": [{"id": index, **annotation} for index, annotation in enumerate(flat, 1)],
        "categories": [{"id": 1, "name": "person"}],
    }
