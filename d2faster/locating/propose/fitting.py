"""Turns votes into candidates: a scale and a shift for each, and on a photo a homography by MAGSAC."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from d2faster.features.fitting import (
    agreement,
    apply_affine,
    fit_scale_and_shift,
    refine_affine,
    residuals,
    with_perspective,
)
from d2faster.features.matching import LocalMatches, match_nearby
from d2faster.geometry import Array, Box, distinct_boxes, local_linear, transform_points
from d2faster.locating.prepare.frame import View
from d2faster.locating.prepare.pyramid import Pyramid
from d2faster.locating.propose.candidates import Candidate, Subject
from d2faster.locating.propose.voting import Votes

TOLERANCE = 3.0  # view pixels, for an inlier
CHANCE_SIMILARITY = 0.45
MIN_CREDIT = 0.1
SAME_CANDIDATE = 0.7  # IoU; one place comes up from several levels
MAX_DISTORTION = 0.4  # of a homography anywhere on the template; a camera held by hand stays within it
MAX_HOMOGRAPHIES = 24  # for the best candidates of one batch
RADIUS = 2  # cells around its voted place, in which a keypoint is sought
MAX_KNOWN = 64  # batches
BATCH = 128  # votes fitted at once, which bounds memory


class Fits(NamedTuple):
    """For each of B votes."""

    to_view: Array  # B x 3 x 3, affine, from its level
    support: Array
    reads: Array  # B x 4: the left, top, right and bottom of all that it read of the view


@dataclass(frozen=True)
class Fitter:
    """Fits one subject's votes on one view."""

    subject: Subject
    pyramid: Pyramid
    view: View
    known: dict[bytes, Fits] = field(default_factory=dict)  # by their votes; it adds its own

    def boxes(self, votes: Votes) -> Array:
        """Roughly where each vote lies on the frame: N x 4."""
        sizes = self.pyramid.sizes[votes.levels]
        centers = transform_points(self.view.to_frame, votes.shifts + sizes / 2)
        return np.hstack([centers - sizes / (2 * self.view.factor), sizes / self.view.factor])

    def candidates(self, votes: Votes) -> list[Candidate]:
        """Distinct ones, best first."""
        if not len(votes.levels):
            return []
        batches = [self._fits(votes.take(slice(start, start + BATCH))) for start in range(0, len(votes.levels), BATCH)]
        to_view, support, _ = map(np.concatenate, zip(*batches, strict=True))
        widest = self.subject.limits.among_look_alikes()
        good = np.flatnonzero(support >= widest.least_support(support.max()))
        corners = apply_affine(to_view[good] @ self.pyramid.to_level[votes.levels[good]], self._outline)
        boxes = [Box.around(outline) for outline in corners]
        found: list[Candidate] = []
        for index in good[distinct_boxes(boxes, support[good].tolist(), SAME_CANDIDATE)]:
            level, matrix = votes.levels[index], to_view[index]
            if self.view.photo and len(found) < MAX_HOMOGRAPHIES:
                matrix = self._with_perspective(level, matrix)
            to_frame = self.view.to_frame @ matrix @ self.pyramid.to_level[level]
            found.append(
                Candidate(self.subject, to_frame, float(support[index]), not self.view.photo, self.view.to_frame)
            )
        return found

    @property
    def _outline(self) -> Array:
        return self.subject.template.bounds.corners

    def _fits(self, votes: Votes) -> Fits:
        key = votes.levels.tobytes() + votes.shifts.tobytes()
        fits = self.known.get(key) or self._fit(votes)
        if len(self.known) < MAX_KNOWN:
            self.known[key] = fits
        return fits

    def _fit(self, votes: Votes) -> Fits:
        pyramid, features, upright = self.pyramid, self.view.features, not self.view.photo
        points, descriptors, weights = (
            values[votes.levels] for values in (pyramid.points, pyramid.descriptors, pyramid.weights)
        )
        matches = match_nearby(descriptors, voted := points + votes.shifts[:, None], features, radius=RADIUS)
        credit = _credit(matches, weights)
        affines = fit_scale_and_shift(points, matches.points, credit, TOLERANCE)
        affines = refine_affine(affines, points, matches.points, credit, TOLERANCE, upright=upright)
        matches = match_nearby(descriptors, fitted := apply_affine(affines, points), features, radius=1)
        credit = _credit(matches, weights)
        affines = refine_affine(affines, points, matches.points, credit, TOLERANCE, upright=upright)
        inliers = (credit * agreement(residuals(affines, points, matches.points), TOLERANCE)).sum(axis=1)
        support = inliers / (weights.sum(axis=1) + 1e-6) * pyramid.trust[votes.levels]
        asked, reach = np.hstack([voted, fitted]).transpose(0, 2, 1).copy(), (2 * RADIUS + 2) * features.stride
        size = self.view.pixels.shape[1::-1]  # a point beyond the view is sought along its edge
        reads = np.hstack([asked.min(axis=2).clip(0, size) - reach, asked.max(axis=2).clip(0, size) + reach])
        return Fits(affines, support, reads)

    def _with_perspective(self, level: int, to_view: Array) -> Array:
        """MAGSAC's homography, where there is one and it explains more."""
        points, weights = self.pyramid.points[level], self.pyramid.weights[level]
        for _ in range(3):  # under perspective, each fit brings more distant keypoints within reach
            expected = transform_points(to_view, points)
            matches = match_nearby(self.pyramid.descriptors[level], expected, self.view.features, radius=3)
            credit = _credit(matches, weights)
            good = credit > MIN_CREDIT
            fitted = with_perspective(to_view, points[good], matches.points[good], TOLERANCE / 2, credit[good])
            if fitted is to_view or not _like_a_camera(fitted, points):
                break
            to_view = fitted
        return to_view


def _credit(matches: LocalMatches, weights: Array) -> Array:
    return weights * np.maximum(matches.similarity - CHANCE_SIMILARITY, 0) / (1 - CHANCE_SIMILARITY)


def _like_a_camera(homography: Array, points: Array) -> bool:
    shapes = np.stack([local_linear(homography, point) for point in (points.min(axis=0), points.max(axis=0))])
    return bool(np.abs(shapes - np.eye(2)).max() < MAX_DISTORTION)
