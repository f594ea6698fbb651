"""An optimiser that needs far fewer steps than AdamW on small convolutional networks."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
MIN_SIDE = 16  # of a weight matrix; narrower ones are a network's outputs
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # the coefficients that Jordan and others give
ADAM_STEP = 0.2  # the usual size of AdamW's steps, as a share of the learning rate


class Muon(torch.optim.AdamW):
    """Weight matrices follow their orthogonalised momentum, and all else follows AdamW.

    PyTorch's own Muon takes neither convolutions nor biases.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, weight_decay: float) -> None:
        super().__init__(parameters, learning_rate, (0.9, 0.98), weight_decay=weight_decay)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.ndim > 1 and len(parameter) >= MIN_SIDE:
                    self._orthogonal_step(parameter, parameter.grad, group["lr"], group["weight_decay"])
                    parameter.grad = None  # so that AdamW leaves it alone
        super().step()
        return loss

    @torch.no_grad()
    def _orthogonal_step(self, parameter: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[parameter]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradient))  # AdamW reads a step on resuming
        direction = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM).flatten(1)
        step = orthogonalized(direction) * (ADAM_STEP * max(direction.shape) ** 0.5)
        parameter.mul_(1 - rate * decay).sub_(step.view(parameter.shape), alpha=rate)


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T.contiguous()
    (a, b, c), matrix = NEWTON_SCHULZ, matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
