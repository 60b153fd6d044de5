"""What PiCANet and R3Net share: their output layer, their loss and their exported form."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PERSON_LOGIT = -4.0  # people cover about a fiftieth of a frame
DICE_SMOOTHING = 30  # pixels; a few stray ones in a crop without people then cost little


def saliency_predictor(inputs: int, bias: float = PERSON_LOGIT) -> nn.Conv2d:
    """A layer from (B, inputs, h, w) features to (B, 1, h, w) logits, which start at `bias`."""
    layer = nn.Conv2d(inputs, 1, 1)
    layer.bias = nn.Parameter(torch.tensor([bias]))
    return layer


def saliency_losses(
    outputs: Sequence[Tensor], targets: Tensor, weights: Sequence[float], dice_weight: float = 0
) -> dict[str, Tensor]:
    """Deep supervision: the mean cross-entropy of each (B, 1, h, w) output.

    `targets` is (B, 2, H, W), all 0 or 1: the person mask, and the pixels that count.
    The Dice term, which neither network's paper has, is for short runs: it makes small people matter.
    """
    entropies = []
    for logits, weight in zip(outputs, weights, strict=True):
        resized = targets
        if logits.shape[2:] != targets.shape[2:]:
            resized = (F.adaptive_avg_pool2d(targets, (logits.shape[2], logits.shape[3])) >= 0.5).float()
        masks, counted = resized.split(1, dim=1)
        entropies.append(weight * F.binary_cross_entropy_with_logits(logits.float(), masks, counted))
    losses = {"entropy": torch.stack(entropies).sum()}
    if dice_weight:
        masks, counted = targets.split(1, dim=1)
        predicted = outputs[-1].float().sigmoid() * counted
        shared, total = (predicted * masks).sum((1, 2, 3)), (predicted + masks).sum((1, 2, 3))
        dice = (2 * shared + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
        losses["dice"] = dice_weight * (1 - dice).mean()
    return losses


class SaliencyGraph(nn.Module):
    """What is exported: one uint8 (1, 1, H, W) frame in, its (H, W) map out."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, frame: Tensor) -> tuple[Tensor]:
        return (self.network(frame)[-1][0, 0].sigmoid(),)
