"""Where one image's pixels lie in another, from depth or from a homography alike. NaN stands for unknown."""

from typing import NamedTuple

import kornia.geometry
import torch
from torch import Tensor

from d2faster.geometry import Array

DEPTH_TOLERANCE = 0.05  # relative, since each reconstruction has its own unit
MAX_SPREAD = 4  # pixels; neighbours that land further apart lie on both sides of an edge in depth


class Camera(NamedTuple):
    intrinsics: Tensor  # 3 x 3, with the first pixel's centre at (0.5, 0.5)
    pose: Tensor  # 4 x 4, from the world to the camera


class WarpedPair(NamedTuple):
    first: Tensor  # 3 x S x S, 8-bit RGB
    second: Tensor
    warp: Tensor  # S x S x 2: for each pixel of the first, its (x, y) in the second
    repetitive: bool  # it may show the very same thing in several places

    @classmethod
    def of(cls, first: Array, second: Array, targets: Tensor, repetitive: bool) -> "WarpedPair":
        """`targets` are those of `pixel_grid`."""
        size = len(first)
        inside = ((targets >= 0) & (targets <= size - 1)).all(dim=1, keepdim=True)
        warp = targets.where(inside, torch.nan).float().view(size, size, 2)
        return cls(
            torch.from_numpy(first).permute(2, 0, 1), torch.from_numpy(second).permute(2, 0, 1), warp, repetitive
        )


def pixel_grid(size: int) -> Tensor:
    """The (x, y) of a square's pixels, row by row."""
    return torch.stack(torch.meshgrid(*[torch.arange(float(size))] * 2, indexing="xy"), dim=2).view(-1, 2)


def warp_by_homography(points: Tensor, homography: Array) -> Tensor:
    return kornia.geometry.transform_points(torch.tensor(homography).float()[None], points[None])[0]


def warp_by_depth(points: Tensor, depths: Tensor, first: Camera, second: Camera, second_depth: Tensor) -> Tensor:
    """Points (N x 2) at these depths (N x 1) in the second camera, where its depth map shows the same surface."""
    projected, distances = reproject(points, depths, first, second)
    seen = sample(second_depth[None, None], projected.nan_to_num(-9)[None])[0]
    return projected.where(same_surface(distances, seen), torch.nan)


def reproject(points: Tensor, depths: Tensor, first: Camera, second: Camera) -> tuple[Tensor, Tensor]:
    """The points in the second camera, and their depths there."""
    motion = second.intrinsics @ (second.pose @ first.pose.inverse())[:3]
    linear, shift = (motion[:, :3] @ first.intrinsics.inverse()).float(), motion[:, 3:].float()
    # With the points in columns, every step runs along whole rows, which is several times as fast.
    rays = torch.addmm(linear[:, 2:], linear[:, :2], points.T + 0.5) * depths.T + shift
    return (rays[:2] / rays[2:] - 0.5).T, rays[2:].T


def same_surface(expected: Tensor, seen: Tensor) -> Tensor:
    return (expected - seen).abs() < DEPTH_TOLERANCE * seen


def follow(warps: Tensor, points: Tensor) -> Tensor:
    """Where points (B x N x 2) land under the warps of a batch of `WarpedPair`."""
    planes = warps.permute(0, 3, 1, 2)
    between, nearest = sample(planes, points), sample(planes, points, "nearest")
    return between.where((between - nearest).norm(dim=2, keepdim=True) < MAX_SPREAD, torch.nan)


def sample(maps: Tensor, points: Tensor, mode: str = "bilinear") -> Tensor:
    """Maps (B x C x H x W) at points (B x N x 2), as B x N x C: zero outside, and NaN next to any NaN."""
    values = kornia.geometry.remap(maps, points[:, None, :, 0], points[:, None, :, 1], mode, align_corners=True)
    return values[:, :, 0].transpose(1, 2)
