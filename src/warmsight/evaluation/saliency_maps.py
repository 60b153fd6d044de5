"""Scoring a folder of saliency maps against a data set's masks."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from warmsight.datasets import Dataset
from warmsight.datasets.folder import walk
from warmsight.datasets.frame_names import find_frames, open_dataset
from warmsight.errors import InputError, UsageError
from warmsight.evaluation.saliency_scores import SaliencyScores, score_saliency
from warmsight.frames.stills import IMAGE_SUFFIXES, read_pages

log = logging.getLogger(__name__)


def evaluate_saliency(
    dataset: str | Path | Dataset,
    maps: str | Path,
    *,
    split: str | None = None,
    person: str | None = None,
    images: str | Path | None = None,
) -> SaliencyScores:
    """Score saliency maps on the frames that have a mask.

    Args:
        dataset: A folder or label file, or a `Dataset` that is already loaded.
        maps: A folder with a picture for each of those frames, named as the frame is.
        split: The frames to score. By default `test`, else `val`, else every frame.
        person: The labels' person class, where its name does not show it.
        images: The frames' folder, if it lies apart from the labels.

    Returns:
        The maximum F-measure and the mean absolute error.
    """
    folder = Path(maps)
    if not folder.is_dir():
        raise UsageError(f"there is no folder {folder}")
    dataset, others = open_dataset(dataset, split, person, images)
    samples = dataset.samples
    masks = {position: sample.read_mask for position, sample in enumerate(samples) if sample.read_mask}
    if not masks:
        raise UsageError(f"{dataset.path} has no masks for these frames; see warmsight dataset masks")
    if len(masks) < len(samples):
        log.warning("note: only the %d of %d frames that have a mask are scored", len(masks), len(samples))
    if model_labelled := sum(sample.mask_is_model_labelled for sample in samples):
        log.warning("note: %d of the %d masks are model-labelled", model_labelled, len(masks))

    names = [str(file.relative_to(folder)) for file in walk(folder) if file.suffix.lower() in IMAGE_SUFFIXES]
    found = find_frames(names, samples, others, lambda problem, _: InputError(problem, folder))
    files = {position: folder / name for name, position in found.items()}
    if absent := [samples[position].name for position in masks if position not in files]:
        raise InputError(f"{len(absent)} of the {len(masks)} frames have no map, such as {absent[0]}", folder)

    def pairs() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        resized = 0
        for position, read_mask in masks.items():
            saliency, mask = read_map(files[position]), read_mask()
            resized += saliency.shape != mask.shape
            yield cv2.resize(saliency, mask.shape[::-1]), mask
        if resized:
            log.warning("note: %d maps were resized to fit their masks", resized)

    scores = score_saliency(pairs())
    brightest = np.flatnonzero(scores.histograms.any(axis=(0, 1)))[-1]
    if brightest == 1:
        log.warning("note: these maps hold only 0 and 1, which are read as black and white")
        one_as_white = np.r_[0, 255:0:-1]
        return SaliencyScores(scores.histograms[..., one_as_white])
    return scores


def read_map(path: Path) -> np.ndarray:
    """(H, W) uint8, or float32 from 0 to 1. In a fused frame the map is the red channel."""
    pixels = next(read_pages(path))
    pixels = pixels[..., min(2, pixels.shape[2] - 1)] if pixels.ndim == 3 else pixels
    if pixels.dtype == np.uint8:
        return pixels
    saliency = pixels.astype(np.float32) / (65535 if pixels.dtype == np.uint16 else 1)
    if not 0 <= saliency.min() <= saliency.max() <= 1:
        raise InputError("a map must have 8 or 16 bits, or hold numbers from 0 to 1", path)
    return saliency
