"""Robust geometry from point correspondences."""

import cv2
import numpy as np

from d2faster.geometry import Array, transfer_errors

MIN_POINTS_FOR_HOMOGRAPHY = 12
MIN_SPREAD = 2  # the points' thickness, in units of the inlier threshold
MIN_GAIN = 1.15  # that a homography must explain over a simpler fit
SCALES = np.exp(np.linspace(-0.18, 0.18, 7)).astype(np.float32)
SEEDS = 6


def thickness(points: Array) -> float:
    """The standard deviation across the points' thinnest direction."""
    return float(abs(np.linalg.eigvalsh(np.cov(points.T))[0]) ** 0.5)


def fixes_a_plane(points: Array, threshold: float) -> bool:
    """False if the points are too few, or too nearly collinear, to fix a homography."""
    return len(points) >= MIN_POINTS_FOR_HOMOGRAPHY and thickness(points) >= MIN_SPREAD * threshold


def fit_homography(source: Array, target: Array, threshold: float) -> Array | None:
    """MAGSAC's homography, or None if the points fix none."""
    if not fixes_a_plane(source, threshold):
        return None
    matrix: Array | None = cv2.findHomography(source, target, cv2.USAC_MAGSAC, threshold, maxIters=200)[0]
    return matrix


def with_perspective(
    simpler: Array, source: Array, target: Array, threshold: float, weights: Array | None = None, gain: float = MIN_GAIN
) -> Array:
    """A homography if one explains clearly more, and else `simpler` itself, which strays less beyond the points."""
    weights = np.ones(len(source)) if weights is None else weights

    def explained(matrix: Array) -> float:
        return float(weights @ agreement(transfer_errors(matrix, source, target), threshold))

    if (needed := gain * explained(simpler)) > weights.sum():
        return simpler
    homography = fit_homography(source, target, threshold)
    return homography if homography is not None and explained(homography) >= needed else simpler


def fit_similarity(source: Array, target: Array, threshold: float, iterations: int) -> Array | None:
    """Scale, rotation and shift by RANSAC. Two right matches are enough, where a homography needs four."""
    if len(source) < 3:
        return None
    points = np.ascontiguousarray(source), np.ascontiguousarray(target)
    found = cv2.estimateAffinePartial2D(*points, ransacReprojThreshold=threshold, maxIters=iterations)[0]
    return np.vstack([found, [0, 0, 1]]) if found is not None and 1e-4 < np.linalg.det(found[:, :2]) < 1e4 else None


def fit_scale_and_shift(source: Array, target: Array, weights: Array, tolerance: float) -> Array:
    """The best-supported scale near 1 and shift for each of B point sets (B x N x 2), as B x 3 x 3 matrices.

    One correspondence is enough, and so are collinear ones.
    """
    each = np.arange(len(source))
    moves = (target[:, None] - SCALES[:, None, None] * source[:, None]).astype(np.float32)  # B x scales x N x 2
    shifts = moves.view(np.complex64)[..., 0]
    seeds = np.take_along_axis(shifts, np.argsort(-weights, axis=1)[:, None, :SEEDS], axis=2)
    support = agreement(np.abs(shifts[:, :, None] - seeds[..., None]), tolerance) @ weights[:, None, :, None]
    support = support[..., 0] * (1 - 0.3 * np.abs(np.log(SCALES)))[:, None]  # ties go to the scale that was tried
    scale, seed = np.divmod(support.reshape(len(source), -1).argmax(axis=1), seeds.shape[2])
    matrices = np.tile(np.eye(3), (len(source), 1, 1))
    matrices[:, 0, 0] = matrices[:, 1, 1] = SCALES[scale]
    matrices[:, 0, 2], matrices[:, 1, 2] = seeds[each, scale, seed].real, seeds[each, scale, seed].imag
    return matrices


def refine_affine(
    matrices: Array, source: Array, target: Array, weights: Array, tolerance: float, upright: bool
) -> Array:
    """One reweighted least-squares step for each of B fits.

    What the points leave open, such as the height of a single line, follows a uniform scale.
    An `upright` fit neither turns nor shears.
    """
    weights = weights * agreement(residuals(matrices, source, target), tolerance) + 1e-6
    weights = (weights / weights.sum(axis=1, keepdims=True))[..., None]
    source_mean, target_mean = ((weights * points).sum(axis=1, keepdims=True) for points in (source, target))
    centered = source - source_mean
    weighted = (weights * centered).transpose(0, 2, 1)
    spread, cross = weighted @ centered, weighted @ (target - target_mean)
    if upright:
        spread, cross = spread * np.eye(2), cross * np.eye(2)
    doubt = tolerance**2
    scale = (cross[:, 0, 0] + cross[:, 1, 1] + doubt * matrices[:, 1, 1]) / (spread[:, 0, 0] + spread[:, 1, 1] + doubt)
    prior = 6 * doubt * np.eye(2)
    linear = np.linalg.solve(spread + prior, cross + prior * scale[:, None, None])
    refined = matrices.copy()
    refined[:, :2, :2] = linear.transpose(0, 2, 1)
    refined[:, :2, 2] = (target_mean - source_mean @ linear)[:, 0]
    return refined


def apply_affine(matrices: Array, points: Array) -> Array:
    """B affine maps (B x 3 x 3), each applied to its own points (B x N x 2)."""
    return points @ matrices[:, :2, :2].transpose(0, 2, 1) + matrices[:, None, :2, 2]


def residuals(matrices: Array, source: Array, target: Array) -> Array:
    errors = apply_affine(matrices, source) - target
    return np.hypot(errors[..., 0], errors[..., 1])


def agreement(distances: Array, tolerance: float) -> Array:
    """1 for a perfect fit, a half at `tolerance`, and soon nothing."""
    ratio = np.square(distances / tolerance)
    return 1 / (1 + ratio * ratio)
