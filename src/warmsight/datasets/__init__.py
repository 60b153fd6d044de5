"""Labelled frames in the formats that their makers ship."""

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.loading import load_dataset, load_evaluation_split
from warmsight.datasets.pixels import read_frame, read_samples
from warmsight.datasets.subsets import mask_subset

__all__ = [
    "Dataset",
    "Sample",
    "load_dataset",
    "load_evaluation_split",
    "mask_subset",
    "read_frame",
    "read_samples",
]
