"""Fonts as cached glyph masks, and lines of text composed from them."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from d2faster.geometry import Array

MASTER_SIZE = 48
BASELINE = 1.1  # in ems, from the top of a line's mask
LINE_HEIGHT = 1.5


class Glyph(NamedTuple):
    mask: Array
    left: int
    top: int  # from the baseline
    advance: float

    def widened(self, factor: float) -> "Glyph":
        size = max(1, round(self.mask.shape[1] * factor)), len(self.mask)
        mask = cv2.resize(self.mask, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)
        return Glyph(mask, round(self.left * factor), self.top, self.advance * factor)


class Font:
    """One face. Without a path it is the Latin face that Pillow carries."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path

    @cached_property
    def characters(self) -> frozenset[str]:
        if self.path is None:
            return frozenset(map(chr, range(32, 127)))
        from fontTools.ttLib import TTFont

        with TTFont(self.path, fontNumber=0, lazy=True) as font:
            return frozenset(map(chr, font.getBestCmap() or ()))

    @cached_property
    def letter_height(self) -> float:
        """How tall the letters look, in ems: faces of one nominal size differ by a fifth."""
        if not {"x", "H"} <= self.characters:
            return 0.62
        return -(self.glyph("x", MASTER_SIZE).top + self.glyph("H", MASTER_SIZE).top) / (2 * MASTER_SIZE)

    def glyph(self, character: str, size: int, aliased: bool = False) -> Glyph:
        return _glyph(self.path, character, size, "1" if aliased else "L")

    def centers(self, text: str, size: int, aliased: bool = False) -> tuple[list[float], float]:
        """The middle of each character, and the width of all, in ems."""
        pen, centers = 0.0, []
        for character in text:
            advance = self.glyph(character, size, aliased).advance / size
            centers.append(pen + advance / 2)
            pen += advance
        return centers, pen

    def line(self, text: str, size: int, centers: list[float], like: str = "", aliased: bool = False) -> Array:
        """Draw characters at these places. The mask starts one em before the line does.

        One that replaces a character of `like` is made about as wide as that, as alignment would make it.
        """
        mask = np.zeros((round(LINE_HEIGHT * size), round((max(centers) + 2.5) * size)), np.uint8)
        baseline = round(BASELINE * size)
        for character, center, replaced in zip(text, centers, like + text[len(like) :], strict=False):
            glyph = self.glyph(character, size, aliased)
            if replaced != character and glyph.advance:
                glyph = glyph.widened(min(max(self.glyph(replaced, size).advance / glyph.advance, 0.6), 1.6) ** 0.85)
            x = max(0, round((center + 1) * size - glyph.advance / 2) + glyph.left)
            y = max(0, baseline + glyph.top)
            place = mask[y : y + glyph.mask.shape[0], x : x + glyph.mask.shape[1]]
            np.maximum(place, glyph.mask[: place.shape[0], : place.shape[1]], out=place)
        return mask


@lru_cache(maxsize=2048)
def _face(path: Path | None, size: int) -> ImageFont.FreeTypeFont:
    if path is None:
        default = ImageFont.load_default(size)
        assert isinstance(default, ImageFont.FreeTypeFont)
        return default
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=200_000)
def _glyph(path: Path | None, character: str, size: int, mode: str) -> Glyph:
    face = _face(path, size)
    left, top, right, bottom = map(int, face.getbbox(character, mode, anchor="ls"))
    image = Image.new(mode, (max(1, right - left), max(1, bottom - top)))
    ImageDraw.Draw(image).text((-left, -top), character, 255, face, anchor="ls")
    return Glyph(np.asarray(image.convert("L")), left, top, face.getlength(character, mode))
