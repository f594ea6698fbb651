"""Whether two images show the same thing, and where."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from d2faster.features.fitting import fit_similarity, with_perspective
from d2faster.geometry import Array, Box, transfer_errors, transform_points
from d2faster.retrieval.content import shared_content
from d2faster.retrieval.description import Description

MIN_PERSPECTIVE_GAIN = 1.4  # with so many wrong matches, a homography gains a little by chance
MIN_SIMILARITY = 0.8
MAX_PAIRS, SEEDS = 400, 48
SHAPE_TOLERANCE = 0.35  # between two matches' changes of size and angle, as complex ratios
LOOSENESS = 0.25  # of a distance; a stretched layout or another viewpoint changes it by less
THRESHOLD, NEIGHBOURHOOD, PLACE_SIZE = 3, 40, 4  # described pixels
MIN_PLACES, CHANCE_RATE = 6, 0.08  # and more by this share of the keypoints near them, as letters agree by chance
MIN_PART, MIN_COVERAGE, WHOLE_COVERAGE = 0.2, 0.33, 0.7
PART_PLACES = 30  # fewer may be a control or a word that two screens share
SAME_FRAME, ALIGNED = 0.6, 0.01  # an IoU, and a share of a side
FEW_KEYPOINTS, PLAIN_TOLERANCE = 30, 4
REACH = 0.1  # of an image's mean side: how far around itself a match vouches for
MIN_SHARED_CONTENT = 0.35  # other layouts of one screen share a half or more, and other screens under a fifth


@dataclass(frozen=True)
class Overlap:
    places: int = 0
    """Distinct ones whose matches support each other."""
    coverage: tuple[float, float] = 0, 0
    """The shares of the query's and of the stored image's keypoints that lie near those."""
    corners: tuple[tuple[float, float], ...] | None = None
    """The stored image's, in the query. None unless much of one image is in the other."""
    matrix: Array | None = field(default=None, compare=False)
    """The best fit from the stored image's points to the query's, verified or not."""

    @property
    def verified(self) -> bool:
        return self.corners is not None

    @property
    def is_similar(self) -> bool:
        """Whether they show much the same as wholes, unlike an icon and the screens that it is on."""
        return self.verified and max(self.coverage) >= WHOLE_COVERAGE and min(self.coverage) >= MIN_PART


def overlap(query: Description, stored: Description) -> Overlap:
    if max(len(query.keypoints), len(stored.keypoints)) < FEW_KEYPOINTS and _look_the_same(query, stored):
        return Overlap(MIN_PLACES, (1, 1), _as_tuples(Box(0, 0, *query.size).corners))
    if not (len(query.keypoints) and len(stored.keypoints)):
        return Overlap()
    here, there = _matched_keypoints(query, stored)
    if len(here) < 3:
        return Overlap()
    unit = query.shrinkage
    loose = _agreeing(here, there, slice(SEEDS), THRESHOLD * unit)
    chosen = loose[loose.sum(axis=1).argmax()]
    here, there = here[chosen], there[chosen]
    matrix, exact = _fit(there[:, :2], here[:, :2], THRESHOLD * unit)
    if matrix is None:
        return Overlap()
    supported, stray = exact.copy(), np.flatnonzero(~exact)
    # Parts that a layout moved apart still agree among themselves.
    distances = np.abs(_complex(here) - _complex(here)[stray, None]) / unit
    near = _agreeing(here, there, stray, THRESHOLD * unit) & (distances > PLACE_SIZE) & (distances < NEIGHBOURHOOD)
    supported[stray] = near.sum(axis=1) >= 3
    corners = transform_points(matrix, Box(0, 0, *stored.size).corners)
    found, beyond_chance = _measured((here[supported], query), (there[supported], stored))
    verified = beyond_chance and max(found.coverage) >= WHOLE_COVERAGE
    # A part is enough if it fits exactly, unless it may be just the bars that two screens of one app share.
    if not verified and not _same_frame(Box.around(corners), Box(0, 0, *query.size)):
        part, beyond_chance = _measured((here[exact], query), (there[exact], stored))
        enough = min(PART_PLACES, MIN_PART * min(len(query.keypoints), len(stored.keypoints)))
        verified = beyond_chance and max(part.coverage) >= MIN_COVERAGE and part.places >= enough
    # Two screens of one app share their bars, which may hold nearly all their keypoints.
    verified = verified and shared_content(query, stored, matrix, there[supported, :2]) >= MIN_SHARED_CONTENT
    return replace(found, corners=_as_tuples(corners) if verified else None, matrix=matrix)


