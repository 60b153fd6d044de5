"""Training PiCANet."""

from typing import Any, Literal

import torch
from pydantic import Field, PositiveInt, field_validator
from torch import nn

from warmsight.models.manifest import LearnedSaliencyStage
from warmsight.networks.picanet import LOSS_WEIGHTS, WIDTHS, PiCANet
from warmsight.training.sgd import MOMENTUM, Schedule
from warmsight.training.tasks.saliency import SaliencyRecipe, SaliencyTask

FRAME_SIDE, CROP_SIDE = 256, 224  # the authors squeeze a frame to the first, and crop the second


class PiCANetRecipe(SaliencyRecipe):
    network: Literal["picanet"] = "picanet"
    backbone: str = "vgg16.tv_in1k"
    widths: list[PositiveInt] = Field(default=list(WIDTHS), min_length=6, max_length=6)
    lstm_width: PositiveInt = 256
    local_width: PositiveInt = 128
    local_window: PositiveInt = 7
    size: int = Field(default=CROP_SIDE, ge=64, le=1024, multiple_of=8)
    learning_rate: float = Field(default=0.01, gt=0)
    encoder_rate: float = Field(default=0.1, ge=0)  # with SGD, times `learning_rate`
    schedule: Schedule = "halfway-drop"

    @field_validator("local_window")
    @classmethod
    def _has_a_middle(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError("must be odd")
        return window


class PiCANetTask(SaliencyTask[PiCANetRecipe]):
    recipe_type = PiCANetRecipe
    loss_weights = LOSS_WEIGHTS

    def build_network(self, pretrained: bool) -> PiCANet:
        recipe = self.recipe
        network = PiCANet(
            recipe.backbone,
            recipe.widths,
            lstm_width=recipe.lstm_width,
            local_width=recipe.local_width,
            local_window=recipe.local_window,
            pretrained=pretrained,
        )
        return network.to(memory_format=torch.channels_last)

    def stage(self) -> LearnedSaliencyStage:
        return LearnedSaliencyStage(size=(self.recipe.size, self.recipe.size))

    def sizes(self) -> tuple[int, int]:
        return self.recipe.size * FRAME_SIDE // CROP_SIDE, self.recipe.size

    def sgd(self, network: nn.Module) -> torch.optim.SGD:
        recipe, weights = self.recipe, dict(network.named_parameters())
        encoder = [weights.pop(name) for name in list(weights) if name.startswith("encoder.")]
        groups: list[dict[str, Any]] = [
            {"params": list(weights.values())},
            {"params": encoder, "lr": recipe.learning_rate * recipe.encoder_rate},
        ]
        return torch.optim.SGD(groups, recipe.learning_rate, MOMENTUM, weight_decay=recipe.weight_decay)
