"""What remains of two aligned crops' difference, once all that rendering does to a picture is fitted away."""

import torch
import torch.nn.functional as F
from torch import Tensor

from d2faster.models.header import VERIFIER_STRIDE

RESIDUAL_PLANES = 4
WINDOW = 5  # cells, over which each fit holds: about two letters
NOISE_FLOOR = 0.02  # weaker contrast is not amplified
RIDGE = 0.004


def residual_planes(first: Tensor, second: Tensor, mask: Tensor) -> Tensor:
    """From two grey crops and a mask (B x 1 x H x W, in whole cells): what they share, the residual, and its size.

    Ground, contrast and polarity are fitted first, then a shift and a blur. The last plane is relative to the whole
    crop's residual, since where the rest agrees exactly, a small difference is content.
    """
    pair = F.pad(torch.cat([first, second], dim=1), (1, 1, 1, 1), mode="replicate")
    inner = pair[:, :, 1:-1, 1:-1]
    area = _local(mask) + 1e-3
    inner = (inner - _spread(_local(inner * mask) / area)) * mask
    deviations = (_local(inner * inner) / area + NOISE_FLOOR**2).sqrt()
    agreement = _local(inner[:, :1] * inner[:, 1:]) / (area * deviations[:, :1] * deviations[:, 1:])
    gains = _spread(torch.cat([torch.ones_like(agreement), (8 * agreement).clamp(-1, 1)], dim=1) / deviations)
    one, other = (inner * gains).split(1, dim=1)
    residual, shared = other - one, (one + other) / 2

    left, right, above, below = pair[:, :, 1:-1, :-2], pair[:, :, 1:-1, 2:], pair[:, :, :-2, 1:-1], pair[:, :, 2:, 1:-1]
    doubled, gains = 2 * pair[:, :, 1:-1, 1:-1], gains * mask
    slopes = right - left, below - above, left + right - doubled, above + below - doubled
    for change in (*(_summed(slope * gains) for slope in slopes), shared):
        residual = residual - change * _spread(_local(residual * change) / (_local(change * change) + RIDGE))
    size = residual.abs()
    usual = size.mean(dim=(2, 3), keepdim=True) / (shared.abs().mean(dim=(2, 3), keepdim=True) + 1e-3)
    planes = 0.5 * shared, 1.5 * residual, 2 * size, (0.25 * size / (usual + 0.03)).clamp(max=4)
    return torch.cat(planes, dim=1)


def _summed(pair: Tensor) -> Tensor:
    return pair[:, :1] + pair[:, 1:]


def _local(planes: Tensor) -> Tensor:
    """For each cell, the mean over its window."""
    rows = planes.unflatten(2, (-1, VERIFIER_STRIDE)).mean(dim=3)  # several times as fast as pooling one channel
    return F.avg_pool2d(F.avg_pool2d(rows, (1, VERIFIER_STRIDE)), WINDOW, 1, WINDOW // 2)


def _spread(cells: Tensor) -> Tensor:
    return F.interpolate(cells, scale_factor=VERIFIER_STRIDE)
