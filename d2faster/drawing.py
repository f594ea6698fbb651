"""Pictures of results."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from d2faster.geometry import Array, Box
from d2faster.resampling import cut, rescale

MARK, HALO, GAP = (255, 32, 160), (255, 255, 255), (128, 128, 128)
RIGHT, WRONG = (0, 220, 90), (240, 50, 50)
MAX_LINES = 150  # of each colour; more would hide the images


def draw_matches(screen: Array, outlines: Sequence[ArrayLike]) -> Array:
    """A copy of an RGB screen with a mark around each outline (its corners) that shows on any background."""
    picture, width = screen.copy(), max(2, min(screen.shape[:2]) // 200)
    corners = [np.asarray(outline, float) for outline in outlines]
    # Clear of the content, which is what a reader wants to see.
    polygons = [np.rint(one + (width + 2) * np.sign(one - one.mean(axis=0))).astype(np.int32) for one in corners]
    for color, thickness in ((HALO, 2 * width), (MARK, width)):
        cv2.polylines(picture, polygons, True, color, thickness, cv2.LINE_AA)
    return picture


def draw_correspondences(first: Array, second: Array, points: Array, partners: Array, right: Array) -> Array:
    """Two RGB images with a line for each match: green where `right`, and red elsewhere."""
    height = max(len(first), len(second))
    picture = np.hstack([np.pad(image, ((0, height - len(image)), (0, 0), (0, 0))) for image in (first, second)])
    lines = np.rint(np.stack([points, partners + np.array([first.shape[1], 0])], axis=1)).astype(np.int32)
    for color, chosen in ((WRONG, lines[~right]), (RIGHT, lines[right])):
        sample = list(chosen[:: 1 + len(chosen) // MAX_LINES])
        cv2.polylines(picture, sample, False, color, max(1, height // 900), cv2.LINE_AA)
    return picture


def stacked(pictures: Sequence[Array], size: tuple[int, int]) -> Array:
    """Pictures one above the other on a panel of this width and height, each as large as its share allows."""
    panel, share = np.full((size[1], size[0], 3), GAP, np.uint8), size[1] // len(pictures)
    for number, picture in enumerate(pictures):
        fitted = rescale(picture, 0.9 * min(size[0] / picture.shape[1], share / len(picture)))[0]
        Box.window((size[0] / 2, (number + 0.5) * share), (fitted.shape[1], len(fitted)), panel).crop(panel)[:] = fitted
    return panel


def side_by_side(pictures: Sequence[Array], height: int) -> Array:
    gap = np.full((height, height // 40, 3), GAP, np.uint8)
    scaled = (rescale(picture, height / len(picture))[0] for picture in pictures)
    parts = [part for picture in scaled for part in (cut(picture, Box(0, 0, picture.shape[1], height)), gap)]
    return np.hstack(parts[:-1])
