"""What one line says, and where each of its characters is."""

from itertools import groupby, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.resampling import resize
from d2faster.text.models import RECOGNIZER, alphabet, network

HEIGHT, STEP = 48, 8  # pixels of the recognizer's input, and for each of its outputs
MAX_WIDTH = 12_000  # some 600 characters; a longer line is squeezed, as attention costs the square of its width
UNDERLINE = 5 * HEIGHT // 4  # longer than a stroke of any character, or two underscores
# In line heights:
REACH = 0.6  # from the middle of a line's first or last character to its outer edge, at most
SPACE = 0.45  # a gap that parts words, whatever was read
BREAK = 0.7  # a gap that parts phrases
SEPARATOR = "\t"  # stands for such a gap


class Glyph(NamedTuple):
    character: str
    confidence: float
    left: float
    right: float


def recognize(line: Array) -> list[Glyph]:
    """Of an RGB crop, from left to right and in its pixels. No white space leads, trails or repeats."""
    height, width = line.shape[:2]
    steps = min(max(2, round(width * HEIGHT / height / STEP)), MAX_WIDTH // STEP)
    scaled = _without_underline(resize(line, (steps * STEP, HEIGHT)))
    glyphs = _spaced(_decoded(network(RECOGNIZER)(scaled)), _inked_columns(scaled))
    ratio = width / (steps * STEP)
    return [glyph._replace(left=glyph.left * ratio, right=glyph.right * ratio) for glyph in glyphs]


def _decoded(probabilities: Array) -> list[Glyph]:
    """The best path of CTC, from steps x classes. It tells a point within each character, and not its extent."""
    glyphs, best = [], probabilities.argmax(axis=1)
    for index, run in groupby(range(len(best)), key=best.__getitem__):
        steps = list(run)
        if index:
            middle = STEP * (steps[0] + len(steps) / 2)
            glyphs.append(Glyph(alphabet()[index], float(probabilities[steps, index].max()), middle, middle))
    return glyphs


def distances_from_ground(pixels: Array) -> Array:
    """How far each RGB pixel is from the usual colour, in its furthest channel."""
    return np.abs(pixels - np.median(pixels.reshape(-1, 3), axis=0)).max(axis=2).astype(np.uint8)


def _ink(distances: Array) -> Array:
    return cv2.threshold(distances, 0, 1, cv2.THRESH_OTSU)[1]


def _without_underline(scaled: Array) -> Array:
    """Between two descenders, a link's underline would be read as an underscore."""
    distances, lowest = distances_from_ground(scaled), 3 * HEIGHT // 5
    long_runs = cv2.erode(_ink(distances)[lowest:], np.ones((1, UNDERLINE), np.uint8), borderValue=0)
    if not len(rows := lowest + np.flatnonzero(long_runs.any(axis=1))) or np.ptp(rows) > HEIGHT // 8:
        return scaled
    above, below = int(rows[0]) - 2, min(int(rows[-1]) + 2, HEIGHT - 1)
    cleared = scaled.copy()
    cleared[above + 1 : below] = np.where((distances[above] < distances[below])[:, None], scaled[above], scaled[below])
    return cleared


def _inked_columns(scaled: Array) -> Array:
    """Without frames above and below, and neighbouring lines."""
    return _ink(distances_from_ground(scaled)[HEIGHT // 5 : -HEIGHT // 5]).max(axis=0) > 0


def _spaced(read: list[Glyph], inked: Array) -> list[Glyph]:
    """With their extents, and with white space wherever it was read or is plain to see."""
    if not (printed := [index for index, glyph in enumerate(read) if not glyph.character.isspace()]):
        return []
    middles = [read[index].left for index in printed]
    stops = [max(0, middles[0] - REACH * HEIGHT), *middles, min(len(inked), middles[-1] + REACH * HEIGHT)]
    gaps = [_widest_gap(inked, round(start), round(end)) for start, end in pairwise(stops)]
    gaps[0], gaps[-1] = (_or_edge(gaps[0], stops[0]), _or_edge(gaps[-1], stops[-1]))
    glyphs = []
    for number, index in enumerate(printed):
        start, end = gaps[number]
        if number and (index > printed[number - 1] + 1 or end - start > SPACE * HEIGHT):
            glyphs.append(Glyph(SEPARATOR if end - start > BREAK * HEIGHT else " ", 1, start, end))
        glyphs.append(read[index]._replace(left=end, right=gaps[number + 1][0]))
    return glyphs


def _widest_gap(inked: Array, start: int, end: int) -> tuple[float, float]:
    """The longest run of blank columns, or an empty one in the middle."""
    runs = start + np.flatnonzero(np.diff(np.pad(~inked[start:end], 1))).reshape(-1, 2)
    left, right = max(runs.tolist(), key=lambda run: run[1] - run[0], default=[(start + end) / 2] * 2)
    return left, right


def _or_edge(gap: tuple[float, float], edge: float) -> tuple[float, float]:
    return gap if gap[0] < gap[1] else (edge, edge)
