"""Moves an image down a loss with L-BFGS."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

HISTORY = 30
COARSE_GAIN = 0.6  # of each coarser layer of changes


def minimize(
    loss_of: Callable[[Tensor], Tensor], start: Tensor, steps: int, levels: int, progress: bool
) -> tuple[Tensor, list[float]]:
    """The best image seen, and the loss at each step.

    With several `levels`, the change is a sum of coarse and fine layers, so broad changes need few steps.
    """
    sizes = [[max(1, side >> level) for side in start.shape[2:]] for level in range(levels)]
    changes = [start.new_zeros(*start.shape[:2], *size, requires_grad=True) for size in sizes]
    optimizer = torch.optim.LBFGS(changes, max_iter=1, history_size=HISTORY, tolerance_grad=0, tolerance_change=0)
    best, losses = start, list[float]()

    def evaluate() -> Tensor:
        nonlocal best
        optimizer.zero_grad()
        change = changes[-1]
        for finer in reversed(changes[:-1]):
            change = finer + COARSE_GAIN * F.interpolate(change, finer.shape[2:], mode="bilinear")
        image = (start + change).clamp(0, 1)
        (loss := loss_of(image)).backward()
        if loss.item() < min(losses, default=torch.inf):
            best = image.detach()
        losses.append(loss.item())
        return loss

    for _ in tqdm(range(steps), unit="step", leave=False, disable=None if progress else True):
        optimizer.step(evaluate)
    return best, losses
