"""Muon: momentum whose step is made orthogonal, which reaches a given loss in fewer steps than Adam.

torch's own computes in bfloat16, which takes as long as the backward pass on a CPU without it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.05
# Of an odd polynomial that, applied five times, takes every singular value to about 1.
_COEFFICIENTS = 3.4445, -4.7750, 2.0315


class Muon(Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float, half: torch.dtype | None = None) -> None:
        """`half` is the precision of the forward pass. bfloat16 is enough here too, and float16 is not."""
        super().__init__(matrices, {"lr": rate})
        self._precision = torch.bfloat16 if half == torch.bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                assert weight.grad is not None
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = orthogonal(weight.grad.lerp(velocity, _MOMENTUM).to(self._precision))
                as_adam = 0.2 * max(weight.shape) ** 0.5  # so that one rate suits both
                weight.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(direction, alpha=group["lr"] * as_adam)


def muon_and_adam(network: nn.Module, rate: float, half: torch.dtype | None = None) -> list[Optimizer]:
    """Muon for the hidden matrices, and AdamW for the rest."""
    matrices, others = list[nn.Parameter](), list[nn.Parameter]()
    for name, weight in network.named_parameters():
        is_hidden = weight.ndim == 2 and min(weight.shape) > 3 and "embedding" not in name
        (matrices if is_hidden else others).append(weight)
    return [Muon(matrices, rate, half), AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)]


def orthogonal(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T
    first, third, fifth = _COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first
        )
    return matrix
