"""What the training loop needs to know about one kind of network."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from warmsight.datasets.dataset import Sample
from warmsight.models.manifest import DetectorStage, LearnedSaliencyStage, StaticSaliencyStage
from warmsight.models.model import Model
from warmsight.training.recipe import Recipe
from warmsight.training.training_sets import TrainingSet

RecipeT = TypeVar("RecipeT", bound=Recipe)


class Task(ABC, Generic[RecipeT]):
    """A network with its data, loss and schedule. Export makes one with no data.

    An example depends only on its arguments, so a resumed run sees the same data as an unbroken one.
    """

    recipe_type: ClassVar[type[Recipe]]
    processes = 1

    def __init__(self, recipe: RecipeT, training_sets: Sequence[TrainingSet] = ()) -> None:
        self.recipe = recipe
        self.training_sets = training_sets

    @abstractmethod
    def build_network(self, pretrained: bool) -> nn.Module: ...

    @abstractmethod
    def graph(self, network: nn.Module) -> nn.Module:
        """Wrap the network to keep its stage's contract: `frame` in, a tuple in `graph_outputs` order out."""

    @property
    @abstractmethod
    def graph_outputs(self) -> list[str]: ...

    @abstractmethod
    def stage(self) -> DetectorStage | LearnedSaliencyStage:
        """How the trained network is run."""

    @abstractmethod
    def example(self, step: int, slot: int, rng: np.random.Generator) -> tuple[str, Any]:
        """The names of its frames, for messages, and the example for one place in one step's batch."""

    @abstractmethod
    def losses(self, network: nn.Module, batch: Any) -> dict[str, Tensor]:
        """Named terms, which the loop adds up. `network` may be wrapped, so only call it."""

    @abstractmethod
    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer: ...

    @abstractmethod
    def rate_factor(self, step: int) -> float:
        """What multiplies each of the optimiser's learning rates at this step."""

    @property
    def channels(self) -> int:
        """Of the graph's input."""
        return 1

    def earlier_stage(self) -> tuple[StaticSaliencyStage | LearnedSaliencyStage | None, Model | None]:
        """The saliency stage that runs before this network, and the model that holds its files."""
        return None, None

    def prepare(self) -> None:
        """Do once, before the first step, what the processes that make examples would each do again."""

    def collate(self, examples: list[Any]) -> Any:
        return default_collate(examples)

    def batch_size(self, step: int) -> int:
        return self._shared_evenly(self.recipe.batch_size)

    def _shared_evenly(self, batch_size: int) -> int:
        return math.ceil(batch_size / self.processes) * self.processes

    @cached_property
    def samples(self) -> list[Sample]:
        """The frames to train on."""
        return [sample for dataset in self.training_sets for sample in dataset.train]

    @property
    def steps(self) -> int:
        frames = (self.recipe.epochs or 0) * len(self.samples)
        return self.recipe.steps or math.ceil(frames / self._shared_evenly(self.recipe.batch_size))

    def index_in_turn(self, step: int, slot: int) -> int:
        """Go through `samples` in a new order each epoch."""
        epoch, place = divmod(step * self.batch_size(step) + slot, len(self.samples))
        return int(np.random.default_rng([self.recipe.seed, epoch]).permutation(len(self.samples))[place])
