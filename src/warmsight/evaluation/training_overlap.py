"""Whether a model is being scored on frames that it trained on."""

from collections.abc import Iterator

import numpy as np

from warmsight.datasets.dataset import Dataset
from warmsight.datasets.fingerprints import fingerprint, split_fingerprints
from warmsight.datasets.recognition import data_root
from warmsight.models.manifest import Manifest

_ADVICE = "so its scores flatter it; score it on frames that it has not seen"


class TrainingOverlap:
    """Counts the scored frames that are among a model's training frames. Add each, then ask for `notes`."""

    def __init__(self, manifest: Manifest) -> None:
        self._credits = manifest.data
        self._known = split_fingerprints("".join(credit.fingerprints for credit in manifest.data))
        self._count = 0

    def add_frame(self, grey: np.ndarray) -> None:
        """Count an (H, W) uint8 prepared frame, if the model trained on it."""
        if self._known and fingerprint(grey) in self._known:
            self._count += 1

    def notes(self, dataset: Dataset) -> Iterator[str]:
        """A sentence if the model trained on these frames, or seems to have."""
        name = data_root(dataset.path.resolve()).name
        only_named = any(credit.name == name and not credit.fingerprints for credit in self._credits)
        if self._count:
            yield f"it trained on {self._count:,} of these {len(dataset):,} frames, {_ADVICE}"
        elif only_named and any(sample.split in (None, "train") for sample in dataset):
            yield f"it trained on a data set called {name}, and seemingly on these frames, {_ADVICE}"
