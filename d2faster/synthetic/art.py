"""Coloured artwork from files: game art, application icons and emoji."""

from functools import cached_property, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from d2faster.synthetic.fonts import Font

MASTER_SIDE = 128
EMOJI_SIZE = 109  # the one size that colour bitmap fonts hold
FIRST_EMOJI, FIRST_LETTER_EMOJI, LAST_LETTER_EMOJI = 0x2300, 0x1F1E6, 0x1F1FF


class Art:
    """Pieces by number. Neighbours tend to be of one family, such as faces or a game's stones."""

    def __init__(self, pictures: list[Path], emoji_fonts: list[Path]) -> None:
        self._pictures, self._emoji_fonts = pictures, emoji_fonts

    @cached_property
    def _pieces(self) -> list[Path | tuple[Path, str]]:
        emoji = [
            (path, character)
            for path in self._emoji_fonts
            for character in sorted(Font(path).characters)
            if FIRST_EMOJI <= ord(character) < 0x1FB00 and not FIRST_LETTER_EMOJI <= ord(character) <= LAST_LETTER_EMOJI
        ]
        return [*emoji, *self._pictures]

    def __len__(self) -> int:
        return len(self._pieces)

    def draw(self, number: int) -> Image.Image:
        """RGBA, cut to what it shows."""
        piece = self._pieces[number % len(self)]
        if isinstance(piece, Path):
            image = open_picture(piece)
            if image.height >= 2 * image.width and not image.height % image.width:  # an animation's frames
                image = image.crop((0, 0, image.width, image.width))
        else:
            image = Image.new("RGBA", (2 * EMOJI_SIZE,) * 2)
            ImageDraw.Draw(image).text((8, 8), piece[1], font=_emoji_face(piece[0]), embedded_color=True)
        image = image.crop(image.getchannel("A").point(lambda alpha: 255 * (alpha > 40)).getbbox() or (0, 0, 8, 8))
        image.thumbnail((MASTER_SIDE, MASTER_SIDE))
        return image


@lru_cache(maxsize=4096)
def open_picture(path: Path) -> Image.Image:
    with Image.open(path) as image:
        image.thumbnail((640, 640))
        return image.convert("RGBA")


@lru_cache(maxsize=4)
def _emoji_face(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, EMOJI_SIZE, layout_engine=ImageFont.Layout.BASIC)
