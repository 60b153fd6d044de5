"""Whether a model is being scored on frames that it trained on."""

from collections.abc import Iterator

import numpy as np

from warmsight.datasets.dataset import Dataset
from warmsight.datasets.fingerprints import fingerprint, split_fingerprints
from warmsight.datasets.recognition import data_root
from warmsight.models.manifest import Manifest

_ADVICE = "so its scores flatter it; score it on frames that it has not seen"


class TrainingOverlap:
    """Show it each frame that is scored, and then ask for `notes`."""

    def __init__(self, manifest: Manifest) -> None:
        self._credits, self._count = manifest.data, 0
        self._known = split_fingerprints("".join(credit.fingerprints for credit in manifest.data))

    def look_at(self, grey: np.ndarray) -> None:
        self._count += bool(self._known) and fingerprint(grey) in self._known

    def notes(self, dataset: Dataset) -> Iterator[str]:
        name = data_root(dataset.path.resolve()).name
        only_named = any(credit.name == name and not credit.fingerprints for credit in self._credits)
        if self._count:
            yield f"it trained on {self._count:,} of these {len(dataset):,} frames, {_ADVICE}"
        elif only_named and any(sample.split in (None, "train") for sample in dataset):
            yield f"it trained on a data set called {name}, and seemingly on these frames, {_ADVICE}"
