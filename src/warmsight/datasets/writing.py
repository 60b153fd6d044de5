"""Writing a data set, with copies of its frames and its masks, for training or for a labelling tool."""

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

from warmsight.datasets.checks import Problem, mend_boxes, require_size
from warmsight.datasets.dataset import HEAVY_OCCLUSION, Dataset, Sample
from warmsight.datasets.folder import fold
from warmsight.datasets.formats import coco, cvat, label_studio, via, yolo_lines
from warmsight.datasets.model_labelled import mark_model_labelled
from warmsight.datasets.outlines import Patch, split_by_box
from warmsight.datasets.pixels import read_samples, require_picture, sequences
from warmsight.errors import UsageError
from warmsight.files import atomic_folder, exclusive, is_vacant, write_atomically

_TITLES = {"coco": "COCO", "yolo": "YOLO", "via": "VIA", "cvat": "CVAT", "label-studio": "Label Studio"}
FORMATS = tuple(_TITLES)
VIA_PROJECT = "via_project.json"
_BROWSER_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")

Progress = Callable[[list[Sample]], Iterable[Sample]]


def write_dataset(
    dataset: Dataset,
    out: Path,
    format: str,
    progress: Progress = iter,
) -> list[str]:
    """Write a copy of the people, frames and masks into a new folder, whole or not at all.

    Args:
        dataset: The frames to copy.
        out: A new or empty folder outside the data set.
        format: `coco`, `yolo`, `via`, `cvat` or `label-studio`.
        progress: Wraps the list of frames, as a progress bar does.

    Returns:
        A sentence for each thing that the format cannot hold.
    """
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
    progress: Progress,
) -> list[str]:
    """`write_dataset`, for a caller that holds the draft `folder` of `new_folder(out)`."""
    if not len(dataset):
        raise UsageError(f"no frame of {dataset.path} was chosen, so there is nothing to write")
    stems = dict(zip(dataset, _stems(dataset), strict=True))
    unsplit = "default" if format == "cvat" else ""  # CVAT looks for each frame in its subset's folder
    images = {
        sample: Path("images", sample.split or unsplit, stems[sample] + _suffix(sample)) for sample in dataset
    }
    has_images = any(sample.picture_file for sample in dataset)
    # Video frames are written in order of time, so that each video is decoded once.
    videos = sequences(sample for sample in dataset if sample.video)
    in_videos = [sample for video in videos for sample in video]
    stills = [sample for sample in dataset if not sample.video]
    frames = read_samples(in_videos)
    patches = {}
    for sample in progress(stills + in_videos):
        image = folder / images[sample]
        if has_images:
            image.parent.mkdir(parents=True, exist_ok=True)
            if sample.video:
                Image.fromarray(next(frames)[1]).save(image, compress_level=1)
            else:
                shutil.copyfile(require_picture(sample), image)
        patches[sample] = _write_mask(sample, _beside(folder, images[sample], "masks", ".png"))
    _write_labels(folder, images, patches, out, format)
    if settings := _settings(stems, format):
        write_atomically(folder / "data.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    return list(_lost_in_copy(dataset, format))


def _write_labels(
    folder: Path,
    images: dict[Sample, Path],
    patches: dict[Sample, list[Patch | None]],
    out: Path,
    format: str,
) -> None:
    if format == "yolo":
        for sample, image in images.items():
            file = _beside(folder, image, "labels", ".txt")
            write_atomically(file, yolo_lines.label_text(mend_boxes(sample, []).boxes, sample.size))
            if sample.boxes_are_model_labelled:
                mark_model_labelled(file)
    elif format == "coco":
        by_split = defaultdict(list)
        for sample, image in images.items():
            by_split[sample.split].append(coco.entry(sample, image.name, patches[sample]))
        for split, entries in by_split.items():
            name = f"instances_{split}.json" if split else "instances.json"
            write_atomically(folder / "annotations" / name, json.dumps(coco.document(entries)))
    elif format == "via":
        frames = [via.entry(sample, image.as_posix(), patches[sample]) for sample, image in images.items()]
        write_atomically(folder / VIA_PROJECT, json.dumps(via.project(frames, out)))
    elif format == "cvat":
        elements = [cvat.entry(sample, image.name) for sample, image in images.items()]
        write_atomically(folder / cvat.ANNOTATIONS, cvat.document(elements))
    else:
        tasks = [label_studio.task(sample, image.as_posix()) for sample, image in images.items()]
        write_atomically(folder / label_studio.TASKS, json.dumps(tasks))
        write_atomically(folder / label_studio.INTERFACE_FILE, label_studio.INTERFACE)


def _suffix(sample: Sample) -> str:
    if sample.video:
        return ".png"
    return sample.image.suffix if sample.image else ".jpg"


def _beside(folder: Path, image: Path, tree: str, suffix: str) -> Path:
    """An image's file in a tree that mirrors images/."""
    return folder.joinpath(tree, *image.parts[1:]).with_suffix(suffix)


def _stems(dataset: Dataset) -> Iterator[str]:
    """File stems that stay in their folder and differ within a split, in any letter case."""
    taken = set()
    for index, sample in enumerate(dataset):
        stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", sample.name) or "_"
        while (sample.split, fold(stem)) in taken:
            stem += f"_{index}"
        taken.add((sample.split, fold(stem)))
        yield stem


def _write_mask(sample: Sample, path: Path) -> list[Patch | None]:
    """Write a frame's mask, if it has one, and give each person's share of it."""
    if sample.read_mask is None:
        return [None] * len(sample.boxes)
    mask = sample.read_mask()
    require_size(sample, mask.shape, "mask")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask.astype(np.uint8) * 255).save(path)
    if sample.mask_is_model_labelled:
        mark_model_labelled(path)
    return split_by_box(mask, sample.boxes)


