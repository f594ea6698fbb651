"""At what size and angle to view an image, so that its text comes out as the networks know it.

Files do not state their density, so it is read from the *stroke period*: the distance from one upright stroke to the
next along a row. That hardly depends on weight or blur. Images are grey.
"""

import math

import cv2
import numpy as np

from d2faster.geometry import Array

STEPS_PER_OCTAVE = 3  # of the one grid that all scales lie on; descriptors bear the 12% between steps
SEARCH_PERIOD = 4.8  # pixels, of body text in a view that is searched
MIN_SEARCH_PERIOD = 3.2  # finer text than this needs a view of its own
VERIFY_PERIOD = 7.2
PERIOD_PER_WIDTH = 2.8  # of the strokes of body text
PHONE_WIDTH, SMALL_DESKTOP_WIDTH, DESKTOP_WIDTH = 420, 900, 1400  # dp; a view has at least a pixel for each
# Roots of a verified area. An icon is enlarged; a large crop only as far as small text needs; the last bounds memory.
MIN_VERIFY_SIZE, MAX_ENLARGED_SIZE, MAX_VERIFY_SIZE = 48, 400, 1300
MIN_VERIFY_SIDE = 28  # so that a thin bar keeps its inside

SAMPLED_ROWS, GRADIENT_ROWS = 160, 320
EDGE_CONTRAST = 24  # grey levels over two pixels
MIN_PERIODS = 8
MAX_PERIOD_SPREAD = 8  # within one line of text, spaces included
WORD_STROKES = 7  # in a row, that make fine text rather than an icon's hatching
MIN_CUT_STROKES = 4  # a button's corners give two
MIN_TRUE_SHARE = 0.3  # screenshots have about 0.6, and photos 0.1
MIN_EVEN_SHARE = 0.7
MAX_SKEW = 25  # degrees


def grid_step(scale: float) -> int:
    return round(STEPS_PER_OCTAVE * math.log2(scale))


def grid_scale(step: int) -> float:
    return 2 ** (step / STEPS_PER_OCTAVE)


def search_factor(screen: Array) -> float:
    """By how much to resize a screen so that its usual text can be searched."""
    height, width = screen.shape
    by_text = SEARCH_PERIOD / stroke_period(_sampled_rows(screen))
    if height > width:
        return min(1.0, max(by_text, PHONE_WIDTH / width))
    has_body_text = by_text * width > 0.85 * SMALL_DESKTOP_WIDTH  # without any, its icons may be as small as they come
    return min(1.0, max(by_text, (SMALL_DESKTOP_WIDTH if has_body_text else DESKTOP_WIDTH) / width))


def finer_factor(screen: Array, factor: float) -> float | None:
    """The factor that the screen's finest text needs, if it is lost at this one."""
    starts = _stroke_starts(screen[:: max(2, round(1.5 / factor))], 2 * EDGE_CONTRAST)
    words = np.sort(starts[WORD_STROKES:] - starts[:-WORD_STROKES])
    if len(words) < MIN_PERIODS:
        return None
    finer = min(1.0, SEARCH_PERIOD * WORD_STROKES / float(words[MIN_PERIODS - 1]))
    return finer if factor / finer < MIN_SEARCH_PERIOD / SEARCH_PERIOD else None


def verify_zoom(template: Array, *, wordy: bool) -> float:
    """By how much to resize a template so that its own finest strokes can be verified.

    A lone sign on a key has no period to speak of, so without words the strokes' width counts too.
    """
    size, contrast = math.sqrt(template.size), min(EDGE_CONTRAST, 0.3 * float(np.ptp(template)))
    period = _typical(_finest(np.diff(_stroke_starts(_sampled_rows(template), contrast))))
    if not wordy:
        period = min(period, PERIOD_PER_WIDTH * _stroke_width(template, 2 * contrast))
    wanted = max(VERIFY_PERIOD / period, MIN_VERIFY_SIZE / size, MIN_VERIFY_SIDE / min(template.shape))
    return min(wanted, max(VERIFY_PERIOD / SEARCH_PERIOD, MAX_ENLARGED_SIZE / size), MAX_VERIFY_SIZE / size)


def stroke_period(rows: Array) -> float:
    """The typical one, within words. Infinite if there are too few strokes to tell."""
    return _typical(np.diff(_stroke_starts(rows, EDGE_CONTRAST)))


