"""Lays a template over a candidate to within a pixel, letting gaps stretch and letters drift.

The screen is only rectified. It is the template that bends, so whatever lies between its pieces
stays in full view of the verifier.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.features.extractor import Extractor
from d2faster.features.fitting import agreement
from d2faster.features.matching import match_nearby
from d2faster.geometry import Array, Box, bounds, transform_points, translation
from d2faster.locating.sliding import slide
from d2faster.locating.structure import MARGIN, Band, Structure
from d2faster.resampling import rectify, rescale

MOST_STRETCH = 1.25  # of the template's width, added on either side
MOST_CELLS = 200  # matched in each band
LEAST_RESHAPING = 0.045  # a larger error of scale or angle is worth a second pass
RUN_STIFFNESS = 0.6
# How firmly each entry of the 2x2 shape is held to what the candidate says.
TURNED_PRIOR = np.array([[30.0, 60], [60, 15]])
UPRIGHT_PRIOR = np.array([[30.0, 1e12], [1e12, 15]])


class Pairs(NamedTuple):
    """One band's cells, and where each was found in the strip."""

    points: Array
    moves: Array  # N x 2
    weights: Array  # N x 2, for x and for y
    knots: Array
    runs: Array
    similarity: Array
    importance: Array
    shifts: Array  # of each knot, in pixels, before refinement


