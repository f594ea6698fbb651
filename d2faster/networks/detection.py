"""Finds keypoints in maps and samples them, in operations that every export format has.

Maps are B x h x w x D. A detector returns each keypoint's cell (N x 3: image, row, column),
its step from that cell's centre (N x 2: down, across) and its score.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


def soft_scores(features: Tensor) -> Tensor:
    """D2-Net's differentiable detection score of B x D x h x w features: B x h x w, adding up to 1 in each image."""
    tiny = 1e-8  # a cell without a positive channel would otherwise make the whole map NaN
    features = F.relu(features)
    exponentials = (features / (features.amax(dim=(1, 2, 3), keepdim=True) + tiny)).exp()
    window_sums = 9 * F.avg_pool2d(exponentials - 1, 3, 1, 1) + 9  # a cell outside the map counts as 1
    scores = (exponentials / window_sums * features).amax(dim=1) / (features.amax(dim=1) + tiny)
    return scores / (scores.sum(dim=(1, 2), keepdim=True) + tiny)


class ChannelPeaks(NamedTuple):
    """Each cell's strongest channel, as B x h x w maps."""

    channels: Tensor
    activations: Tensor
    detected: Tensor  # whether it peaks there, and not along an edge
    steps: Tensor  # B x h x w x 2, to the top of that peak


def hard_detection(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """D2-Net's detector."""
    peaks = channel_peaks(maps)
    found = torch.nonzero(peaks.detected)
    return found, _at(peaks.steps, found), _at(peaks.activations, found)


def channel_peaks(maps: Tensor, edge_ratio: float = 5.0) -> ChannelPeaks:
    """Tests and refines every cell.

    Only the strongest channel's 3x3 window is read, which costs a small part of filtering every channel.
    """
    batch, height, width, depth = maps.shape
    peak, channel = maps.max(dim=3)
    around = torch.arange(-1, 2, device=maps.device)
    rows = torch.arange(height, device=maps.device).view(1, 1, 1, -1, 1) + around.view(3, 1, 1, 1, 1)
    columns = torch.arange(width, device=maps.device).view(1, 1, 1, 1, -1) + around.view(1, 3, 1, 1, 1)
    images = torch.arange(batch, device=maps.device).view(1, 1, -1, 1, 1)
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    cells = ((images * height + rows) * width + columns) * inside
    window = maps.reshape(-1)[cells * depth + channel] * inside  # 3 x 3 x B x h x w, zero outside the map

    down, across = (window[2, 1] - window[0, 1]) / 2, (window[1, 2] - window[1, 0]) / 2
    down_down, across_across = window[2, 1] - 2 * peak + window[0, 1], window[1, 2] - 2 * peak + window[1, 0]
    mixed = (window[2, 2] + window[0, 0] - window[2, 0] - window[0, 2]) / 4
    determinant, trace = down_down * across_across - mixed * mixed, down_down + across_across
    pointed = (determinant > 0) & (trace * trace <= (edge_ratio + 1) ** 2 / edge_ratio * determinant)
    highest = ((window <= peak) | ~inside).flatten(0, 1).all(dim=0)

    detected = highest & pointed
    steps = torch.stack([mixed * across - across_across * down, mixed * down - down_down * across], dim=3)
    divisor = torch.where(detected, determinant, torch.ones_like(determinant))
    return ChannelPeaks(channel, peak, detected, steps / divisor[..., None])


def well_refined(maps: Tensor, cells: Tensor, steps: Tensor) -> Tensor:
    """Which of `hard_detection`'s keypoints stay in their own cell and on the map."""
    places = cells[:, 1:] + steps
    on_map = (places >= 0).all(dim=1) & (places[:, 0] <= maps.shape[1] - 1) & (places[:, 1] <= maps.shape[2] - 1)
    return (steps.abs() < 0.5).all(dim=1) & on_map


def peak_detection(scores: Tensor, lowest: float = 0.2) -> tuple[Tensor, Tensor, Tensor]:
    """The local maxima of learned score maps (B x h x w), refined by a parabola along each axis."""
    padded = F.pad(scores, (1, 1, 1, 1), value=2.0)  # a cell on the border is no peak, since its slope may go on
    cells = torch.nonzero((scores == F.max_pool2d(padded[:, None], 3, 1)[:, 0]) & (scores > lowest))
    before = torch.stack([_at(padded[:, :-2, 1:], cells), _at(padded[:, 1:, :-2], cells)], dim=1)
    after = torch.stack([_at(padded[:, 2:, 1:], cells), _at(padded[:, 1:, 2:], cells)], dim=1)
    peak = _at(scores, cells)
    # The small term keeps a plateau at its middle.
    return cells, (after - before) / (2 * (2 * peak[:, None] - before - after) + 1e-3), peak


def sample_descriptors(maps: Tensor, cells: Tensor, steps: Tensor) -> Tensor:
    """Bilinear samples, of unit length. Beyond the map its edge repeats."""
    image, row, column = cells[:, 0], cells[:, 1], cells[:, 2]
    next_row = (row + steps[:, 0].sign().long()).clamp(0, maps.shape[1] - 1)
    next_column = (column + steps[:, 1].sign().long()).clamp(0, maps.shape[2] - 1)
    down, across = steps[:, :1].abs(), steps[:, 1:].abs()
    near = torch.lerp(maps[image, row, column], maps[image, row, next_column], across)
    far = torch.lerp(maps[image, next_row, column], maps[image, next_row, next_column], across)
    sampled = torch.lerp(near, far, down)
    return sampled * (sampled * sampled).sum(dim=1, keepdim=True).rsqrt()


def _at(maps: Tensor, cells: Tensor) -> Tensor:
    return maps[cells[:, 0], cells[:, 1], cells[:, 2]]
