"""Matches two images by their keypoints, and fits the geometry between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import cv2
import numpy as np

from d2faster.errors import D2FasterError, needs_extra
from d2faster.features.classic import Classic, ClassicExtractor
from d2faster.features.fitting import fit_similarity, thickness
from d2faster.features.keypoints import FeatureExtractor, Features
from d2faster.features.matching import mutual_nearest
from d2faster.features.refinement import refined
from d2faster.geometry import Array, Box, local_linear, transfer_errors
from d2faster.images import ImageSource, load_image, to_grey
from d2faster.models.header import DEFAULT_MODEL, MATCHING_KEYPOINTS

Geometry = Literal["homography", "fundamental"]
Estimator = Literal["magsac", "degensac"]

THRESHOLDS = {"homography": 4.0, "fundamental": 2.0}  # pixels, as the network sees them
MIN_POINTS = {"homography": 4, "fundamental": 8}
PLACE_SIZE = 16  # such pixels; nearer keypoints see the same thing, so they are not separate evidence
# Unrelated images with matches in n places agree in fewer than a + b * sqrt(n) of them.
CHANCE = {"homography": (8, 0.5), "fundamental": (16, 1.5)}
KEPT_INLIERS = 0.5
MAX_DISTORTION = 5  # between a homography's most and least stretched directions


@dataclass(frozen=True)
class TwoViews:
    """Mutual nearest neighbours of two images, and the geometry that they support."""

    points: Array
    """M x 2, in the first image."""
    partners: Array
    """M x 2, in the second."""
    inliers: Array
    """M booleans; all false without a matrix."""
    geometry: Geometry
    matrix: Array | None
    """The homography from the first to the second, or F with x2' F x1 = 0. None if the images do not agree."""

    def as_dict(self) -> dict[str, Any]:
        """What `d2faster match --json` prints."""
        matrix = None if self.matrix is None else self.matrix.tolist()
        return {
            "matches": len(self.points),
            "inliers": int(self.inliers.sum()),
            "homography": None,
            self.geometry: matrix,
        }


def match(
    first: ImageSource,
    second: ImageSource,
    *,
    model: str | Path | FeatureExtractor | ClassicExtractor = DEFAULT_MODEL,
    geometry: Geometry = "homography",
    estimator: Estimator = "magsac",
    refine: bool = True,
    restyled: ImageSource | None = None,
) -> TwoViews:
    """Extract both images' features and match them.

    Args:
        first: As for `locate`.
        second: Likewise.
        model: A model, or "sift", "orb", "brisk" or "akaze". Pass an extractor to reuse it or to set its options.
        geometry: What to fit.
        estimator: How.
        refine: Whether dense patches sharpen a homography, and confirm one that too few keypoints support.
        restyled: The first image in the second's style. It gives the keypoints, and the original the patches.
    """
    images = load_image(first, "RGB", "first image"), load_image(second, "RGB", "second image")
    seen = images[0] if restyled is None else load_image(restyled, "RGB", "restyled image")
    if seen.shape != images[0].shape:
        raise D2FasterError("the restyled image must have the size of the first")
    extractor = open_extractor(model) if isinstance(model, str | Path) else model
    features = extractor.extract(seen), extractor.extract(images[1])
    views = match_features(*features, geometry, estimator)
    if refine and geometry == "homography":
        return _refined(views, to_grey(images[0]), to_grey(images[1]), THRESHOLDS[geometry] * features[1].shrinkage)
    return views


def open_extractor(model: str | Path) -> FeatureExtractor | ClassicExtractor:
    if model in get_args(Classic):
        return ClassicExtractor(str(model))
    return FeatureExtractor(model, top_k=MATCHING_KEYPOINTS)


def _refined(views: TwoViews, first: Array, second: Array, threshold: float) -> TwoViews:
    def guesses() -> Iterator[Array]:
        if views.matrix is not None:
            yield views.matrix
        # A homography strays far beyond a few clustered matches, and a similarity does not.
        if (similarity := fit_similarity(views.points, views.partners, 2 * threshold, 20_000)) is not None:
            yield similarity

    if (matrix := refined(first, second, guesses())) is None:
        return views
    inliers = transfer_errors(matrix, views.points, views.partners) < threshold
    # Thousands of sharp keypoints can know better than patches.
    return (
        replace(views, matrix=matrix, inliers=inliers) if inliers.sum() >= KEPT_INLIERS * views.inliers.sum() else views
    )


def match_features(
    first: Features, second: Features, geometry: Geometry = "homography", estimator: Estimator = "magsac"
) -> TwoViews:
    if geometry not in THRESHOLDS or estimator not in ESTIMATORS:
        raise D2FasterError(f"geometry is {' or '.join(THRESHOLDS)}, and estimator is {' or '.join(ESTIMATORS)}")
    pairs = mutual_nearest(first.descriptors, second.descriptors)
    points, partners = first.points[pairs[:, 0]], second.points[pairs[:, 1]]
    threshold = THRESHOLDS[geometry] * second.shrinkage
    matrix, inliers = estimate(points, partners, geometry, estimator, threshold)
    views = TwoViews(points, partners, inliers, geometry, matrix)
    if matrix is None or _convincing(views, PLACE_SIZE * second.shrinkage):
        return views
    return replace(views, inliers=np.zeros_like(inliers), matrix=None)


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
