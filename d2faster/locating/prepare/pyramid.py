"""A template's keypoints at many scales, from one pass of the network."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from d2faster.features.dense import DenseExtractor
from d2faster.geometry import Array, Box
from d2faster.locating.prepare.resolution import grid_scale, grid_step
from d2faster.resampling import rescale

MAX_RATIO = 4  # between a template's size and its match's, either way
KEYPOINTS = 40
MARGIN = 8  # pixels of repeated edge around each level
MIN_SIZE, MIN_THICKNESS = 11, 6  # view pixels
MAX_SQUEEZE = 1.6  # a row may be this much wider than the screen that it is laid out on


@dataclass(frozen=True, eq=False)
class Pyramid:
    """L levels of K keypoints, best first. A level with fewer is filled up with weights of 0."""

    to_level: Array  # L x 3 x 3, from the template's points
    sizes: Array  # L x 2, width and height
    points: Array  # L x K x 2
    descriptors: Array  # L x K x D
    weights: Array  # L x K
    mass: Array  # L: the sum of scores over the level, which says how much it has to show

    @property
    def trust(self) -> Array:
        """How far to believe each level's similarity: a speck resembles something on any screen."""
        return self.mass / (self.mass + 2.5)


def usable_scales(template: Array, view: Array, factor: float) -> tuple[float, ...]:
    """The grid's scales, largest first, at which a template is legible and fits a screen resized by `factor`."""
    height, width = template.shape[:2]
    steps = range(grid_step(factor * MAX_RATIO), grid_step(factor / MAX_RATIO) - 1, -1)
    return tuple(
        scale
        for scale in map(grid_scale, steps)
        if max(width, height) * scale >= MIN_SIZE
        and min(width, height) * scale >= min(MIN_THICKNESS, min(width, height))
        and width * scale <= MAX_SQUEEZE * view.shape[1]
        and height * scale <= 1.15 * view.shape[0]
    )


def build_pyramid(template: Array, scales: tuple[float, ...], extractor: DenseExtractor) -> Pyramid:
    stride = extractor.header.stride
    images, to_level = zip(*(rescale(template, scale) for scale in scales), strict=True)
    mosaic, places = _pack(images, stride)
    features = extractor.describe(mosaic)
    merit = features.scores * (1 + 0.5 * features.peaks())  # peaks first, so that keypoints spread out
    cells = np.zeros((len(scales), KEYPOINTS, 2), np.intp)
    real, mass = np.zeros(cells.shape[:2], np.float32), np.zeros(len(scales))
    for level, place in enumerate(places):
        left, top = (math.ceil((edge - features.offset) / stride) for edge in place[:2])
        area = Box(left, top, -(-place.width // stride), -(-place.height // stride))
        merits = area.crop(merit)
        best = np.argsort(-merits, axis=None)[:KEYPOINTS]
        rows, columns = np.divmod(best, merits.shape[1])
        cells[level, : len(best), 0], cells[level, : len(best), 1] = columns + area.x, rows + area.y
        real[level, : len(best)], mass[level] = 1, area.crop(features.scores).sum()
    at = cells[..., 1], cells[..., 0]
    points = features.to_pixels(cells) - np.array([place[:2] for place in places])[:, None]
    sizes, weights = np.array([place[2:] for place in places]), features.scores[at] * real
    return Pyramid(np.stack(to_level), sizes, points.astype(float), features.descriptors[at], weights, mass)


def _pack(images: tuple[Array, ...], stride: int) -> tuple[Array, list[Box]]:
    """Lay images of falling size on shelves, each on a whole cell and inside its own margin."""
    sizes = [[-(-(side + 2 * MARGIN) // stride) * stride for side in image.shape[1::-1]] for image in images]
    shelves: list[list[int]] = []  # the top of each, and where its free space starts
    slots, bottom = [], 0
    for width, height in sizes:
        shelf = next((shelf for shelf in shelves if shelf[1] + width <= sizes[0][0]), None)
        if shelf is None:
            shelves.append(shelf := [bottom, 0])
            bottom += height
        slots.append(Box(shelf[1], shelf[0], width, height))
        shelf[1] += width
    mosaic = np.zeros((bottom, sizes[0][0], *images[0].shape[2:]), np.uint8)
    places = []
    for image, slot in zip(images, slots, strict=True):
        place = Box(slot.x + MARGIN, slot.y + MARGIN, image.shape[1], image.shape[0])
        borders = MARGIN, slot.bottom - place.bottom, MARGIN, slot.right - place.right
        slot.crop(mosaic)[:] = cv2.copyMakeBorder(image, *borders, cv2.BORDER_REPLICATE)
        places.append(place)
    return mosaic, places
