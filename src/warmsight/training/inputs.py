"""What a detector sees of each training frame, made by the same code as in `Detector`."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import read_frame
from warmsight.errors import UsageError
from warmsight.models.manifest import LearnedSaliencyStage, StaticSaliencyStage
from warmsight.models.model import Model, load_model
from warmsight.saliency.pipeline import SaliencyMaker, detector_input
from warmsight.saliency.static import STATIC_METHODS
from warmsight.training.recipe import DetectorRecipe
from warmsight.training.task import Task

DetectorRecipeT = TypeVar("DetectorRecipeT", bound=DetectorRecipe)


class DetectorTask(Task[DetectorRecipeT]):
    """A task whose input may be the thermal frame, its saliency map, or both fused."""

    stored_maps: Callable[[Sample], np.ndarray] | None = None  # saves making the maps again

    @property
    def channels(self) -> int:
        return 3 if self.recipe.input == "fused" else 1

    def read_input(self, sample: Sample) -> np.ndarray:
        """uint8, (H, W) or, when fused, (H, W, 3)."""
        grey, saliency = read_frame(sample), None
        if self.recipe.saliency_from is not None:
            saliency = self.stored_maps(sample) if self.stored_maps else self._saliency_maker(grey)
        return detector_input(grey, saliency, self.recipe.input)

    @cached_property
    def _saliency_maker(self) -> SaliencyMaker:
        return SaliencyMaker(str(self.recipe.saliency_from), threads=1)

    def earlier_stage(self) -> tuple[StaticSaliencyStage | LearnedSaliencyStage | None, Model | None]:
        source = self.recipe.saliency_from
        if source is None:
            return None, None
        if source in STATIC_METHODS:
            return StaticSaliencyStage.model_validate({"method": source}), None
        model = load_model(source)
        if model.manifest.stages.saliency is None:
            raise UsageError(f"saliency_from: {source} has no saliency stage")
        return model.manifest.stages.saliency, model
