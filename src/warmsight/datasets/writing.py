"""Writing a data set, with copies of its frames and its masks, as COCO, YOLO or a VIA project."""

import glob
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from warmsight.datasets.checks import mend_boxes, require_image, require_size
from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.folder import fold
from warmsight.datasets.formats import coco, via, yolo
from warmsight.datasets.mask_files import MODEL_LABELLED_NOTE
from warmsight.datasets.outlines import Patch, split_by_box
from warmsight.errors import UsageError
from warmsight.files import atomic_folder, exclusive, is_vacant, write_atomically

FORMATS = ("coco", "yolo", "via")
VIA_PROJECT = "via_project.json"
_BROWSER_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")


def write_dataset(
    dataset: Dataset,
    out: Path,
    format: str,
    progress: Callable[[list[Sample]], Iterable[Sample]] = iter,
) -> list[str]:
    """Write a new folder, whole or not at all, and return a sentence for each thing that it cannot hold."""
    if format not in FORMATS:
        raise UsageError(f"cannot write {format!r}; the formats are {', '.join(FORMATS)}")
    with new_folder(out, dataset.path) as draft:
        return fill_folder(draft, dataset, out, format, progress)


@contextmanager
def new_folder(out: Path, source: Path) -> Iterator[Path]:
    """Keep `out` for a data set made from `source`, and yield the draft that becomes it."""
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        raise UsageError(f"{out} is inside {source}, and would become part of it; name a folder outside")
    with exclusive(out):
        if not is_vacant(out):
            raise UsageError(f"{out} is already there; name a new or empty folder")
        with atomic_folder(out) as draft:
            yield draft


def fill_folder(
    folder: Path,
    dataset: Dataset,
    out: Path,
    format: str,
    progress: Callable[[list[Sample]], Iterable[Sample]],
) -> list[str]:
    """`write_dataset`, for a caller that holds the draft `folder` of `new_folder(out)`."""
    if not len(dataset):
        raise UsageError(f"no frame of {dataset.path} was chosen, so there is nothing to write")
    has_images = any(sample.image for sample in dataset)
    stems = dict(zip(dataset, _stems(dataset), strict=True))
    entries: dict[str | None, list[Any]] = defaultdict(list)
    for sample in progress(list(dataset)):
        place = Path(sample.split or "", stems[sample])
        name = place.name + (sample.image.suffix if sample.image else ".jpg")
        if has_images:
            _copy_image(sample, folder / "images" / place.with_name(name))
        patches = _write_mask(sample, folder / "masks" / f"{place}.png")
        if format == "yolo":
            text = yolo.label_text(mend_boxes(sample, []).boxes, sample.size)
            write_atomically(folder / "labels" / f"{place}.txt", text)
        elif format == "coco":
            entries[sample.split].append(coco.entry(sample, name, patches))
        else:
            file_name = ("images" / place.with_name(name)).as_posix()
            entries[None].append(via.entry(sample, file_name, patches))

    if format == "yolo":
        write_atomically(folder / "data.yaml", _yolo_settings(stems))
    elif format == "coco":
        for split, frames in entries.items():
            name = f"instances_{split}.json" if split else "instances.json"
            write_atomically(folder / "annotations" / name, json.dumps(coco.document(frames)))
    else:
        write_atomically(folder / VIA_PROJECT, json.dumps(via.project(entries[None], out)))
    return list(_losses(dataset, format))


def _stems(dataset: Dataset) -> Iterator[str]:
    """File stems that stay in their folder and differ within a split, in any letter case."""
    taken = set()
    for index, sample in enumerate(dataset):
        stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", sample.name) or "_"
        while (sample.split, fold(stem)) in taken:
            stem += f"_{index}"
        taken.add((sample.split, fold(stem)))
        yield stem


def _copy_image(sample: Sample, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(require_image(sample), target)


def _write_mask(sample: Sample, path: Path) -> list[Patch | None]:
    """Write a frame's mask, if it has one, and give each person's share of it."""
    if sample.read_mask is None:
        return [None] * len(sample.boxes)
    mask = sample.read_mask()
    require_size(sample, mask.shape, "mask")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask.astype(np.uint8) * 255).save(path)
    if sample.mask_is_model_labelled:
        with (path.parent / MODEL_LABELLED_NOTE).open(
            "a", encoding="utf-8", errors="surrogateescape"
        ) as note:
            print(path.name, file=note)
    return split_by_box(mask, sample.boxes)


def _yolo_settings(stems: dict[Sample, str]) -> str:
    settings: dict[str, Any] = {sample.split: f"images/{sample.split}" for sample in stems if sample.split}
    settings["names"] = {0: "person"}
    for sample, stem in stems.items():
        for condition in sample.conditions:
            settings.setdefault("conditions", {}).setdefault(condition, []).append(glob.escape(stem))
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _losses(dataset: Dataset, format: str) -> Iterator[str]:
    if dataset.other_classes:
        yield f"only people are written; left out: {', '.join(dataset.other_classes)}"
    if not any(sample.image for sample in dataset):
        yield "there were no images to copy"
    if dataset.format == "kaist":
        yield "the copy is not scored by KAIST's protocol unless you ask for --protocol reasonable"
    if format == "yolo":
        if regions := sum(len(sample.ignore) for sample in dataset):
            yield f"YOLO cannot hold ignore regions: {regions} left out, as background"
        if occluded := sum(np.count_nonzero(sample.occlusion) for sample in dataset):
            yield f"YOLO cannot hold occlusion: {occluded} flags left out"
        problems: list[Any] = []
        for sample in dataset:
            mend_boxes(sample, problems)
        if problems:
            yield f"YOLO cannot hold overhanging, empty or repeated boxes; mended: {len(problems)}"
        if len({sample.split is None for sample in dataset}) > 1:
            yield "data.yaml cannot list the frames that are in no split"
    if format != "coco" and dataset.format == "coco":
        yield f"{format.upper()} cannot hold image ids, so result files that use them will not fit the copy"
    if format != "coco" and any(sample.read_mask for sample in dataset):
        yield {
            "yolo": "YOLO's label files hold boxes only; the masks are in masks/",
            "via": "VIA's polygons have no holes and are simplified; the exact masks are in masks/",
        }[format]
    if format == "via" and any(s.image and s.image.suffix.lower() not in _BROWSER_SUFFIXES for s in dataset):
        yield "browsers cannot show some of these images"
