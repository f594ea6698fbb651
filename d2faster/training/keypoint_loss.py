"""A loss on the very keypoints that D2-Net's detector finds: their descriptors, places and scores.

The margin loss rounds places to cells and never runs the detector, so it cannot teach where a keypoint lies.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from d2faster.models.header import Detection
from d2faster.networks.detection import channel_peaks, sample_descriptors
from d2faster.training.warps import follow

KEYPOINTS = 128  # of each image, which is about all that a crop has
TEMPERATURE = 0.05
PARTNER_RADIUS = 4.0  # pixels within which two keypoints stand for one place
RIGHT_WITHIN = 2.5  # pixels at which a match earns half its credit
PEAK_RADIUS = 2  # cells around the true place in which the same channel must peak
PEAK_TEMPERATURE = 0.12  # as a share of the keypoint's activation
EVEN_ODDS = 16.0  # the activation of a keypoint that matches half of the time
DETECTION = Detection(min_activation=0.75 * EVEN_ODDS, margin=16)


class Keypoints(NamedTuple):
    """K keypoints in each of B images. An image with fewer is filled up with cells that are not `real`."""

    points: Tensor  # B x K x 2, (x, y) in pixels
    activations: Tensor  # B x K
    channels: Tensor  # B x K
    descriptors: Tensor  # B x K x D
    real: Tensor  # B x K


class KeypointLoss(NamedTuple):
    description: Tensor  # InfoNCE of a keypoint against the other map and the batch's other keypoints
    repeatability: Tensor  # how far from the true place its channel peaks in the other map
    reprojection: Tensor  # the distance to its partner, after sub-pixel refinement
    reliability: Tensor  # how badly its activation predicts a right match

    @property
    def total(self) -> Tensor:
        return self.description + self.repeatability + self.reprojection + self.reliability


def keypoint_loss(first: Tensor, second: Tensor, warps: Tensor, stride: int, offset: float) -> KeypointLoss:
    """The loss of two batches of rectified maps (B x h x w x D), under the warps of their `WarpedPair`."""
    own, other = (strongest_keypoints(maps, stride, offset) for maps in (first, second))
    known = own.real & follow(warps, own.points.detach()).isfinite().all(dim=2)
    expected = _differentiable_warp(warps, own.points, known)
    cells = (expected.detach() - offset) / stride
    on_map = (cells >= 0).all(dim=2) & (cells[..., 0] <= second.shape[2] - 1) & (cells[..., 1] <= second.shape[1] - 1)
    known = known & on_map

    distances = (expected[:, :, None] - other.points[:, None]).square().sum(dim=3).add(0.01).sqrt()
    distances = distances.masked_fill(~other.real[:, None], 1e3)
    nearest = distances.amin(dim=2)
    log_odds = 3 * torch.log(own.activations.clamp(min=1e-3) / EVEN_ODDS)
    # Keypoints that will be kept count the most, and the rest enough to improve.
    weights = known * (0.25 + log_odds.detach().sigmoid())
    right = _chance_of_right_match(own, other, distances)
    return KeypointLoss(
        _mean(_description(own, other, second, cells), weights),
        _mean(_peak_distance(own, second, cells), weights),
        _mean(nearest / stride, weights * (nearest < PARTNER_RADIUS)),
        _mean(F.binary_cross_entropy_with_logits(log_odds, right, reduction="none"), known),
    )


def strongest_keypoints(maps: Tensor, stride: int, offset: float) -> Keypoints:
    """The detector's keypoints, in shapes that do not depend on the data, so that a GPU never waits."""
    (batch, _, width, _), peaks = maps.shape, channel_peaks(maps)
    real = peaks.detected & (peaks.steps.abs() < 0.5).all(dim=3)
    ranking = (peaks.activations * real).flatten(1)
    chosen = ranking.topk(min(KEYPOINTS, ranking.shape[1])).indices
    images = torch.arange(batch, device=maps.device)[:, None].expand_as(chosen)
    at = images, chosen // width, chosen % width
    steps, cells = peaks.steps[at] * real[at][..., None], torch.stack(at, dim=2)
    descriptors = sample_descriptors(maps + 1e-6, cells.flatten(0, 1), steps.detach().flatten(0, 1))
    points = (cells[..., 1:] + steps).flip(2) * stride + offset
    return Keypoints(
        points, peaks.activations[at], peaks.channels[at], descriptors.unflatten(0, chosen.shape), real[at]
    )


def _differentiable_warp(warps: Tensor, points: Tensor, known: Tensor) -> Tensor:
    """`follow`, with gradients that the unknown parts of a warp do not spoil. Unknown points land at 0."""
    return follow(warps.nan_to_num(0), points).nan_to_num(0) * known[..., None]


def _description(own: Keypoints, other: Keypoints, second: Tensor, cells: Tensor) -> Tensor:
    anchors = own.descriptors / TEMPERATURE
    in_map = anchors @ F.normalize(second.flatten(1, 2), dim=2).transpose(1, 2)
    elsewhere = anchors @ other.descriptors.flatten(0, 1).T
    same_pair = torch.eye(len(second), dtype=torch.bool, device=second.device).repeat_interleave(own.real.shape[1], 1)
    elsewhere = elsewhere.masked_fill(same_pair[:, None] | ~other.real.flatten(), -1e4)
    # The four cells around the true place share the label, which teaches position within a cell.
    across, down = (
        F.relu(1 - (cells[..., axis, None] - torch.arange(side, device=cells.device)).abs())
        for axis, side in enumerate(second.shape[2:0:-1])
    )
    labels = (down[..., None] * across[:, :, None]).flatten(2)
    return torch.logaddexp(in_map.logsumexp(dim=2), elsewhere.logsumexp(dim=2)) - (labels * in_map).sum(dim=2)


def _peak_distance(own: Keypoints, second: Tensor, cells: Tensor) -> Tensor:
    """The expected distance in cells from the true place, under a softmax of the keypoint's channel around it."""
    around = torch.arange(-PEAK_RADIUS, PEAK_RADIUS + 1, device=cells.device)
    window = cells.round().long()[:, :, None] + torch.cartesian_prod(around, around)  # B x K x 25 x 2
    columns, rows = (window[..., axis].clamp(0, second.shape[2 - axis] - 1) for axis in (0, 1))
    images = torch.arange(len(second), device=cells.device)[:, None, None]
    values = second[images, rows, columns, own.channels[..., None]]
    chances = (values / (PEAK_TEMPERATURE * values.amax(dim=2, keepdim=True) + 0.1)).softmax(dim=2)
    return (chances * (window - cells[:, :, None]).norm(dim=3)).sum(dim=2)


@torch.no_grad()
def _chance_of_right_match(own: Keypoints, other: Keypoints, distances: Tensor) -> Tensor:
    similarity = (own.descriptors @ other.descriptors.transpose(1, 2)).masked_fill(~other.real[:, None], -9)
    chances = (similarity / TEMPERATURE).softmax(dim=2)
    return (chances / (1 + (distances / RIGHT_WITHIN) ** 4)).sum(dim=2)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
