"""Pairs of views of a flat photograph, which need no depth and no labels."""

import math
from functools import lru_cache
from pathlib import Path
from random import Random

import cv2
import kornia.geometry
import numpy as np
import torch

from d2faster.geometry import Array, Box, rotation, translation
from d2faster.images import load_image, to_grey
from d2faster.resampling import rectify, rescale
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.chance import log_uniform
from d2faster.training.warps import WarpedPair, pixel_grid, warp_by_homography

LONGEST_SIDE = 1800  # pixels; beyond it, photographs hold noise and blur rather than detail
PLACES_TRIED = 4  # the busiest is taken, since much of a photograph is sky or out of focus


def homography_pair(rng: Random, path: Path, size: int) -> WarpedPair:
    """Two square views of one place in a photograph, as from two cameras."""
    photo = _open(path)
    side = min(log_uniform(rng, 1, 4.5) * size, 0.6 * min(photo.shape[:2]))
    places = [
        [rng.uniform(0.7 * side, extent - 0.7 * side) for extent in photo.shape[1::-1]] for _ in range(PLACES_TRIED)
    ]
    center = max(places, key=lambda place: _detail(Box.window(place, (round(side),) * 2, photo).crop(photo)))
    mirrored, turn = rng.choice([1, -1]), rng.choice([rng.gauss(0, 10), rng.uniform(0, 360)])
    to_photo = translation(*center) @ rotation(turn) @ np.diag([mirrored * side / size, side / size, 1])
    to_photo = to_photo @ translation(-size / 2, -size / 2)
    between = _change_of_view(rng, size)
    channels = rng.sample(range(3), 3) if rng.random() < 0.2 else [0, 1, 2]  # few photographs hold too few colours
    first, second = (
        _losses(rng).apply(np.ascontiguousarray(rectify(photo, view, (size, size))[..., channels]))
        for view in (to_photo @ between, to_photo)
    )
    return WarpedPair.of(first, second, warp_by_homography(pixel_grid(size), between), repetitive=False)


@lru_cache(maxsize=128)
def _open(path: Path) -> Array:
    photo = load_image(path, "RGB")
    return rescale(photo, min(1, LONGEST_SIDE / max(photo.shape)))[0]


def _detail(part: Array) -> float:
    return float(cv2.Laplacian(to_grey(cv2.resize(part, (48, 48))), cv2.CV_32F).std())


def _change_of_view(rng: Random, size: int) -> Array:
    """A homography from the first view to the second. Mild ones are the most common, as between real photos."""
    strength = rng.choice([0.3, 0.7, 1, 1.3])
    zoom, foreshortening = (math.exp(strength * rng.uniform(-reach, reach)) for reach in (0.6, 0.3))
    axis = rotation(rng.uniform(0, 180))
    linear = rotation(strength * rng.gauss(0, 20)) @ axis @ np.diag([foreshortening, 1 / foreshortening, 1]) @ axis.T
    corners = Box(0, 0, size, size).corners
    moved = (corners - size / 2) @ (zoom * linear[:2, :2]).T + size / 2 + [rng.gauss(0, size / 16) for _ in range(2)]
    moved += [[strength * zoom * rng.gauss(0, size / 40) for _ in range(2)] for _ in corners]
    return kornia.geometry.get_perspective_transform(torch.tensor(corners)[None], torch.tensor(moved)[None])[0].numpy()


def _losses(rng: Random) -> Capture:
    """Defocus, sensor noise and compression."""
    return Capture(
        blur=log_uniform(rng, 0.5, 3) if rng.random() < 0.25 else 0,
        noise=rng.uniform(1, 6) if rng.random() < 0.3 else 0,
        jpeg_quality=round(log_uniform(rng, 8, 90)) if rng.random() < 0.3 else None,
        seed=rng.getrandbits(32),
    )
