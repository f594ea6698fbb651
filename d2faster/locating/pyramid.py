"""A template's keypoints at many scales, from one pass of the network."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from d2faster.features.extractor import Extractor
from d2faster.geometry import Array, Box
from d2faster.resampling import rescale

RATIOS = 2 ** (np.arange(-6, 7) / 3)  # 0.25 to 4; descriptors bear the 12% that lies between steps
KEYPOINTS = 40
MARGIN = 8  # pixels of repeated edge around each level
LEAST_SIZE, LEAST_THICKNESS = 11, 6  # view pixels
MOST_SQUEEZE = 1.6  # a row may be this much wider than the screen that it is laid out on


@dataclass(frozen=True)
class Pyramid:
    """L levels of K keypoints, best first. A level with fewer is filled up with weights of 0."""

    to_level: Array  # L x 3 x 3, from the template's points
    points: Array  # L x K x 2
    descriptors: Array  # L x K x D
    weights: Array  # L x K
    mass: Array  # L: the sum of scores over the level, which says how much it has to show


def usable_scales(template: Array, view: Array, scales: Array) -> tuple[float, ...]:
    """The scales, largest first, at which the template is both legible and able to fit the view."""
    height, width = template.shape[:2]
    return tuple(
        scale
        for scale in sorted(scales.tolist(), reverse=True)
        if max(width, height) * scale >= LEAST_SIZE
        and min(width, height) * scale >= min(LEAST_THICKNESS, min(width, height))
        and width * scale <= MOST_SQUEEZE * view.shape[1]
        and height * scale <= 1.15 * view.shape[0]
    )


def build_pyramid(template: Array, scales: tuple[float, ...], extractor: Extractor) -> Pyramid:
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
    return Pyramid(np.stack(to_level), points.astype(float), features.descriptors[at], features.scores[at] * real, mass)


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
