"""Finds each cell of a layout on a strip of screen, and the scale and angle that they share.

Points are in the layout's pixels.
"""

from typing import NamedTuple

import numpy as np

from d2faster.features.dense import FeatureMap
from d2faster.features.fitting import agreement
from d2faster.features.matching import match_nearby
from d2faster.geometry import Array, Box, transform_points, translation
from d2faster.locating.align.sliding import slide
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.prepare.layout import MARGIN, Band, Layout

MAX_STRETCH = 1.25  # of the template's width, added on either side
MAX_CELLS = 200  # matched in each band
CHANCE_SIMILARITY = 0.5
TOLERANCE = 2.0  # pixels, for an inlier
# How firmly each entry of the 2x2 shape is held to what the candidate says.
TURNED_PRIOR = np.array([[30.0, 60], [60, 15]])
UPRIGHT_PRIOR = np.array([[30.0, 1e12], [1e12, 15]])


class Strip(NamedTuple):
    """The screen around a candidate, rectified."""

    pixels: Array
    box: Box  # it starts on a whole cell
    to_frame: Array  # 3 x 3, from the layout's points


class CellMatches(NamedTuple):
    """N cells of one band, and where each was found."""

    points: Array  # N x 2
    moves: Array  # N x 2
    weights: Array  # N x 2: how well the match fixes x, and y
    knots: Array  # N, the one that each belongs to
    runs: Array  # N, likewise
    similarity: Array  # N
    importance: Array  # N: how much each shows
    knot_shifts: Array  # K, from sliding

    @property
    def worst_similarity(self) -> float:
        """Of any knot. Light ones, such as the ends of a frame, count as fitting."""
        shortfall = np.bincount(self.knots, (1 - self.similarity) * self.importance)
        return 1 - float((shortfall / (np.bincount(self.knots, self.importance) + 2)).max())


class Shape(NamedTuple):
    linear: Array  # 2 x 2: the scaling and turning that all runs share, less the identity
    correction: Array  # 3 x 3: the same, with the shift of the heaviest run


def cut_strip(layout: Layout, frame: Frame, to_frame: Array, *, room: float) -> Strip:
    """With this much room to stretch on either side, as far as the screen reaches."""
    height, width = layout.pixels.shape
    reach = 0.08 * width + min(MAX_STRETCH * width, room)
    (left_end, _), (right_end, _) = transform_points(to_frame, np.array([[0, height / 2], [width, height / 2]]))
    scale = max(right_end - left_end, 1) / width
    left, right = (
        MARGIN + layout.stride * int(max(0, min(reach, space / scale)) // layout.stride)
        for space in (left_end, frame.bounds.width - right_end)
    )
    box = Box(-left, -MARGIN, left + width + right, height + 2 * MARGIN)
    return Strip(frame.rectified(to_frame @ translation(box.x, box.y), box[2:], "L"), box, to_frame)


def match_band(layout: Layout, band: Band, strip: FeatureMap, *, corner: tuple[int, int]) -> CellMatches:
    """Slide the band to within a cell, then place each cell between cells. `corner` is the strip's top left."""
    stride = layout.stride
    knot_shifts = stride * slide(layout, band, strip, origin=(-corner[0] // stride, -corner[1] // stride))
    inked_columns, rows = np.nonzero(layout.weights[band.rows, band.columns].T)
    step = -(-len(rows) // MAX_CELLS) | 1  # odd, so that it does not keep to the same rows
    inked_columns, rows = inked_columns[::step], rows[::step] + band.rows.start
    knots, columns = band.knot_of_column[inked_columns], band.columns[inked_columns]
    points = stride * np.stack([columns, rows], axis=1).astype(float)
    expected = points - corner
    expected[:, 0] += knot_shifts[knots]
    matches = match_nearby(layout.descriptors[rows, columns], expected, strip, radius=2)
    importance = layout.weights[rows, columns] * step
    credit = importance * np.maximum(matches.similarity - CHANCE_SIMILARITY, 0.01)
    return CellMatches(
        points=points,
        moves=matches.points + corner - points,
        weights=credit[:, None] * np.minimum(2 * matches.sharpness, 1),
        knots=knots,
        runs=np.cumsum(band.gaps > 1)[knots],
        similarity=matches.similarity,
        importance=importance,
        knot_shifts=knot_shifts,
    )


def mean_similarity(bands: list[CellMatches]) -> float:
    total = sum(band.importance.sum() for band in bands)
    return float(sum(band.similarity @ band.importance for band in bands) / total)


def fit_shape(bands: list[CellMatches], *, upright: bool) -> Shape:
    """Each band has its own place along y, and each run its own along x. The rest is shared."""
    points, moves, weights = (
        np.concatenate([getattr(band, field) for band in bands]) for field in ("points", "moves", "weights")
    )
    first_runs = np.cumsum([0] + [band.runs[-1] + 1 for band in bands[:-1]])
    runs = np.concatenate([band.runs + first for band, first in zip(bands, first_runs, strict=True)])
    band_numbers = np.repeat(np.arange(len(bands)), [len(band.runs) for band in bands])
    stiffness = UPRIGHT_PRIOR if upright else TURNED_PRIOR
    down = _slopes(points, moves[:, 1], weights[:, 1], groups=band_numbers, stiffness=stiffness[1], prior=(0, 0))
    # Widths are expected to scale as heights did.
    across = _slopes(points, moves[:, 0], weights[:, 0], groups=runs, stiffness=stiffness[0], prior=(down[1], 0))
    linear = np.stack([across, down])
    heaviest = weights * (runs == np.bincount(runs, weights[:, 0]).argmax())[:, None] + 1e-12
    correction = np.eye(3)
    correction[:2, :2] += linear
    correction[:2, 2] = (heaviest * (moves - points @ linear.T)).sum(axis=0) / heaviest.sum(axis=0)
    return Shape(linear, correction)


def _slopes(
    points: Array, moves: Array, weights: Array, *, groups: Array, stiffness: Array, prior: tuple[float, float]
) -> Array:
    """How moves (N) along one axis grow with x and with y, within each group, by reweighted ridge regression."""
    robust = weights
    for _ in range(2):
        totals = np.bincount(groups, robust) + 1e-9
        x, y, move = (values - (np.bincount(groups, robust * values) / totals)[groups] for values in (*points.T, moves))
        design = np.stack([x, y])
        normal = design * robust @ design.T + np.diag(stiffness)
        slopes = np.linalg.solve(normal, design @ (robust * move) + stiffness * prior)
        robust = weights * agreement(move - slopes @ design, TOLERANCE)
    return slopes
