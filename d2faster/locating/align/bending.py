"""Bends a template to where its cells were found.

The screen is only rectified. It is the template that bends, so whatever lies between its pieces stays in full view of
the verifier.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.features.fitting import agreement
from d2faster.geometry import Array, Box, bounds, local_scale, transform_points, translation
from d2faster.locating.align.correspondence import TOLERANCE, CellMatches, Shape, Strip, mean_similarity
from d2faster.locating.prepare.layout import Band, Layout
from d2faster.locating.propose.candidates import Candidate

RUN_STIFFNESS = 0.6  # how firmly knots that touch hold together
COARSE_TOLERANCE = 5.0  # pixels, around the shifts from sliding
COARSE_PULL = 2e-3  # towards those, for a knot that has no good match
MIN_INK_SCALE = 0.6  # blank columns may close up, but ink is squeezed no further, or a decimal point could vanish
MIN_SIDE = 4  # pixels


@dataclass(frozen=True, eq=False)
class Alignment:
    """Two grey crops of one size, at the verifying resolution, and how they came about."""

    candidate: Candidate
    layout: Layout
    template: Array  # bent to fit
    screen: Array
    bending: tuple[Array, Array]  # for each pixel of the crops, its x and its y in the layout
    from_crop: Array  # 3 x 3, from the crops' points to the frame
    to_frame: Array  # 3 x 3, from the template's own points; right for its heaviest piece
    corners: Array  # 4 x 2 on the frame, clockwise from the top left
    linear: Array  # 2 x 2: how the pieces were scaled and turned, less the identity
    similarity: float = 1  # of descriptors, on average
    worst_similarity: float = 1  # at the knot that fits worst
    drift: float = 0  # how far letters moved within their runs, in pixels
    stretch: float = 1  # of the whole width, against the pieces' own scale

    @property
    def zoom(self) -> float:
        """Pixels of the crops for each of the template."""
        return float(self.layout.from_template[1, 1])

    @cached_property
    def scale(self) -> float:
        return local_scale(self.to_frame, self.candidate.subject.template.center)

    @cached_property
    def layers(self) -> Array:
        """The template's colours and opacity (H x W x 4), bent as its grey was."""
        return remapped(self.layout.layers, self.bending)

    def follow(self, point: Array) -> Array:
        """Where a point of the template lies on the frame. It moves with the nearest piece."""
        x, y = transform_points(self.layout.from_template, point)
        across, down = x - self.bending[0], y - self.bending[1]
        at = np.unravel_index((across**2 + down**2).argmin(), across.shape)
        return transform_points(self.from_crop, at[::-1] + (np.eye(2) + self.linear) @ [across[at], down[at]])


class BandMap(NamedTuple):
    """Where one band lies on the strip."""

    sources: Array  # control points of a rising map from the layout's x, both ends included
    targets: Array  # to the strip's
    drop: float  # along y
    drift: float


def bend(
    candidate: Candidate, layout: Layout, strip: Strip, bands: list[CellMatches], shape: Shape
) -> Alignment | None:
    """None if next to nothing of it lies on the strip."""
    maps = [map_band(layout, band, found, shape.linear) for band, found in zip(layout.bands, bands, strict=True)]
    left, right = _sides(layout, maps)
    outline = bounds(layout.pixels).corners
    ys = np.repeat([maps[0].drop, maps[-1].drop], 2) + outline[:, 1]
    corners = np.stack([[left, right, right, left], ys], axis=1) + outline @ (shape.linear * [[0, 1], [1, 1]]).T
    box = Box.around(corners).intersection(strip.box)
    if min(box.width, box.height) < MIN_SIDE:
        return None
    bending = _bending(layout, maps, shape.linear, box)
    return Alignment(
        candidate,
        layout,
        template=remapped(layout.pixels, bending),
        screen=box.moved(-strip.box.x, -strip.box.y).crop(strip.pixels),
        bending=bending,
        from_crop=strip.to_frame @ translation(box.x, box.y),
        to_frame=strip.to_frame @ shape.correction @ layout.from_template,
        corners=transform_points(strip.to_frame, corners),
        linear=shape.linear,
        similarity=mean_similarity(bands),
        worst_similarity=min(found.worst_similarity for found in bands),
        drift=max(band.drift for band in maps),
        stretch=(right - left) / (layout.pixels.shape[1] * (1 + shape.linear[0, 0])),
    )


