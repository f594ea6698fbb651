"""Slides a band's knots along a strip of screen, keeping their order, by dynamic programming."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from d2faster.features.extractor import FeatureMap
from d2faster.geometry import Array
from d2faster.locating.structure import Band, Structure

CHANCE_SIMILARITY = 0.35
FULL_KNOT_WEIGHT = 3.0
STIFFNESS = 0.12  # the cost of one cell of slip between knots that touch
MOST_GROWTH = 8  # times its own width, for a gap
HOMING_COST = 2e-3
ANCHOR_REACH = 3  # cells
SKIPPING_COST = 0.15
CONTENT_SPREAD = 2  # cells by which scores reach beyond their ink
IMPOSSIBLE = -1e3


def slide(structure: Structure, band: Band, strip: FeatureMap, origin: tuple[int, int]) -> Array:
    """Each knot's shift, in cells. The template's first cell is expected at the strip's cell `origin`."""
    gains, shifts = _gains(structure, band, strip.descriptors, origin)
    count = len(shifts)
    # The knot that fits best where the votes put it stays there, or the band could leave for a twin.
    near = np.abs(shifts) <= ANCHOR_REACH
    at_home = gains[:, near].max(axis=1)
    anchor = int(np.convolve(at_home, [1, 2, 1])[1:-1].argmax())
    if len(structure.bands) == 1:  # with several, the votes may have come from another band
        gains[anchor, ~near] = IMPOSSIBLE
    gains[anchor] -= HOMING_COST * np.abs(shifts)

    totals = np.full(3 * count, IMPOSSIBLE, np.float32)
    current = totals[count : 2 * count]
    reachable = as_strided(totals, (count, 2 * count + 1), totals.strides * 2)  # [i, count - k] is shift i - k
    current[:] = gains[0]
    each, choices = np.arange(count), []
    rows = slice(origin[1] + band.rows.start, origin[1] + band.rows.stop)
    content_before = np.cumsum(np.maximum(strip.scores[rows].max(axis=0) - 0.4, 0))
    for gain, gap, column in zip(gains[1:], band.gaps[1:].tolist(), band.columns[band.starts[1:]], strict=True):
        growth, shrinkage = min(count, 1 + MOST_GROWTH * gap * (gap > 1) + gap), min(count, max(1, gap))
        costs = np.abs(np.arange(-growth, shrinkage + 1, dtype=np.float32)) * (STIFFNESS / (1 + gap) ** 1.3)
        options = reachable[:, count - growth : count + shrinkage + 1] - costs
        if gap > 1:  # a gap grows over blank screen, not over the neighbouring button
            edge = (column + origin[0] - CONTENT_SPREAD + shifts)[:, None] + np.arange(-growth, 1)
            passed = content_before.take(edge, mode="clip")
            options[:, : growth + 1] -= SKIPPING_COST * (passed[:, -1:] - passed)
        best = options.argmax(axis=1)
        current[:] = options[each, best] + gain
        choices.append(best - growth)
    path = [int(current.argmax())]
    for choice in reversed(choices):
        path.append(min(max(path[-1] + int(choice[path[-1]]), 0), count - 1))
    return shifts[path[::-1]]


def _gains(structure: Structure, band: Band, strip: Array, origin: tuple[int, int]) -> tuple[Array, Array]:
    """How well each knot fits at each shift, and those shifts."""
    weights = structure.weights[band.rows, band.columns]
    weighted = structure.descriptors[band.rows, band.columns] * weights[..., None].astype(np.float32)
    inked, top, width = len(band.columns), origin[1] + band.rows.start, strip.shape[1]
    columns = weighted.transpose(1, 0, 2).reshape(inked, -1)
    fits = np.maximum.reduce(
        [
            columns @ strip[row : row + len(weights)].transpose(1, 0, 2).reshape(width, -1).T
            for row in (top - 1, top, top + 1)
        ]
    )
    room = max(origin[0], width - origin[0] - structure.weights.shape[1], structure.slack // structure.stride)
    shifts = np.arange(-room, room + 1)
    places = band.columns[:, None] + origin[0] + shifts
    fits = (
        np.take_along_axis(fits, np.minimum(np.maximum(places, 0), width - 1), axis=1)
        * (places >= 0)
        * (places < width)
    )
    knot_weights = np.add.reduceat(weights.sum(axis=0), band.starts)[:, None]
    similarity = np.add.reduceat(fits, band.starts) / knot_weights
    gains = np.maximum(similarity - CHANCE_SIMILARITY, 0) * np.minimum(1, np.sqrt(knot_weights / FULL_KNOT_WEIGHT))
    return gains.astype(np.float32), shifts
