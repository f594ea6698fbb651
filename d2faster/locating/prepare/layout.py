"""A template at the verifying resolution, cut into the pieces that a layout may move apart.

A *band* is a stretch of rows with blank rows above and below. Along a band, each few columns of ink
form a *knot*. Knots that touch are a *run*, such as a word or an icon, and move nearly as one.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from d2faster.features.dense import DenseExtractor
from d2faster.geometry import Array, Box
from d2faster.locating.prepare.paragraphs import find_paragraphs
from d2faster.resampling import extend_edges

MARGIN = 12  # pixels of repeated edge that the network sees around the template
HOLE_REACH = 13  # pixels
KNOT_WIDTH = 3  # cells
MIN_BANDED_WIDTH = 30  # cells; the strokes of an icon must not slide against each other
MIN_BAND_WEIGHT = 14
MIN_FRAME_HEIGHT = 0.6  # of the template's
FRAME_WEIGHT = 0.1  # a plain upright line scores nothing, yet it marks where a button ends


@dataclass(frozen=True)
class Band:
    rows: slice  # of cells
    columns: Array  # the cell columns that hold ink
    starts: Array  # for each knot, its first index into `columns`
    gaps: Array  # for each knot, the blank columns before it

    @property
    def knot_of_column(self) -> Array:
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.columns)))


@dataclass(frozen=True)
class Layout:
    pixels: Array  # grey
    layers: Array  # H x W x 4: RGB, and 255 where the template is opaque
    from_template: Array  # 3 x 3, to those pixels
    descriptors: Array  # h x w x D; cell (0, 0) is centred on pixel (0, 0)
    weights: Array  # h x w, 0 where there is no ink
    stride: int
    bands: list[Band]

    @classmethod
    def of(cls, layers: Array, from_template: Array, extractor: DenseExtractor, *, holed: bool = False) -> "Layout":
        """`holed` means that its transparent pixels hide what changes, and do not outline an icon."""
        pixels = cv2.cvtColor(layers, cv2.COLOR_RGBA2GRAY)
        features = extractor.describe_from_corner(
            extend_edges(pixels if extractor.mode == "L" else layers[..., :3], MARGIN)
        )
        stride = features.stride
        inside = tuple(slice(MARGIN // stride, MARGIN // stride + -(-side // stride)) for side in pixels.shape)
        weights = _ink(pixels, stride) * (features.scores[inside] + FRAME_WEIGHT)
        if holed:  # the screen may show anything there, which upsets the descriptors nearby
            near = cv2.dilate(255 - layers[..., 3], np.ones((HOLE_REACH, HOLE_REACH), np.uint8))
            weights = weights * np.where(near[::stride, ::stride], 0.05, 1).astype(np.float32)
        return cls(pixels, layers, from_template, features.descriptors[inside], weights, stride, _bands(weights))

    @cached_property
    def paragraphs(self) -> list[list[Box]]:
        return find_paragraphs(self.pixels)

    @property
    def slack(self) -> int:
        """How many pixels of the loosest band are blank, and so free to stretch."""
        return self.stride * max((int(band.gaps[band.gaps > 1].sum()) for band in self.bands), default=0)


def _ink(pixels: Array, stride: int) -> Array:
    """Cells that change along x. Rules and vertical gradients look the same at any width, so they are blank."""
    change = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))
    change = cv2.dilate(change, np.ones((stride + 1, stride + 1), np.uint8))[::stride, ::stride]
    return change >= min(max(0.08 * float(change.max()), 8), change.max())


def _bands(weights: Array) -> list[Band]:
    height, width = weights.shape
    cuts = [0]
    if width >= MIN_BANDED_WIDTH:
        content = np.flatnonzero(weights.max(axis=1) > 0.45)
        above = np.cumsum((weights * (weights > 0.45) * ~_frame_sides(weights)).sum(axis=1))
        for upper, lower in pairwise(content.tolist()):
            own = above[upper] - (above[cuts[-1] - 1] if cuts[-1] else 0)
            if lower > upper + 1 and min(own, above[-1] - above[upper]) >= MIN_BAND_WEIGHT:
                cuts.append((upper + lower + 1) // 2)
    return [_band(weights, slice(top, bottom)) for top, bottom in pairwise([*cuts, height])]


def _frame_sides(weights: Array) -> Array:
    """Ink that runs nearly from top to bottom. A button's corners are no band, or they would slide off to the next."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((weights > 0).view(np.uint8))
    widths, heights = stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]
    return ((heights >= MIN_FRAME_HEIGHT * len(weights)) & (2 * widths <= heights + 4))[np.asarray(parts, np.intp)]


def _band(weights: Array, rows: slice) -> Band:
    columns = np.flatnonzero(weights[rows].any(axis=0))
    blank_before = np.diff(columns, prepend=columns[0] - 1) - 1
    run_starts = [0, *np.flatnonzero(blank_before).tolist(), len(columns)]
    starts = np.array(
        [start for first, end in pairwise(run_starts) for start in range(first, max(first + 1, end - 1), KNOT_WIDTH)]
    )
    return Band(rows, columns, starts, blank_before[starts])
