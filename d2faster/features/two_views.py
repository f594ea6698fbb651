"""Matches two images by their keypoints, and fits the geometry between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import cv2
import numpy as np

from d2faster.errors import D2FasterError, needs_extra
from d2faster.features.fitting import thickness
from d2faster.features.keypoints import Features
from d2faster.features.matching import mutual_nearest
from d2faster.geometry import Array, Box, local_linear, transfer_errors

Geometry = Literal["homography", "fundamental"]
Estimator = Literal["magsac", "degensac"]

THRESHOLDS = {"homography": 4.0, "fundamental": 2.0}  # pixels, as the network sees them
MIN_POINTS = {"homography": 4, "fundamental": 8}
PLACE_SIZE = 16  # such pixels; nearer keypoints see the same thing, so they are not separate evidence
# Unrelated images with matches in n places agree in fewer than a + b * sqrt(n) of them.
CHANCE = {"homography": (8, 0.5), "fundamental": (16, 1.5)}
MAX_DISTORTION = 5  # between a homography's most and least stretched directions


@dataclass(frozen=True)
class TwoViews:
    """Matched points of two images, and the geometry that they support."""

    points: Array
    """M x 2, in the first image."""
    partners: Array
    """M x 2, in the second."""
    inliers: Array
    """M booleans; all false without a matrix."""
    geometry: Geometry
    matrix: Array | None
    """The homography from the first to the second, or F with x2' F x1 = 0. None if the images do not agree."""
    threshold: float
    """The largest error of an inlier, in the second image's pixels."""

    def unsolved(self) -> "TwoViews":
        return replace(self, inliers=np.zeros_like(self.inliers), matrix=None)

    def with_homography(self, matrix: Array) -> "TwoViews":
        inliers = transfer_errors(matrix, self.points, self.partners) < self.threshold
        return replace(self, matrix=matrix / matrix[2, 2], inliers=inliers)

    def as_dict(self) -> dict[str, Any]:
        """What `d2faster match --json` prints."""
        matrix = None if self.matrix is None else self.matrix.tolist()
        return {
            "matches": len(self.points),
            "inliers": int(self.inliers.sum()),
            "homography": None,
            self.geometry: matrix,
        }


def check_fitting(geometry: Geometry, estimator: Estimator) -> None:
    if geometry not in THRESHOLDS or estimator not in ESTIMATORS:
        raise D2FasterError(f"geometry is {' or '.join(THRESHOLDS)}, and estimator is {' or '.join(ESTIMATORS)}")


def match_features(
    first: Features, second: Features, geometry: Geometry = "homography", estimator: Estimator = "magsac"
) -> TwoViews:
    return next(rival_fits(first, second, geometry, estimator))


def rival_fits(first: Features, second: Features, geometry: Geometry, estimator: Estimator) -> Iterator[TwoViews]:
    """The best fit, then the best for the matches that it leaves, and so on. The last has no matrix."""
    check_fitting(geometry, estimator)
    pairs = mutual_nearest(first.descriptors, second.descriptors)
    points, partners = first.points[pairs[:, 0]], second.points[pairs[:, 1]]
    threshold, left = THRESHOLDS[geometry] * second.shrinkage, np.ones(len(pairs), bool)
    while True:
        inliers = np.zeros_like(left)
        matrix, inliers[left] = estimate(points[left], partners[left], geometry, estimator, threshold)
        views = TwoViews(points, partners, inliers, geometry, matrix, threshold)
        if matrix is None or not _convincing(views, PLACE_SIZE * second.shrinkage):
            yield views.unsolved()
            return
        yield views
        left &= ~inliers


def estimate(
    points: Array, partners: Array, geometry: Geometry, estimator: Estimator, threshold: float
) -> tuple[Array | None, Array]:
    """A robust fit and its inliers. Even pure noise has one."""
    if len(points) >= MIN_POINTS[geometry] and thickness(points) > 0.5:
        matrix, mask = ESTIMATORS[estimator](points.astype(float), partners.astype(float), geometry, threshold)
        if matrix is not None and matrix.any():  # pydegensac's failure is a matrix of zeros
            return matrix / matrix[2, 2] if geometry == "homography" else matrix, np.asarray(mask, bool).ravel()
    return None, np.zeros(len(points), bool)


def _magsac(points: Array, partners: Array, geometry: Geometry, threshold: float) -> Any:
    fit: Any = cv2.findHomography if geometry == "homography" else cv2.findFundamentalMat
    return fit(points, partners, cv2.USAC_MAGSAC, threshold, confidence=0.9999, maxIters=10_000)


def _degensac(points: Array, partners: Array, geometry: Geometry, threshold: float) -> Any:
    with needs_extra("degensac", "The degensac estimator"):
        import pydegensac
    fit = pydegensac.findHomography if geometry == "homography" else pydegensac.findFundamentalMatrix
    return fit(points, partners, threshold, 0.9999, 10_000, seed=0)


ESTIMATORS: dict[str, Callable[[Array, Array, Geometry, float], Any]] = {"magsac": _magsac, "degensac": _degensac}


def _convincing(views: TwoViews, place_size: float) -> bool:
    """Whether more places agree than chance explains and, for a homography, whether a camera could cause it."""
    assert views.matrix is not None

    def places(chosen: Array | slice) -> int:
        return min(len(np.unique(side[chosen] // place_size, axis=0)) for side in (views.points, views.partners))

    base, rate = CHANCE[views.geometry]
    if places(views.inliers) < base + rate * np.sqrt(places(slice(None))):
        return False
    if views.geometry == "fundamental":
        return True
    if thickness(views.partners[views.inliers]) < place_size / 4:  # one line of text leaves the rest of the plane open
        return False
    corners = Box.around(views.points[views.inliers]).corners
    shapes = np.stack([local_linear(views.matrix, corner) for corner in corners])
    return bool((np.linalg.det(shapes) > 0).all() and np.linalg.cond(shapes).min() < MAX_DISTORTION)
