"""Training Faster R-CNN."""

from functools import cached_property
from typing import Literal

import cv2
import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.boxes import area, clip
from warmsight.datasets.dataset import Sample
from warmsight.models.manifest import DetectorStage, Resize, Strict
from warmsight.networks.faster_rcnn import (
    ANCHOR_BASE,
    ANCHOR_RATIOS,
    ANCHOR_SCALES,
    PAPER_PROPOSALS,
    FasterRCNN,
    FasterRCNNGraph,
    FrameTargets,
    Proposals,
)
from warmsight.training.augment.views import move_boxes, random_view
from warmsight.training.inputs import DetectorTask
from warmsight.training.muon import Muon
from warmsight.training.recipe import DetectorRecipe
from warmsight.training.sgd import Schedule, rate_factor, sgd_with_double_bias_rate

Example = tuple[Tensor, FrameTargets]  # a (C, H, W) uint8 frame
Batch = tuple[Tensor, list[FrameTargets]]
_Labelled = tuple[np.ndarray, np.ndarray, np.ndarray]  # pixels, (N, 4) people and (M, 4) ignore regions


class Crops(Strict):
    """Random square crops, which cost less than whole frames and hold more people for their area."""

    side: int = Field(default=256, ge=64, le=1024)
    zoom: float = Field(default=1.5, ge=1, le=4)  # the largest factor, either way
    on_person: float = Field(default=0.6, ge=0, le=1)  # share of crops that are sure to hold a person
    least_visible: float = Field(default=0.6, gt=0, le=1)  # a person with less in the crop is ignored


class FasterRCNNRecipe(DetectorRecipe):
    network: Literal["faster-rcnn"] = "faster-rcnn"
    backbone: str = "vgg16.tv_in1k"  # or a ResNet or MobileNet, such as resnet101.tv_in1k
    frozen_layers: int = Field(default=2, ge=0)
    anchor_base: PositiveFloat = ANCHOR_BASE
    anchor_scales: list[PositiveFloat] = Field(default=list(ANCHOR_SCALES), min_length=1)
    anchor_ratios: list[PositiveFloat] = Field(default=list(ANCHOR_RATIOS), min_length=1)
    training_proposals: tuple[PositiveInt, PositiveInt] = PAPER_PROPOSALS.training  # before and after NMS
    testing_proposals: tuple[PositiveInt, PositiveInt] = PAPER_PROPOSALS.testing
    sampled_anchors: int = Field(default=PAPER_PROPOSALS.sampled_anchors, ge=4)
    sampled_regions: int = Field(default=PAPER_PROPOSALS.sampled_regions, ge=4)
    resize: Resize = Resize(min_short_side=600, max_short_side=600)
    crops: Crops | None = None  # None trains on whole frames
    nms_iou: float = Field(default=0.3, gt=0, le=1)
    optimiser: Literal["sgd", "muon"] = "sgd"
    learning_rate: PositiveFloat = 0.001
    weight_decay: float = Field(default=0.0005, ge=0)
    schedule: Schedule = "constant"
    warmup_steps: int = Field(default=0, ge=0)
    empty_frames: bool = False  # also train on frames with nobody in them


class FasterRCNNTask(DetectorTask[FasterRCNNRecipe]):
    recipe_type = FasterRCNNRecipe

    def build_network(self, pretrained: bool) -> FasterRCNN:
        recipe = self.recipe
        proposals = Proposals(
            recipe.training_proposals,
            recipe.testing_proposals,
            recipe.sampled_anchors,
            recipe.sampled_regions,
            border_anchors=recipe.crops is not None,  # or the large ones, which fit no crop, would not learn
        )
        network = FasterRCNN(
            recipe.backbone,
            [recipe.anchor_base * scale for scale in recipe.anchor_scales],
            anchor_ratios=recipe.anchor_ratios,
            proposals=proposals,
            frozen_layers=recipe.frozen_layers,
            pretrained=pretrained,
        )
        if recipe.backbone.startswith("mobilenet"):
            network.to(memory_format=torch.channels_last)
        return network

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
        pixels = self.recipe.resize.apply(self.read_input(sample))
        scale = np.tile(np.divide(pixels.shape[1::-1], sample.size), 2)
        people, ignore = sample.boxes * scale, sample.ignore * scale
        if self.recipe.crops:
            pixels, people, ignore = _cropped(pixels, people, ignore, self.recipe.crops, rng)
        elif index >= len(self.samples) // 2:
            pixels, people, ignore = _mirrored(pixels, people, ignore)
        frame = torch.from_numpy(np.atleast_3d(pixels).transpose(2, 0, 1).copy())
        targets = FrameTargets(torch.tensor(people).float(), torch.tensor(ignore).float())
        return sample.name, (frame, targets)

    def collate(self, examples: list[Example]) -> Batch:
        height, width = (max(frame.shape[axis] for frame, _ in examples) for axis in (1, 2))
        frames = [
            F.pad(frame, [0, width - frame.shape[2], 0, height - frame.shape[1]]) for frame, _ in examples
        ]
        return torch.stack(frames), [targets for _, targets in examples]

    def losses(self, network: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return network(*batch)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        make = Muon if self.recipe.optimiser == "muon" else sgd_with_double_bias_rate
        return make(network, self.recipe.learning_rate, self.recipe.weight_decay)

    def rate_factor(self, step: int) -> float:
        return rate_factor(self.recipe.schedule, step, self.steps, self.recipe.warmup_steps)


def _mirrored(pixels: np.ndarray, people: np.ndarray, ignore: np.ndarray) -> _Labelled:
    mirror = np.array([[-1, 0, pixels.shape[1] - 1], [0, 1, 0]])
    return pixels[:, ::-1], move_boxes(people, mirror), move_boxes(ignore, mirror)


def _cropped(
    pixels: np.ndarray, people: np.ndarray, ignore: np.ndarray, crops: Crops, rng: np.random.Generator
) -> _Labelled:
    height, width = pixels.shape[:2]
    centres = (people[:, :2] + people[:, 2:]) / 2
    view = random_view((width, height), crops.side, centres, rng, zoom=crops.zoom, on_person=crops.on_person)
    whole = move_boxes(people, view)
    visible = clip(whole, crops.side, crops.side)
    kept = area(visible) >= crops.least_visible * area(whole)
    ignore = np.concatenate([move_boxes(ignore, view), whole[~kept]])
    return cv2.warpAffine(pixels, view, (crops.side, crops.side)), visible[kept], ignore
