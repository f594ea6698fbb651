"""Pictures of results."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from d2faster.geometry import Array
from d2faster.resampling import rescale

MARK, HALO, GAP = (255, 32, 160), (255, 255, 255), (128, 128, 128)


def draw_matches(screen: Array, outlines: Sequence[ArrayLike]) -> Array:
    """A copy of an RGB screen with each outline (its corners) marked so that it shows on any background."""
    picture, width = screen.copy(), max(2, min(screen.shape[:2]) // 200)
    polygons = [np.rint(np.asarray(outline)).astype(np.int32) for outline in outlines]
    for color, thickness in ((HALO, 2 * width), (MARK, width)):
        cv2.polylines(picture, polygons, True, color, thickness, cv2.LINE_AA)
    return picture


def side_by_side(pictures: Sequence[Array], height: int) -> Array:
    gap = np.full((height, height // 40, 3), GAP, np.uint8)
    parts = [part for picture in pictures for part in (rescale(picture, height / len(picture))[0], gap)]
    return np.hstack(parts[:-1])
