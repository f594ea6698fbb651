"""Keypoints vote for where the template lies. There is no ratio test, so repeated elements all get votes."""

from typing import NamedTuple

import cv2
import numpy as np

from d2faster.features.extractor import FeatureMap
from d2faster.geometry import Array
from d2faster.locating.pyramid import Pyramid

VOTERS = 16
BIN = 8  # view pixels
LEAST_SCORE = 0.15  # a screen cell below this is blank or a plain line
LEAST_SIMILARITY = 0.55
LEAST_SUPPORT = 0.1
LEAST_SHARE_OF_BEST = 0.45
USUAL_VOTES = 32  # kept when one instance is wanted,
CLOSE_SHARE = 0.8  # with all that come this near to the best: votes cannot tell the rows of a long list apart
STRONG_SUPPORT = 0.5  # and all such, since a row that falls between cells gets a third fewer votes
MOST_VOTES = 20_000


class Votes(NamedTuple):
    """Places, best first."""

    levels: Array
    shifts: Array  # from a level's points to the view's


def vote(pyramid: Pyramid, screen: FeatureMap, every: bool) -> Votes:
    rows, columns = np.nonzero(screen.scores > LEAST_SCORE)
    descriptors = screen.descriptors[rows, columns]
    xs, ys = (screen.to_pixels(cells).astype(np.int32) for cells in (columns, rows))
    height, width = (side * screen.stride // BIN + 2 for side in screen.scores.shape)
    found = []
    for level, (points, weights) in enumerate(zip(pyramid.points, pyramid.weights, strict=True)):
        points, weights = points[:VOTERS], weights[:VOTERS] + 1e-6
        center = weights @ points / weights.sum()
        offsets = np.rint(center - points).astype(np.int32)
        similarity = (pyramid.descriptors[level, :VOTERS] @ descriptors.T).ravel()
        hits = np.flatnonzero(similarity > LEAST_SIMILARITY)
        voter, cell = np.divmod(hits, max(1, len(descriptors)))
        x, y = (xs[cell] + offsets[voter, 0]) // BIN + 1, (ys[cell] + offsets[voter, 1]) // BIN + 1
        strength = (similarity[hits] - LEAST_SIMILARITY) * (254 / (1 - LEAST_SIMILARITY))
        strength *= (x > 0) & (x < width) & (y > 0) & (y < height)
        # A map for each voter, so that none votes twice for one place.
        ballots = np.zeros(VOTERS * height * width + width + 1, np.uint8)
        places = ((voter * height + y) * width + x + width + 1) % len(ballots)
        np.maximum.at(ballots, places, strength.astype(np.uint8))
        for step in (1, width):  # a vote also counts in the next bin across and down
            ballots = np.maximum(ballots[step:], ballots[:-step])
        shares = (weights * trust(pyramid.mass[level]) / (254 * weights.sum())).astype(np.float32)
        support = (shares @ ballots.reshape(VOTERS, -1).astype(np.float32)).reshape(height, width)
        peaks = np.flatnonzero((support >= cv2.dilate(support, np.ones((3, 3), np.uint8))) & (support > LEAST_SUPPORT))
        y, x = np.divmod(peaks, width)
        shift = (x - 1) * BIN - center[0], (y - 1) * BIN - center[1]
        found.append(np.stack([support.ravel()[peaks], np.full(len(peaks), level), *shift], axis=1))
    best = np.concatenate(found)
    best = best[np.argsort(-best[:, 0], kind="stable")[:MOST_VOTES]]
    shares = best[:, 0] / best[:1, 0]
    close = (shares >= CLOSE_SHARE) | (best[:, 0] >= STRONG_SUPPORT)
    best = best[(shares >= LEAST_SHARE_OF_BEST) & (every | close | (np.arange(len(best)) < USUAL_VOTES))]
    return Votes(best[:, 1].astype(np.intp), best[:, 2:])


def trust(mass: Array) -> Array:
    """How far to believe a level's similarity: a speck resembles something on any screen."""
    return mass / (mass + 2.5)
