"""The lines of text in an image."""

import hashlib
import statistics
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from d2faster.caches import Recent
from d2faster.geometry import Array, Box, bounds, visible_part
from d2faster.images import ImageSource, decode_image
from d2faster.locating.query.options import HasBox
from d2faster.locating.select import in_reading_order
from d2faster.text.detection import CLEAR_ABOVE, CLEAR_BESIDE, grown, line_boxes, lone_marks
from d2faster.text.recognition import Glyph, recognize

MAX_CACHED_IMAGES, MAX_CACHED_LINES = 8, 4000
CONTEXT = 0.3  # line heights that are read on either side, since the detector may leave out a sign or a full stop
MAX_WORD_GAP = 0.25  # line heights between the boxes of what the detector split, though it is one line
MAX_HEIGHT_RATIO = 1.5  # of those boxes
MIN_LINE_CONFIDENCE = 0.7  # most icons and textures are read with less
MIN_DIGIT_CONFIDENCE = 0.8
MIN_WORD_ASPECT, MIN_WORD_CONFIDENCE = 1.3, 0.85
MAX_ZERO_ASPECT = 0.75


@dataclass(frozen=True)
class Line:
    box: Box
    glyphs: list[Glyph]  # with x from the box's left edge

    @cached_property
    def text(self) -> str:
        return "".join(glyph.character for glyph in self.glyphs)

    @property
    def confidence(self) -> float:
        return statistics.fmean([glyph.confidence for glyph in self.glyphs if not glyph.character.isspace()] or [0])


class ByContent[Result]:
    """A function of pixels that keeps its last results. Between two polls, most lines of a screen do not change."""

    def __init__(self, compute: Callable[[Array], Result], size: int) -> None:
        self._compute, self._results = compute, Recent[Result](size)

    def __call__(self, pixels: Array) -> Result:
        key = pixels.shape, hashlib.sha256(np.ascontiguousarray(pixels).data).digest()
        known = self._results.get(key)
        return self._results.keep(key, self._compute(pixels)) if known is None else known

    def clear(self) -> None:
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
    lines: list[Line] = []
    candidates = (_as_line(pixels, box) for box in _joined(line_boxes(pixels)))
    for line in sorted(candidates, key=lambda line: -line.confidence):
        # The detector may mark a key as well as its label.
        is_repeat = any(line.text == one.text and _overlap(line.box, one.box) for one in lines)
        if line.confidence >= MIN_LINE_CONFIDENCE and not is_repeat:
            lines.append(line)
    for mark in lone_marks(pixels):
        over = [line for line in lines if _overlap(line.box, mark)]
        if not any(map(_is_wording, over)) and (digit := _as_digit(pixels, mark)):
            lines = [*(line for line in lines if line not in over), digit]
    return in_reading_order(lines, lambda line: line.box)


def _is_wording(line: Line) -> bool:
    """Rather than a column or a block of keys, which the detector took for a line."""
    is_wide = line.box.width > MIN_WORD_ASPECT * line.box.height
    return len(line.glyphs) > 1 and is_wide and line.confidence >= MIN_WORD_CONFIDENCE


def _overlap(first: Box, second: Box) -> bool:
    return first.intersection(second).area > min(first.area, second.area) / 2


def _as_line(pixels: Array, detected: Box) -> Line:
    box = grown(detected, round(CONTEXT * detected.height)).intersection(bounds(pixels))

    def is_frame(glyph: Glyph) -> bool:
        return glyph.character in "[]()|" and not detected.x < box.x + (glyph.left + glyph.right) / 2 < detected.right

    return Line(box, [glyph for glyph in glyphs_of(box.crop(pixels)) if not is_frame(glyph)])


def _as_digit(pixels: Array, mark: Box) -> Line | None:
    box = grown(mark, round(CLEAR_BESIDE * mark.height), round(CLEAR_ABOVE * mark.height)).intersection(bounds(pixels))
    line = Line(box, glyphs_of(box.crop(pixels)))
    if line.text in ("0", "O", "o") and mark.width <= MAX_ZERO_ASPECT * mark.height:  # alone, only its width tells
        return Line(box, [line.glyphs[0]._replace(character="0", confidence=MIN_DIGIT_CONFIDENCE)])
    return line if line.text in tuple(string.digits) and line.confidence >= MIN_DIGIT_CONFIDENCE else None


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
