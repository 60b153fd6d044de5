"""What a detector sees of each training frame, made by the same code as in `Detector`."""

from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import read_frame
from warmsight.errors import UsageError
from warmsight.models.manifest import LearnedSaliencyStage, StaticSaliencyStage
from warmsight.models.model import Model, load_model
from warmsight.saliency.fusion import to_8_bit
from warmsight.saliency.map_lookup import MapReader, map_lookup
from warmsight.saliency.pipeline import SaliencyMaker, detector_input, saliency_model
from warmsight.saliency.static import STATIC_METHODS
from warmsight.saliency.supplied_maps import SUPPLIED, with_maps
from warmsight.training.recipe import DetectorRecipe
from warmsight.training.task import Task

MAP_CACHE_BYTES = 2**28  # of maps as PNG, in each process that makes examples

DetectorRecipeT = TypeVar("DetectorRecipeT", bound=DetectorRecipe)


class DetectorTask(Task[DetectorRecipeT]):
    """A task whose input may be the thermal frame, its saliency map, or both fused."""

    stored_maps: MapReader | None = None  # used in place of the recipe's `saliency_from`
    _cached_bytes = 0

    @property
    def channels(self) -> int:
        return 3 if self.recipe.input == "fused" else 1

    def read_input(self, sample: Sample) -> np.ndarray:
        """uint8, (H, W) or, when fused, (H, W, 3)."""
        grey, saliency = read_frame(sample), None
        if self.recipe.saliency_from is not None:
            saliency = self.stored_maps(sample) if self.stored_maps else self._make_map(sample, grey)
        return detector_input(grey, saliency, self.recipe.input)

    def earlier_stage(self) -> tuple[StaticSaliencyStage | LearnedSaliencyStage | None, Model | None]:
        source = self.recipe.saliency_from
        if source == SUPPLIED and self.stored_maps is None:
            raise UsageError("this detector's maps are supplied by a study; set saliency_from to their maker")
        if source in (None, SUPPLIED):
            return None, None
        if source in STATIC_METHODS:
            return StaticSaliencyStage.model_validate({"method": source}), None
        model = saliency_model(load_model(str(source)))
        return model.manifest.stages.saliency, model

    def for_validation(self, model: Model) -> Model:
        """The model, reading the stored maps of the validation frames if there are such maps."""
        if self.stored_maps is None or self.recipe.input == "thermal":
            return model
        samples = [sample for dataset in self.training_sets for sample in dataset.validation]
        return with_maps(model, map_lookup(samples, self.stored_maps))

    def _make_map(self, sample: Sample, grey: np.ndarray) -> np.ndarray:
        """A map may cost more than a training step, so each is made once."""
        if sample in self._cached_maps:
            return np.asarray(cv2.imdecode(self._cached_maps[sample], cv2.IMREAD_GRAYSCALE))
        saliency = to_8_bit(self._saliency_maker(grey))
        if self._cached_bytes < MAP_CACHE_BYTES:
            _, self._cached_maps[sample] = cv2.imencode(".png", saliency)
            self._cached_bytes += self._cached_maps[sample].nbytes
        return saliency

    @cached_property
    def _cached_maps(self) -> dict[Sample, np.ndarray]:
        return {}

    @cached_property
    def _saliency_maker(self) -> SaliencyMaker:
        return SaliencyMaker(str(self.recipe.saliency_from), threads=1)
