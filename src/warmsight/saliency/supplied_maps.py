"""Running a detector on maps that are not made by a stage of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from warmsight.models.manifest import LearnedSaliencyStage
from warmsight.models.model import Model
from warmsight.runtime import Graph

SUPPLIED = "supplied"  # a recipe's `saliency_from`, when its caller holds the maps

MapFunction = Callable[[np.ndarray], np.ndarray]  # from an (H, W) uint8 frame to its map


@dataclass(frozen=True)
class ModelWithMaps(Model):
    """A detector whose saliency stage is a Python function. It cannot be saved."""

    original: Model = field(repr=False)
    make_map: MapFunction = field(repr=False)

    def open_graph(self, file_name: str, *, threads: int | None = None, device: str = "cpu") -> Graph:
        return self.original.open_graph(file_name, threads=threads, device=device)


def with_maps(model: Model, make_map: MapFunction) -> Model:
    """The model, with a function in place of its saliency stage.

    Args:
        model: A detector with `saliency` or `fused` input.
        make_map: From an (H, W) uint8 white-hot frame to its (h, w) map: uint8, or float from 0 to 1.

    Returns:
        A model that `Detector` takes.
    """
    stages = model.manifest.stages.model_copy(update={"saliency": LearnedSaliencyStage(weights=None)})
    manifest = model.manifest.model_copy(update={"stages": stages})
    return ModelWithMaps(model.name, manifest, model.read, model, make_map)
