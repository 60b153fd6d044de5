"""Training Faster R-CNN."""

from functools import cached_property
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.datasets.dataset import Sample
from warmsight.models.manifest import DetectorStage, Resize
from warmsight.networks.faster_rcnn import (
    ANCHOR_BASE,
    ANCHOR_SCALES,
    FasterRCNN,
    FasterRCNNGraph,
    FrameTargets,
)
from warmsight.training.inputs import DetectorTask
from warmsight.training.recipe import DetectorRecipe
from warmsight.training.sgd import sgd_with_quick_biases

Example = tuple[Tensor, FrameTargets]  # a (C, H, W) uint8 frame
Batch = tuple[Tensor, list[FrameTargets]]


class FasterRCNNRecipe(DetectorRecipe):
    network: Literal["faster-rcnn"] = "faster-rcnn"
    backbone: str = "vgg16.tv_in1k"  # or a ResNet, such as resnet101.tv_in1k
    frozen_layers: int = Field(default=2, ge=0)
    anchor_base: PositiveFloat = ANCHOR_BASE
    anchor_scales: list[PositiveFloat] = Field(default=list(ANCHOR_SCALES), min_length=1)
    resize: Resize = Resize(min_short_side=600, max_short_side=600)
    nms_iou: float = Field(default=0.3, gt=0, le=1)
    learning_rate: PositiveFloat = 0.001
    weight_decay: float = Field(default=0.0005, ge=0)
    empty_frames: bool = False  # also train on frames with nobody in them


class FasterRCNNTask(DetectorTask[FasterRCNNRecipe]):
    recipe_type = FasterRCNNRecipe

    def build_network(self, pretrained: bool) -> FasterRCNN:
        recipe = self.recipe
        sizes = [recipe.anchor_base * scale for scale in recipe.anchor_scales]
        return FasterRCNN(recipe.backbone, sizes, frozen_layers=recipe.frozen_layers, pretrained=pretrained)

    def graph(self, network: nn.Module) -> nn.Module:
        assert isinstance(network, FasterRCNN)
        return FasterRCNNGraph(network)

    @property
    def graph_outputs(self) -> list[str]:
        return ["boxes", "scores"]

    def stage(self) -> DetectorStage:
        return DetectorStage(input=self.recipe.input, resize=self.recipe.resize, nms_iou=self.recipe.nms_iou)

    @cached_property
    def samples(self) -> list[Sample]:
        """Each frame twice, as in the authors' code: an epoch shows it once as it is and once mirrored."""
        frames = [each for dataset in self.training_sets for each in dataset.train]
        return 2 * [sample for sample in frames if len(sample.boxes) or self.recipe.empty_frames]

    def example(self, step: int, slot: int, rng: np.random.Generator) -> tuple[str, Example]:
        index = self.index_in_turn(step, slot)
        sample = self.samples[index]
        pixels = np.atleast_3d(self.recipe.resize.apply(self.read_input(sample)))
        height, width = pixels.shape[:2]
        scale = np.tile(np.divide((width, height), sample.size), 2)
        boxes = [sample.boxes * scale, sample.ignore * scale]
        if index >= len(self.samples) // 2:
            pixels = pixels[:, ::-1]
            boxes = [each[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0] for each in boxes]
        frame = torch.from_numpy(pixels.transpose(2, 0, 1).copy())
        return sample.name, (
            frame,
            FrameTargets(*(torch.tensor(each, dtype=torch.float32) for each in boxes)),
        )

    def collate(self, examples: list[Example]) -> Batch:
        height, width = (max(frame.shape[axis] for frame, _ in examples) for axis in (1, 2))
        frames = [
            F.pad(frame, [0, width - frame.shape[2], 0, height - frame.shape[1]]) for frame, _ in examples
        ]
        return torch.stack(frames), [targets for _, targets in examples]

    def losses(self, network: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return network(*batch)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        return sgd_with_quick_biases(network, self.recipe.learning_rate, self.recipe.weight_decay)

    def rate_factor(self, step: int) -> float:
        return 1
