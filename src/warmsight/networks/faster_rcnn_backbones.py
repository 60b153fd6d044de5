"""The layers of Faster R-CNN that come from an ImageNet backbone, before and after region pooling."""

from typing import NamedTuple

from timm.layers import ConvNormAct, freeze_batch_norm_2d
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.errors import UsageError
from warmsight.networks.backbones import create_backbone, feature_pyramid

POOLED_SIDE = 7  # cells across a pooled region
MOBILE_CHANNELS, MOBILE_HEAD_WIDTH = 64, 256


class Backbone(NamedTuple):
    features: nn.Module  # (B, 3, H, W) to (B, channels, H / stride, W / stride)
    channels: int
    stride: int
    head: nn.Module  # (N, channels, 7, 7) pooled regions to (N, head_width)
    head_width: int


def detection_backbone(name: str, pretrained: bool) -> Backbone:
    """Cut a timm VGG, ResNet or MobileNet into the features and the box head."""
    if name.startswith("vgg"):
        return _vgg(name, pretrained)
    if name.startswith("mobilenet"):
        return _mobilenet(name, pretrained)
    return _resnet(name, pretrained)


def _vgg(name: str, pretrained: bool) -> Backbone:
    """Without the fifth pooling layer the stride is 16; fc6 and fc7 are the head."""
    vgg = create_backbone(name, pretrained, num_classes=0)
    fc6, fc7 = vgg.pre_logits.fc1, vgg.pre_logits.fc2
    head = nn.Sequential(nn.Flatten())
    for convolution in (fc6, fc7):  # timm keeps them as convolutions, which are slower here
        linear = nn.Linear(convolution.weight[0].numel(), convolution.out_channels, device="meta")
        linear.weight = nn.Parameter(convolution.weight.data.flatten(1))
        linear.bias = convolution.bias
        head.extend([linear, nn.ReLU(inplace=True), nn.Dropout(0.5)])
    return Backbone(vgg.features[:-1], fc6.in_channels, 16, head, fc7.out_channels)


def _resnet(name: str, pretrained: bool) -> Backbone:
    """The first three stages give the features, and the fourth is the head."""
    net = create_backbone(name, pretrained, num_classes=0)
    if not hasattr(net, "layer4"):
        raise UsageError(f"Faster R-CNN needs a VGG, a ResNet or a MobileNet as its backbone, not {name}")
    freeze_batch_norm_2d(net)  # one frame a step gives no usable statistics
    features = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2, net.layer3)
    head = nn.Sequential(net.layer4, net.global_pool)
    return Backbone(features, net.feature_info[3]["num_chs"], 16, head, net.num_features)


def _mobilenet(name: str, pretrained: bool) -> Backbone:
    """All stages give the features, so the head is new: two linear layers, as in Lin et al. 2017."""
    head = nn.Sequential(
        nn.Flatten(),
        nn.Linear(MOBILE_CHANNELS * POOLED_SIDE**2, MOBILE_HEAD_WIDTH),
        nn.ReLU(inplace=True),
        nn.Linear(MOBILE_HEAD_WIDTH, MOBILE_HEAD_WIDTH),
        nn.ReLU(inplace=True),
    )
    return Backbone(TopDownFeatures(name, pretrained), MOBILE_CHANNELS, 8, head, MOBILE_HEAD_WIDTH)


class TopDownFeatures(nn.Module):
    """A backbone's features at strides 32, 16 and 8, merged into one map at stride 8."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.backbone, widths = feature_pyramid(name, pretrained, levels=3)
        self.laterals = nn.ModuleList(ConvNormAct(width, MOBILE_CHANNELS, 1) for width in reversed(widths))
        self.merges = nn.ModuleList(ConvNormAct(MOBILE_CHANNELS, MOBILE_CHANNELS, 3) for _ in widths[1:])

    def forward(self, frames: Tensor) -> Tensor:
        stages = reversed(self.backbone(frames))
        merged, *finer = (lateral(stage) for lateral, stage in zip(self.laterals, stages, strict=True))
        for merge, level in zip(self.merges, finer, strict=True):
            merged = merge(level + F.interpolate(merged, level.shape[2:]))
        return merged
