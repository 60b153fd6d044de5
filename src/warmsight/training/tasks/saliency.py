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
from warmsight.models.manifest import Strict
from warmsight.networks.saliency_parts import SaliencyGraph, saliency_losses
from warmsight.saliency.box_masks import threshold_masks
from warmsight.saliency.pipeline import squeeze_to
from warmsight.training.augment.sensor import gain_curve, log_uniform
from warmsight.training.inputs import read_frame
from warmsight.training.muon import Muon
from warmsight.training.recipe import Recipe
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
    schedule: Literal["halfway-drop", "polynomial"]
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
        people = sample.read_mask() if sample.read_mask else threshold_masks(grey, sample.boxes)
        mask, ignore = (each * np.uint8(255) for each in (people, inside_boxes(sample.ignore, grey.shape)))
        if side is not None:
            grey, mask, ignore = (squeeze_to(image, (side, side)) for image in (grey, mask, ignore))
        if rng.random() < self.recipe.augmentation.gain:
            grey = cv2.LUT(grey, cv2.convertScaleAbs(gain_curve(grey[::8, ::8], 0, rng)))
        view = _random_view(mask, crop, self.recipe.augmentation, rng)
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
        warmup, done = min((step + 1) / (self.recipe.warmup_steps + 1), 1), step / self.steps
        if self.recipe.schedule == "polynomial":
            return warmup * (1 - done) ** 0.9
        return warmup * (1 if done < 0.5 else 0.1)


def _random_view(
    mask: np.ndarray, crop: int, augmentation: SaliencyAugmentation, rng: np.random.Generator
) -> np.ndarray:
    """The (2, 3) matrix from the frame to a crop. With no zoom and no rotation it moves whole pixels."""
    size, zoom = np.array(mask.shape[::-1]), log_uniform(rng, 1 / augmentation.zoom, augmentation.zoom)
    spare = size - round(crop / zoom)  # negative where the frame is smaller than the crop
    low, high = np.minimum(spare, 0), np.maximum(spare, 0)
    corner = rng.integers(low, high, endpoint=True)
    if rng.random() < augmentation.on_person and mask.any():
        # Each outline is as likely as any other, so that small people are not drowned out.
        pixel = rng.choice(cv2.connectedComponentsWithStats(mask)[3][1:]).round()
        corner = np.clip(pixel - np.rint(rng.uniform(0.1, 0.9, 2) * crop / zoom), low, high)
    angle = rng.uniform(-augmentation.rotation, augmentation.rotation)
    linear = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * [rng.choice((-1, 1)), 1]
    return np.c_[linear, (crop - 1) / 2 - linear @ (corner + (crop / zoom - 1) / 2)]
