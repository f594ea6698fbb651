"""The losses of the screen network and of the verifier."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

TEMPERATURE = 0.07
SHARED_NEGATIVES = 2048
SAFE_RADIUS = 2  # cells around an image from which no shared negative is taken, as crops overlap


class Correspondences(NamedTuple):
    """For each of B image pairs, N cells of the first image and where they lie in the second."""

    cells: Tensor  # B x N, indices into the flattened first map
    targets: Tensor  # B x N x 2, (x, y) in cells of the second map
    weights: Tensor  # B x N, 0 for a cell that has no counterpart or nothing to describe


class MatchingLoss(NamedTuple):
    description: Tensor
    detection: Tensor
    accuracy: Tensor


def matching_loss(
    first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor], truth: Correspondences, origins: Tensor
) -> MatchingLoss:
    """InfoNCE over cells, weighted by detection score as in D2-Net. Scores learn how well a cell matches.

    A margin loss on the hardest negative collapses on screens, where letters repeat exactly.
    `first` and `second` are network outputs. `origins` (B x 2, in cells) place the second images in one frame.
    """
    _, height, width, depth = second[0].shape
    anchors = first[0].flatten(1, 2).gather(1, truth.cells[..., None].expand(-1, -1, depth))
    anchors = anchors / TEMPERATURE
    anchor_scores = first[1].flatten(1).gather(1, truth.cells)
    cells = second[0].flatten(1, 2)
    ys, xs = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    grid = torch.stack([xs, ys], dim=-1).reshape(-1, 2).to(cells)

    # The four cells around the true place share the label, which teaches sub-cell position.
    labels = (1 - (truth.targets[:, :, None] - grid).abs()).clamp(min=0).prod(dim=-1)
    own = anchors @ cells.transpose(1, 2)

    liveliness = second[1].detach().flatten() + 0.01
    shared = torch.multinomial(liveliness, min(SHARED_NEGATIVES, len(liveliness)))
    others = anchors @ cells.reshape(-1, depth)[shared].T
    places = (grid + origins[:, None]).reshape(-1, 2)[shared]
    apart = ((places - origins[:, None]) - grid[-1] / 2).abs() > grid[-1] / 2 + SAFE_RADIUS
    others = others - 1e4 * ~apart.any(dim=-1)[:, None]

    log_chances = own - torch.logaddexp(own.logsumexp(dim=-1), others.logsumexp(dim=-1))[..., None]
    weights = truth.weights * (0.2 + anchor_scores.detach())
    description = (-(labels * log_chances).sum(dim=-1) * weights).sum() / weights.sum().clamp(min=1e-6)

    found = ((labels > 0) * log_chances.detach().exp()).sum(dim=-1).clamp(max=1)
    detection = F.binary_cross_entropy(anchor_scores, found * truth.weights)
    best, best_cell = own.max(dim=-1)
    hit = (labels.gather(2, best_cell[..., None])[..., 0] > 0) & (best > others.amax(dim=-1))
    return MatchingLoss(description, detection, (hit * truth.weights).sum() / truth.weights.sum().clamp(min=1e-6))


def worst_place(differences: Tensor) -> Tensor:
    """A soft maximum over each map of log-odds: one wrong character must outweigh all the right ones."""
    return (2 * differences).flatten(1).logsumexp(dim=1) / 2


def verifying_loss(same: Tensor, other: Tensor, changed: Tensor) -> Tensor:
    """Each pair is judged by its worst place, and each cell by its label where that is known."""
    pairs = F.softplus(worst_place(same)).mean() + F.softplus(-worst_place(other)).mean()
    unchanged = (F.softplus(other) * (changed == 0)).mean() + F.softplus(same).mean()
    marked = (F.softplus(-other) * (changed == 1)).sum() / (changed == 1).sum().clamp(min=1)
    return pairs + 2 * unchanged + 0.4 * marked
