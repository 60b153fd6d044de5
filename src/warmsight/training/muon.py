"""Muon (Jordan et al. 2024) for weight matrices, with AdamW for all other parameters."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from warmsight.training.hardware import has_bf16

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NARROWEST_MATRIX = 17


class Muon(torch.optim.AdamW):
    """Updates are scaled to the size of AdamW's, so that one learning rate serves both.

    Only matrices decay, and frozen weights are left out. With a `backbone_rate`, the weights under
    `backbone` take that rate and AdamW: making a large one's updates orthogonal would double a step's time.
    """

    def __init__(
        self,
        network: nn.Module,
        rate: float,
        weight_decay: float,
        orthogonal: bool = True,
        backbone_rate: float | None = None,
    ) -> None:
        def settings(named: tuple[str, Tensor]) -> dict[str, Any]:
            apart, matrix = (
                backbone_rate is not None and named[0].startswith("backbone."),
                _is_matrix(named[1]),
            )
            return {
                "lr": backbone_rate if apart else rate,
                "weight_decay": weight_decay * matrix,
                "orthogonal": orthogonal and matrix and not apart,
            }

        learning = [(name, weight) for name, weight in network.named_parameters() if weight.requires_grad]
        # Checkpoints number the weights in this order: the matrices of convolutions first.
        learning.sort(key=lambda named: not (named[1].ndim == 4 and _is_matrix(named[1])))
        groups = [
            {"params": [weight for _, weight in alike], **shared}
            for shared, alike in groupby(learning, settings)
        ]
        # Fused on a GPU, it would be left to skip fp16's overflows itself, which Muon's part does not do.
        on_cpu = learning[0][1].device.type == "cpu"
        super().__init__(groups, betas=(0.9, 0.99), fused=on_cpu, foreach=not on_cpu)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group["orthogonal"] else ():
                if weight.grad is not None:
                    self._step_orthogonally(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # so that AdamW passes over it
        super().step()

    def _step_orthogonally(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if "momentum" not in state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        update = _orthogonalise(gradient.lerp(state["momentum"], MOMENTUM).flatten(1))
        weight.mul_(1 - rate * decay)
        weight.add_(update.reshape(weight.shape), alpha=-rate * 0.2 * max(update.shape) ** 0.5)


def _is_matrix(weight: Tensor) -> bool:
    """Of a linear layer or a convolution; depthwise layers and the narrow heads are not."""
    return weight.ndim in (2, 4) and min(weight.shape[:2]) >= NARROWEST_MATRIX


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
