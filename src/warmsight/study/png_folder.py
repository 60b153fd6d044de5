"""Where a study keeps a map or a mask for each frame."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np

from warmsight.datasets import Dataset, Sample
from warmsight.frames.stills import read_pages
from warmsight.progress import with_progress
from warmsight.saliency.map_files import save_png
from warmsight.saliency.map_lookup import MapReader


@dataclass(frozen=True)
class PngFolder:
    """A folder with an 8-bit PNG for each frame, as SPLIT/NAME.png. Calling it reads one, as (H, W)."""

    folder: Path

    def __call__(self, sample: Sample) -> np.ndarray:
        return next(read_pages(self.path(sample)))

    def path(self, sample: Sample) -> Path:
        """Names come from label files, and must not lead out of the folder."""
        parts = f"{sample.name}.png".split("/")
        safe = (
            quote(part, " ", errors="surrogateescape") if part.strip(".") else f"%{part}" for part in parts
        )
        return self.folder.joinpath(sample.split or "", *safe)

    def fill(self, samples: Iterable[Sample], make: MapReader) -> None:
        """Make and write the pictures that are not there yet."""
        missing = {path: sample for sample in samples if not (path := self.path(sample)).exists()}
        for path, sample in with_progress(list(missing.items())):
            save_png(path, make(sample))

    def as_masks(self, dataset: Dataset) -> Dataset:
        """The frames, with these pictures as their model-labelled masks."""
        samples = [
            replace(sample, read_mask=partial(self._mask, sample), mask_is_model_labelled=True)
            for sample in dataset
        ]
        return replace(dataset, samples=samples)

    def _mask(self, sample: Sample) -> np.ndarray:
        return self(sample) > 0
