"""Labelled frames in the formats that their makers ship."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `detect` starts without the label formats."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = (import_module(f"{__name__}.{home}") for home in ("dataset", "pixels", "subsets", "loading"))
    return next(getattr(home, name) for home in homes if hasattr(home, name))
