"""ImageNet backbones from timm, and the input that they expect."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn

from warmsight.errors import UsageError
from warmsight.networks.depthwise import speed_up_depthwise

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # red, green, blue


def imagenet_input(frames: Tensor) -> Tensor:
    """(B, 1, H, W) grey or (B, 3, H, W) BGR, from 0 to 255, as normalised (B, 3, H, W) RGB."""
    mean, deviation = (
        255 * torch.tensor(each, device=frames.device).view(3, 1, 1) for each in (MEAN, DEVIATION)
    )
    return (frames.float().flip(1) - mean) / deviation


def create_backbone(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm network. Its layers differ from family to family, so it has no narrower type."""
    if not timm.is_model(name):
        raise UsageError(f"timm has no backbone called {name}")
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier that is left out
    try:
        return timm.create_model(name, pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise UsageError(
            f"cannot get the weights of {name} ({error}); choose another backbone, or set pretrained: false"
        ) from None


def feature_pyramid(
    name: str, pretrained: bool, levels: int = 5, channels: int = 3
) -> tuple[nn.Module, list[int]]:
    """A network that gives the last `levels` of the features at strides 2 to 32, and their widths."""
    backbone = create_backbone(name, pretrained, in_chans=channels, features_only=True, out_indices=levels)
    widths = backbone.feature_info.channels()
    if name.startswith("mobilenet"):
        # The last block only widens the features for a classifier.
        widths[-1] = backbone.blocks[-1][0].conv.in_channels
        backbone.blocks[-1] = nn.Identity()
    speed_up_depthwise(backbone)
    return backbone, widths
