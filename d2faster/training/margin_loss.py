"""D2-Net's score-weighted margin loss, for a whole batch at once."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from d2faster.networks.detection import soft_scores
from d2faster.training.losses import Correspondences
from d2faster.training.warps import follow

MARGIN = 1
SAFE_RADIUS = 32  # pixels
ANCHOR_SPACING = 8  # pixels: every cell of the training form
MIN_SHARE = 1 / 8  # of a pair's anchors, or it is skipped: 128 in a crop of 256 pixels


class MarginLoss(NamedTuple):
    loss: Tensor  # the mean over the pairs that count. Without any it is 0, with zero gradients.
    pairs: Tensor


def grid_correspondences(warps: Tensor, shape: torch.Size, stride: int, offset: float) -> Correspondences:
    """Evenly spaced cells of the first maps, and the nearest cell to each in the second."""
    (height, width), step = shape, max(1, ANCHOR_SPACING // stride)
    cells = torch.arange(height * width, device=warps.device).view(height, width)[::step, ::step].flatten()
    cells = cells.expand(len(warps), -1)
    targets = ((follow(warps, _places(cells, width) * stride + offset) - offset) / stride).round()
    valid = (targets >= 0).all(dim=2) & (targets[..., 0] < width) & (targets[..., 1] < height)
    return Correspondences(cells, targets.where(valid[..., None], 0), valid.float())


def margin_loss(first: Tensor, second: Tensor, truth: Correspondences, stride: int, repetitive: Tensor) -> MarginLoss:
    """The loss of two batches of features (B x D x h x w). `repetitive` (B) marks the screens."""
    width = first.shape[3]
    cells = truth.cells, (truth.targets[..., 1] * width + truth.targets[..., 0]).long()
    maps = [F.normalize(features.flatten(2).transpose(1, 2), dim=2) for features in (first, second)]
    anchors = [_rows(described, chosen) for described, chosen in zip(maps, cells, strict=True)]
    similarity = (anchors[0] * anchors[1]).sum(dim=2)
    rivals = []
    for own, other in ((0, 1), (1, 0)):
        with torch.no_grad():  # only the hardest negative needs a gradient
            excluded = _near(cells[other], first.shape[2:], SAFE_RADIUS // stride)
            # A cell that resembles the true match more than the anchor does is the same letter or line again.
            # Nothing can tell the two apart, and the loss would gain most by making all descriptors equal.
            twins = anchors[other] @ maps[other].transpose(1, 2) >= similarity[..., None]
            excluded |= twins & repetitive[:, None, None]
            best, hardest = (anchors[own] @ maps[other].transpose(1, 2)).masked_fill_(excluded, -9).max(dim=2)
        rivals.append((anchors[own] * _rows(maps[other], hardest)).sum(dim=2).where(best > -9, -9))
    margins = _margin(similarity, torch.maximum(*rivals))
    # Near twins remain. The same margin against the average anchor outweighs them until descriptors have spread out.
    shares = truth.weights / truth.weights.sum(dim=1, keepdim=True).clamp(min=1)
    average = (shares[..., None] * anchors[1]).sum(dim=1, keepdim=True)
    margins = margins + repetitive[:, None] * _margin(similarity, (anchors[0] * average).sum(dim=2))

    weights = truth.weights
    for features, chosen in zip((first, second), cells, strict=True):
        weights = weights * soft_scores(features).flatten(1).gather(1, chosen)
    counted = truth.weights.mean(dim=1) >= MIN_SHARE
    losses = (weights * margins).sum(dim=1) / (weights.sum(dim=1) + 1e-12)
    return MarginLoss((losses * counted).sum() / counted.sum().clamp(min=1), counted.sum())


def _margin(positive: Tensor, negative: Tensor) -> Tensor:
    return F.relu(MARGIN + 2 * (negative - positive))  # of similarities: a squared distance is 2 - 2 similarity


def _places(cells: Tensor, width: int) -> Tensor:
    return torch.stack([cells % width, cells // width], dim=-1)


def _rows(maps: Tensor, cells: Tensor) -> Tensor:
    return maps.gather(1, cells[..., None].expand(-1, -1, maps.shape[2]))


def _near(cells: Tensor, shape: torch.Size, radius: int) -> Tensor:
    """For each of B x N cells, which cells of the flattened map lie in the square around it."""
    places = _places(cells, shape[1])
    across, down = (
        (places[..., axis, None] - torch.arange(side, device=cells.device)).abs() <= radius
        for axis, side in enumerate(reversed(shape))
    )
    return (down[..., None] & across[:, :, None]).flatten(2)