def _measured(*sides: tuple[Array, Description]) -> tuple[Overlap, bool]:
    """Each side is some matched keypoints and their image. Also whether they are more than chance gives."""
    places = min(len(np.unique(np.round(_complex(own) / (PLACE_SIZE * image.shrinkage)))) for own, image in sides)
    first, second = (_near(*side) for side in sides)
    chance = MIN_PLACES + CHANCE_RATE * min(first.sum(), second.sum(), MAX_PAIRS)
    return Overlap(places, (float(first.mean()), float(second.mean()))), bool(places >= chance)


def _same_frame(found: Box, frame: Box) -> bool:
    """Whether two boxes are about equal, and lined up as two layouts of one screen are."""
    across = min(abs(found.x), abs(found.center[0] - frame.center[0])) / frame.width
    down = min(abs(found.y), abs(found.bottom - frame.bottom)) / frame.height
    return found.iou(frame) > SAME_FRAME and max(across, down) < ALIGNED


def _look_the_same(query: Description, stored: Description) -> bool:
    """For images too plain to have a geometry."""
    stretch = query.size[0] * stored.size[1] / (query.size[1] * stored.size[0])
    return bool(0.95 < stretch < 1.05 and cv2.absdiff(query.thumbnail, stored.thumbnail).max() <= PLAIN_TOLERANCE)


def _as_tuples(corners: Array) -> tuple[tuple[float, float], ...]:
    return tuple(map(tuple, np.round(corners + 0.5, 1).tolist()))


def _matched_keypoints(query: Description, stored: Description) -> tuple[Array, Array]:
    """Near-mutual neighbours, best first. There is no ratio test, since screens repeat their letters."""
    similarity = stored.vectors @ query.vectors.T
    nearest = similarity.argmax(axis=1)
    best = similarity[np.arange(len(nearest)), nearest]
    kept = np.flatnonzero((best > MIN_SIMILARITY) & (best >= similarity.max(axis=0)[nearest] - 0.005))
    kept = kept[np.argsort(-best[kept])[:MAX_PAIRS]]
    return query.keypoints[nearest[kept]], stored.keypoints[kept]


def _agreeing(here: Array, there: Array, seeds: Array | slice, tolerance: float) -> Array:
    """For each seed, the matches that lie about where its own change of size and angle would put them."""
    shapes = here[:, 2] / there[:, 2] * np.exp(1j * (here[:, 3] - there[:, 3]))
    seen, stored = (points - points[seeds, None] for points in (_complex(here), _complex(there)))
    alike = np.abs(shapes - shapes[seeds, None]) < SHAPE_TOLERANCE * np.abs(shapes[seeds, None])
    return alike & (np.abs(seen - shapes[seeds, None] * stored) < LOOSENESS * np.abs(seen) + tolerance)


def _fit(source: Array, target: Array, threshold: float) -> tuple[Array | None, Array]:
    """A matrix and its inliers."""
    if (matrix := fit_similarity(source, target, threshold, 200)) is None:
        return None, np.zeros(len(source), bool)
    matrix = with_perspective(matrix, source, target, threshold, gain=MIN_PERSPECTIVE_GAIN)
    return matrix, transfer_errors(matrix, source, target) < threshold


def _near(matched: Array, image: Description) -> Array:
    """Which of an image's keypoints lie near a matched one."""
    cell = REACH * math.sqrt(image.size[0] * image.size[1]) / 2.5
    covered = np.zeros([int(side / cell) + 1 for side in image.size], np.uint8)
    covered[tuple((matched[:, :2] / cell).astype(np.intp).T)] = 1
    reached = cv2.dilate(covered, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    return reached[tuple((image.keypoints[:, :2] / cell).astype(np.intp).T)] > 0


def _complex(keypoints: Array) -> Array:
    return keypoints[:, 0] + 1j * keypoints[:, 1]