def _stroke_width(image: Array, contrast: float) -> float:
    """The typical distance between opposite edges, across or down."""
    edges = (_edge_starts(_sampled_rows(lines), contrast)[0] for lines in (image, cv2.transpose(image)))
    return _typical(np.concatenate([np.diff(starts) for starts in edges]))


def _finest(distances: Array) -> Array:
    """Without those from one side of a frame to the other, which outnumber a short label's."""
    return distances[distances <= MAX_PERIOD_SPREAD * _typical(np.sort(distances)[: len(distances) // 3 + MIN_PERIODS])]


def _typical(distances: Array) -> float:
    """Of the shorter half, since the rest lie between words and widgets."""
    if len(distances) < MIN_PERIODS:
        return math.inf
    return float(np.sort(distances)[len(distances) // 10 : len(distances) // 2].mean())


def _sampled_rows(image: Array) -> Array:
    step = max(1, len(image) // SAMPLED_ROWS)
    return image[step // 2 :: step]


def _stroke_starts(rows: Array, contrast: float) -> Array:
    starts, rising = _edge_starts(rows, contrast)
    return starts[rising]


def _edge_starts(rows: Array, contrast: float) -> tuple[Array, Array]:
    """Where an edge follows an opposite one, with the rows laid end to end, and whether it rises."""
    if rows.shape[1] < 3:
        return np.zeros(0, np.intp), np.zeros(0, bool)
    slope = cv2.subtract(rows[:, 2:], rows[:, :-2], dtype=cv2.CV_16S).ravel()
    edges = np.flatnonzero(np.abs(slope) > int(contrast))
    rising = slope[edges] > 0
    turns = np.flatnonzero(rising[1:] != rising[:-1]) + 1
    return edges[turns], rising[turns]


def stroke_count(template: Array) -> int:
    """How many strong strokes the busiest row crosses."""
    slope = cv2.subtract(template[:, 2:], template[:, :-2], dtype=cv2.CV_16S)
    rising = slope > 0.3 * np.abs(slope).max()
    return int(np.count_nonzero(rising[:, 1:] > rising[:, :-1], axis=1).max())


def cuts_strokes(template: Array) -> bool:
    """Whether its top or bottom edge runs through letters or scenery."""
    return len(_stroke_starts(template[[0, -1]], EDGE_CONTRAST)) >= MIN_CUT_STROKES


def has_true_lines(screen: Array) -> bool:
    """Whether edges near each axis lie exactly on it, as in a screenshot. A photo's never do on both."""
    dx, dy = (np.abs(gradient) for gradient in _gradients(screen))
    for across, along in ((dx, dy), (dy, dx)):
        near = np.flatnonzero((across > 40) & (8 * along < across))
        if np.count_nonzero(100 * along[near] <= across[near]) < MIN_TRUE_SHARE * len(near):
            return False
    return True


def is_noiseless(screen: Array) -> bool:
    """Whether most of it is perfectly even, as no camera leaves it."""
    rows = _sampled_rows(screen)
    return bool(np.count_nonzero(rows[:, 1:] == rows[:, :-1]) > MIN_EVEN_SHARE * rows.size)


def skew(screen: Array) -> float:
    """By how many degrees the lines of a photographed screen are turned."""
    dx, dy = _gradients(cv2.GaussianBlur(screen, (5, 5), 1.2))
    strong = np.flatnonzero(np.abs(dx) + np.abs(dy) > 30)
    degrees = np.rint(np.degrees(np.arctan2(dy[strong], dx[strong], dtype=np.float32)) + 45).astype(np.intp)
    counts = np.convolve(np.bincount(degrees % 90, minlength=90), [1, 2, 3, 2, 1], "same")
    return float(counts[45 - MAX_SKEW : 46 + MAX_SKEW].argmax() - MAX_SKEW)


def _gradients(screen: Array) -> tuple[Array, Array]:
    """At every third pixel of some rows. Only those rows and their neighbours are read."""
    rows = np.arange(0, len(screen), 3 * -(-len(screen) // (3 * GRADIENT_ROWS)))
    dx, dy = cv2.spatialGradient(screen.take((rows[:, None] + (-1, 0, 1)).ravel(), axis=0, mode="clip"))
    return dx[1::3, ::3].ravel(), dy[1::3, ::3].ravel()
