"""Keypoints vote for where the template lies. There is no ratio test, so repeated elements all get votes."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.features.dense import FeatureMap
from d2faster.geometry import Array
from d2faster.locating.prepare.pyramid import Pyramid

VOTERS = 16  # of each level's keypoints
BIN = 8  # view pixels
MIN_SCORE = 0.15  # a screen cell below this is blank or a plain line
MIN_SIMILARITY = 0.55  # unrelated cells seldom reach it
MIN_SUPPORT = 0.1
MIN_SHARE_OF_BEST = 0.45
FULL_SUPPORT = 240  # ballots are bytes, and so are their sums, with room for rounding
BLOCK = 1 << 19  # similarities held at once, so that they stay in the processor's cache


class Votes(NamedTuple):
    """N places, best first."""

    support: Array  # N, from 0 to 1
    levels: Array  # N
    shifts: Array  # N x 2, from a level's points to the view's

    def take(self, chosen: Array | slice) -> "Votes":
        return Votes(*(field[chosen] for field in self))


class _Cells(NamedTuple):
    """The M cells of a view that show something."""

    descriptors: Array  # D x M
    xs: Array  # M, in pixels
    ys: Array
    bins: tuple[int, int]  # the rows and columns that cover the view, with one to spare on each side

    @classmethod
    def of(cls, view: FeatureMap) -> "_Cells":
        shown = np.flatnonzero(view.scores > MIN_SCORE)
        ys, xs = (view.to_pixels(cells).astype(np.int32) for cells in np.divmod(shown, view.scores.shape[1]))
        height, width = (side * view.stride // BIN + 3 for side in view.scores.shape)
        return cls(view.descriptors.reshape(view.scores.size, -1).take(shown, axis=0).T, xs, ys, (height, width))


def vote(pyramid: Pyramid, view: FeatureMap) -> Votes:
    """Each voter names the bins in which its level's centre would lie. The peaks of their weighted sum are places."""
    cells, points, weights = _Cells.of(view), pyramid.points[:, :VOTERS], pyramid.weights[:, :VOTERS] + 1e-6
    shares = weights / weights.sum(axis=1, keepdims=True)
    centers = (shares[:, None] @ points)[:, 0]
    to_center = np.rint(centers[:, None] - points).astype(np.int32)
    voters = pyramid.descriptors[:, :VOTERS], to_center, (shares * pyramid.trust[:, None]).astype(np.float32)
    step = max(1, BLOCK // (VOTERS * max(len(cells.xs), cells.bins[0] * cells.bins[1] // 4)))
    support = np.concatenate(
        [_support(*(field[level : level + step] for field in voters), cells) for level in range(0, len(points), step)]
    )
    least = max(MIN_SUPPORT * FULL_SUPPORT, MIN_SHARE_OF_BEST * float(support.max()))
    stacked = support.reshape(-1, cells.bins[1])  # each level's first row gets no votes of its own, so they stay apart
    peaks = np.flatnonzero(stacked >= cv2.max(cv2.dilate(stacked, np.ones((3, 3), np.uint8)), math.ceil(least)))
    peaks = peaks[np.argsort(~support.ravel()[peaks], kind="stable")]
    levels, rows, columns = np.unravel_index(peaks, support.shape)
    places = (np.stack([columns, rows], axis=1) - 1) * BIN
    return Votes(support.ravel()[peaks] / FULL_SUPPORT, levels, places - centers[levels])


def _support(descriptors: Array, to_center: Array, shares: Array, cells: _Cells) -> Array:
    """For L levels of V voters (L x V x D, L x V x 2 and L x V), the sum in each bin (L x rows x columns).

    A voter gives a bin only its strongest vote, so that none votes twice for one place.
    """
    (height, width), (across, down) = cells.bins, to_center.reshape(-1, 2).T
    similarity = (descriptors.reshape(shares.size, -1) @ cells.descriptors).ravel()
    hits = np.flatnonzero(similarity > MIN_SIMILARITY)
    counts = np.diff(np.searchsorted(hits, len(cells.xs) * np.arange(shares.size + 1)))
    voter = np.repeat(np.arange(shares.size, dtype=np.int32), counts)
    cell = hits - voter * len(cells.xs)
    column = (cells.xs.take(cell) + np.repeat(across, counts)) // BIN + 1
    row = (cells.ys.take(cell) + np.repeat(down, counts)) // BIN + 1
    gains = FULL_SUPPORT / (1 - MIN_SIMILARITY) * shares
    strength = (similarity.take(hits) - MIN_SIMILARITY) * np.repeat(gains, counts)
    inside = (column > 0) & (column < width - 1) & (row > 0) & (row < height - 1)
    lead = width + 1  # entries that the spreading below consumes
    ballots = np.zeros(lead + shares.size * height * width, np.uint8)
    places = (lead + (voter * height + row) * width + column) * inside
    np.maximum.at(ballots, places.astype(np.intp), ((strength + 0.5) * inside).astype(np.uint8))
    for step in (1, width):  # a vote also counts in the next bin across and down
        ballots = np.maximum(ballots[step:], ballots[:-step])
    return ballots.reshape(*shares.shape, height, width).sum(axis=1, dtype=np.uint8)
