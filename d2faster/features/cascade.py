"""Matches two images by the cheapest features that settle it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.features.classic import Classic, ClassicExtractor, TiltedSift
from d2faster.features.confirmation import Confirmed, Witness
from d2faster.features.keypoints import Extractor, FeatureExtractor, Features
from d2faster.features.two_views import Estimator, Geometry, TwoViews, check_fitting, match_features, rival_fits
from d2faster.geometry import Array, transform_points
from d2faster.images import ImageSource, load_image, to_grey
from d2faster.models.header import DEFAULT_MODEL, MATCHING_KEYPOINTS
from d2faster.resampling import rescale
from d2faster.threads import single_threaded_blas

Model = str | Path | Extractor
DEFAULT_FEATURES = "sift", DEFAULT_MODEL  # one for any turn and zoom, and one for other themes and sensors
GLANCE_AREA, GLANCE_KEYPOINTS = 100_000, 600
RIVALS = 3


def match(
    first: ImageSource,
    second: ImageSource,
    *,
    model: Model | Sequence[Model] | None = None,
    geometry: Geometry = "homography",
    estimator: Estimator = "magsac",
    refine: bool = True,
    restyled: ImageSource | None = None,
) -> TwoViews:
    """Extract both images' features and match them.

    Args:
        first: As for `locate`.
        second: Likewise.
        model: A model, "sift", "orb", "brisk" or "akaze", or several to try in turn. By default, whatever the pair
            needs. Pass an extractor to reuse it or to set its options.
        geometry: What to fit.
        estimator: How.
        refine: Whether the pixels sharpen a homography, confirm one that too few keypoints support, and refuse one
            that they contradict.
        restyled: The first image in the second's style. It gives the keypoints, and the original the pixels.
    """
    check_fitting(geometry, estimator)
    original, second = load_image(first, "RGB", "first image"), load_image(second, "RGB", "second image")
    seen = original if restyled is None else load_image(restyled, "RGB", "restyled image")
    if seen.shape != original.shape:
        raise D2FasterError("the restyled image must have the size of the first")
    if not refine or geometry != "homography":
        for extractor in _extractors(model):
            views = match_features(extractor.extract(seen), extractor.extract(second), geometry, estimator)
            if views.matrix is not None:
                break
        return views
    search = _Search(Witness(to_grey(original), to_grey(second)), (seen, second), estimator)
    if model is None and search.glance():
        return search.answer
    if not any(map(search.attempt, _extractors(model))) and model is None and search.best is None:
        search.attempt(TiltedSift())
    return search.answer


def open_extractor(model: str | Path) -> Extractor:
    if model in get_args(Classic):
        return ClassicExtractor(str(model))
    return FeatureExtractor(model, top_k=MATCHING_KEYPOINTS)


class _Search:
    """Keeps the homography that the pixels support best. Each step says whether that is now beyond doubt."""

    def __init__(self, witness: Witness, images: tuple[Array, Array], estimator: Estimator) -> None:
        self._witness, self._images, self._estimator = witness, images, estimator
        self.best: Confirmed | None = None
        self._unsolved: list[TwoViews] = []

    @property
    def answer(self) -> TwoViews:
        return self.best.views if self.best else self._unsolved[0]

    def glance(self) -> bool:
        """Few keypoints of small copies find an easy pair's rough place, and tracking the exact one."""
        factors = [min(1, (GLANCE_AREA / image[..., 0].size) ** 0.5) for image in self._images]
        if np.ptp([np.log(len(image) / image.shape[1]) for image in self._images]) > 0.02:
            factors = [min(factors)] * 2  # more likely a crop than a resized copy
        with single_threaded_blas():
            first, second = map(_glance_at, self._images, factors)
            views = match_features(first, second, "homography", self._estimator)
            tracked = self._witness.track(views)
            confirmed = None if tracked is None else self._witness.judge(tracked)
        return bool(confirmed and confirmed.sure) and self._offer(confirmed)

    def attempt(self, extractor: Extractor) -> bool:
        first, second = map(extractor.extract, self._images)
        fits = rival_fits(first, second, "homography", self._estimator)
        views = next(fits)
        self._unsolved.append(views.unsolved())
        if self._offer(self._witness.confirm(views)):
            return True
        return any(self._offer(self._witness.by_tracks(rival)) for rival in islice(fits, RIVALS - 1))

    def _offer(self, confirmed: Confirmed | None) -> bool:
        if confirmed and (self.best is None or confirmed.support > self.best.support):
            self.best = confirmed
        return bool(self.best and self.best.sure)


def _extractors(model: Model | Sequence[Model] | None) -> Iterator[Extractor]:
    if model is None:
        return map(_default_extractor, DEFAULT_FEATURES)
    models = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    if not models:
        raise D2FasterError("model: expected at least one")
    return (open_extractor(one) if isinstance(one, str | Path) else one for one in models)


_default_extractor = cache(open_extractor)


@cache
def _glancer() -> FeatureExtractor:
    return FeatureExtractor(DEFAULT_MODEL, multiscale=False, top_k=GLANCE_KEYPOINTS)


def _glance_at(image: Array, factor: float) -> Features:
    small, to_small = rescale(image, factor)
    features = _glancer().extract(small)
    features.keypoints[:, :2] = transform_points(np.linalg.inv(to_small), features.points)
    return replace(features, shrinkage=features.shrinkage / factor)