def _settings(stems: dict[Sample, str], format: str) -> dict[str, Any]:
    """data.yaml, for what the label files themselves cannot hold."""
    if format in ("coco", "via"):
        return {}
    settings: dict[str, Any] = {}
    if format == "yolo":
        settings = {sample.split: f"images/{sample.split}" for sample in stems if sample.split}
        settings["names"] = {0: "person"}
    for sample, stem in stems.items():
        for condition in sample.conditions:
            settings.setdefault("conditions", {}).setdefault(condition, []).append(glob.escape(stem))
    return settings


def _lost_in_copy(dataset: Dataset, format: str) -> Iterator[str]:
    if dataset.other_classes:
        yield f"only people are written; left out: {', '.join(dataset.other_classes)}"
    if not any(sample.picture_file for sample in dataset):
        yield "there were no images to copy"
    if dataset.is_benchmark:
        protocol = dataset.default_protocol
        yield f"the copy is not scored by the benchmark's protocol unless you ask for --protocol {protocol}"
    elif any(sample.sequence for sample in dataset):
        yield "the copy holds single frames, and no longer knows their sequences"
    title = _TITLES[format]
    occluded = sum(np.count_nonzero(sample.occlusion) for sample in dataset)
    if occluded and format in ("yolo", "label-studio"):
        yield f"{title} cannot hold occlusion: {occluded} flags left out"
    if format == "cvat" and any((sample.occlusion >= HEAVY_OCCLUSION).any() for sample in dataset):
        yield "CVAT has one level of occlusion, so heavy becomes partial"
    if format == "yolo":
        yield from _lost_in_yolo(dataset)
    if format != "coco" and dataset.format == "coco":
        yield f"{title} cannot hold image ids, so result files that use them will not fit the copy"
    has_masks = any(sample.read_mask for sample in dataset)
    if has_masks and format == "via":
        yield "VIA's polygons have no holes and are simplified; the exact masks are in masks/"
    elif has_masks and format != "coco":
        yield f"{title}'s labels hold boxes only; the masks are in masks/"
    in_browser = format in ("via", "label-studio")
    if in_browser and any(_suffix(sample).lower() not in _BROWSER_SUFFIXES for sample in dataset):
        yield "browsers cannot show some of these images"


def _lost_in_yolo(dataset: Dataset) -> Iterator[str]:
    if regions := sum(len(sample.ignore) for sample in dataset):
        yield f"YOLO cannot hold ignore regions: {regions} left out, as background"
    problems: list[Problem] = []
    for sample in dataset:
        mend_boxes(sample, problems)
    if problems:
        yield f"YOLO cannot hold overhanging, empty or repeated boxes; mended: {len(problems)}"
    if len({sample.split is None for sample in dataset}) > 1:
        yield "data.yaml cannot list the frames that are in no split"