def remapped(pixels: Array, bending: tuple[Array, Array]) -> Array:
    return cv2.remap(pixels, *bending, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def map_band(layout: Layout, band: Band, found: CellMatches, linear: Array) -> BandMap:
    """Both ends of a run keep the run's own scale, so that only blank columns stretch."""
    lefts = layout.stride * (band.columns[band.starts] - 0.5)
    rights = layout.stride * (band.columns[np.append(band.starts[1:], len(band.columns)) - 1] + 0.5)
    centers = (lefts + rights) / 2
    offsets = _knot_offsets(band, found, linear, centers=centers)
    opens = np.flatnonzero(band.gaps > 1)  # the knots that start a run, after the first
    sources = np.concatenate([centers, lefts[opens], rights[opens - 1], [-0.5, layout.pixels.shape[1] - 0.5]])
    owners = np.concatenate([np.arange(len(centers)), opens, opens - 1, [0, -1]])
    after_blank = np.zeros(len(sources), bool)
    after_blank[len(centers) : len(centers) + len(opens)] = True
    order = np.argsort(sources)
    sources, targets = sources[order], (sources * (1 + linear[0, 0]) + offsets[owners])[order]
    least = np.cumsum(MIN_INK_SCALE * np.diff(sources, prepend=sources[0]) * ~after_blank[order])
    drop = _robust_mean(found.moves[:, 1] - found.points @ linear[1], found.weights[:, 1])
    drift = float(np.abs(np.diff(offsets))[band.gaps[1:] <= 1].max(initial=0))
    return BandMap(sources, least + np.maximum.accumulate(targets - least), drop, drift)


def _knot_offsets(band: Band, found: CellMatches, linear: Array, *, centers: Array) -> Array:
    """Each knot's move along x (K) beyond the shared shape, by least squares with springs between knots that touch."""
    count, moves = len(centers), found.moves[:, 0] - found.points @ linear[0]
    springs = RUN_STIFFNESS / (1 + band.gaps[1:]) ** 2 * (band.gaps[1:] <= 1)
    coupling = np.diag(np.append(springs, 0) + np.append(0, springs)) - np.diag(springs, 1) - np.diag(springs, -1)
    offsets = coarse = found.knot_shifts - linear[0, 0] * centers - linear[0, 1] * found.points[:, 1].mean()
    for tolerance in (COARSE_TOLERANCE, TOLERANCE):
        weights = found.weights[:, 0] * agreement(moves - offsets[found.knots], tolerance)
        normal = coupling + np.diag(np.bincount(found.knots, weights, count) + COARSE_PULL)
        offsets = np.linalg.solve(normal, np.bincount(found.knots, weights * moves, count) + COARSE_PULL * coarse)
    return offsets


def _sides(layout: Layout, maps: list[BandMap]) -> tuple[float, float]:
    """The template's left and right edges on the strip. No band's ink may lie outside, where nothing would check it."""
    left, right = (maps[_outermost(layout, side)].targets[side] for side in (0, -1))
    return min(left, *(band.targets[1] for band in maps)), max(right, *(band.targets[-2] for band in maps))


def _outermost(layout: Layout, side: int) -> int:
    """The band that knows best where this side lies: the heaviest of those whose ink comes nearest to it."""
    reaches = np.array([band.columns[side] for band in layout.bands]) * (1 if side else -1)
    weights = np.array([layout.weights[band.rows].sum() for band in layout.bands])
    return int((weights * (reaches >= reaches.max() - 2)).argmax())


def _bending(layout: Layout, maps: list[BandMap], linear: Array, box: Box) -> tuple[Array, Array]:
    """For each pixel of a box on the strip, its x and its y in the layout."""
    (_, shear), (turn, growth) = linear.tolist()
    xs, ys = np.arange(box.x, box.right, dtype=np.float32), np.arange(box.y, box.bottom, dtype=np.float32)
    map_x, map_y = np.empty((2, box.height, box.width), np.float32)
    for number, (band, placed) in enumerate(zip(layout.bands, maps, strict=True)):
        top = (band.rows.start - 0.5) * layout.stride * (1 + growth) + placed.drop + turn * layout.pixels.shape[1] / 2
        rows = slice(max(0, round(top) - box.y) if number else 0, None)  # the next band overwrites the rest
        along = np.interp(xs, placed.targets, placed.sources).astype(np.float32)
        map_y[rows] = (ys[rows, None] - (placed.drop + turn * along)) / (1 + growth)
        map_x[rows] = along - shear * map_y[rows]
    return map_x, map_y


def _robust_mean(values: Array, weights: Array) -> float:
    weights = weights * agreement(values - values @ weights / weights.sum(), TOLERANCE)
    return float(values @ weights / weights.sum())
