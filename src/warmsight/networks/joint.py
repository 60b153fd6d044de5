"""The joint network: saliency and detection on one backbone, as the paper's section 5 proposes.

A top-down neck brings the backbone's features to strides 8 and 16. The saliency head predicts a person mask
from the finer level, the mask is fed back into those features, and anchor-free heads find the boxes.

A large network may have a companion: a small joint network that is trained already and stays frozen. Its
features join the neck, so the large backbone need not learn again what long training taught the small one.
"""

from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.networks.backbones import feature_pyramid

STRIDES = (8, 16)
MASK_STRIDE = 2
SUBCELLS = STRIDES[0] // MASK_STRIDE  # mask pixels along one side of a cell
DEVIATION_FLOOR = 2.0  # grey levels; keeps a flat frame's noise from being blown up
SCENE_STEP = 4  # a frame's mean and deviation come from every fourth row and column
MAP_SCALE = 4 / 255  # a sure person in an input map stands out about as far as a warm one in a frame

Feedback = Literal["add", "gate"]
Pixels = TypeVar("Pixels", Tensor, np.ndarray)


def standardise(pixels: Pixels, scene: Pixels) -> Pixels:
    """Measure grey levels in deviations from the mean of `scene`, a sample of their whole frame."""
    mean = scene.mean()
    return (pixels - mean) * (((scene - mean) ** 2).mean() + DEVIATION_FLOOR**2) ** -0.5


class JointOutput(NamedTuple):
    levels: list[Tensor]  # for each stride, (B, 5, h, w): score logit, centre offset and log size in cells
    mask_logits: Tensor | None  # (B, 16, H/8, W/8): each cell's 4×4 mask pixels


class _Features(NamedTuple):
    neck: list[Tensor]  # for each stride, (B, width, h, w)
    towers: list[Tensor]  # the same, as the box and score heads read them
    mask_logits: Tensor | None


