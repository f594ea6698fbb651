"""Sets of one-colour icons, each of which knows its look-alikes."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw

from d2faster.geometry import Array
from d2faster.synthetic.fonts import Font

ICON_SIZE = 64
PRIVATE_USE = 0xE000
STROKE_REACH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
MIN_VISIBLE_AREA = 40


class IconSet(ABC):
    @abstractmethod
    def draw(self) -> list[Array]:
        """Every icon, as a mask of any size."""

    @cached_property
    def masks(self) -> Array:
        """The icons, then each one's mirror image, then each one upside down."""
        icons = np.stack([_fit_square(mask) for mask in self.draw() if mask.any()])
        return np.concatenate([icons, icons[:, :, ::-1], icons[:, ::-1]])

    def __len__(self) -> int:
        return len(self.masks) // 3

    @cached_property
    def _thumbnails(self) -> Array:
        small = np.stack([cv2.resize(mask, (16, 16), interpolation=cv2.INTER_AREA) for mask in self.masks])
        rows = small.reshape(len(small), -1).astype(np.float32)
        rows -= rows.mean(axis=1, keepdims=True)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)

    def pick(self, rng: Random) -> int:
        """A random icon. Apps use plain ones, such as arrows and bars, far more than their share of a set."""
        drawn = [rng.randrange(len(self)) for _ in range(rng.choice([1, 1, 4, 12]))]
        return min(drawn, key=lambda index: np.count_nonzero(np.diff(self.masks[index] > 127)))

    def interchangeable(self, first: int, second: int) -> bool:
        """Whether two icons might pass for drawings of one: no ink or hole of either is far from the other's."""
        ink = self.masks[[first, second]] > 127
        shapes = np.concatenate([ink, ~ink]).astype(np.uint8)
        near = np.stack([cv2.dilate(shape, STROKE_REACH) for shape in shapes])
        return int((shapes > near[[1, 0, 3, 2]]).sum()) < MIN_VISIBLE_AREA

    def look_alike(self, rng: Random, index: int) -> int:
        """A visibly different icon: a flipped one, a near one or any."""
        kind = rng.random()
        flipped = (index + rng.choice([1, 2]) * len(self)) % len(self.masks)
        nearest = np.argsort(-(self._thumbnails[: len(self)] @ self._thumbnails[index]))
        start = rng.randrange(8 if kind < 0.65 else 60 if kind < 0.85 else len(self) // 2)
        options = [flipped] * (kind < 0.2) + nearest[start:].tolist()
        return next(other for other in options if not self.interchangeable(index, other))


class FontIcons(IconSet):
    """The private-use glyphs of an icon font."""

    def __init__(self, path: Path) -> None:
        self.font = Font(path)

    def draw(self) -> list[Array]:
        characters = sorted(c for c in self.font.characters if ord(c) >= PRIVATE_USE)
        return [self.font.glyph(character, ICON_SIZE).mask for character in characters]


class DoodleIcons(IconSet):
    """Strokes, rings and polygons on a grid. They need no download."""

    def draw(self) -> list[Array]:
        return [self._doodle(Random(seed)) for seed in range(400)]

    @staticmethod
    def _doodle(rng: Random) -> Array:
        image = Image.new("L", (128, 128))
        pen, width = ImageDraw.Draw(image), rng.randint(8, 14)
        for _ in range(rng.randint(2, 4)):
            points = [(rng.randrange(16, 113, 24), rng.randrange(16, 113, 24)) for _ in range(rng.randint(3, 4))]
            kind = rng.random()
            if kind < 0.55:
                pen.line(points, 255, width, "curve")
            elif kind < 0.75:
                pen.polygon(points, 255)
            else:
                radius = rng.randint(12, 44)
                x, y = (min(max(value, radius), 127 - radius) for value in points[0])
                pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=255, width=width)
        return np.asarray(image)


class ControlIcons(IconSet):
    """Checkboxes, radio buttons and switches. Each even index is off, and the next is the same one on."""

    def draw(self) -> list[Array]:
        return [self._control(Random(seed), seed % 3, on) for seed in range(30) for on in (False, True)]

    def pick(self, rng: Random) -> int:
        return rng.randrange(len(self))

    def interchangeable(self, first: int, second: int) -> bool:
        return first % 6 == second % 6  # the same control in the same state

    def look_alike(self, rng: Random, index: int) -> int:
        return index ^ 1

    @staticmethod
    def _control(rng: Random, kind: int, on: bool) -> Array:
        width, filled = rng.randint(6, 13), rng.random() < 0.6 and on
        length, radius = [(127, rng.randint(0, 30)), (127, 63), (223, 63)][kind]
        image = Image.new("L", (length + 1, 128))
        pen, mark = ImageDraw.Draw(image), 0 if filled else 255
        pen.rounded_rectangle((0, 0, length, 127), radius, 255 if filled else 0, 255, width)
        if kind == 0 and on:
            pen.line([(28, 66), (54, 92), (100, 38)], mark, 14, "curve")
        elif kind == 1 and on:
            pen.ellipse((36, 36, 91, 91), mark)
        elif kind == 2:
            pen.ellipse((20 + 96 * on, 20, 107 + 96 * on, 107), mark)
        return np.asarray(image)


class SignIcons(IconSet):
    """Bars, crosses, chevrons and dots. They show so little that each is a look-alike of the others."""

    STROKES = (
        "0242", "0242 2024", "0141 0343", "0040 0242 0444", "0044 0440", "1032 3214", "3012 1234", "0123 2341",
        "0321 2143", "0214 1440", "0242 2042 2442", "0202 2222 4242", "2020 2222 2424", "1014 3034", "0242 2020 2424",
    )  # fmt: skip

    def draw(self) -> list[Array]:
        return [self._sign(strokes, width) for strokes in self.STROKES for width in (7, 11, 17)]

    def interchangeable(self, first: int, second: int) -> bool:
        return first // 3 == second // 3

    def look_alike(self, rng: Random, index: int) -> int:
        return (index + 3 * rng.randrange(1, len(self.STROKES))) % len(self)

    @staticmethod
    def _sign(strokes: str, width: int) -> Array:
        """Each stroke is two points on a grid of five by five."""
        mask = np.zeros((128, 128), np.uint8)
        for stroke in strokes.split():
            x, y, to_x, to_y = (16 + 24 * int(digit) for digit in stroke)
            cv2.line(mask, (x, y), (to_x, to_y), (255,), width * (1 + (stroke[:2] == stroke[2:])), cv2.LINE_AA)
        return mask


def _fit_square(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect(mask)
    factor = ICON_SIZE / max(width, height)
    size = max(1, round(width * factor)), max(1, round(height * factor))
    square = np.zeros((ICON_SIZE, ICON_SIZE), np.uint8)
    left, top = (ICON_SIZE - size[0]) // 2, (ICON_SIZE - size[1]) // 2
    ink = mask[y : y + height, x : x + width]
    square[top : top + size[1], left : left + size[0]] = cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
    return square
