"""All that a study does differently on KAIST, the paper's data set."""

from collections.abc import Callable
from pathlib import Path

from warmsight.datasets import Dataset, Sample
from warmsight.datasets.kaist.names import FORMAT
from warmsight.errors import UsageError

Loader = Callable[[str], Dataset]  # gives a subset by its name

# Ghose et al. 2019. Table 1: F-measure and MAE. Table 2: day and night LAMR, then day and night mAP, in %.
PUBLISHED_SALIENCY = {"picanet": (0.5942, 0.0062), "r3net": (0.6417, 0.0049)}
PUBLISHED_DETECTION = {
    "thermal": (44.2, 40.4, 61.6, 65.5),
    "static-saliency": (47.9, 46.2, 59.0, 60.5),
    "static-fused": (39.4, 40.5, 64.5, 64.1),
    "picanet-saliency": (34.2, 28.5, 57.1, 63.9),
    "picanet-fused": (32.2, 21.7, 64.0, 67.6),
    "r3net-saliency": (35.2, 32.0, 57.6, 58.5),
    "r3net-fused": (30.4, 21.0, 68.5, 73.2),
}


def mask_candidates(dataset: Dataset, split: str, load: Loader, load_own: Loader) -> list[Sample]:
    """The frames of a split that may teach or score a saliency network.

    KAIST's `train` and `test` hold few of its frames. The paper draws masks on another selection, and
    someone's real masks may lie on any frame at all. `load` reads the labels that `dataset` came from, and
    `load_own` those in the data set's folder, which differ if the test labels were given apart.
    """
    if dataset.format != FORMAT:
        return list(dataset)
    selection = _subset(load, f"{split}-masks")
    masked = {sample.name for sample in (*dataset, *selection) if sample.read_mask}
    others = (sample for sample in _subset(load_own, f"{split}-all") if sample.name not in masked)
    return [*selection, *(sample for sample in others if sample.read_mask)]


def frames_folder(dataset: Dataset) -> Path | None:
    """The folder that holds KAIST's `set00` and the others, or its flat copy; None for other data."""
    image = dataset.samples[0].image
    if dataset.format != FORMAT or image is None:
        return None
    sets = (folder for folder in image.parents[:3] if folder.name.lower() == dataset.samples[0].name[:5])
    return next(sets, image).parent


def _subset(load: Loader, name: str) -> list[Sample]:
    try:
        return list(load(name))
    except UsageError:  # these labels have no such frames
        return []
