"""Training R3Net."""

from typing import Literal

import torch
from pydantic import Field
from torch import nn

from warmsight.models.manifest import LearnedSaliencyStage
from warmsight.networks.r3net import LOSS_WEIGHTS, R3Net
from warmsight.training.sgd import Schedule, sgd_with_double_bias_rate
from warmsight.training.tasks.saliency import SaliencyAugmentation, SaliencyRecipe, SaliencyTask


class R3NetRecipe(SaliencyRecipe):
    network: Literal["r3net"] = "r3net"
    backbone: str = "resnext101_32x4d.gluon_in1k"
    width: int = Field(default=256, ge=2)
    align_corners: bool = True  # as the authors resize; it shifts the map by up to 3 px across a frame
    crf: bool = True
    crop: int = Field(default=300, ge=64, le=1024)
    learning_rate: float = Field(default=0.001, gt=0)
    schedule: Schedule = "polynomial"
    augmentation: SaliencyAugmentation = SaliencyAugmentation(rotation=10)


class R3NetTask(SaliencyTask[R3NetRecipe]):
    recipe_type = R3NetRecipe
    loss_weights = LOSS_WEIGHTS

    def build_network(self, pretrained: bool) -> R3Net:
        recipe = self.recipe
        network = R3Net(
            recipe.backbone, recipe.width, align_corners=recipe.align_corners, pretrained=pretrained
        )
        return network.to(memory_format=torch.channels_last)

    def stage(self) -> LearnedSaliencyStage:
        return LearnedSaliencyStage(crf=self.recipe.crf)

    def sizes(self) -> tuple[None, int]:
        return None, self.recipe.crop

    def sgd(self, network: nn.Module) -> torch.optim.SGD:
        return sgd_with_double_bias_rate(network, self.recipe.learning_rate, self.recipe.weight_decay)
