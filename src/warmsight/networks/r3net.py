"""R3Net (Deng et al. 2018): a first map from high-level features, refined by six learned residuals.

The defaults follow the authors' code. A smaller backbone and width give a light variant.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.networks.backbones import feature_pyramid, imagenet_input
from warmsight.networks.saliency_parts import saliency_predictor

REFINEMENTS = 6
LOSS_WEIGHTS = (1.0,) * (1 + REFINEMENTS)


def _unit(inputs: int, outputs: int, size: int, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(
        inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.PReLU())


class AtrousPyramid(nn.Module):
    """Context at four dilations, and from the whole map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.branches = nn.ModuleList(
            [_unit(width, half, 1), *(_unit(width, half, 3, each) for each in (2, 4, 6))]
        )
        self.overall = _unit(width, half, 1)
        self.join = _unit(5 * half, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        if self.training:  # one frame's average has no spread for batch norm to measure
            self.overall.train(len(features) > 1)
        branches = [branch(features) for branch in self.branches]
        overall = self.overall(features.mean((2, 3), keepdim=True)).expand_as(branches[0])
        return self.join(torch.cat([*branches, overall], dim=1))


class R3Net(nn.Module):
    """Takes (B, 1, H, W) frames from 0 to 255. Gives seven maps of logits of that size, the best last."""

    def __init__(
        self,
        backbone: str = "resnext101_32x4d.gluon_in1k",
        width: int = 256,
        *,
        align_corners: bool = True,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.align_corners = align_corners
        self.backbone, widths = feature_pyramid(backbone, pretrained)
        self.low = nn.Sequential(
            _unit(sum(widths[:3]), width, 3), _unit(width, width, 3), _unit(width, width, 1)
        )
        self.high = nn.Sequential(
            _unit(sum(widths[3:]), width, 3), _unit(width, width, 3), AtrousPyramid(width)
        )
        self.first = saliency_predictor(width)
        half = width // 2
        self.refinements = nn.ModuleList(
            nn.Sequential(_unit(width + 1, half, 3), _unit(half, half, 3), saliency_predictor(half, bias=0.0))
            for _ in range(REFINEMENTS)
        )

    def forward(self, frames: Tensor) -> list[Tensor]:
        stem, first, second, third, fourth = self.backbone(imagenet_input(frames))
        low = self.low(torch.cat([F.max_pool2d(stem, 3, 2, 1), first, self._enlarge(second, first)], dim=1))
        high = self._enlarge(self.high(torch.cat([third, self._enlarge(fourth, third)], dim=1)), first)
        maps = [self.first(high)]
        for index, refinement in enumerate(self.refinements):
            features = high if index % 2 else low
            maps.append(maps[-1] + refinement(torch.cat([maps[-1], features], dim=1)))
        return [self._enlarge(logits.float(), frames) for logits in maps]

    def _enlarge(self, features: Tensor, like: Tensor) -> Tensor:
        return F.interpolate(features, like.shape[2:], mode="bilinear", align_corners=self.align_corners)
