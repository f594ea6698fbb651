"""Words to look for, in place of a crop."""

import reprlib
from collections.abc import Sequence
from functools import cached_property

from PIL import Image, ImageDraw, ImageFont

from d2faster.errors import D2FasterError
from d2faster.locating.query.template import Template

MAX_LENGTH = 1000  # characters
FONT_SIZE, LINE_HEIGHT = 16, 22  # pixels, of the words as `scale` and `offset` imagine them


class Text(Template):
    """Words, found in any font, size and colour. It serves wherever a template does, and needs the `text` extra.

    Args:
        words: Whole words or numbers. Case and punctuation count, and the amount of white space does not.
        offset: Where to tap, from the centre, in pixels as if the words were set at 16.
        name: What messages and reports call it.
    """

    def __init__(self, words: str, *, offset: Sequence[float] | None = None, name: str | None = None) -> None:
        if not isinstance(words, str) or not words.strip():
            raise D2FasterError(f"Text({reprlib.repr(words)}): expected a string with something to read")
        if len(words) > MAX_LENGTH:
            raise D2FasterError(f"Text({reprlib.repr(words)}): is longer than the limit of {MAX_LENGTH} characters")
        self.words = " ".join(words.split())
        super().__init__(_caption(self.words), offset=offset, name=name or repr(self), allow_flat=True)

    def __repr__(self) -> str:
        return f"Text({self.words!r})"

    @cached_property
    def digest(self) -> bytes:
        return repr(self).encode()


def _caption(words: str) -> Image.Image:
    """What reports show in place of a crop. It is never searched for."""
    font, shown = ImageFont.load_default(FONT_SIZE), words.encode("ascii", "replace").decode()
    picture = Image.new("RGB", (round(font.getlength(shown)) + FONT_SIZE // 2, LINE_HEIGHT), "white")
    ImageDraw.Draw(picture).text((FONT_SIZE // 4, 0), shown, "black", font)
    return picture
