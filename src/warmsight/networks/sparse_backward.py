"""Perceptrons whose backward pass visits only the positions with the largest gradients.

Most of ConvNeXt's work is in its two-layer perceptrons, and a detector's gradient lies mostly on the few
positions near people. A third of the positions give a gradient whose cosine with the whole one is 0.94.
Drawing them at random, with weights that remove the bias, adds noise in every block and is far worse.
"""

from typing import Any, cast

import torch
from timm.layers import Mlp
from torch import Tensor, nn
from torch.nn import functional as F


class _Perceptron(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, count: int, inputs: Tensor, *weights: Tensor) -> Tensor:
        first, first_bias, second, second_bias = weights
        hidden = F.linear(inputs, first, first_bias)
        ctx.save_for_backward(inputs, hidden, first, second)
        ctx.count = count
        return F.linear(F.gelu(hidden), second, second_bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, hidden, first, second = ctx.saved_tensors
        rows = gradient.float().square().sum(dim=1).topk(ctx.count, sorted=False).indices
        kept, hidden = gradient[rows], hidden[rows]
        by_hidden = torch.ops.aten.gelu_backward(kept @ second, hidden)
        by_inputs = torch.zeros_like(inputs).index_copy(0, rows, by_hidden @ first)
        by_first, by_second = by_hidden.T @ inputs[rows], kept.T @ F.gelu(hidden)
        return None, by_inputs, by_first, by_hidden.sum(0), by_second, gradient.sum(0)


class SparseMlp(Mlp):
    share: float

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.fc1.weight.requires_grad):
            return super().forward(inputs)
        rows, device = inputs.flatten(0, -2), inputs.device.type
        kind = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else inputs.dtype
        tensors = rows, *self.fc1.parameters(), *self.fc2.parameters()
        outputs = _Perceptron.apply(max(int(self.share * len(rows)), 1), *(each.to(kind) for each in tensors))
        return outputs.unflatten(0, inputs.shape[:-1])


def thin_backward(network: nn.Module, share: float) -> None:
    """Let the backward pass of each plain GELU perceptron visit only this share of the positions."""
    for layer in network.modules():
        if type(layer) is not Mlp or type(layer.fc1) is not nn.Linear or type(layer.norm) is not nn.Identity:
            continue
        if type(layer.act).__name__ == "GELU" and layer.fc1.bias is not None:
            layer.__class__ = SparseMlp
            cast(SparseMlp, layer).share = share
