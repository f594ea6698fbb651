"""Keypoints vote for where the template lies. There is no ratio test, so repeated elements all get votes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from d2faster.features.dense import FeatureMap
from d2faster.geometry import Array, Box, bounds
from d2faster.locating.prepare.pyramid import Pyramid

VOTERS = 16  # of each level's keypoints
BIN = 8  # view pixels
SPREAD = 4  # bins by which rounding, spreading and the spare ones can move a vote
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


class _Voters(NamedTuple):
    """V for each of L levels."""

    descriptors: Array  # L x V x D
    to_center: Array  # L x V x 2, in pixels
    shares: Array  # L x V


@dataclass(frozen=True)
class Tally:
    """Each voter names the bins in which its level's centre would lie. The peaks of their weighted sum are places."""

    voters: _Voters
    centers: Array  # L x 2
    support: Array  # L x rows x columns bytes

    @classmethod
    def of(cls, pyramid: Pyramid, view: FeatureMap) -> "Tally":
        points, weights = pyramid.points[:, :VOTERS], pyramid.weights[:, :VOTERS] + 1e-6
        shares = weights / weights.sum(axis=1, keepdims=True)
        centers = shares[:, None] @ points
        to_center, shares = np.rint(centers - points).astype(np.int32), shares * pyramid.trust[:, None]
        voters = _Voters(pyramid.descriptors[:, :VOTERS], to_center, shares.astype(np.float32))
        return cls(voters, centers[:, 0], _counted(voters, view))

    def recounted(self, view: FeatureMap, changed: list[Box]) -> "Tally":
        """For a view whose cells differ only within these boxes."""
        reach = (np.abs(self.voters.to_center).max(axis=(0, 1)) // BIN + SPREAD).tolist()
        support, cells_per_bin = self.support.copy(), BIN / view.stride
        for box in changed:
            stale = _grown(box.scaled(1 / BIN), reach).intersection(bounds(support[0]))
            cells = _grown(stale, reach).scaled(cells_per_bin).intersection(bounds(view.scores))
            part = replace(view, descriptors=cells.crop(view.descriptors), scores=cells.crop(view.scores))
            own = stale.moved(-round(cells.x / cells_per_bin), -round(cells.y / cells_per_bin))
            stale.crop(np.moveaxis(support, 0, 2))[:] = own.crop(np.moveaxis(_counted(self.voters, part), 0, 2))
        return replace(self, support=support)

    def votes(self) -> Votes:
        least = math.ceil(max(MIN_SUPPORT * FULL_SUPPORT, MIN_SHARE_OF_BEST * float(self.support.max())))
        flat, width = self.support.ravel(), self.support.shape[2]
        peaks = np.flatnonzero(flat >= least)
        neighbours = np.add.outer([-width, 0, width], [-1, 0, 1]).reshape(-1, 1)  # a level's last row has no votes
        peaks = peaks[flat.take(peaks + neighbours, mode="clip").max(axis=0) == flat[peaks]]
        peaks = peaks[np.argsort(~flat[peaks], kind="stable")]
        levels, rows, columns = np.unravel_index(peaks, self.support.shape)
        places = (np.stack([columns, rows], axis=1) - 1) * BIN
        return Votes(flat[peaks] / FULL_SUPPORT, levels, places - self.centers[levels])


def _grown(box: Box, reach: list[int]) -> Box:
    return Box.from_edges(box.x - reach[0], box.y - reach[1], box.right + reach[0], box.bottom + reach[1])


def _counted(voters: _Voters, view: FeatureMap) -> Array:
    cells = _Cells.of(view)
    step = max(1, BLOCK // (VOTERS * max(len(cells.xs), math.prod(cells.bins) // 4)))
    blocks = (slice(level, level + step) for level in range(0, len(voters.shares), step))
    return np.concatenate([_support(_Voters(*(field[block] for field in voters)), cells) for block in blocks])


def _support(voters: _Voters, cells: _Cells) -> Array:
    """A voter gives a bin only its strongest vote, so that none votes twice for one place."""
    descriptors, to_center, shares = voters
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
