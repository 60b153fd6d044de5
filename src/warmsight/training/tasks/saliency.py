"""What the two saliency networks share in training: their settings, examples and loss."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Literal, TypeVar

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from warmsight.datasets.dataset import Sample
from warmsight.datasets.outlines import inside_boxes
from warmsight.datasets.pixels import read_frame
from warmsight.models.manifest import Strict
from warmsight.networks.saliency_parts import SaliencyGraph, saliency_losses
from warmsight.saliency.dataset_masks import complete_mask
from warmsight.saliency.pipeline import squeeze_to
from warmsight.training.augment.sensor import gain_curve
from warmsight.training.augment.views import random_view
from warmsight.training.muon import Muon
from warmsight.training.recipe import Recipe
from warmsight.training.sgd import Schedule, rate_factor
from warmsight.training.task import Task

log = logging.getLogger(__name__)


class SaliencyAugmentation(Strict):
    """On top of a random crop and mirror."""

    rotation: float = Field(default=0, ge=0, le=180)  # degrees, either way
    zoom: float = Field(default=1, ge=1, le=4)  # the largest factor, either way
    on_person: float = Field(default=0, ge=0, le=1)  # share of crops that are sure to hold a person
    gain: float = Field(default=0, ge=0, le=1)  # share of crops with another gain curve


class SaliencyRecipe(Recipe):
    optimiser: Literal["sgd", "muon"] = "sgd"
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.0005, ge=0)
    schedule: Schedule
    warmup_steps: int = Field(default=0, ge=0)
    dice_weight: float = Field(default=0, ge=0)
    augmentation: SaliencyAugmentation = SaliencyAugmentation()


SaliencyRecipeT = TypeVar("SaliencyRecipeT", bound=SaliencyRecipe)


class SaliencyTask(Task[SaliencyRecipeT]):
    loss_weights: ClassVar[Sequence[float]]

    @abstractmethod
    def sizes(self) -> tuple[int | None, int]:
        """The side of the square that frames are squeezed to (None keeps them), and that of a crop."""

    @abstractmethod
    def sgd(self, network: nn.Module) -> torch.optim.SGD: ...

    def graph(self, network: nn.Module) -> nn.Module:
        return SaliencyGraph(network)

    @property
    def graph_outputs(self) -> list[str]:
        return ["saliency"]

    @cached_property
    def samples(self) -> list[Sample]:
        """Of each data set, the frames with masks; if it has none, all, with masks from their boxes."""
        parts = (
            [each for each in dataset.train if each.read_mask] or dataset.train
            for dataset in self.training_sets
        )
        return [sample for part in parts for sample in part]

    def prepare(self) -> None:
        masked = sum(sample.read_mask is not None for sample in self.samples)
        log.info("learning from %d masks, and %d more derived from boxes", masked, len(self.samples) - masked)

    def example(self, step: int, slot: int, rng: np.random.Generator) -> tuple[str, tuple[np.ndarray, ...]]:
        sample, (side, crop) = self.samples[self.index_in_turn(step, slot)], self.sizes()
        grey = read_frame(sample)
        people = complete_mask(sample, grey)
        mask, ignore = (each * np.uint8(255) for each in (people, inside_boxes(sample.ignore, grey.shape)))
        if side is not None:
            grey, mask, ignore = (squeeze_to(image, (side, side)) for image in (grey, mask, ignore))
        if rng.random() < self.recipe.augmentation.gain:
            grey = cv2.LUT(grey, cv2.convertScaleAbs(gain_curve(grey[::8, ::8], 0, rng)))
        view = self._random_view(mask, crop, rng)
        grey, mask, ignore = (cv2.warpAffine(image, view, (crop, crop)) for image in (grey, mask, ignore))
        people = mask >= 128
        return sample.name, (grey[None], np.array([people, people | (ignore < 128)], np.float32))

    def losses(self, network: nn.Module, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        frames, targets = batch
        return saliency_losses(network(frames), targets, self.loss_weights, self.recipe.dice_weight)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        if self.recipe.optimiser == "sgd":
            return self.sgd(network)
        return Muon(network, self.recipe.learning_rate, self.recipe.weight_decay)

    def rate_factor(self, step: int) -> float:
        return rate_factor(self.recipe.schedule, step, self.steps, self.recipe.warmup_steps)

    def _random_view(self, mask: np.ndarray, crop: int, rng: np.random.Generator) -> np.ndarray:
        # Each outline is as likely as any other, so that small people are not drowned out.
        centres = cv2.connectedComponentsWithStats(mask)[3][1:]
        geometry = self.recipe.augmentation.model_dump(exclude={"gain"})
        return random_view((mask.shape[1], mask.shape[0]), crop, centres, rng, **geometry)
