"""Game pieces, emoji and lights, each with its relatives: other colours, other emblems and other poses."""

import colorsys
import math
from collections.abc import Callable
from functools import lru_cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from d2faster.geometry import Array, Point
from d2faster.synthetic.art import Art
from d2faster.synthetic.chance import array_rng
from d2faster.synthetic.fonts import MASTER_SIZE, Font
from d2faster.synthetic.icons import IconSet

SIDE = 96  # pixels of a drawn piece
HUES = (0, 28, 55, 120, 180, 222, 275, 320)  # degrees; the colours that games tell their pieces apart by
ORANGE, YELLOW, WHITE, BLACK = 1, 2, len(HUES), len(HUES) + 1
KINDS = {
    "art": 11,
    "flat": 4,
    "ball": 2,
    "gem": 1.5,
    "brick": 1.6,
    "token": 2,
    "figure": 1.5,
    "card": 3,
    "spinner": 2.5,
}
CHESSMEN, SUITS = "♔♕♖♗♘♙", "♥♦♠♣"
RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")


class SpriteLook(NamedTuple):
    kind: str  # one of KINDS, or "light"
    seed: int  # settles its design
    color: int = 0  # an index into HUES, WHITE or BLACK. Art is turned by that hue.
    variant: int = 0  # another member of its family
    pose: int = 0  # another frame of its animation
    stretch: float = 1  # of its width against its height, as of a sword or a flagpole

    @classmethod
    def random(cls, rng: Random, art: Art, kind: str | None = None) -> "SpriteLook":
        kinds = {name: share for name, share in KINDS.items() if name != "art" or len(art)}
        kind = kind or rng.choices(list(kinds), list(kinds.values()))[0]
        look = cls(kind, rng.getrandbits(32))
        return look._replace(color=rng.choice(look.colors) if kind != "art" or rng.random() < 0.2 else 0)

    @property
    def colors(self) -> list[int]:
        """Those that it comes in."""
        match self.kind:
            case "art" | "spinner":
                return list(range(len(HUES)))
            case "figure" if self.seed % 4:
                return [WHITE, BLACK]
            case "card":
                return [0, BLACK]
            case "light":
                return [0, 0, 1, 2, 3, 3, 5, 6]
            case "ball" | "token" if self.seed % 3 == 0:  # coins and medals
                return [ORANGE, ORANGE, YELLOW, YELLOW, WHITE]
        return list(range(BLACK + 1))


def draw_sprite(look: SpriteLook, art: Art, icon_sets: list[IconSet], fonts: list[Font]) -> Image.Image:
    """RGBA."""
    rng = Random(look.seed)
    if (symbols := {"figure": CHESSMEN, "card": SUITS}.get(look.kind)) and rng.random() < 0.6:
        fonts = [font for font in fonts if font.characters.issuperset(symbols)] or fonts
    return _sprite(look, art, rng.choice(icon_sets), rng.choice(fonts))


@lru_cache(maxsize=1024)
def _sprite(look: SpriteLook, art: Art, icons: IconSet, font: Font) -> Image.Image:
    if look.kind == "art":
        pixels = turned_hue(np.asarray(art.draw(look.seed + look.variant)), HUES[look.color], Random(look.seed))
    else:
        pixels = _Piece(look, icons, font).draw()
    if look.pose and look.kind != "spinner":
        pixels = _posed(pixels, Random(look.seed + look.pose))
    image = Image.fromarray(pixels)
    return image.resize((round(image.width * max(1, look.stretch)), round(image.height / min(1, look.stretch))))


def turned_hue(pixels: Array, degrees: float, rng: Random) -> Array:
    """All of it, or only the parts in its main colour, as teams' flags and shirts differ."""
    if not degrees:
        return pixels
    hsv = cv2.cvtColor(np.ascontiguousarray(pixels[..., :3]), cv2.COLOR_RGB2HSV_FULL)
    hue, chosen = hsv[..., 0], np.ones(pixels.shape[:2], bool)
    if rng.random() < 0.4:
        vividness = hsv[..., 1] * (pixels[..., 3] > 127)
        main = np.bincount(hue.ravel().astype(int) // 16, vividness.ravel()).argmax() * 16 + 8
        chosen = np.abs((hue - np.uint8(main)).view(np.int8).astype(int)) < 28
    hue[chosen] += np.uint8(degrees * 256 / 360)
    return np.dstack([cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), pixels[..., 3]])


