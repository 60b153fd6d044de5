"""A data set in numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.folder import SPLITS

HEIGHT_PERCENTILES = (5, 50, 95)


def heights(samples: Sequence[Sample]) -> np.ndarray:
    """Every person's height in pixels."""
    boxes = np.concatenate([np.empty((0, 4)), *(sample.boxes for sample in samples)])
    return boxes[:, 3] - boxes[:, 1]


def groups(dataset: Dataset) -> dict[tuple[str, str], list[Sample]]:
    """The frames by split and condition; `all` stands for any."""
    present = {sample.split for sample in dataset}
    splits = {
        split or "none": [sample for sample in dataset if sample.split == split]
        for split in (*SPLITS, None)
        if split in present
    }
    if present <= {None}:
        splits = {"all": list(dataset)}
    elif len(splits) > 1:
        splits["all"] = list(dataset)
    found = {}
    for split, samples in splits.items():
        found[split, "all"] = samples
        for condition in sorted({condition for sample in samples for condition in sample.conditions}):
            found[split, condition] = [sample for sample in samples if condition in sample.conditions]
    return found


def describe(dataset: Dataset) -> list[dict[str, Any]]:
    """Counts for each split and condition. `people_per_frame[n]` frames hold n people."""
    rows = []
    for (split, condition), samples in groups(dataset).items():
        people = np.array([len(sample.boxes) for sample in samples], int)
        tall = heights(samples)
        percentiles = np.percentile(tall, HEIGHT_PERCENTILES).round(1).tolist() if len(tall) else []
        rows.append(
            {
                "split": split,
                "condition": condition,
                "frames": len(samples),
                "people": len(tall),
                "occluded": sum(int(np.count_nonzero(sample.occlusion)) for sample in samples),
                "ignore_regions": sum(len(sample.ignore) for sample in samples),
                "masks": sum(sample.read_mask is not None for sample in samples),
                "model_labelled_masks": sum(sample.mask_is_model_labelled for sample in samples),
                "model_labelled_frames": sum(sample.boxes_are_model_labelled for sample in samples),
                "people_per_frame": np.bincount(people).tolist(),
                "height_percentiles": dict(zip(map(str, HEIGHT_PERCENTILES), percentiles, strict=False)),
            }
        )
    return rows


def model_labelled_share(samples: Sequence[Sample]) -> str | None:
    """In words, how many frames have a model's boxes; None if none has."""
    count = sum(sample.boxes_are_model_labelled for sample in samples)
    return f"the boxes of {count:,} of the {len(samples):,} frames are model-labelled" if count else None
