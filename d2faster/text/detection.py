"""Where the upright lines of text are."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, transform_points
from d2faster.images import to_grey
from d2faster.locating.prepare.resolution import finer_factor, search_factor
from d2faster.resampling import cut, rescale
from d2faster.text.models import DETECTOR, network

STRIDE = 32  # the detector's input is a multiple of this
TILE, TILE_MARGIN = 1600, 64  # pixels; tiles bound the memory that a scrolling capture takes
SMALL_AREA = 160_000  # pixels; an image up to this is cheap to enlarge, which helps with fine print
MIN_PIXEL_SCORE, MIN_LINE_SCORE = 0.2, 0.4
MIN_CORE = 3  # pixels
GROWTH = 1.6  # the detector marks a line's core, which it learned to shrink by this times area over perimeter
EDGE_CONTRAST = 48
MIN_DIGIT_HEIGHT, MAX_LONE_MARKS = 9, 256
DIGIT_ASPECTS = 0.3, 0.85  # a caret is narrower, and an icon wider
CLEAR_BESIDE, CLEAR_ABOVE = 0.6, 0.2  # in its own heights; a sign or a second digit is nearer


def line_boxes(pixels: Array) -> list[Box]:
    """Of an RGB image, in no order."""
    view, to_view = rescale(pixels, _factor(to_grey(pixels)))
    scores, to_pixels = _scores(view), np.linalg.inv(to_view)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((scores > MIN_PIXEL_SCORE).astype(np.uint8))
    boxes = []
    for label, core in enumerate((Box(*row[:4]) for row in stats[1:].tolist()), start=1):
        if min(core[2:]) >= MIN_CORE and core.crop(scores)[core.crop(labels) == label].mean() >= MIN_LINE_SCORE:
            growth = GROWTH * core.area / (2 * (core.width + core.height))
            corners = core.corners + growth * np.sign(core.corners - core.corners.mean(axis=0))
            boxes.append(Box.around(transform_points(to_pixels, corners)).intersection(bounds(pixels)))
    return [box for box in boxes if box.area]


def lone_marks(pixels: Array) -> list[Box]:
    """Shapes that could be a single digit. The detector often overlooks one, or takes its key for the character."""
    edges = cv2.morphologyEx(to_grey(pixels), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > EDGE_CONTRAST
    stats = cv2.connectedComponentsWithStats(edges.astype(np.uint8))[2][1:, :4]
    aspects, marks = stats[:, 2] / stats[:, 3], []
    shaped = (stats[:, 3] >= MIN_DIGIT_HEIGHT) & (aspects >= DIGIT_ASPECTS[0]) & (aspects <= DIGIT_ASPECTS[1])
    for mark in (Box(*row) for row in stats[shaped].tolist()):
        around = grown(mark, round(CLEAR_BESIDE * mark.height), round(CLEAR_ABOVE * mark.height))
        if around.intersection(bounds(edges)).crop(edges).sum() == mark.crop(edges).sum():
            marks.append(mark)
    return marks[:MAX_LONE_MARKS]


def grown(box: Box, beside: int, above: int = 0) -> Box:
    return Box(box.x - beside, box.y - above, box.width + 2 * beside, box.height + 2 * above)


def _factor(grey: Array) -> float:
    usual = search_factor(grey)
    factor = finer_factor(grey, usual) or usual
    return 1.5 if factor == 1 and grey.size <= SMALL_AREA else factor


def _scores(view: Array) -> Array:
    """For each pixel, the probability that it is in the core of a line."""
    scores, whole = np.zeros(view.shape[:2], np.float32), bounds(view)
    for y in range(0, whole.height, TILE):
        for x in range(0, whole.width, TILE):
            tile = Box(x, y, TILE, TILE).intersection(whole)
            seen = tile.padded(TILE_MARGIN).intersection(whole.padded(STRIDE // 4))
            seen = Box(seen.x, seen.y, *(side + -side % STRIDE for side in seen[2:]))
            tile.crop(scores)[:] = tile.moved(-seen.x, -seen.y).crop(network(DETECTOR)(cut(view, seen))[0])
    return scores
