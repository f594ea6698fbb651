"""Lays two images over each other by a homography, to see where their pixels agree and to sharpen it."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, local_scale, transform_points, translation
from d2faster.resampling import rescale, warp

WORKING_AREA = 400_000  # pixels; the lengths below are in these
CELL = 16
SLACK = 2  # by which a cell may slip, as with parallax or a lens's distortion
NOISE = 1.5  # grey levels
MIN_DETAIL = 0.1  # of the image's usual strong detail; fainter cells say nothing
BLANK = 0.01  # of the same; a sensor's noise is more
MIN_CORRELATION = 0.55
TRACKED, WINDOW = 400, 17


class Cells(NamedTuple):
    """The parts of the overlap where either image shows a corner or a texture."""

    centres: Array  # N x 2, in the second image
    agreeing: Array  # N booleans
    one_sided: int  # how many show something where the other image is blank, in the image that has fewer such
    blank_share: float  # of the overlap, in the busier image
    coverage: float  # the overlap's share of the smaller image


class Overlay:
    """The overlap of two grey images, in the second's perspective and at the resolution of the coarser."""

    def __init__(self, first: Array, second: Array, matrix: Array) -> None:
        area = _overlap(first, second, matrix)
        inverse = np.linalg.inv(matrix)
        reduction = min(max(local_scale(inverse, np.array(area.center)), 1 / 32), 32)
        factor = min(1, reduction, (WORKING_AREA / area.area) ** 0.5)
        own, to_own = rescale(area.crop(second), factor)
        self.to_second = translation(area.x, area.y) @ np.linalg.inv(to_own)
        self.to_first = inverse @ self.to_second
        shrunk, to_shrunk = rescale(first, 1 if factor > 0.7 * reduction else factor / reduction)
        self._images = [_band(image) for image in (warp(shrunk, to_shrunk @ self.to_first, own.shape[::-1]), own)]
        self._first_size = first.shape[::-1]
        self.pixel = 1 / factor
        """The size of a working pixel in the second image."""
        self._smaller_area = min(second.size, first.size / reduction**2) * factor**2

    def cells(self) -> Cells:
        """Correlation ignores brightness and contrast, and its magnitude also ignores a dark theme."""
        first, second = self._images
        if not len(self._centres):
            return Cells(self._centres, np.zeros(0, bool), 0, 0, 1)
        padded = cv2.copyMakeBorder(first, SLACK, SLACK, SLACK, SLACK, cv2.BORDER_REPLICATE)
        slips = [(y, x) for y in (0, SLACK, 2 * SLACK) for x in (0, SLACK, 2 * SLACK)]
        products = [_cell_means(padded[y : y + len(second), x : x + second.shape[1]] * second) for y, x in slips]
        energy = _cell_means(first * first) * _cell_means(second * second)
        agreeing = np.abs(products).max(axis=0) > MIN_CORRELATION * np.sqrt(energy) + 1e-3
        shown = (self._details.max(axis=0) > MIN_DETAIL) & self._inside
        blank = (self._details < BLANK) & self._inside
        one_sided = int((blank & shown & ~agreeing).sum(axis=1).min())
        blank_share = float(blank.sum(axis=1).min() / max(1, self._inside.sum()))
        centres = transform_points(self.to_second, self._centres[shown])
        return Cells(
            centres, agreeing[shown], one_sided, blank_share, self._inside.sum() * CELL**2 / self._smaller_area
        )

    def tracks(self) -> tuple[Array, Array]:
        """Points of the first image, and where Lucas and Kanade's method finds them in the second."""
        if not len(self._centres) or not len(
            shown := np.flatnonzero((self._details.min(axis=0) > MIN_DETAIL) & self._inside)
        ):
            return np.zeros((0, 2)), np.zeros((0, 2))
        points = self._centres[shown[:: -(-len(shown) // TRACKED)]].astype(np.float32)
        first, second = map(_levelled, self._images)
        if np.vdot(*self._images) < 0:  # a light theme and a dark one
            first = 255 - first
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03
        found, ok, _ = cv2.calcOpticalFlowPyrLK(
            first, second, points, points.copy(), winSize=(WINDOW, WINDOW), maxLevel=1, criteria=stop
        )
        kept = ok.ravel() > 0
        return transform_points(self.to_first, points[kept]), transform_points(self.to_second, found[kept])

    @cached_property
    def _centres(self) -> Array:
        rows, columns = (side // CELL for side in self._images[0].shape)
        return np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] * CELL + (CELL - 1) / 2

    @cached_property
    def _inside(self) -> Array:
        """Which cells lie wholly on the first image."""
        corners = transform_points(
            self.to_first, self._centres[:, None] + Box(0, 0, CELL, CELL).corners - (CELL - 1) / 2
        )
        return np.asarray(((corners > -2) & (corners < np.add(self._first_size, 1))).all(axis=(1, 2)))

    @cached_property
    def _details(self) -> Array:
        """For each image and cell, the slope in its weakest direction. Straight edges fit in too many places."""
        details = []
        for image in self._images:
            across, down = cv2.Sobel(image, -1, 1, 0, ksize=1), cv2.Sobel(image, -1, 0, 1, ksize=1)
            a, b, c = map(_cell_means, (across * across, across * down, down * down))
            weakest = np.sqrt(np.maximum((a + c) / 2 - np.hypot((a - c) / 2, b), 0))
            details.append(weakest / (np.quantile(weakest, 0.95) + NOISE))
        return np.stack(details)


def _overlap(first: Array, second: Array, matrix: Array) -> Box:
    corners = bounds(first).corners
    depths = corners @ matrix[2, :2] + matrix[2, 2]
    if depths.min() * depths.max() <= 0:  # the horizon crosses the first image
        return bounds(second)
    area = Box.around(transform_points(matrix, corners)).intersection(bounds(second))
    return area if area.area else bounds(second)


def _band(image: Array) -> Array:
    """Without the finest detail, which resampling changes, and the coarsest, which light does."""
    pixels = image.astype(np.float32)
    return cv2.GaussianBlur(pixels, (5, 5), 1) - cv2.blur(pixels, (11, 11))


def _levelled(band: Array) -> Array:
    """With the same contrast everywhere, as tracking assumes."""
    return cv2.addWeighted(band / (cv2.blur(np.abs(band), (25, 25)) + NOISE / 2), 30, band, 0, 128, dtype=cv2.CV_8U)


def _cell_means(values: Array) -> Array:
    rows, columns = (side // CELL for side in values.shape)
    return cv2.resize(values[: rows * CELL, : columns * CELL], (columns, rows), interpolation=cv2.INTER_AREA).ravel()
