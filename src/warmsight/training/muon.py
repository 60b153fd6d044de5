"""Muon (Jordan et al. 2024) for the weight matrices of convolutions, with AdamW for all other parameters."""

from typing import Any

import torch
from torch import Tensor, nn

from warmsight.training.hardware import has_bf16

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Updates are scaled to the size of AdamW's, so that one learning rate serves both."""

    def __init__(self, network: nn.Module, rate: float, weight_decay: float, orthogonal: bool = True) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for weight in network.parameters():
            (matrices if weight.ndim == 4 and min(weight.shape[:2]) > 16 else others).append(weight)
        groups: list[dict[str, Any]] = [
            {"params": matrices, "weight_decay": weight_decay},
            {"params": others, "weight_decay": 0.0},
        ]
        super().__init__(groups, lr=rate, betas=(0.9, 0.99), foreach=True)
        self.orthogonal = orthogonal

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in group["params"] if self.orthogonal else ():
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            update = _orthogonalise(weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * 0.2 * max(update.shape) ** 0.5)
            weight.grad = None  # so that AdamW passes over it
        super().step()


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    with torch.autocast(matrix.device.type, torch.bfloat16, enabled=has_bf16(matrix.device)):
        for _ in range(5):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
