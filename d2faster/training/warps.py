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
    depth: Tensor  # H x W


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
    return torch.cartesian_prod(*[torch.arange(float(size))] * 2).flip(1)


def warp_by_homography(points: Tensor, homography: Array) -> Tensor:
    return kornia.geometry.transform_points(torch.tensor(homography).float()[None], points[None])[0]


def warp_by_depth(points: Tensor, first: Camera, second: Camera) -> Tensor:
    """Points (N x 2) in the second camera, where it sees the same surface."""
    motion = (second.pose @ first.pose.inverse()).float()
    depths = sample(first.depth[None, None], points[None])[0]
    in_first = kornia.geometry.unproject_points(points + 0.5, depths, first.intrinsics.float()[None])
    in_second = kornia.geometry.transform_points(motion[None], in_first[None])[0]
    projected = kornia.geometry.project_points(in_second, second.intrinsics.float()[None]) - 0.5
    seen = sample(second.depth[None, None], projected.nan_to_num(-9)[None])[0]
    return projected.where((in_second[:, 2:] - seen).abs() < DEPTH_TOLERANCE * seen, torch.nan)


def follow(warps: Tensor, points: Tensor) -> Tensor:
    """Where points (B x N x 2) land under the warps of a batch of `WarpedPair`."""
    planes = warps.permute(0, 3, 1, 2)
    between, nearest = sample(planes, points), sample(planes, points, "nearest")
    return between.where((between - nearest).norm(dim=2, keepdim=True) < MAX_SPREAD, torch.nan)


def sample(maps: Tensor, points: Tensor, mode: str = "bilinear") -> Tensor:
    """Maps (B x C x H x W) at points (B x N x 2), as B x N x C: zero outside, and NaN next to any NaN."""
    values = kornia.geometry.remap(maps, points[:, None, :, 0], points[:, None, :, 1], mode, align_corners=True)
    return values[:, :, 0].transpose(1, 2)
