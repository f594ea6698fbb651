"""The lines of text in an image."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from d2faster.geometry import Array, Box, bounds, visible_part
from d2faster.images import ImageSource, decode_image
from d2faster.locating.query.options import HasBox
from d2faster.locating.select import in_reading_order
from d2faster.text.detection import line_boxes
from d2faster.text.recognition import Glyph, recognize

Result = TypeVar("Result")

MAX_CACHED_IMAGES, MAX_CACHED_LINES = 8, 4000
# In line heights:
CONTEXT = 0.3  # read on either side, since the detector may leave out a sign or a full stop
MAX_WORD_GAP = 0.25  # between the boxes of what the detector split, though it is one line
MAX_HEIGHT_RATIO = 1.5  # likewise
MIN_LINE_CONFIDENCE = 0.6  # icons and textures are read with less


class Line(NamedTuple):
    box: Box
    glyphs: list[Glyph]  # with x from the box's left edge

    @property
    def text(self) -> str:
        return "".join(glyph.character for glyph in self.glyphs)


class ByContent(Generic[Result]):
    """A function of pixels that keeps its last results. Between two polls, most lines of a screen do not change."""

    def __init__(self, compute: Callable[[Array], Result], size: int) -> None:
        self._compute, self._size, self._lock = compute, size, threading.Lock()
        self._results: OrderedDict[tuple[object, ...], Result] = OrderedDict()

    def __call__(self, pixels: Array) -> Result:
        key = pixels.shape, hashlib.sha256(np.ascontiguousarray(pixels).data).digest()
        with self._lock:
            if key not in self._results:
                self._results[key] = self._compute(pixels)
            self._results.move_to_end(key)
            if len(self._results) > self._size:
                self._results.popitem(last=False)
            return self._results[key]

    def clear(self) -> None:
        with self._lock:
            self._results.clear()


def read(image: ImageSource, box: HasBox | Sequence[int] | None = None) -> str:
    """The text of an image, or of one box or match in it, with a line for each row. Empty if there is none."""
    decoded, given = decode_image(image), box.box if isinstance(box, HasBox) else box
    lines = lines_of(decoded.pixels("RGB", None if given is None else visible_part(given, decoded.bounds, "box")))
    text, row = "", None
    for line in lines:
        if row is None or line.box.center[1] >= row.bottom:
            text, row = text + "\n", line.box
        text += " " + line.text
    return "\n".join(" ".join(words.split()) for words in text.strip().splitlines())


def _lines_of(pixels: Array) -> list[Line]:
    lines = []
    for found in _joined(line_boxes(pixels)):
        reach = round(CONTEXT * found.height)
        box = Box(found.x - reach, found.y, found.width + 2 * reach, found.height).intersection(bounds(pixels))
        glyphs = glyphs_of(box.crop(pixels))
        if glyphs and np.mean([glyph.confidence for glyph in glyphs]) >= MIN_LINE_CONFIDENCE:
            lines.append(Line(box, glyphs))
    return lines


def _joined(boxes: list[Box]) -> list[Box]:
    """In reading order, with the pieces of each line as one box."""
    lines: list[Box] = []
    for box in in_reading_order(boxes, lambda box: box):
        if lines and _continues(lines[-1], box):
            box = Box.around(np.vstack([lines.pop().corners, box.corners]))
        lines.append(box)
    return lines


def _continues(first: Box, second: Box) -> bool:
    low, high = sorted((first.height, second.height))
    level = abs(first.center[1] - second.center[1]) < low / 3
    return level and high < MAX_HEIGHT_RATIO * low and first.x <= second.x < first.right + MAX_WORD_GAP * low


glyphs_of = ByContent(recognize, MAX_CACHED_LINES)
lines_of = ByContent(_lines_of, MAX_CACHED_IMAGES)
"""The lines of an RGB image, in reading order."""
