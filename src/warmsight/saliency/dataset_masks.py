"""The paper's saliency data set, made from any data set with boxes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from warmsight.datasets.checks import require_size
from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.outlines import Patch, box_window, draw_outlines
from warmsight.datasets.pixels import read_frame
from warmsight.errors import UsageError
from warmsight.models.model import Model
from warmsight.saliency.box_masks import BoxMethod, frame_mask, grabcut_mask, threshold_mask
from warmsight.saliency.prompted_masks import PromptedMasks

METHODS = ("learned", "threshold", "grabcut")
LEAST_COVER = 0.1  # of a box; a person fills about half of theirs, so a mask with less has left them out


def add_masks(
    dataset: Dataset,
    method: str = "learned",
    *,
    model: str | Path | Model = "default",
    threads: int | None = None,
    overwrite: bool = False,
    progress: Callable[[list[Sample]], Iterable[Sample]] = iter,
) -> Dataset:
    """Give each frame with no mask (with `overwrite`, every frame) a model-labelled one from its boxes.

    The masks are kept in memory as run lengths; `write_dataset` saves them.
    """
    _check_method(method)
    wanted = [sample for sample in dataset if overwrite or sample.read_mask is None]
    if not wanted:
        return dataset
    cut = box_method(method, model, threads)
    made = {sample: _with_mask(sample, cut) for sample in progress(wanted)}
    return replace(dataset, samples=[made.get(sample, sample) for sample in dataset])


def box_method(method: str, model: str | Path | Model = "default", threads: int | None = None) -> BoxMethod:
    """The function of one of `METHODS`, from a frame and a box to the bool mask within that box."""
    _check_method(method)
    classical: dict[str, BoxMethod] = {"threshold": threshold_mask, "grabcut": grabcut_mask}
    return classical.get(method) or PromptedMasks(model, threads)


def unmasked_boxes(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Those of (N, 4) boxes whose person an (H, W) bool mask leaves out."""
    windows = (mask[box_window(box, mask.shape)] for box in boxes)
    return boxes[np.array([window.sum() < LEAST_COVER * window.size for window in windows], bool)]


def complete_mask(sample: Sample, grey: np.ndarray, cut: BoxMethod = threshold_mask) -> np.ndarray:
    """An (H, W) bool mask with every boxed person: the sample's own, and from its box whoever that lacks."""
    mask = sample.read_mask() if sample.read_mask else np.zeros(grey.shape, bool)
    return mask | frame_mask(grey, unmasked_boxes(mask, sample.boxes), cut)


def _check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"there is no mask method {method!r}; the methods are {', '.join(METHODS)}")


def _with_mask(sample: Sample, cut: BoxMethod) -> Sample:
    outlines = []
    if len(sample.boxes):
        grey = read_frame(sample)
        require_size(sample, grey.shape, "image")
        outlines.append(Patch(frame_mask(grey, sample.boxes, cut)).as_runs())
    read_mask = partial(draw_outlines, outlines, sample.size)
    return replace(sample, read_mask=read_mask, mask_is_model_labelled=True, mask_file=None)
