"""Asks the pixels about a homography that keypoints suggest. Repeated letters and rows support wrong ones too."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.features.fitting import fit_homography, fit_similarity
from d2faster.features.overlay import CELL, Cells, Overlay
from d2faster.features.refinement import refined
from d2faster.features.two_views import TwoViews
from d2faster.geometry import Array, transfer_errors

KEPT_INLIERS = 0.5  # or the keypoints know better than what would sharpen them
TRACKING_ERROR, SETTLED, ROUNDS = 1.5, 2.0, 3  # the first two in working pixels
MIN_TRACKS, MIN_TRACKED_SHARE = 20, 0.5
MAX_ONE_SIDED = 0.25  # for each cell that agrees
# Screens and drawings have blank areas and no parallax, so most of what they show must agree.
DRAWN_BLANK_SHARE, MIN_DRAWN_SHARE = 0.3, 0.7
INTACT_CELLS, INTACT_PART = 60, 0.35  # unless a part so large agrees throughout, as above a keyboard
MIN_SHARE_AMONG_INLIERS = 0.35
SLIVER, AMPLE = 0.25, 0.75  # of an image; the smaller an overlap, the less in it could contradict a fit
SURE_SHARE, SURE_DRAWN_SHARE, SURE_CELLS = 0.75, 0.98, 30


class Confirmed(NamedTuple):
    views: TwoViews
    support: float
    sure: bool  # no other homography could do clearly better


@dataclass(frozen=True)
class Witness:
    """Two grey images."""

    first: Array
    second: Array

    def confirm(self, views: TwoViews) -> Confirmed | None:
        """The sharpest version of a fit that the pixels bear out."""
        return self.by_tracks(views) or self._by_patches(views) or self.judge(views)

    def by_tracks(self, views: TwoViews) -> Confirmed | None:
        """For images that look alike."""
        tracked = self.track(views)
        return None if tracked is None or tracked.matrix is None else self.judge(views.with_homography(tracked.matrix))

    def _by_patches(self, views: TwoViews) -> Confirmed | None:
        """For images from different sensors, where few keypoints match and pixels hardly correlate."""
        if (matrix := refined(self.first, self.second, _guesses(views))) is None:
            return None
        sharpened = views.with_homography(matrix)
        if sharpened.inliers.sum() < KEPT_INLIERS * views.inliers.sum():
            return None
        return self.by_tracks(sharpened) or self.judge(sharpened, correlated=False)

    def track(self, views: TwoViews) -> TwoViews | None:
        """Tracked points and their homography, near the given one. None if they fix none."""
        if (matrix := views.matrix) is None:
            return None
        for _ in range(ROUNDS):
            overlay = Overlay(self.first, self.second, matrix)
            points, partners = overlay.tracks()
            moves = transfer_errors(matrix, points, partners) / overlay.pixel
            threshold = TRACKING_ERROR * overlay.pixel
            if (matrix := fit_homography(points, partners, threshold)) is None:
                return None
            inliers = transfer_errors(matrix, points, partners) < threshold
            if inliers.sum() < max(MIN_TRACKS, MIN_TRACKED_SHARE * len(points)):
                return None
            if moves[inliers].max() < SETTLED + TRACKING_ERROR:
                break
        if views.with_homography(matrix).inliers.sum() < KEPT_INLIERS * views.inliers.sum():
            return None
        return TwoViews(
            points.astype(np.float32), partners.astype(np.float32), inliers, "homography", matrix, threshold
        )

    def judge(self, views: TwoViews, correlated: bool = True) -> Confirmed | None:
        """None if the pixels contradict the fit. In a photo it may hold for only the plane of its inliers."""
        if views.matrix is None:
            return None
        overlay = Overlay(self.first, self.second, views.matrix)
        cells = overlay.cells()
        agreeing, drawn = int(cells.agreeing.sum()), cells.blank_share > DRAWN_BLANK_SHARE
        share = agreeing / max(1, len(cells.agreeing))
        among = _among_inliers(cells, views, CELL * overlay.pixel)
        if correlated and among.sum() < MIN_SHARE_AMONG_INLIERS * len(among):
            return None
        least_drawn = np.interp(cells.coverage, (SLIVER, AMPLE), (SURE_DRAWN_SHARE, MIN_DRAWN_SHARE))
        contradicted = cells.one_sided > MAX_ONE_SIDED * agreeing or (drawn and share < least_drawn)
        intact = among.sum() >= max(INTACT_CELLS, INTACT_PART * len(cells.agreeing), SURE_DRAWN_SHARE * len(among))
        if contradicted and not intact:
            return None
        sure = agreeing >= SURE_CELLS and share >= (SURE_DRAWN_SHARE if drawn else SURE_SHARE)
        if cells.coverage < SLIVER and not (sure if drawn else share >= MIN_SHARE_AMONG_INLIERS):
            return None
        return Confirmed(views, agreeing * share, sure)


def _guesses(views: TwoViews) -> Iterator[Array]:
    if views.matrix is not None:
        yield views.matrix
    # A homography strays far beyond a few clustered matches, and a similarity does not.
    if (similarity := fit_similarity(views.points, views.partners, 2 * views.threshold, 20_000)) is not None:
        yield similarity


def _among_inliers(cells: Cells, views: TwoViews, cell_size: float) -> Array:
    """For each cell in the inliers' convex hull, whether it agrees."""
    if not views.inliers.any():
        return cells.agreeing
    hull = cv2.convexHull(views.partners[views.inliers])
    distances = np.array([cv2.pointPolygonTest(hull, centre, True) for centre in cells.centres.tolist()])
    return cells.agreeing[distances > -cell_size / 2]
