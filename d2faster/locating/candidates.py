"""Turns votes into a ranked list of distinct placements, each with its own geometry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from d2faster.features.fitting import (
    agreement,
    apply_affine,
    fit_homography,
    fit_scale_and_shift,
    refine_affine,
    residuals,
)
from d2faster.features.matching import LocalMatches, match_nearby
from d2faster.geometry import Array, local_linear, local_scale, transfer_errors, transform_points
from d2faster.locating.pyramid import Pyramid
from d2faster.locating.view import ScreenView
from d2faster.locating.voting import trust, vote

TOLERANCE = 3.0  # view pixels
CHANCE_SIMILARITY = 0.45
LEAST_GAIN = 1.15  # that a homography must explain over the simpler fit
BATCH = 128  # candidates fitted at once, which bounds memory


class Placement(NamedTuple):
    """One way to lay the template on the screen."""

    to_screen: Array
    upright: bool = True  # only scaled and shifted
    frame: Array = np.eye(3)  # to the screen, from a view in which its lines are level


@dataclass(frozen=True)
class Candidate:
    """A place where the template may be."""

    pyramid: Pyramid
    view: ScreenView
    level: int
    to_view: Array  # from the level's points
    support: float  # from 0 to 1

    @property
    def to_screen(self) -> Array:
        return self.view.to_screen @ self.to_view @ self.pyramid.to_level[self.level]

    @property
    def scale(self) -> float:
        return local_scale(self.to_screen, np.zeros(2))

    def placements(self) -> Iterator[Placement]:
        """The likeliest first. On a true screenshot, a homography mostly just mimics a stretched layout."""
        if not self.view.photo:
            yield Placement(self.to_screen, True, self.view.to_screen)
        turned = self._with_homography()
        if self.view.photo or turned.to_view is not self.to_view:
            yield Placement(turned.to_screen, False, self.view.to_screen)

    def _with_homography(self) -> "Candidate":
        """The candidate under MAGSAC's fit, where there is one and it explains more."""
        points, weights = self.pyramid.points[self.level], self.pyramid.weights[self.level]
        best = self.to_view
        for _ in range(3):  # under perspective, each fit brings more distant keypoints within reach
            expected = transform_points(best, points)
            matches = match_nearby(self.pyramid.descriptors[self.level], expected, self.view.features, radius=3)
            credit = _credit(matches, weights)
            before = credit @ agreement(np.linalg.norm(expected - matches.points, axis=1), TOLERANCE / 2)
            if credit.sum() < LEAST_GAIN * before:  # no fit could be enough of a gain
                break
            fitted = fit_homography(points[credit > 0.1], matches.points[credit > 0.1], TOLERANCE / 2)
            if fitted is None or not _like_a_camera(fitted, points, least_turn=0 if self.view.photo else 0.02):
                break
            errors = transfer_errors(fitted, points, matches.points)
            if credit @ agreement(errors, TOLERANCE / 2) < LEAST_GAIN * before:
                break
            best = fitted
        return replace(self, to_view=best)


def propose(pyramid: Pyramid, view: ScreenView, every: bool) -> list[Candidate]:
    """Candidates for one instance or for every one, best first. One place may come up from several levels."""
    votes = vote(pyramid, view.features, every)
    batches = (slice(start, start + BATCH) for start in range(0, len(votes.levels), BATCH))
    found = [each for batch in batches for each in _fit(pyramid, view, votes.levels[batch], votes.shifts[batch])]
    return sorted(found, key=lambda candidate: -candidate.support)


def _fit(pyramid: Pyramid, view: ScreenView, levels: Array, shifts: Array) -> Iterator[Candidate]:
    points, descriptors, weights = pyramid.points[levels], pyramid.descriptors[levels], pyramid.weights[levels]
    matches = match_nearby(descriptors, points + shifts[:, None], view.features, radius=2)
    credit = _credit(matches, weights)
    affines = fit_scale_and_shift(points, matches.points, credit, TOLERANCE)
    affines = refine_affine(affines, points, matches.points, credit, TOLERANCE, upright=not view.photo)
    matches = match_nearby(descriptors, apply_affine(affines, points), view.features, radius=1)
    credit = _credit(matches, weights)
    affines = refine_affine(affines, points, matches.points, credit, TOLERANCE, upright=not view.photo)
    explained = (credit * agreement(residuals(affines, points, matches.points), TOLERANCE)).sum(axis=1)
    support = explained / (weights.sum(axis=1) + 1e-6) * trust(pyramid.mass[levels])
    for level, affine, value in zip(levels.tolist(), affines, support.tolist(), strict=True):
        yield Candidate(pyramid, view, level, affine, value)


def _credit(matches: LocalMatches, weights: Array) -> Array:
    return weights * np.maximum(matches.similarity - CHANCE_SIMILARITY, 0) / (1 - CHANCE_SIMILARITY)


def _like_a_camera(homography: Array, points: Array, least_turn: float) -> bool:
    """Whether a fit is mild everywhere, and turned or sheared somewhere. A stretched layout is not."""
    shapes = np.stack([local_linear(homography, point) for point in (points.min(axis=0), points.max(axis=0))])
    return bool(np.abs(shapes - np.eye(2)).max() < 0.4 and np.abs(shapes[:, [0, 1], [1, 0]]).max() > least_turn)
