"""Depthwise convolutions that train quickly on a CPU.

PyTorch has no fast CPU kernel for the input gradient of a strided depthwise convolution, nor for the weight
gradient of a 5×5 one; together they take over half of a MobileNetV4's training step. Both can be put in
terms of kernels that are fast.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        return F.conv2d(features, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight = ctx.saved_tensors
        stride, channels, pad = ctx.stride, len(weight), weight.shape[-1] // 2
        gradient = spread = gradient.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(features)
            spread[..., ::stride, ::stride] = gradient
        by_features = F.conv2d(spread, weight.flip(2, 3), None, 1, pad, groups=channels)

        def by_3x3(window: Tensor, padding: int) -> Tensor:
            return conv2d_weight(window, (channels, 1, 3, 3), gradient, stride, padding, groups=channels)

        if pad == 1:
            return by_features, by_3x3(features, 1), None
        # A 5×5 kernel is four overlapping 3×3 kernels.
        padded = F.pad(features, [pad] * 4)
        height, width = padded.shape[2] - 2, padded.shape[3] - 2
        by_weight = torch.empty_like(weight)
        for y in (0, 2):
            for x in (0, 2):
                window = padded[..., y : y + height, x : x + width]
                by_weight[..., y : y + 3, x : x + 3] = by_3x3(
                    window.contiguous(memory_format=torch.channels_last), 0
                )
        return by_features, by_weight, None


class QuickDepthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.device.type == "cpu":
            return _Depthwise.apply(input, self.weight.to(input.dtype), self.stride[0])
        return super().forward(input)


def speed_up_depthwise(network: nn.Module) -> None:
    """Give the slow depthwise convolutions of `network` the quick backward pass. Results do not change."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or layer.bias is not None or layer.dilation != (1, 1):
            continue
        depthwise = layer.groups == layer.in_channels == layer.out_channels > 1
        slow = [((3, 3), (2, 2), (1, 1)), ((5, 5), (1, 1), (2, 2)), ((5, 5), (2, 2), (2, 2))]
        if depthwise and (layer.kernel_size, layer.stride, layer.padding) in slow:
            layer.__class__ = QuickDepthwise
