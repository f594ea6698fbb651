"""Cuts matching crops out of two photos of one place. Of their depth maps, only the parts in use are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box, bounds
from d2faster.images import DecodedImage, decode_image
from d2faster.resampling import cut
from d2faster.synthetic.chance import array_rng
from d2faster.training.megadepth.scenes import Photo, Scene
from d2faster.training.warps import Camera, WarpedPair, pixel_grid, reproject, same_surface, warp_by_depth

ROUNDS, CENTERS_IN_ROUND = 24, 8


class OpenPhoto(NamedTuple):
    image: DecodedImage
    depth: Any  # an HDF5 data set, which unpacks only the chunks that are asked for
    camera: Camera

    def depths_at(self, points: Array) -> Array:
        """At N whole pixels; 0 outside."""
        height, width = self.depth.shape
        return np.array([self.depth[y, x] if 0 <= x < width and 0 <= y < height else 0 for x, y in points.tolist()])

    def crop(self, center: Array, size: int) -> tuple[Array, Camera, torch.Tensor]:
        """Its pixels, the camera that would see just them, and their depth."""
        window = Box.window(center.tolist(), (size, size), self.depth)
        part = window.intersection(bounds(self.depth))
        depth = np.full((size, size), np.nan, np.float32)
        depth[: part.height, : part.width] = part.crop(self.depth)
        depth[depth <= 0] = np.nan
        intrinsics = self.camera.intrinsics.clone()
        intrinsics[:2, 2] -= torch.tensor(window[:2])
        pixels = cut(self.image.pixels("RGB", part), Box(0, 0, size, size))
        return pixels, Camera(intrinsics, self.camera.pose), torch.from_numpy(depth)


def photo_pairs(rng: Random, scene: Scene, size: int, count: int = 1) -> list[WarpedPair]:
    """Crops of one pair of photos, each around a point that both see. It is found by depth, which every layout has."""
    numbers = rng.sample(scene.pairs[rng.randrange(len(scene.pairs))].tolist(), 2)
    with _opened(scene.photos[numbers[0]]) as first, _opened(scene.photos[numbers[1]]) as second:
        pairs = []
        for _ in range(count):
            center, partner = _shared_point(array_rng(rng), first, second)
            one, camera, depth = first.crop(center, size)
            other, other_camera, other_depth = second.crop(partner, size)
            targets = warp_by_depth(pixel_grid(size), depth.view(-1, 1), camera, other_camera, other_depth)
            pairs.append(WarpedPair.of(one, other, targets, repetitive=False))
        return pairs


def _shared_point(rng: np.random.Generator, first: OpenPhoto, second: OpenPhoto) -> tuple[Array, Array]:
    """If none is found, any two points: such a pair has little or no warp, and the losses skip it."""
    for _ in range(ROUNDS):
        points = rng.integers(0, first.depth.shape[::-1], (CENTERS_IN_ROUND, 2))
        depths = torch.tensor(first.depths_at(points)[:, None]).float()
        projected, distances = reproject(torch.from_numpy(points).float(), depths, first.camera, second.camera)
        partners = projected.nan_to_num().clamp(-1, 1e6).round().long().numpy()
        shared = same_surface(distances, torch.tensor(second.depths_at(partners)[:, None])) & (depths > 0)
        if shared.any():
            break
    chosen = int(shared.int().argmax())
    return points[chosen], partners[chosen]


@contextmanager
def _opened(photo: Photo) -> Iterator[OpenPhoto]:
    image = decode_image(photo.image, upright=False)
    try:
        with h5py.File(photo.depth) as file:
            if (depth := file["depth"]).shape[::-1] != image.bounds[2:]:
                raise D2FasterError(
                    f"{photo.depth}: is not the size of {photo.image}; are they from different downloads?"
                )
            yield OpenPhoto(image, depth, Camera(torch.tensor(photo.intrinsics), torch.tensor(photo.pose)))
    except (OSError, KeyError) as error:
        raise D2FasterError(f"{photo.depth}: not a depth map, or a damaged one") from error
