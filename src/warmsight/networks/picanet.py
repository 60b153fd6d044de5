"""PiCANet (Liu, Han and Yang 2018): a U-Net in which each pixel learns which other pixels to attend to.

The defaults follow the authors' Caffe definition. Any timm backbone in place of VGG16, with narrower
stages, gives a light variant of the same architecture.
"""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.networks.backbones import create_backbone, feature_pyramid, imagenet_input
from warmsight.networks.saliency_parts import saliency_predictor

WIDTHS = (1024, 512, 512, 256, 128, 64)
LOSS_WEIGHTS = (0.5, 0.5, 0.5, 0.8, 0.8, 1.0)
GRID = 10  # the global attention's places along each side
LOCAL_DILATION = 2


def attend_globally(features: Tensor, weights: Tensor) -> Tensor:
    """For each pixel, sum (B, C, H, W) features over one 10×10 grid that spans the map, by (B, 100, H, W)."""
    steps = torch.arange(GRID, device=features.device)
    rows, columns = (steps * (side - 1) // (GRID - 1) for side in features.shape[2:])  # every third of 28
    grid = features.index_select(2, rows).index_select(3, columns).flatten(2)
    return (grid @ weights.flatten(2).to(grid.dtype)).reshape(features.shape)


def attend_locally(features: Tensor, weights: Tensor, window: int) -> Tensor:
    """For each pixel, sum (B, C, H, W) features over its own dilated window, by (B, window², H, W)."""
    height, width = features.shape[2:]
    padded = F.pad(features, [LOCAL_DILATION * (window // 2)] * 4)
    shifts = range(0, LOCAL_DILATION * window, LOCAL_DILATION)
    attended = torch.zeros_like(features)
    # Shifting the whole map needs no copy of it for each place in the window, as unfolding would.
    for weight, (y, x) in zip(
        weights.to(features.dtype).split(1, dim=1), product(shifts, shifts), strict=True
    ):
        attended = attended + weight * padded[:, :, y : y + height, x : x + width]
    return attended


def _unit(inputs: int, outputs: int, size: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _attention_weights(inputs: int, places: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, places, 1, bias=False), nn.BatchNorm2d(places), nn.Softmax(dim=1))


class GlobalAttention(nn.Module):
    """ReNet shows each pixel the whole map: a bidirectional LSTM along columns, then one along rows."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.columns = nn.LSTM(channels, hidden, bidirectional=True)
        self.rows = nn.LSTM(2 * hidden, hidden, bidirectional=True)
        self.weights = _attention_weights(2 * hidden, GRID**2)

    def forward(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        context = self.columns(features.permute(2, 0, 3, 1).flatten(1, 2))[0]
        context = context.reshape(height, batch, width, -1).permute(2, 1, 0, 3)
        context = self.rows(context.flatten(1, 2))[0].reshape(width, batch, height, -1)
        return attend_globally(features, self.weights(context.permute(1, 3, 2, 0)))


class LocalAttention(nn.Module):
    def __init__(self, channels: int, hidden: int, window: int) -> None:
        super().__init__()
        self.window = window
        reach = LOCAL_DILATION * (window // 2)
        context = nn.Conv2d(channels, hidden, window, padding=reach, dilation=LOCAL_DILATION)
        self.weights = nn.Sequential(context, nn.ReLU(inplace=True), *_attention_weights(hidden, window**2))

    def forward(self, features: Tensor) -> Tensor:
        return attend_locally(features, self.weights(features), self.window)


class VggEncoder(nn.Module):
    """VGG16 that stops shrinking at an eighth. Gives fc7, then conv5_3 back to conv1_2 before their ReLUs."""

    widths = (1024, 512, 512, 256, 128, 64)

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        vgg = create_backbone(name, pretrained, num_classes=0)
        layers = list(vgg.features)
        pools = [index for index, layer in enumerate(layers) if isinstance(layer, nn.MaxPool2d)]
        for layer in layers[pools[3] :]:
            if isinstance(layer, nn.Conv2d):
                layer.dilation = layer.padding = (2, 2)
        for index, stride in zip(pools, (2, 2, 2, 1, 1), strict=True):
            layers[index - 1 : index + 1] = nn.ReLU(), nn.MaxPool2d(3, stride, 1)
        cuts = [0, *(index - 1 for index in pools)]

        # fc6 and fc7 start from an evenly thinned copy of the classifier's, as in DeepLab.
        fc6, fc7 = nn.Conv2d(512, 1024, 3, padding=12, dilation=12), nn.Conv2d(1024, 1024, 1)
        first, second = vgg.pre_logits.fc1, vgg.pre_logits.fc2
        fc6.load_state_dict({"weight": first.weight[::4, :, ::3, ::3], "bias": first.bias[::4]})
        fc7.load_state_dict({"weight": second.weight[::4, ::4], "bias": second.bias[::4]})
        layers += [fc6, nn.ReLU(), nn.Dropout(0.5), fc7, nn.ReLU()]
        ends = [*cuts[1:], len(layers)]
        self.blocks = nn.ModuleList(nn.Sequential(*layers[a:b]) for a, b in zip(cuts, ends, strict=True))

    def forward(self, features: Tensor) -> list[Tensor]:
        return [features := block(features) for block in self.blocks][::-1]


class PyramidEncoder(nn.Module):
    """The same six levels from any timm backbone: its two coarsest are enlarged, and the finest is new."""

    def __init__(self, name: str, pretrained: bool, first_width: int, last_width: int) -> None:
        super().__init__()
        self.backbone, widths = feature_pyramid(name, pretrained)
        self.top = _unit(widths[-1], first_width)
        self.finest = nn.Conv2d(3, last_width, 3, padding=1)
        self.widths = (first_width, *widths[-2::-1], last_width)

    def forward(self, frames: Tensor) -> list[Tensor]:
        half, quarter, eighth, *coarse = self.backbone(frames)
        coarse = [
            F.interpolate(each, eighth.shape[2:], mode="bilinear")
            for each in (self.top(coarse[1]), coarse[0])
        ]
        return [*coarse, eighth, quarter, half, self.finest(frames)]


class Merge(nn.Module):
    """Joins an encoder level to the decoder's previous output, which is doubled in size where needed."""

    def __init__(self, skip: int, width: int, doubles: bool, last: bool) -> None:
        super().__init__()
        self.skip = nn.Sequential(nn.BatchNorm2d(skip), nn.ReLU(inplace=True))
        self.enlarge: nn.Module = nn.Identity()
        if doubles:
            self.enlarge = nn.ConvTranspose2d(width, width, 4, 2, 1, groups=width, bias=False)
            bilinear = torch.tensor([0.25, 0.75, 0.75, 0.25])
            self.enlarge.weight.data[:] = bilinear.outer(bilinear)
        self.join = _unit(skip + width, width)
        if not last:
            self.join = nn.Sequential(nn.Conv2d(skip + width, width, 1), nn.ReLU(inplace=True))

    def forward(self, skip: Tensor, previous: Tensor) -> Tensor:
        return self.join(torch.cat([self.skip(skip), self.enlarge(previous)], dim=1))


class PiCANet(nn.Module):
    """Takes (B, 1, H, W) frames from 0 to 255, with sides that are multiples of 8.

    Gives six maps of logits: three at an eighth of the size, then a quarter, a half, and the result.
    """

    def __init__(
        self,
        backbone: str = "vgg16.tv_in1k",
        widths: Sequence[int] = WIDTHS,
        *,
        lstm_width: int = 256,
        local_width: int = 128,
        local_window: int = 7,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.encoder: VggEncoder | PyramidEncoder
        if backbone.partition(".")[0] == "vgg16":
            self.encoder = VggEncoder(backbone, pretrained)
        else:
            self.encoder = PyramidEncoder(backbone, pretrained, widths[0], widths[-1])
        widths = [self.encoder.widths[0], *widths[1:]]  # the first stage attends to fc7 itself
        self.merges = nn.ModuleList(
            Merge(self.encoder.widths[stage], widths[stage], doubles=stage >= 3, last=stage == 5)
            for stage in range(1, 6)
        )
        self.attentions = nn.ModuleList(
            [GlobalAttention(width, lstm_width) for width in widths[:2]]
            + [LocalAttention(width, local_width, local_window) for width in widths[2:5]]
        )
        self.reductions = nn.ModuleList(_unit(2 * widths[stage], widths[stage + 1]) for stage in range(5))
        self.predictors = nn.ModuleList(map(saliency_predictor, [*widths[1:], widths[-1]]))

    def forward(self, frames: Tensor) -> list[Tensor]:
        features, *skips = self.encoder(imagenet_input(frames))
        outputs = []
        for stage, skip in enumerate(skips):
            features = self.reductions[stage](torch.cat([features, self.attentions[stage](features)], dim=1))
            outputs.append(self.predictors[stage](features))
            features = self.merges[stage](skip, features)
        return [*outputs, self.predictors[-1](features)]
