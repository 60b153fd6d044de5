"""SGD as the Caffe-born networks of the paper use it."""

from typing import Any

import torch
from torch import nn

MOMENTUM = 0.9


def sgd_with_quick_biases(network: nn.Module, rate: float, weight_decay: float) -> torch.optim.SGD:
    """Biases learn at twice the rate and do not decay. Frozen layers are left out."""
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    biases = [trained.pop(name) for name in list(trained) if name.endswith("bias")]
    groups: list[dict[str, Any]] = [
        {"params": list(trained.values())},
        {"params": biases, "lr": 2 * rate, "weight_decay": 0},
    ]
    return torch.optim.SGD(groups, rate, MOMENTUM, weight_decay=weight_decay)
