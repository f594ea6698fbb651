"""How to view a screenshot so that its text comes out upright and at the size the networks know."""

import math

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.images import Picture

SAMPLED_ROWS = 160
EDGE_CONTRAST = 24
STROKE_PERIOD = 4.8  # pixels from one stroke of body text to the next, at the search resolution
LEAST_WIDTH = 420  # a phone's width in dp
LEAST_LANDSCAPE_WIDTH = 900
LEAST_TEMPLATE_SIZE = 18
LEAST_TRUE_SHARE = 0.3  # screenshots have about 0.6, and photos 0.1
MOST_SKEW = 25


def search_factor(screen: Picture, template_area: int) -> float:
    """How much to shrink a screen. Files do not state their density, so it is read from the strokes."""
    _, _, width, height = screen.bounds
    by_size = (LEAST_WIDTH if height > width else LEAST_LANDSCAPE_WIDTH) / width
    by_template = LEAST_TEMPLATE_SIZE / math.sqrt(template_area)  # in case it is 1:1
    return min(1.0, max(by_size, by_template, STROKE_PERIOD / stroke_period(screen.grey_rows(SAMPLED_ROWS))))


def stroke_period(rows: Array) -> float:
    """The typical distance between neighbouring strokes along a row. It hardly depends on weight or blur."""
    if rows.shape[1] < 3:
        return math.inf
    slope = cv2.subtract(rows[:, 2:], rows[:, :-2], dtype=cv2.CV_16S).ravel()
    edges = np.flatnonzero(np.abs(slope) > EDGE_CONTRAST)
    rising = slope[edges] > 0
    periods = np.diff(edges[1:][rising[1:] & ~rising[:-1]])
    if len(periods) < 8:
        return math.inf
    periods.sort()
    return float(periods[len(periods) // 10 : len(periods) // 2].mean())


def stroke_count(template: Array) -> int:
    """How many strong strokes the busiest row crosses."""
    slope = cv2.subtract(template[:, 2:], template[:, :-2], dtype=cv2.CV_16S)
    rising = slope > 0.3 * np.abs(slope).max()
    return int(np.count_nonzero(rising[:, 1:] > rising[:, :-1], axis=1).max())


def has_true_lines(screen: Array) -> bool:
    """Whether edges near each axis lie exactly on it, as in a screenshot. A photo's never do on both."""
    dx, dy = (np.abs(gradient) for gradient in _gradients(screen))
    for across, along in ((dx, dy), (dy, dx)):
        near = np.flatnonzero((across > 40) & (8 * along < across))
        if np.count_nonzero(100 * along[near] <= across[near]) < LEAST_TRUE_SHARE * len(near):
            return False
    return True


def skew(screen: Array) -> float:
    """By how many degrees the lines of a photographed screen are turned."""
    dx, dy = _gradients(cv2.GaussianBlur(screen, (5, 5), 1.2))
    strong = np.flatnonzero(np.abs(dx) + np.abs(dy) > 30)
    degrees = np.rint(np.degrees(np.arctan2(dy[strong], dx[strong], dtype=np.float32)) + 45).astype(np.intp)
    counts = np.convolve(np.bincount(degrees % 90, minlength=90), [1, 2, 3, 2, 1], "same")
    return float(counts[45 - MOST_SKEW : 46 + MOST_SKEW].argmax() - MOST_SKEW)


def _gradients(screen: Array) -> tuple[Array, Array]:
    dx, dy = cv2.spatialGradient(screen)
    return dx[::3, ::3].ravel(), dy[::3, ::3].ravel()