@dataclass(frozen=True)
class Alignment:
    template: Array  # bent to fit
    screen: Array  # of the same size
    corners: Array  # on the screen, clockwise from the top left
    to_screen: Array  # from the template's own points, right for its heaviest piece
    similarity: float  # of descriptors, on average
    worst_similarity: float  # at the knot that fits worst
    shape: Array  # 2 x 2: how the pieces were scaled and turned
    drift: float  # how far letters moved within their runs, in pixels
    stretch: float  # of the whole width, against the pieces' own scale
    mass: float  # how much the template has to show
    from_template: Array  # to the template at this resolution, before bending
    bending: tuple[Array, Array]  # for each pixel here, its x and its y before bending
    from_crop: Array  # from the pixels here to the screen

    @property
    def zoom(self) -> float:
        """Pixels here per pixel of the template."""
        return float(self.from_template[1, 1])

    def bent(self, layer: Array) -> Array:
        """An image of the template's size, such as its colours or its mask, bent as the template was."""
        size = np.rint(np.diag(self.from_template)[:2] * layer.shape[1::-1]).astype(int).tolist()
        resized = cv2.resize(rescale(layer, min(1, self.zoom))[0], size)
        return cv2.remap(resized, *self.bending, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def follow(self, point: Array) -> Array:
        """Where a point of the template lies on the screen. It moves with the nearest piece."""
        x, y = transform_points(self.from_template, point)
        across, down = x - self.bending[0], y - self.bending[1]
        at = np.unravel_index((across**2 + down**2).argmin(), across.shape)
        return transform_points(self.from_crop, at[::-1] + (np.eye(2) + self.shape) @ [across[at], down[at]])


def align(
    structure: Structure, screen: Array, to_screen: Array, upright: bool, extractor: Extractor
) -> Alignment | None:
    """Refine a homography from the template to the grey screen. None if nothing there resembles it."""
    to_screen = to_screen @ np.linalg.inv(structure.from_template)
    for last in (False, True):
        strip, area = cut_strip(structure, screen, to_screen, 3 * structure.slack)
        pairs = _pair_up(structure, strip, area, extractor)
        shape, correction = _fit_shape(pairs, UPRIGHT_PRIOR if upright else TURNED_PRIOR)
        if np.abs(shape).max() > 0.4:
            return None
        if last or np.abs(shape).max() < LEAST_RESHAPING or _similarity(pairs) < 0.6:
            break
        to_screen = to_screen @ correction
    return _bend(structure, pairs, shape, strip, area, to_screen, correction)


def cut_strip(structure: Structure, screen: Array, to_screen: Array, room: float) -> tuple[Array, Box]:
    """The screen around a candidate, with this much room on either side, and its box in the structure's frame."""
    height, width = structure.pixels.shape
    reach = MARGIN + 0.08 * width + min(MOST_STRETCH * width, room)
    middle = transform_points(to_screen, np.array([[0, height / 2], [width, height / 2]]))
    pace = max(middle[1, 0] - middle[0, 0], 1) / width
    left, right = (
        MARGIN + structure.stride * int(max(0, min(reach - MARGIN, space / pace)) // structure.stride)
        for space in (middle[0, 0], screen.shape[1] - middle[1, 0])
    )
    area = Box(-left, -MARGIN, left + width + right, height + 2 * MARGIN)  # it starts on a whole cell
    return rectify(screen, to_screen @ translation(area.x, area.y), area[2:]), area


def _pair_up(structure: Structure, strip: Array, area: Box, extractor: Extractor) -> list[Pairs]:
    features, stride = extractor.describe(strip), structure.stride
    found = []
    for band in structure.bands:
        shifts = stride * slide(structure, band, features, (-area.x // stride, -area.y // stride))
        columns, rows = np.nonzero(structure.weights[band.rows, band.columns].T)
        step = -(-len(rows) // MOST_CELLS) | 1
        rows, knots, columns = (
            rows[::step] + band.rows.start,
            band.knot_of_column[columns[::step]],
            band.columns[columns[::step]],
        )
        points = stride * np.stack([columns, rows], axis=1).astype(float)
        expected = points - area[:2]
        expected[:, 0] += shifts[knots]
        matches = match_nearby(structure.descriptors[rows, columns], expected, features, radius=2)
        importance = structure.weights[rows, columns] * step
        weights = (importance * np.maximum(matches.similarity - 0.5, 0.01))[:, None] * np.minimum(
            2 * matches.sharpness, 1
        )
        runs = np.cumsum(band.gaps > 1)[knots]
        found.append(
            Pairs(
                points, matches.points + area[:2] - points, weights, knots, runs, matches.similarity, importance, shifts
            )
        )
    return found


def _fit_shape(bands: list[Pairs], stiffness: Array) -> tuple[Array, Array]:
    """The scaling and turning that all runs share, less the identity, and the same about the heaviest run."""
    points, moves, weights = (np.concatenate([band[field] for band in bands]) for field in range(3))
    first_runs = np.cumsum([0] + [band.runs[-1] + 1 for band in bands])
    runs = np.concatenate([band.runs + first for band, first in zip(bands, first_runs, strict=False)])
    rows = np.repeat(np.arange(len(bands)), [len(band.runs) for band in bands])
    shape = np.zeros((2, 2))
    # Each run has its own place along x, and each band its own place along y.
    for axis, groups in ((1, rows), (0, runs)):
        weight = weights[:, axis]
        prior = np.array([shape[1, 1], 0]) if axis == 0 else np.zeros(2)
        for _ in range(2):
            totals = np.bincount(groups, weight) + 1e-9
            x, y, move = (v - (np.bincount(groups, weight * v) / totals)[groups] for v in (*points.T, moves[:, axis]))
            design = np.stack([x, y])
            normal = design * weight @ design.T + np.diag(stiffness[axis])
            shape[axis] = np.linalg.solve(normal, design @ (weight * move) + stiffness[axis] * prior)
            weight = weights[:, axis] * agreement(move - shape[axis] @ design, 2.0)
    heaviest = weights * (runs == np.bincount(runs, weights[:, 0]).argmax())[:, None] + 1e-12
    correction = np.eye(3)
    correction[:2, :2] += shape
    correction[:2, 2] = (heaviest * (moves - points @ shape.T)).sum(axis=0) / heaviest.sum(axis=0)
    return shape, correction


def _fit_columns(structure: Structure, band: Band, pairs: Pairs, shape: Array) -> tuple[Array, Array, float]:
    """Control points of a rising map from the template's x to the strip's, and how uneven it is."""
    stride, count = structure.stride, len(band.starts)
    lefts = stride * (band.columns[band.starts] - 0.5)
    rights = stride * (band.columns[np.append(band.starts[1:], len(band.columns)) - 1] + 0.5)
    centers = (lefts + rights) / 2
    moves = pairs.moves[:, 0] - pairs.points @ shape[0]
    links = RUN_STIFFNESS / (1 + band.gaps[1:]) ** 2 * (band.gaps[1:] <= 1)
    coupling = np.diag(np.append(links, 0) + np.append(0, links)) - np.diag(links, 1) - np.diag(links, -1)
    coarse = pairs.shifts - shape[0] @ [centers, np.full(count, pairs.points[:, 1].mean())]
    offsets, tolerance = coarse, 5.0
    for _ in range(2):
        weight = pairs.weights[:, 0] * agreement(moves - offsets[pairs.knots], tolerance)
        normal = coupling + np.diag(np.bincount(pairs.knots, weight, count) + 2e-3)
        offsets = np.linalg.solve(normal, np.bincount(pairs.knots, weight * moves, count) + 2e-3 * coarse)
        tolerance = 2.0
    # Both ends of a run keep the run's own scale, so that only blank columns stretch.
    opens = np.flatnonzero(band.gaps > 1)
    ends = [-0.5, structure.pixels.shape[1] - 0.5]
    source = np.concatenate([centers, lefts[opens], rights[opens - 1], ends])
    moved = source * (1 + shape[0, 0]) + offsets[np.concatenate([np.arange(count), opens, opens - 1, [0, -1]])]
    order = np.argsort(source)
    drift = float(np.abs(np.diff(offsets))[links > 0].max(initial=0))
    return source[order], np.maximum.accumulate(moved[order]), drift


def _bend(
    structure: Structure, bands: list[Pairs], shape: Array, strip: Array, area: Box, to_screen: Array, correction: Array
) -> Alignment | None:
    width = structure.pixels.shape[1]
    columns = [_fit_columns(structure, band, pairs, shape) for band, pairs in zip(structure.bands, bands, strict=True)]
    drops = [_robust_mean(pairs.moves[:, 1] - pairs.points @ shape[1], pairs.weights[:, 1]) for pairs in bands]
    left, right = (columns[_outermost(structure, side)][1][side] for side in (0, -1))
    # No band's ink may end up outside the box, where nothing would check it.
    left, right = min(left, *(moved[1] for _, moved, _ in columns)), max(right, *(moved[-2] for _, moved, _ in columns))
    outline = bounds(structure.pixels).corners
    corners = np.stack([[left, right, right, left], np.repeat([drops[0], drops[-1]], 2) + outline[:, 1]], axis=1)
    corners += outline @ (shape * [[0, 1], [1, 1]]).T
    box = Box.around(corners).intersection(area)
    if min(box.width, box.height) < 4:
        return None

    xs, ys = np.arange(box.x, box.right, dtype=np.float32), np.arange(box.y, box.bottom, dtype=np.float32)
    map_x, map_y = np.empty((2, box.height, box.width), np.float32)
    for index, (band, (source, moved, _), drop) in enumerate(zip(structure.bands, columns, drops, strict=True)):
        top = (band.rows.start - 0.5) * structure.stride * (1 + shape[1, 1]) + drop + shape[1, 0] * width / 2
        rows = slice(max(0, round(top) - box.y) if index else 0, None)  # the next band overwrites the rest
        along = np.interp(xs, moved, source).astype(np.float32)
        map_y[rows] = (ys[rows, None] - (drop + shape[1, 0] * along).astype(np.float32)) / np.float32(1 + shape[1, 1])
        map_x[rows] = along - np.float32(shape[0, 1]) * map_y[rows]
    template = cv2.remap(structure.pixels, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    return Alignment(
        template,
        Box(box.x - area.x, box.y - area.y, *box[2:]).crop(strip),
        transform_points(to_screen, corners),
        to_screen @ correction @ structure.from_template,
        _similarity(bands),
        min(_worst_similarity(pairs) for pairs in bands),
        shape,
        max(drift for _, _, drift in columns),
        (right - left) / (width * (1 + shape[0, 0])),
        float(structure.weights.sum()),
        structure.from_template,
        (map_x, map_y),
        to_screen @ translation(box.x, box.y),
    )


def _outermost(structure: Structure, side: int) -> int:
    """The band that knows best where this side lies: the heaviest of those whose ink comes nearest to it."""
    reaches = np.array([band.columns[side] for band in structure.bands]) * (1 if side else -1)
    weights = np.array([structure.weights[band.rows].sum() for band in structure.bands])
    return int((weights * (reaches >= reaches.max() - 2)).argmax())


def _robust_mean(values: Array, weights: Array) -> float:
    mean = values @ weights / weights.sum()
    weights = weights * agreement(values - mean, 2.0)
    return float(values @ weights / weights.sum())


def _similarity(bands: list[Pairs]) -> float:
    return float(
        sum(band.similarity @ band.importance for band in bands) / sum(band.importance.sum() for band in bands)
    )


def _worst_similarity(pairs: Pairs) -> float:
    """Light knots, such as the ends of a frame, count as fitting."""
    shortfall = np.bincount(pairs.knots, (1 - pairs.similarity) * pairs.importance)
    return 1 - float((shortfall / (np.bincount(pairs.knots, pairs.importance) + 2)).max())
