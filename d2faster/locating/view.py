"""A screenshot as the search sees it: resized, perhaps levelled, and described once."""

from dataclasses import dataclass

import numpy as np

from d2faster.features.extractor import Extractor, FeatureMap
from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.resampling import rescale, warp


@dataclass(frozen=True)
class ScreenView:
    pixels: Array
    features: FeatureMap
    factor: float  # view pixels per screen pixel
    to_screen: Array

    @classmethod
    def of(cls, screen: Array, extractor: Extractor, factor: float, turn: float = 0) -> "ScreenView":
        pixels, to_view = rescale(screen, factor)
        if turn:
            frame = Box.around(transform_points(rotation(turn), bounds(pixels).corners))
            levelling = translation(-frame.x, -frame.y) @ rotation(turn)
            pixels, to_view = warp(pixels, np.linalg.inv(levelling), frame[2:]), levelling @ to_view
        return cls(pixels, extractor.describe(pixels), factor, np.linalg.inv(to_view))
