"""Confirms and sharpens a rough homography with whole patches, which survive where single keypoints do not."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from d2faster.features.dense import DenseExtractor, FeatureMap
from d2faster.features.fitting import fixes_a_plane, with_perspective
from d2faster.features.matching import parabola
from d2faster.geometry import Array, transfer_errors, transform_points
from d2faster.models.header import DEFAULT_MODEL
from d2faster.models.runtimes import load_model
from d2faster.resampling import rectify, rescale

WORKING_AREA = 300_000  # pixels
PATCH, RADIUS = 6, 3  # cells
MIN_SHARPNESS = 0.01
THRESHOLD = 2.0  # working pixels
ROUNDS = 3
MIN_PATCHES, MIN_SHARE = 10, 0.12  # of the patches that agree; by chance, some 4% do
SURE_SHARE = 0.7
MIN_GAIN = 1.1  # that a homography must explain over an affine map


def refined(first: Array, second: Array, guesses: Iterable[Array]) -> Array | None:
    """The homography between two grey images that most patches confirm near any guess. None if they confirm none."""
    small, to_small = rescale(second, min(2, (WORKING_AREA / second.size) ** 0.5))
    features, best, most = _extractor().describe(small), None, 0
    for guess in guesses:
        matrix, agreeing, total = _settled(first, to_small @ guess, features, (small.shape[1], small.shape[0]))
        if agreeing > most and agreeing >= MIN_PATCHES + MIN_SHARE * total:
            best, most = np.linalg.inv(to_small) @ matrix, agreeing
            if agreeing >= SURE_SHARE * total:
                break
    return None if best is None else best / best[2, 2]


def _settled(first: Array, matrix: Array, target: FeatureMap, size: tuple[int, int]) -> tuple[Array, int, int]:
    """The matrix once the patches no longer move it, how many agree with it, and of how many."""
    for _ in range(ROUNDS):
        points, partners = _patch_matches(first, matrix, target, size)
        if not (fitted := _fit(points, partners)):
            return matrix, 0, len(points)
        correction, agreeing = fitted
        matrix = correction @ matrix
        if np.abs(transform_points(correction, points) - points).max() < 1:
            break
    return matrix, agreeing, len(points)


@cache
def _extractor() -> DenseExtractor:
    return load_model(DEFAULT_MODEL).extractor


def _patch_matches(first: Array, matrix: Array, target: FeatureMap, size: tuple[int, int]) -> tuple[Array, Array]:
    """Where each patch of the warped first image fits best nearby, if both its x and its y are fixed."""
    warped = _extractor().describe(rectify(first, inverse := np.linalg.inv(matrix), size)).descriptors
    rows, columns = ((side - 2 * RADIUS) // PATCH for side in warped.shape[:2])
    side = 2 * RADIUS + 1
    if min(rows, columns) < 1:
        return np.zeros((0, 2)), np.zeros((0, 2))

    def patches(dense: Array, y: int, x: int) -> Array:
        return dense[y : y + rows * PATCH, x : x + columns * PATCH].reshape(rows, PATCH, columns, -1)

    own = patches(warped, RADIUS, RADIUS)
    fits = [np.einsum("iajb,iajb->ij", own, patches(target.descriptors, y, x)) for y, x in np.ndindex(side, side)]
    similarity = np.stack(fits, axis=2).reshape(-1, side, side) / PATCH**2
    each = np.arange(len(similarity))
    y, x = np.divmod(similarity.reshape(len(each), -1).argmax(axis=1), side)
    inner = (np.minimum(x, y) > 0) & (np.maximum(x, y) < side - 1)
    each, x, y = each[inner], x[inner], y[inner]
    before, at, after = (np.stack([similarity[each, y, x + k], similarity[each, y + k, x]], axis=1) for k in (-1, 0, 1))
    shift, sharpness = parabola(before, at, after, MIN_SHARPNESS / 2)
    cells = PATCH * np.stack([each % columns, each // columns], axis=1) + RADIUS + (PATCH - 1) / 2
    points = target.to_pixels(cells)
    sources = transform_points(inverse, points)
    kept = (sharpness.min(axis=1) > MIN_SHARPNESS) & ((sources >= 0) & (sources < first.shape[::-1])).all(axis=1)
    return points[kept], target.to_pixels(cells + np.stack([x, y], axis=1) - RADIUS + shift)[kept]


def _fit(points: Array, partners: Array) -> tuple[Array, int] | None:
    """A matrix, and how many patches agree with it."""
    if not fixes_a_plane(points, THRESHOLD):
        return None
    affine = cv2.estimateAffine2D(points, partners, method=cv2.USAC_MAGSAC, ransacReprojThreshold=THRESHOLD)[0]
    if affine is None:
        return None
    matrix = with_perspective(np.vstack([affine, [0, 0, 1]]), points, partners, THRESHOLD / 2, gain=MIN_GAIN)
    return matrix, int((transfer_errors(matrix, points, partners) < THRESHOLD).sum())
