"""The fonts, icons, pictures and words that screens are drawn from."""

from functools import cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image

from d2faster.errors import D2FasterError
from d2faster.geometry import Array
from d2faster.synthetic.art import Art, open_picture
from d2faster.synthetic.chance import array_rng
from d2faster.synthetic.fonts import MASTER_SIZE, Font
from d2faster.synthetic.icons import ControlIcons, DoodleIcons, FontIcons, IconSet, SignIcons
from d2faster.synthetic.wording import ALPHABETS, SCRIPT_SHARES, UI_WORDS

FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
SUBSTITUTE_DISTANCES = (0.8, 1.1)  # between specimens: a close relative, or any face of like proportions


class Assets:
    """What a folder laid out as in data/README.md holds, or a small built-in set without one."""

    def __init__(self, folder: Path | None = None) -> None:
        fonts = [Font(path) for path in _files(folder, "fonts", FONT_SUFFIXES)]
        if folder is not None and not fonts:
            raise D2FasterError(f"{folder}: no fonts in its fonts folder; see data/README.md")
        covering = {
            script: [font for font in fonts or [Font()] if font.characters.issuperset(alphabet)]
            for script, alphabet in ALPHABETS.items()
        }
        self.fonts = {script: found for script, found in covering.items() if found}
        self.icon_sets: list[IconSet] = [*map(FontIcons, _files(folder, "icons", FONT_SUFFIXES)), DoodleIcons()]
        self.controls, self.signs = ControlIcons(), SignIcons()
        self._photos = _files(folder, "pictures", (".jpg", ".jpeg"))
        self._stickers = _files(folder, "pictures", (".png",))
        self.art = Art(_files(folder, "sprites", (".png",)) + self._stickers, _files(folder, "sprites", FONT_SUFFIXES))
        self.tiles, self.backdrops = _files(folder, "tiles", (".png",)), _files(folder, "photos", (".jpg", ".jpeg"))
        lists = [path.read_text(encoding="utf-8-sig") for path in _files(folder, "", (".txt",))]
        self.words = tuple(word for text in lists for word in text.split()) or UI_WORDS

    def random_script(self, rng: Random) -> str:
        return rng.choices(list(self.fonts), [SCRIPT_SHARES.get(script, 1) for script in self.fonts])[0]

    def substitute(self, rng: Random, font: Font, script: str) -> Font:
        """A face that a system might use in this one's place: another weight or a similar family."""
        fonts, specimen = self.fonts[script], _specimen(font, script)
        distances = np.abs(np.stack([_specimen(other, script) for other in fonts]) - specimen).sum(axis=1)
        limit = rng.choice(SUBSTITUTE_DISTANCES)
        return rng.choice([other for other, distance in zip(fonts, distances, strict=True) if distance <= limit])

    def picture(self, seed: int, size: tuple[int, int], sticker: bool) -> Image.Image:
        """An RGBA picture that depends only on the seed, at any size."""
        rng = Random(seed)
        if sticker and self._stickers:
            return open_picture(rng.choice(self._stickers)).resize(size, Image.Resampling.BICUBIC)
        if self._photos and rng.random() < 0.65:
            photo = open_picture(rng.choice(self._photos))
            width, height = (round(side * rng.uniform(0.2, 0.7)) for side in photo.size)
            x, y = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
            return photo.resize(size, Image.Resampling.BILINEAR, (x, y, x + width, y + height))
        return Image.fromarray(abstract_art(rng)).resize(size, Image.Resampling.BILINEAR).convert("RGBA")


@cache
def load_assets(folder: Path | None = None) -> Assets:
    """One shared `Assets` for each folder, since its caches take seconds to fill."""
    return Assets(folder)


def _files(folder: Path | None, part: str, suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(p for p in (folder / part).rglob("*") if p.suffix.lower() in suffixes) if folder else []


@cache
def _specimen(font: Font, script: str) -> Array:
    """A face's letter shapes and letter widths, to be compared by absolute difference."""
    text = ALPHABETS[script][:20]
    centers, length = font.centers(text, MASTER_SIZE)
    mask = font.line(text, MASTER_SIZE, centers)
    x, y, width, height = cv2.boundingRect(mask)
    small = cv2.resize(mask[y : y + height, x : x + width], (160, 12), interpolation=cv2.INTER_AREA)
    return np.concatenate([small.ravel() / small.sum(), 3 * np.diff(centers) / length])


def abstract_art(rng: Random) -> Array:
    """Smooth colours under flat shapes, like illustrations and game art."""
    arrays, cells = array_rng(rng), rng.randint(2, 8)
    art = cv2.resize(arrays.integers(0, 256, (cells, cells, 3), np.uint8), (160, 160), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.randint(4, 24)):
        color, center = arrays.integers(0, 256, 3).tolist(), arrays.integers(0, 160, 2)
        if rng.random() < 0.4:
            cv2.circle(art, center.tolist(), rng.randint(4, 36), color, rng.choice([-1, -1, 3]), cv2.LINE_AA)
        else:
            corners = center + arrays.integers(-40, 40, (rng.randint(3, 5), 2))
            cv2.fillPoly(art, [corners.astype(np.int32)], color, cv2.LINE_AA)
    return art
