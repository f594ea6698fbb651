"""Slides a band's knots along a strip of screen, keeping their order, by dynamic programming.

Each of K knots takes one of S shifts. A path earns each knot's gain at its shift, and pays for every change of shift
between neighbours. All lengths are in cells.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from d2faster.features.dense import FeatureMap
from d2faster.geometry import Array
from d2faster.locating.prepare.layout import Band, Layout

CHANCE_SIMILARITY = 0.35
FULL_KNOT_WEIGHT = 3.0  # a lighter knot earns less
STIFFNESS = 0.12  # the cost of one cell of slip between knots that touch
MAX_GROWTH = 8  # times its own width, for a gap
ANCHOR_REACH = 3  # how far the anchor may move from where the candidate puts it
HOMING_COST = 2e-3  # for each cell of the anchor's shift, which settles ties
SKIPPING_COST = 0.15  # for each cell of content that a gap grows over
CONTENT_SCORE, CONTENT_SPREAD = 0.4, 2  # scores above this are content, and reach this far beyond their ink
IMPOSSIBLE = -1e3


def slide(layout: Layout, band: Band, strip: FeatureMap, *, origin: tuple[int, int]) -> Array:
    """Each knot's shift (K). The template's first cell is expected at the strip's cell `origin` (column, row)."""
    room = max(origin[0], strip.scores.shape[1] - origin[0] - layout.weights.shape[1], layout.slack // layout.stride)
    shifts = np.arange(-room, room + 1)
    gains = _gains(layout, band, strip.descriptors, shifts=shifts, origin=origin)
    _anchor(gains, shifts, firmly=len(layout.bands) == 1)  # with several, the votes may have come from another band
    scores = strip.scores[origin[1] + band.rows.start : origin[1] + band.rows.stop].max(axis=0)
    left_edges = band.columns[band.starts, None] + origin[0] - CONTENT_SPREAD + shifts
    content_before = np.cumsum(np.maximum(scores - CONTENT_SCORE, 0))
    return shifts[best_path(gains, gaps=band.gaps, left_edges=left_edges, content_before=content_before)]


def best_path(gains: Array, *, gaps: Array, left_edges: Array, content_before: Array) -> list[int]:
    """For each knot, the index of its shift.

    Args:
        gains: K x S.
        gaps: K, the blank columns before each knot. A gap may close, or grow to several times its width.
        left_edges: K x S, the strip's column at which each knot starts under each shift.
        content_before: For each column of the strip, how much content lies up to it.
    """
    count = gains.shape[1]
    padded = np.full(3 * count, IMPOSSIBLE, np.float32)
    totals = padded[count : 2 * count]  # of the best path that ends at each shift
    predecessors = as_strided(padded, (count, 2 * count + 1), padded.strides * 2)  # [i, count - k] is totals[i - k]
    totals[:] = gains[0]
    each, steps_back = np.arange(count), []
    for gain, gap, edges in zip(gains[1:], gaps[1:].tolist(), left_edges[1:], strict=True):
        growth, shrinkage = min(count, 1 + MAX_GROWTH * gap * (gap > 1) + gap), min(count, max(1, gap))
        slipping = np.abs(np.arange(-growth, shrinkage + 1, dtype=np.float32)) * (STIFFNESS / (1 + gap) ** 1.3)
        options = predecessors[:, count - growth : count + shrinkage + 1] - slipping
        if gap > 1:  # a gap grows over blank screen, not over the neighbouring button
            passed = content_before.take(edges[:, None] + np.arange(-growth, 1), mode="clip")
            options[:, : growth + 1] -= SKIPPING_COST * (passed[:, -1:] - passed)
        best = options.argmax(axis=1)
        totals[:] = options[each, best] + gain
        steps_back.append(best - growth)
    path = [int(totals.argmax())]
    for steps in reversed(steps_back):
        path.append(min(max(path[-1] + int(steps[path[-1]]), 0), count - 1))
    return path[::-1]


def _anchor(gains: Array, shifts: Array, *, firmly: bool) -> None:
    """Hold the knot that fits best where the candidate puts it, or the band could leave for a twin."""
    near = np.abs(shifts) <= ANCHOR_REACH
    anchor = int(np.convolve(gains[:, near].max(axis=1), [1, 2, 1])[1:-1].argmax())
    if firmly:
        gains[anchor, ~near] = IMPOSSIBLE
    gains[anchor] -= HOMING_COST * np.abs(shifts)


def _gains(layout: Layout, band: Band, strip: Array, *, shifts: Array, origin: tuple[int, int]) -> Array:
    """How well each knot fits the strip's descriptors (h x w x D) at each shift: K x S."""
    weights = layout.weights[band.rows, band.columns]
    weighted = layout.descriptors[band.rows, band.columns] * weights[..., None].astype(np.float32)
    own_columns = weighted.transpose(1, 0, 2).reshape(len(band.columns), -1)
    top, width = origin[1] + band.rows.start, strip.shape[1]
    # Each of the band's columns against each of the strip's, at the best of three heights.
    strip_columns = (
        strip[row : row + len(weights)].transpose(1, 0, 2).reshape(width, -1) for row in (top - 1, top, top + 1)
    )
    fits = np.maximum.reduce([own_columns @ columns.T for columns in strip_columns])
    places = band.columns[:, None] + origin[0] + shifts
    on_strip = (places >= 0) & (places < width)
    fits = np.take_along_axis(fits, places * on_strip, axis=1) * on_strip
    knot_weights = np.add.reduceat(weights.sum(axis=0), band.starts)[:, None]
    similarity = np.add.reduceat(fits, band.starts) / knot_weights
    gains = np.maximum(similarity - CHANCE_SIMILARITY, 0) * np.minimum(1, np.sqrt(knot_weights / FULL_KNOT_WEIGHT))
    return gains.astype(np.float32)
