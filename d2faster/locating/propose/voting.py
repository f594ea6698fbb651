"""Keypoints vote for where the template lies. There is no ratio test, so repeated elements all get votes."""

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
FULL_VOTE = 254  # ballots are bytes


class Votes(NamedTuple):
    """N places, best first."""

    support: Array  # N, from 0 to 1
    levels: Array  # N
    shifts: Array  # N x 2, from a level's points to the view's

    def take(self, chosen: Array | slice) -> "Votes":
        return Votes(*(field[chosen] for field in self))


class _Cells(NamedTuple):
    """The M cells of a view that show something."""

    descriptors: Array  # M x D
    xs: Array  # M, in pixels
    ys: Array
    bins: tuple[int, int]  # the rows and columns that cover the view, with one to spare on each side


def vote(pyramid: Pyramid, view: FeatureMap) -> Votes:
    rows, columns = np.nonzero(view.scores > MIN_SCORE)
    height, width = (side * view.stride // BIN + 2 for side in view.scores.shape)
    xs, ys = (view.to_pixels(cells).astype(np.int32) for cells in (columns, rows))
    cells = _Cells(view.descriptors[rows, columns], xs, ys, bins=(height, width))
    by_level = [_level_votes(pyramid, level, cells) for level in range(len(pyramid.points))]
    votes = Votes(*map(np.concatenate, zip(*by_level, strict=True)))
    good = np.flatnonzero(votes.support >= MIN_SHARE_OF_BEST * votes.support.max(initial=0))
    return votes.take(good[np.argsort(-votes.support[good], kind="stable")])


def _level_votes(pyramid: Pyramid, level: int, cells: _Cells) -> Votes:
    """Each voter names the bins in which the level's centre would lie. The peaks of their weighted sum are places."""
    points, weights = pyramid.points[level, :VOTERS], pyramid.weights[level, :VOTERS] + 1e-6
    center = weights @ points / weights.sum()
    ballots = _ballots(pyramid.descriptors[level, :VOTERS], to_center=np.rint(center - points), cells=cells)
    shares = (weights * pyramid.trust[level] / (FULL_VOTE * weights.sum())).astype(np.float32)
    support = (shares @ ballots.astype(np.float32)).reshape(cells.bins)
    peaks = np.flatnonzero((support >= cv2.dilate(support, np.ones((3, 3), np.uint8))) & (support > MIN_SUPPORT))
    rows, columns = np.divmod(peaks, cells.bins[1])
    centers = (np.stack([columns, rows], axis=1) - 1) * BIN
    return Votes(support.ravel()[peaks], np.full(len(peaks), level), centers - center)


def _ballots(descriptors: Array, to_center: Array, cells: _Cells) -> Array:
    """Each voter's strongest vote for each bin, as V x bins bytes, so that none votes twice for one place.

    `descriptors` are V x D, and `to_center` is V x 2.
    """
    (height, width), (across, down) = cells.bins, to_center.astype(np.int32).T
    similarity = (descriptors @ cells.descriptors.T).ravel()
    hits = np.flatnonzero(similarity > MIN_SIMILARITY)
    voter, cell = np.divmod(hits, max(1, len(cells.xs)))
    column, row = (cells.xs[cell] + across[voter]) // BIN + 1, (cells.ys[cell] + down[voter]) // BIN + 1
    strength = (similarity[hits] - MIN_SIMILARITY) * (FULL_VOTE / (1 - MIN_SIMILARITY))
    strength *= (column > 0) & (column < width) & (row > 0) & (row < height)
    lead = width + 1  # entries that the spreading below consumes
    ballots = np.zeros(lead + len(descriptors) * height * width, np.uint8)
    places = (lead + (voter * height + row) * width + column) % len(ballots)
    np.maximum.at(ballots, places, strength.astype(np.uint8))
    for step in (1, width):  # a vote also counts in the next bin across and down
        ballots = np.maximum(ballots[step:], ballots[:-step])
    return ballots.reshape(len(descriptors), -1)
