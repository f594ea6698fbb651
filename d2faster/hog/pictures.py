"""Pictures of a descriptor and of learned weights. Each stroke lies along the edges that its bin counts."""

import cv2
import numpy as np

from d2faster.drawing import side_by_side
from d2faster.geometry import Array
from d2faster.hog.descriptor import cell_weights, gradient_map
from d2faster.hog.detector import HogDetector
from d2faster.hog.settings import HogSettings
from d2faster.images import ImageSource, load_image
from d2faster.resampling import extend_edges, rescale

GLYPH = 20  # pixels for each cell
MAX_CELLS = 120  # along an image's longer side


def draw_weights(detector: HogDetector) -> Array:
    """The positive weights, and beside them the negative ones."""
    halves = [_draw(np.maximum(sign * detector.weights, 0), detector.window.settings) for sign in (1, -1)]
    return side_by_side(halves, len(halves[0]))


def draw_descriptor(image: ImageSource, settings: HogSettings | None = None) -> Array:
    """An image, and beside it its blocks."""
    pixels, settings = load_image(image, "RGB"), settings or HogSettings()
    factor = min(1, MAX_CELLS * settings.cell / max(pixels.shape))
    pixels = rescale(pixels, max(factor, (settings.cell * settings.block + 1) / min(pixels.shape[:2])))[0]
    strokes = _draw(gradient_map(extend_edges(pixels, 1), settings), settings)
    return side_by_side([pixels, strokes], len(strokes))


def _draw(blocks: Array, settings: HogSettings) -> Array:
    """Each square shows the mean over the cells that cover it."""
    side, (_, rows, columns) = settings.block, blocks.shape
    cover = cell_weights(settings).reshape(-1, side, settings.cell, side, settings.cell).mean(axis=(2, 4))
    blocks = blocks[: len(cover) * settings.bins]
    squares = np.zeros((settings.bins, rows + side - 1, columns + side - 1))
    total = np.zeros(squares.shape[1:])
    for y, x in np.ndindex(side, side):
        squares[:, y : y + rows, x : x + columns] += np.tensordot(
            cover[:, y, x] ** 2, blocks.reshape(len(cover), -1, rows, columns), 1
        )
        total[y : y + rows, x : x + columns] += (cover[:, y, x] ** 2).sum() + 1e-9
    squares = (squares / total) ** 2
    picture = np.zeros((len(total) * GLYPH, total.shape[1] * GLYPH))
    for number, strengths in enumerate(squares / (squares.max() + 1e-12)):
        angle = (number + 0.5) * np.pi * (1 + settings.signed) / settings.bins
        ends = np.rint((GLYPH - 1) / 2 * (1 + np.outer([-1, 1], [-np.sin(angle), np.cos(angle)]))).astype(int).tolist()
        stroke = cv2.line(np.zeros((GLYPH, GLYPH), np.uint8), ends[0], ends[1], 255, 1, cv2.LINE_AA)
        np.maximum(picture, np.kron(strengths, stroke), out=picture)
    return cv2.cvtColor(picture.astype(np.uint8), cv2.COLOR_GRAY2RGB)
