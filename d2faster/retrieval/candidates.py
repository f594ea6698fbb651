"""Proposes an image's copies from what the index stores, without reading any file."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from d2faster.geometry import Array, Box, rotation, scaling, transform_points
from d2faster.retrieval.content import correlated_share
from d2faster.retrieval.description import Description
from d2faster.retrieval.overlap import Overlap, overlap
from d2faster.retrieval.searcher import SHORTLIST, Searcher, best_of
from d2faster.retrieval.settings import Ranking

MIN_SHARE_OF_OWN = 0.005  # of the votes that an image gives itself
MAX_FAILURES = 6  # after which an image's further candidates of one kind are given up
MAX_THUMBNAIL_DISTANCE = 6  # levels, as a root mean square
MIN_CORRELATED_SHARE = 0.7  # of the marks in two previews


class Candidates:
    """Each comes with the affine map from its points to the image's. Only `pictures` are proposed."""

    def __init__(self, searcher: Searcher, pictures: list[int]) -> None:
        self._searcher, self._excluded = searcher, np.ones(len(searcher.records), bool)
        self._excluded[pictures] = False
        self._thumbnails = searcher.database.looks("thumbnail").astype(np.float32)
        self._squares = np.square(self._thumbnails).sum(axis=-1)
        self._description = lru_cache(SHORTLIST)(lambda one: searcher.database.description(searcher.records[one].id))
        self._neighbours = lru_cache(1)(self._find_neighbours)

    def by_thumbnail(self, number: int) -> Iterator[tuple[int, Array]]:
        """Whole copies, at any quarter turn. Gradients have no keypoints, and pages of text all have the same."""
        own = self._description(number)
        turned = np.array([np.rot90(own.thumbnail, turns).ravel() for turns in range(4)], np.float32)
        distances = self._squares[:, None] + self._squares[number] - 2 * self._thumbnails @ turned.T
        distances[self._excluded] = distances[number] = np.inf
        for other, turns in (divmod(place, 4) for place in best_of(-distances.ravel(), SHORTLIST)):
            if distances[other, turns] <= own.thumbnail.size * MAX_THUMBNAIL_DISTANCE**2:
                matrix = _frame_to_frame(self._description(other).size, own.size, turns)
                if self._previews_agree(number, other, matrix):
                    yield other, matrix

    def by_geometry(self, number: int) -> Iterator[tuple[int, Array]]:
        for other, found in self._neighbours(number):
            matrix = _affine(found, self._description(other))
            if matrix is not None and self._previews_agree(number, other, matrix):
                yield other, matrix

    def similar(self, number: int) -> list[int]:
        return [other for other, found in self._neighbours(number) if found.is_similar]

    def _find_neighbours(self, number: int) -> list[tuple[int, Overlap]]:
        own, neighbours, failures = self._description(number), [], 0
        votes = self._searcher.votes(own, Ranking())
        floor = MIN_SHARE_OF_OWN * votes[number]
        votes[self._excluded] = votes[number] = 0
        for other in best_of(votes, SHORTLIST):
            if votes[other] <= floor or failures == MAX_FAILURES:
                break
            neighbours.append((other, found := overlap(own, self._description(other))))
            failures += not found.verified
        return neighbours

    def _previews_agree(self, number: int, other: int, matrix: Array) -> bool:
        return correlated_share(self._description(number), self._description(other), matrix) >= MIN_CORRELATED_SHARE


def _affine(found: Overlap, stored: Description) -> Array | None:
    """The nearest affine map, since editing gives no perspective."""
    if found.matrix is None:
        return None
    corners = Box(0, 0, *stored.size).corners[:3]
    pairs = (points.astype(np.float32) for points in (corners, transform_points(found.matrix, corners)))
    matrix = np.vstack([cv2.getAffineTransform(*pairs), [0, 0, 1]])
    return matrix if 1e-4 < np.linalg.det(matrix) < 1e4 else None


def _frame_to_frame(source: tuple[int, int], target: tuple[int, int], turns: int) -> Array:
    """Lays one whole image on another, after this many quarter turns clockwise."""
    to_center = scaling(1 / source[0], 1 / source[1])  # a single pixel, around the origin
    return np.asarray(scaling(*target) @ rotation(90 * turns) @ to_center)
