"""Finds a `Text` among the lines of a screen."""

import math
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box, Point, bounds
from d2faster.locating.query.text import LINE_HEIGHT, Text
from d2faster.locating.select import Refusal
from d2faster.locating.verify.verdicts import Verdict
from d2faster.text.dimming import is_dimmed
from d2faster.text.models import alphabet
from d2faster.text.phrases import Phrase, folded, stands_alone
from d2faster.text.reading import MAX_HEIGHT_RATIO, Line, lines_of
from d2faster.text.recognition import Glyph

MIN_CONFIDENCE = 0.5  # in each character
AGREEMENT = 2.3  # log-odds, for a reading being just what was asked for; a misreading seldom is
MIN_RESEMBLANCE = 0.5  # of a line that is worth naming as the nearest
# In line heights:
MARGIN = 0.15  # on either side of the ink
MAX_LEADING = 0.15  # between the boxes of a paragraph's lines; the rows of a menu are further apart
MAX_INDENT = 0.6  # between their left edges, or their middles


class Placed(NamedTuple):
    line: Line
    glyph: Glyph


class Passage(NamedTuple):
    """A line, or the lines of a paragraph, as folded text."""

    text: str
    places: list[Placed | None]  # of each character; None for a wrap

    @classmethod
    def of(cls, lines: list[Line]) -> "Passage":
        text, places = "", list[Placed | None]()
        for line in lines:
            for glyph in line.glyphs:
                text += (characters := folded(glyph.character))
                places += [Placed(line, glyph)] * len(characters)
            text, places = text + "\n", [*places, None]
        return cls(text, places)


class Found(NamedTuple):
    verdicts: list[Verdict]
    nearest_miss: Refusal | None
    reading: str  # of the nearest miss


def find_text(text: Text, index: int, offset: Point, screen: Array) -> Found:
    """Every place of the words on an RGB screen. `index` is the text's among the look-up's templates."""
    phrase = Phrase(text.words)
    if unknown := sorted(set(phrase.words) - _readable()):
        raise D2FasterError(
            f"{text.name}: {''.join(unknown)!r} cannot be read, as the model knows Latin, Greek, Chinese and "
            "Japanese; use a crop"
        )
    lines = lines_of(screen)
    singles = [Passage.of([line]) for line in lines]
    spans = [(one, span) for one in singles for span in phrase.spans(one.text)]
    for paragraph in map(Passage.of, _paragraphs(lines)):
        spans += [(paragraph, span) for span in phrase.spans(paragraph.text) if "\n" in paragraph.text[slice(*span)]]
    verdicts = [_verdict(passage, *span, index, offset, screen) for passage, span in spans]
    if sure := [one for one in verdicts if one.legibility >= MIN_CONFIDENCE]:
        return Found(sure, None, "")
    if verdicts:
        return Found([], Refusal(verdicts[0], "illegible"), "")
    resemblances = [_resemblance(phrase, one.text.strip()) for one in singles]
    if max(resemblances, default=0) < MIN_RESEMBLANCE:
        return Found([], None, "")
    nearest = lines[int(np.argmax(resemblances))]
    verdict = Verdict(index, nearest.box.corners, nearest.box, -math.inf, likeness=max(resemblances))
    return Found([], Refusal(verdict, "content"), " ".join(nearest.text.split()))


@cache
def _readable() -> set[str]:
    return {character for known in alphabet() for character in folded(known)}


def _resemblance(phrase: Phrase, text: str) -> float:
    ratio = SequenceMatcher(None, phrase.words.lower(), text.lower()).ratio()
    return (1 + ratio) / 2 if phrase.is_part_of(text) else ratio


def _verdict(passage: Passage, start: int, end: int, index: int, offset: Point, screen: Array) -> Verdict:
    places = list(filter(None, passage.places[start:end]))
    pieces = [piece.intersection(bounds(screen)) for piece in _pieces(places)]
    box, main = Box.around(np.vstack([piece.corners for piece in pieces])), max(pieces, key=lambda piece: piece.width)
    confidence, scale = min(place.glyph.confidence for place in places), main.height / LINE_HEIGHT
    dimmed = is_dimmed(screen, main)
    return Verdict(
        index,
        box.corners,
        box,
        AGREEMENT + math.log(confidence / max(1 - confidence, 1e-6)),
        scale,
        target=np.add(box.center if any(offset) else main.center, np.multiply(offset, scale)),
        alone=len(pieces) == 1 and stands_alone(passage.text, start, end),
        state="dimmed" if dimmed else "same",
        legibility=confidence,
    )


def _pieces(places: list[Placed]) -> Iterator[Box]:
    """A box for each line that they are on."""
    for box, group in groupby(places, key=lambda place: place.line.box):
        glyphs, margin = [place.glyph for place in group], max(1, MARGIN * box.height)
        yield Box.from_edges(box.x + glyphs[0].left - margin, box.y, box.x + glyphs[-1].right + margin, box.bottom)


def _paragraphs(lines: list[Line]) -> list[list[Line]]:
    """Runs of two or more lines, each close below the one before."""
    paragraphs: list[list[Line]] = []
    for line in lines:
        if paragraph := next((one for one in reversed(paragraphs) if _wraps(one[-1].box, line.box)), None):
            paragraph.append(line)
        else:
            paragraphs.append([line])
    return [one for one in paragraphs if len(one) > 1]


def _wraps(upper: Box, lower: Box) -> bool:
    height = max(upper.height, lower.height)
    aligned = min(abs(upper.x - lower.x), abs(upper.center[0] - lower.center[0])) <= MAX_INDENT * height
    alike = height < MAX_HEIGHT_RATIO * min(upper.height, lower.height)
    return aligned and alike and upper.bottom <= lower.center[1] and lower.y - upper.bottom <= MAX_LEADING * height
