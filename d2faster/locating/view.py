"""A screenshot as the search sees it: resized, perhaps levelled, and described once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from d2faster.features.extractor import Extractor, FeatureMap
from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.images import to_grey
from d2faster.locating.resolution import has_true_lines, skew
from d2faster.resampling import rescale, warp

LEAST_SKEW = 2  # degrees


@dataclass(frozen=True)
class ScreenView:
    pixels: Array
    features: FeatureMap
    factor: float  # view pixels per screen pixel
    to_screen: Array
    photo: bool  # its lines are not true, so matches may be turned and tilted


def screen_views(screen: Array, extractor: Extractor, factor: float, coarser: float) -> Iterator[ScreenView]:
    """The likeliest view first. Slanted artwork can mislead the levelling, so the plain view always follows.

    A screenshot is shrunk by `coarser` too. A photo is not, since its perspective needs precise keypoints.
    """
    pixels, to_view = rescale(screen, factor * coarser)
    photo = not has_true_lines(to_grey(pixels))
    if not photo:
        factor *= coarser
    elif coarser != 1:
        pixels, to_view = rescale(screen, factor)
    to_screen = np.linalg.inv(to_view)
    if photo and abs(turn := skew(to_grey(pixels))) >= LEAST_SKEW:
        frame = Box.around(transform_points(rotation(-turn), bounds(pixels).corners))
        from_level = rotation(turn) @ translation(frame.x, frame.y)
        level = warp(pixels, from_level, frame[2:])
        yield ScreenView(level, extractor.describe(level), factor, to_screen @ from_level, photo)
        photo = False
    yield ScreenView(pixels, extractor.describe(pixels), factor, to_screen, photo)
