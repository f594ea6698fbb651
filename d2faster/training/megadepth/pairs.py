"""Cuts matching crops out of two photos of one place."""

from random import Random

import h5py
import numpy as np
import torch

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box
from d2faster.images import load_image
from d2faster.resampling import cut
from d2faster.synthetic.chance import array_rng
from d2faster.training.megadepth.scenes import Photo, Scene
from d2faster.training.warps import Camera, WarpedPair, pixel_grid, warp_by_depth

TRIED_CENTERS = 512


def open_photo(photo: Photo) -> tuple[Array, Camera]:
    pixels = load_image(photo.image, "RGB", upright=False)
    try:
        with h5py.File(photo.depth) as file:
            depth = file["depth"][()]
    except (OSError, KeyError) as error:
        raise D2FasterError(f"{photo.depth}: not a depth map, or a damaged one") from error
    if depth.shape != pixels.shape[:2]:
        raise D2FasterError(f"{photo.depth}: is not the size of {photo.image}; are they from different downloads?")
    known = np.where(depth > 0, depth, np.nan).astype(np.float32)
    return pixels, Camera(torch.tensor(photo.intrinsics), torch.tensor(photo.pose), torch.from_numpy(known))


def photo_pair(rng: Random, scene: Scene, size: int) -> WarpedPair:
    """Crops around a point that both photos see. It is found by depth, which every layout has."""
    numbers = rng.sample(scene.pairs[rng.randrange(len(scene.pairs))].tolist(), 2)
    (first, first_camera), (second, second_camera) = (open_photo(scene.photos[number]) for number in numbers)
    points = torch.from_numpy(array_rng(rng).integers(0, first.shape[1::-1], (TRIED_CENTERS, 2))).float()
    partners = warp_by_depth(points, first_camera, second_camera)
    chosen = int(partners[:, 0].isfinite().int().argmax())
    one, other = (
        Box.window(center.nan_to_num().tolist(), (size, size), image)
        for center, image in ((points[chosen], first), (partners[chosen], second))
    )
    targets = warp_by_depth(pixel_grid(size) + torch.tensor(one[:2]), first_camera, second_camera)
    return WarpedPair.of(cut(first, one), cut(second, other), targets - torch.tensor(other[:2]), repetitive=False)