def _unit(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class JointNetwork(nn.Module):
    """Takes standardised (B, C, H, W) frames whose sides are multiples of 32."""

    def __init__(
        self,
        backbone: str,
        width: int = 64,
        *,
        channels: int = 1,
        saliency: bool = True,
        feedback: Feedback = "gate",
        pretrained: bool = False,
        normalise_features: bool = False,
        companion: "JointNetwork | None" = None,
        companion_dropout: float = 0,
    ) -> None:
        super().__init__()
        self.width, self.channels = width, channels
        self.backbone, widths = feature_pyramid(backbone, pretrained, levels=3, channels=channels)
        # ConvNeXt's stages end without a norm, and their values run into the hundreds.
        self.norms = nn.ModuleList(
            LayerNorm2d(inputs) if normalise_features else nn.Identity() for inputs in widths
        )
        self.laterals = nn.ModuleList(_unit(inputs, width, 1) for inputs in widths)
        self.merges = nn.ModuleList(_unit(width, width, 3) for _ in STRIDES)
        self.descent = _unit(width, width, 3, stride=2)
        self.towers = nn.ModuleList(_unit(width, width, 3) for _ in STRIDES)
        self.score_heads = nn.ModuleList(self._predictor(width, 1, bias=-4.6) for _ in STRIDES)
        self.box_heads = nn.ModuleList(self._predictor(width, 4, bias=0) for _ in STRIDES)
        self.feedback = feedback
        self.saliency_head = None
        if saliency:
            self.saliency_head = nn.Sequential(
                _unit(width, width, 1), self._predictor(width, SUBCELLS**2, -4)
            )
            self.from_saliency = nn.Conv2d(SUBCELLS**2, width, 1)
        self.companion, self.companion_dropout = companion, companion_dropout
        if companion is not None:
            companion.requires_grad_(False).eval()
            del companion.score_heads, companion.box_heads  # never run, so a graph would lack them
            self.from_companion = nn.ModuleList(_unit(2 * companion.width, width, 1) for _ in STRIDES)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.companion is not None:
            self.companion.eval()  # its batch statistics are frozen too
        return self

    @staticmethod
    def _predictor(inputs: int, outputs: int, bias: float) -> nn.Conv2d:
        layer = nn.Conv2d(inputs, outputs, 1)
        nn.init.normal_(layer.weight, std=0.01)
        layer.bias = nn.Parameter(torch.full((outputs,), float(bias)))
        return layer

    def forward(self, frames: Tensor) -> JointOutput:
        features = self._features(frames)
        heads = zip(features.towers, self.score_heads, self.box_heads, strict=True)
        levels = [torch.cat([score(tower), box(tower)], dim=1) for tower, score, box in heads]
        return JointOutput(levels, features.mask_logits)

    def _features(self, frames: Tensor) -> _Features:
        stages = [norm(each) for norm, each in zip(self.norms, self.backbone(frames), strict=True)]
        fine, middle, coarse = (lateral(each) for lateral, each in zip(self.laterals, stages, strict=True))
        if self.companion is not None:
            lent_fine, lent_middle = self._lent_features(self.companion, frames)
            fine, middle = fine + lent_fine, middle + lent_middle
        middle = self.merges[1](middle + F.interpolate(coarse, scale_factor=2))
        fine = self.merges[0](fine + F.interpolate(middle, scale_factor=2))

        mask_logits, gated = None, fine
        if self.saliency_head is not None:
            mask_logits = self.saliency_head(fine)
            salient = self.from_saliency(mask_logits.sigmoid())
            gated = fine * salient.sigmoid() if self.feedback == "gate" else fine + salient
        levels = (gated, middle + self.descent(gated))
        towers = [tower(level) for tower, level in zip(self.towers, levels, strict=True)]
        return _Features([fine, middle], towers, mask_logits)

    def _lent_features(self, companion: "JointNetwork", frames: Tensor) -> list[Tensor]:
        features = companion._features(frames)
        levels = zip(self.from_companion, features.neck, features.towers, strict=True)
        lent = [lateral(torch.cat([neck, tower], dim=1)) for lateral, neck, tower in levels]
        if not self.training:
            return lent
        # The companion knows the training frames too well; without it, the backbone has to learn them.
        kept = torch.rand(len(frames), 1, 1, 1, device=frames.device) >= self.companion_dropout
        return [level * kept for level in lent]


def decode(levels: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Every cell's box (B, N, 4) as x1, y1, x2, y2 in pixels, and score logit (B, N); fine level first."""
    boxes, logits = [], []
    for level, stride in zip(levels, STRIDES, strict=True):
        rows = torch.arange(level.shape[2], dtype=level.dtype, device=level.device)[:, None] + 0.5
        columns = torch.arange(level.shape[3], dtype=level.dtype, device=level.device) + 0.5
        centres = torch.cat([level[:, 1:2] + columns, level[:, 2:3] + rows], dim=1) * stride
        halves = level[:, 3:].clamp(max=4).exp() * (1.5 * stride)  # a fresh head predicts three cells
        boxes.append(torch.cat([centres - halves, centres + halves], dim=1).flatten(2))
        logits.append(level[:, 0].flatten(1))
    return torch.cat(boxes, dim=2).transpose(1, 2), torch.cat(logits, dim=1)


class JointPrediction(NamedTuple):
    """A candidate for each of N cells, before non-maximum suppression."""

    boxes: Tensor  # (B, N, 4) x1, y1, x2, y2 in pixels
    scores: Tensor  # (B, N) from 0 to 1
    saliency: Tensor | None  # (B, H/2, W/2) from 0 to 1


class JointPredictor(nn.Module):
    """The network with its input's scaling and its output's decoding.

    With `last_is_map`, the last channel is a saliency map. It keeps a fixed scale, and has no part in the
    mean and deviation of the thermal channels.
    """

    def __init__(self, network: JointNetwork, last_is_map: bool = False) -> None:
        super().__init__()
        self.network, self.last_is_map = network, last_is_map

    def forward(self, frames: Tensor) -> JointPrediction:
        """Takes (B, C, H, W) frames of any size, from 0 to 255."""
        return self._predict(torch.cat([self._scaled(frame[None]) for frame in frames]))

    def _scaled(self, frame: Tensor) -> Tensor:
        if not self.last_is_map:
            return _standardise_frame(frame)
        saliency = frame[:, -1:].float() * MAP_SCALE
        if frame.shape[1] == 1:
            return saliency
        return torch.cat([_standardise_frame(frame[:, :-1]), saliency], dim=1)

    def _predict(self, pixels: Tensor) -> JointPrediction:
        height, width = pixels.shape[2:]
        output = self.network(F.pad(pixels, [0, (32 - width % 32) % 32, 0, (32 - height % 32) % 32]))
        boxes, logits = decode(output.levels)
        if output.mask_logits is None:
            return JointPrediction(boxes, logits.sigmoid(), None)
        saliency = F.pixel_shuffle(output.mask_logits.sigmoid(), SUBCELLS)[:, 0]
        saliency = saliency[:, : (height + 1) // MASK_STRIDE, : (width + 1) // MASK_STRIDE]
        return JointPrediction(boxes, logits.sigmoid(), saliency)


def _standardise_frame(frame: Tensor) -> Tensor:
    return standardise(frame.float(), frame[..., ::SCENE_STEP, ::SCENE_STEP].float())


class JointGraph(JointPredictor):
    """What is exported: one uint8 (1, C, H, W) frame of any size in; its boxes, scores and saliency out."""

    def forward(self, frame: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        if len(frame) != 1:
            raise ValueError("a graph takes one frame; for batches, use warmsight.load_network")
        return tuple(part[0] for part in self._predict(self._scaled(frame)) if part is not None)
