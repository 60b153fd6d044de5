"""SGD and its schedules, as the Caffe-born networks of the paper use them."""

from typing import Any, Literal

import torch
from torch import nn

MOMENTUM = 0.9
POLYNOMIAL_POWER = 0.9
DROP = 0.1

Schedule = Literal["constant", "halfway-drop", "polynomial"]


def rate_factor(schedule: Schedule, step: int, steps: int, warmup_steps: int) -> float:
    """What multiplies the learning rate at a step, counted from 0."""
    warmup = min((step + 1) / (warmup_steps + 1), 1)
    done = step / steps
    if schedule == "polynomial":
        return warmup * (1 - done) ** POLYNOMIAL_POWER
    return warmup * (DROP if schedule == "halfway-drop" and done >= 0.5 else 1)


def sgd_with_double_bias_rate(network: nn.Module, rate: float, weight_decay: float) -> torch.optim.SGD:
    """Biases learn at twice the rate and do not decay. Frozen layers are left out."""
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    biases = [trained.pop(name) for name in list(trained) if name.endswith("bias")]
    groups: list[dict[str, Any]] = [
        {"params": list(trained.values())},
        {"params": biases, "lr": 2 * rate, "weight_decay": 0},
    ]
    return torch.optim.SGD(groups, rate, MOMENTUM, weight_decay=weight_decay)