def _posed(pixels: Array, rng: Random) -> Array:
    """Bent smoothly, and most at one end, as legs move under a body."""
    reaches = np.linspace(0.2, 1.2, 4)[:: rng.choice([1, 1, -1]), None, None]
    return bent(pixels, array_rng(rng).normal(0, 0.09, (4, 4, 2)) * reaches)


def bent(pixels: Array, moves: Array) -> Array:
    """`moves` are a coarse grid of (x, y), in shares of the image's size."""
    height, width = pixels.shape[:2]
    places = cv2.resize(moves, (width, height), interpolation=cv2.INTER_CUBIC) * (width, height)
    map_y, map_x = (np.indices((height, width)) + places.transpose(2, 0, 1)[::-1]).astype(np.float32)
    return cv2.remap(pixels, map_x, map_y, cv2.INTER_LINEAR)


def _filled(shape: Array) -> Array:
    """A smooth mask of all that lies within a shape's outline."""
    contours = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return cv2.blur(cv2.drawContours(np.zeros(shape.shape, np.float32), contours, -1, (1,), -1), (2, 2))


class _Piece:
    """Layers of colour through masks. Its design follows from the seed alone, so relatives differ in one thing."""

    def __init__(self, look: SpriteLook, icons: IconSet, font: Font) -> None:
        self.look, self.icons, self.font, self.rng = look, icons, font, Random(look.seed)
        self.pixels = np.zeros((SIDE, SIDE, 4), np.float32)
        self.ys, self.xs = (np.indices((SIDE, SIDE), np.float32) + 0.5) * 2 / SIDE - 1
        turn, saturation, value = self.rng.uniform(-8, 8), self.rng.uniform(0.6, 1), self.rng.uniform(0.7, 1)
        if look.color == ORANGE and look.seed % 2:  # bronze, or wood
            saturation, value = 0.7 * saturation, 0.78 * value
        if look.color < WHITE:
            self.color = np.array(colorsys.hsv_to_rgb((HUES[look.color] + turn) / 360 % 1, saturation, value))
        else:
            self.color = np.full(3, 0.75 + value / 4 if look.color == WHITE else 0.8 * (1.05 - saturation))

    def draw(self) -> Array:
        drawing: Callable[[], None] = getattr(self, self.look.kind)
        drawing()
        alpha = self.pixels[..., 3:]
        pixels = np.dstack([self.pixels[..., :3] / np.maximum(alpha, 1e-3), alpha])
        x, y, width, height = cv2.boundingRect((alpha > 0.1).astype(np.uint8))
        return np.rint(255 * pixels[y : y + max(1, height), x : x + max(1, width)].clip(0, 1)).astype(np.uint8)

    def lay(self, mask: Array, color: Array | float, light: Array | float = 1) -> None:
        """`light` below 1 darkens the colour, and above 1 takes it towards white."""
        light = np.asarray(light, np.float32)[..., None]
        lit = color * np.minimum(light, 1) + (1 - color) * np.maximum(light - 1, 0) * np.ones(3, np.float32)
        self.pixels *= 1 - mask[..., None]
        self.pixels[..., :3] += mask[..., None] * lit
        self.pixels[..., 3] += mask

    def within(self, distance: Array) -> Array:
        """A smooth mask of where a distance is negative."""
        return (0.5 - distance * SIDE / 2).clip(0, 1)

    def body(self, distance: Array, light: Array | float) -> None:
        if self.rng.random() < 0.6:
            self.lay(self.within(distance), self.color, self.rng.choice([0.1, 0.5, 0.5, 1.8]))
            distance = distance + self.rng.uniform(0.03, 0.1)
        self.lay(self.within(distance), self.color, light)

    def rounded(self, across: float, down: float, radius: float, middle: Point = (0, 0)) -> Array:
        x, y = np.abs(self.xs - middle[0]) - across + radius, np.abs(self.ys - middle[1]) - down + radius
        return np.hypot(np.maximum(x, 0), np.maximum(y, 0)) + np.minimum(np.maximum(x, y), 0) - radius

    def stamp(self, mask: Array, size: float, x: float = 0, y: float = 0) -> Array:
        """An 8-bit mask, scaled so that its longer side is this share of the piece's."""
        left, top, width, height = cv2.boundingRect(mask)
        factor = size * SIDE / max(width, height, 1)
        small = cv2.resize(mask, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else 1)
        shift = (1 + x) * SIDE / 2 - factor * (left + width / 2), (1 + y) * SIDE / 2 - factor * (top + height / 2)
        return cv2.warpAffine(small, np.array([[1, 0, shift[0]], [0, 1, shift[1]]]), (SIDE, SIDE)) / np.float32(255)

    def symbol(self, variant: int) -> Array:
        index = self.icons.pick(self.rng)
        return self.icons.masks[self.icons.look_alike(Random(variant), index) if variant else index]

    def lettering(self, text: str) -> Array:
        return self.font.line(text, MASTER_SIZE, self.font.centers(text, MASTER_SIZE)[0])

    def emblem(self, size: float) -> None:
        ink = self.rng.choice([1.0, 1.0, 0.1]) if self.look.color < WHITE else float(self.look.color == BLACK)
        if self.rng.random() < 0.35:
            number = (self.rng.randrange(10) + self.look.variant) % 10
            self.lay(self.stamp(self.lettering(f"{number}{self.rng.choice(['', '', '0', '00'])}"), size), ink)
        else:
            self.lay(self.stamp(self.symbol(self.look.variant), size), ink)

    def gloss(self) -> None:
        x, y, size = self.rng.uniform(-0.45, 0.3), self.rng.uniform(-0.5, -0.3), self.rng.uniform(0.1, 0.3)
        spot = (1 - np.hypot(self.xs - x, 1.3 * (self.ys - y)) / size) * self.rng.choice([1, 2, 10])
        self.lay(spot.clip(0, 1) * self.pixels[..., 3] * self.rng.choice([0, 0.5, 0.9]), 1.0)

    def flat(self) -> None:
        """Vector art of few colours and no outline, so that nearly all its contrast is with the scenery."""
        rng = Random(self.look.seed + self.look.variant)
        across, down = rng.sample([0.98, rng.choice([0.98, rng.uniform(0.25, 0.9)])], 2)
        turn, lobes = np.arctan2(self.ys, self.xs) + rng.uniform(0, math.tau), rng.randint(2, 10)
        depth = rng.uniform(0.2, 0.7) / lobes
        blob = np.hypot(self.xs / across, self.ys / down) - 1 + depth * (1 + np.cos(lobes * turn))
        bars = (self._bar(rng, 0.98) for _ in range(rng.randint(2, 5)))
        outline = rng.choice([blob, blob, self.rounded(across, down, rng.uniform(0, 0.25)), np.minimum.reduce([*bars])])
        self.color += self.rng.choice([0, 0, 0.3, 0.6]) * (self.rng.uniform(0.4, 0.7) - self.color)  # muted
        self.lay(body := self.within(outline), self.color)
        if rng.random() < 0.5:
            self.lay(self.within(outline + rng.uniform(0.05, 0.4)), self.color, rng.uniform(0.85, 1.25))
        for _ in range(rng.randrange(4)):
            color = rng.choice([self.color, self.color, np.roll(self.color, 1), np.full(3, 0.3), np.full(3, 0.8)])
            self.lay(body * self.within(self._bar(rng, 0.5)), color, rng.choice([0.75, 0.85, 1.2]))

    def _bar(self, rng: Random, longest: float) -> Array:
        """The distance from a rounded bar, somewhere on the piece."""
        across, down = rng.sample([rng.uniform(0.6, 1) * longest, rng.uniform(0.08, 0.3)], 2)
        x, y = (rng.uniform(-1, 1) * min(0.6, 0.98 - reach) for reach in (across, down))
        return self.rounded(across, down, rng.random() * min(across, down), (x, y))

    def ball(self) -> None:
        relief = self.rng.choice([0, 0.3, 0.6]) * (0.7 - np.hypot(self.xs + 0.3, self.ys + 0.35))
        self.body(np.hypot(self.xs, self.ys) - 0.98, 1 + relief)
        has_emblem = self.rng.random() < 0.35
        self.gloss()
        if has_emblem or self.look.variant:
            self.emblem(0.5)

    def light(self) -> None:
        self.body(self.rounded(0.98, 0.98, self.rng.choice([0.98, 0.98, 0.98, 0.2])), 1)

    def gem(self) -> None:
        sides = (3, 4, 5, 6, 8)[(self.rng.randrange(5) + self.look.variant) % 5]
        angles = self.rng.choice([0, math.pi / sides]) + 2 * math.pi * np.arange(sides) / sides
        reaches = self.xs[..., None] * np.sin(angles) + self.ys[..., None] * np.cos(angles)
        reach, radius = reaches.max(axis=2), 0.98 * math.cos(math.pi / sides)
        facets = (1 + self.rng.uniform(0.15, 0.5) * np.cos(angles - self.rng.uniform(2, 4.5)))[reaches.argmax(axis=2)]
        self.body(reach - radius, np.where(reach < self.rng.uniform(0, 0.7) * radius, 1.1, facets))
        self.gloss()

    def brick(self) -> None:
        down, depth = self.rng.choice([0.98, self.rng.uniform(0.4, 0.6)]), self.rng.uniform(0.06, 0.25)
        distance = self.rounded(0.98, down, self.rng.choice([0.01, 0.1, 0.3]))
        upper = np.where(np.abs(self.xs) - 0.98 > np.abs(self.ys) - down, self.xs, self.ys) < 0
        face = 1 - self.rng.uniform(0, 0.3) * self.ys
        self.body(distance, np.where(distance > -depth, np.where(upper, 1.4, 0.6), face))
        if self.look.variant:
            self.emblem(0.7 * down)

    def token(self) -> None:
        down = self.rng.choice([0.98, 0.98, 0.55])
        self.body(self.rounded(0.98, down, down * self.rng.choice([0.4, 1])), 1 - self.rng.uniform(0, 0.35) * self.ys)
        self.pixels *= self.rng.choice([1, 1, self.rng.uniform(0.5, 0.85)])  # scenery shows through, as in a bubble
        self.emblem(self.rng.uniform(0.5, 0.65) * down**0.5)

    def figure(self) -> None:
        """A chessman: its two sides are each other's opposite."""
        if self.font.characters.issuperset(CHESSMEN) or self.rng.random() < 0.35:
            lines, solid = self._chessman()
        else:
            symbol = self.stamp(self.symbol(self.look.variant), 0.88)
            # A base and closed gaps keep it from being a line symbol, whose colour would be free.
            shape = cv2.morphologyEx((symbol > 0.5).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8))
            shape[(np.abs(self.ys - 0.45) < 0.4) & (np.abs(self.xs) < 0.1 + 0.7 * self.ys**2)] = 1
            width = self.rng.choice([2, 3, 4])
            lines, solid = cv2.morphologyEx(symbol, cv2.MORPH_GRADIENT, np.ones((width, width))), _filled(shape)
        reach = self.rng.choice([3, 5, 7, 9])
        outline = cv2.dilate(solid, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
        dark, light_rim, light_lines = self.look.color == BLACK, self.rng.random() < 0.2, self.rng.random() < 0.4
        self.lay(outline, 0.9 if dark and light_rim else 0.03)
        self.lay(solid, self.color)
        self.lay(lines * (solid > 0.99), 0.85 if dark and light_lines else 0.03)

    def _chessman(self) -> tuple[Array, Array]:
        """Its lines, and all that they enclose. Without a font that has chessmen, it is turned as on a lathe."""
        if self.font.characters.issuperset(CHESSMEN):
            lines = self.stamp(self.lettering(CHESSMEN[(self.rng.randrange(6) + self.look.variant) % 6]), 0.88)
            return lines, _filled(cv2.morphologyEx((lines > 0.3).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3))))
        rng = Random(self.look.seed + self.look.variant)
        radii = [0, *(rng.uniform(0.1, 0.5) for _ in range(5)), 0.6, 0.65]
        shape = (np.abs(self.xs) < np.interp(self.ys, np.linspace(-0.85, 0.85, 8), radii)) & (self.ys < 0.85)
        rings = sum(self.within(np.abs(self.ys - rng.uniform(-0.4, 0.7)) - 0.025) for _ in range(rng.randrange(4)))
        return np.minimum(rings + np.zeros_like(self.xs), 1), _filled(shape.astype(np.uint8))

    def card(self) -> None:
        """An odd variant has the next rank, and an even one another suit."""
        rank = (self.rng.randrange(len(RANKS)) + self.look.variant % 2) % len(RANKS)
        if self.font.characters.issuperset(SUITS):
            other = bool(self.look.variant) and not self.look.variant % 2
            suit = self.lettering(SUITS[2 * (self.look.color == BLACK) + (self.rng.randrange(2) ^ other)])
        else:
            suit = self.symbol(0 if self.look.variant % 2 else self.look.variant)
        self.lay(self.within(self.rounded(0.68, 0.98, 0.1)), 0.2)
        self.lay(self.within(self.rounded(0.66, 0.96, 0.09)), 1.0)
        corner = self.stamp(self.lettering(RANKS[rank]), 0.15, -0.48, -0.75) + self.stamp(suit, 0.13, -0.48, -0.43)
        if self.rng.random() < 0.5:  # only its top shows from under the next of a pile
            self.lay(np.roll(corner, SIDE // 2, axis=1) * self.rng.randrange(2) + corner, self.color)
            shown = Random(self.look.seed + self.look.variant).uniform(0.27, 0.38)  # piles are spread unevenly
            self.pixels[round(SIDE * shown) :] = 0
            return
        self.lay((corner + corner[::-1, ::-1]).clip(0, 1), self.color)
        places = [(x, y) for y in (-0.6, 0.6, -0.2, 0.2) for x in (-0.2, 0.2)] + [(0, -0.4), (0, 0.4)]
        pips = [(0, 0)] if not 0 < rank < 10 else places[: (rank + 1) // 2 * 2] + [(0, 0)] * (1 - rank % 2)
        for place in pips:
            self.lay(self.stamp(suit, 0.35 if len(pips) == 1 else 0.15, *place), self.color)

    def spinner(self) -> None:
        spokes, width, arc = self.rng.choice([0, 0, 8, 12]), self.rng.uniform(0.07, 0.2), self.rng.uniform(0.25, 0.8)
        angle = np.arctan2(self.ys, self.xs) / (2 * math.pi)
        phase = (angle + Random(self.look.seed + self.look.pose).random()) % 1
        ring = self.within(np.abs(np.hypot(self.xs, self.ys) - 0.98 + width) - width)
        if self.look.variant:  # a plain ring, as of a radio button
            self.lay(ring, self.rng.choice([0.2, 0.45]))
            return
        if spokes:
            ring *= np.abs(angle * spokes % 1 - 0.5) < 0.25
        faint = self.rng.choice([0, 0.2])
        if not spokes and self.rng.random() < 0.4:
            self.lay(ring * 0.35, 0.55)  # its track
        strength = 0.15 + 0.85 * phase if spokes or self.rng.random() < 0.3 else np.where(phase < arc, 1, faint)
        self.lay(ring * strength, self.color if self.rng.random() < 0.6 else 0.45)
