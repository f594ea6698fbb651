"""Matching descriptors: against another set, or against a dense map near where they are expected."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from d2faster.features.dense import FeatureMap
from d2faster.geometry import Array

PREFERENCE_FOR_NEAR = 0.012  # similarity given up for each squared cell of distance, since strokes repeat

BLOCK = 1 << 22  # similarities held at once


def mutual_nearest(first: Array, second: Array) -> Array:
    """The index pairs (M x 2) of unit descriptors that are each other's nearest."""
    if not (len(first) and len(second)):
        return np.zeros((0, 2), np.intp)
    nearest, similarity = np.empty(len(first), np.intp), np.empty(len(first), np.float32)
    best_for_second = np.full(len(second), -np.inf, np.float32)
    step = max(1, BLOCK // len(second))
    for start in range(0, len(first), step):
        block, rows = first[start : start + step] @ second.T, slice(start, start + step)
        nearest[rows] = block.argmax(axis=1)
        similarity[rows] = block[np.arange(len(block)), nearest[rows]]
        np.maximum(best_for_second, block.max(axis=0), out=best_for_second)  # far faster than argmax down columns
    mutual = np.flatnonzero(similarity >= best_for_second[nearest])
    mutual = np.sort(mutual[np.unique(nearest[mutual], return_index=True)[1]])  # of exact twins, the first
    return np.stack([mutual, nearest[mutual]], axis=1)


def parabola(before: Array, at: Array, after: Array, least_sharpness: float) -> tuple[Array, Array]:
    """Where the curve through three neighbouring values peaks, from the middle one, and how sharply."""
    sharpness = np.maximum(2 * at - before - after, least_sharpness)
    return (after - before) / (2 * sharpness), sharpness


class LocalMatches(NamedTuple):
    points: Array  # ... x 2, in pixels
    similarity: Array  # ...
    sharpness: Array  # ... x 2: how well each of x and y is fixed; a straight edge fixes only one


def match_nearby(descriptors: Array, expected: Array, features: FeatureMap, radius: int) -> LocalMatches:
    """For each descriptor (... x D), its best place within `radius` cells of a point (... x 2), between cells."""
    dense = features.descriptors
    size = 2 * radius + 1
    if min(dense.shape[:2]) < size:
        dense = np.pad(dense, ((0, size), (0, size), (0, 0)))
    height, width, depth = dense.shape
    cells = features.to_cells(expected.reshape(-1, 2))
    corner = np.minimum(np.maximum(np.rint(cells).astype(np.intp) - radius, 0), (width - size, height - size))
    shape = height - size + 1, width - size + 1, size, size, depth
    windows = as_strided(dense, shape, dense.strides[:2] + dense.strides)[corner[:, 1], corner[:, 0]]
    similarity = (windows.reshape(-1, size * size, depth) @ descriptors.reshape(-1, depth, 1)).reshape(-1, size, size)

    distance = PREFERENCE_FOR_NEAR / radius * ((corner - cells)[..., None] + np.arange(size)) ** 2
    preferred = similarity - distance[:, 0, None, :] - distance[:, 1, :, None]
    row, column = np.divmod(preferred.reshape(len(cells), -1).argmax(axis=1), size)
    each, best = np.arange(len(cells)), np.stack([column, row], axis=1)
    middle = np.minimum(np.maximum(best, 1), size - 2)
    before, at, after = (
        np.stack([similarity[each, row, middle[:, 0] + step], similarity[each, middle[:, 1] + step, column]], axis=1)
        for step in (-1, 0, 1)
    )
    shift, sharpness = parabola(before, at, after, least_sharpness=0.02)
    vertex = middle + shift
    points = features.to_pixels(corner + np.minimum(np.maximum(vertex, best - 0.5), best + 0.5))
    peak = similarity[each, row, column] * (np.abs(corner + best - cells).max(axis=1) <= radius + 1)
    return LocalMatches(
        points.reshape(expected.shape), peak.reshape(expected.shape[:-1]), sharpness.reshape(expected.shape)
    )
