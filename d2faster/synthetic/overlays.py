"""Things that come to lie on top of a control, and leave it what it is."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from d2faster.geometry import Array, Box, bounds
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.sprites import SpriteLook, draw_sprite

FINENESS = 3  # outlines are drawn this many times as large, and shrunk
GLOWS = (255, 255, 255), (255, 245, 170), (255, 220, 110), (190, 230, 255)
# In shares of a pointer's height, from its hot spot.
ARROW = ((0, 0), (0, 0.85), (0.2, 0.67), (0.35, 1), (0.49, 0.94), (0.35, 0.62), (0.61, 0.62))
WIDE_ARROW = ((0, 0), (0.05, 0.95), (0.3, 0.7), (0.72, 0.66))
HAND = (
    *((0.2, 0.06), (0.27, 0), (0.35, 0.06), (0.35, 0.33), (0.62, 0.36), (0.8, 0.46), (0.8, 0.75), (0.7, 1)),
    *((0.28, 1), (0, 0.58), (0.06, 0.48), (0.2, 0.58)),
)
BEAM = (
    *((0, 0), (0.4, 0), (0.4, 0.1), (0.26, 0.12), (0.26, 0.88), (0.4, 0.9), (0.4, 1), (0, 1), (0, 0.9)),
    *((0.14, 0.88), (0.14, 0.12), (0, 0.1)),
)


class Overlay(NamedTuple):
    image: Image.Image  # RGBA
    x: int  # of its top left corner on the screen
    y: int

    def lay(self, screen: Array) -> tuple[Box, Array]:
        """Draw it. Returns where it lies, and its opacity there from 0 to 1."""
        box = Box(self.x, self.y, *self.image.size).intersection(bounds(screen))
        pixels = box.moved(-self.x, -self.y).crop(np.asarray(self.image))
        opacity, below = pixels[..., 3] / np.float32(255), box.crop(screen)
        below[:] = below + opacity[..., None] * (pixels[..., :3] - below.astype(np.float32))
        return box, opacity


OverlayMaker = Callable[[Random, Box, float, Assets], Overlay]
"""From a control's box and the screen's density."""


def pointer(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    outline, height = np.array(rng.choice([ARROW, ARROW, ARROW, WIDE_ARROW, HAND, BEAM])), rng.uniform(14, 24) * density
    fill, rim = rng.choice([("white", "black"), ("white", "black"), ("black", "white")])
    image = Image.new("RGBA", (round(FINENESS * (height + 4)),) * 2)
    points = [tuple(point) for point in (FINENESS * (outline * height + 2)).tolist()]
    pen = ImageDraw.Draw(image)
    pen.polygon(points, fill)
    pen.line([*points, points[0]], rim, round(FINENESS * density * rng.uniform(0.8, 1.4)), "curve")
    spread = rng.choice([0.05, 0.4])  # a test leaves it in the middle of what it clicked
    x, y = (middle + side * rng.uniform(-spread, spread) for middle, side in zip(box.center, box[2:], strict=True))
    return Overlay(image.reduce(FINENESS), round(x) - 2, round(y) - 2)


def badge(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    side = round(min(min(box[2:]) * rng.uniform(0.25, 0.5), 24 * density)) + 2
    label = rng.choice(["", str(rng.randint(1, 9)), str(rng.randint(1, 9)), str(rng.randint(10, 99)), "!"])
    large = FINENESS * side
    image = Image.new("RGBA", (round(large * (1.35 if len(label) > 1 else 1)), large))
    red = rng.randint(200, 255), rng.randint(20, 80), rng.randint(20, 80)
    color = red if rng.random() < 0.7 else rng.choice([(30, 120, 240), (40, 180, 80), (255, 160, 0)])
    pen, rim = ImageDraw.Draw(image), rng.choice([None, "white"])
    pen.rounded_rectangle((0, 0, image.width - 1, large - 1), large // 2, color, rim, max(1, large // 14))
    pen.text((image.width / 2, large / 2), label, "white", ImageFont.load_default(0.7 * large), anchor="mm")
    image = image.reduce(FINENESS)
    across, down = (round(length * rng.uniform(0.55, 1.05)) for length in image.size)
    x = box.right - across if rng.random() < 0.85 else box.x + across - image.width
    return Overlay(image, x, box.y + down - image.height if rng.random() < 0.85 else box.bottom - down)


def particles(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    area, starry = box.padded(round(4 * density)), rng.random() < 0.6
    image = Image.new("RGBA", (2 * area.width, 2 * area.height))
    pen, size = ImageDraw.Draw(image), 2 * min(min(box[2:]) * rng.uniform(0.06, 0.24), 10 * density)
    tint = rng.choice([(255, 255, 255), (255, 250, 190), (255, 220, 90), (170, 220, 255), (255, 150, 200)])
    for _ in range(rng.randint(4, 18)):
        x, y, reach = rng.uniform(0, image.width), rng.uniform(0, image.height), size * rng.uniform(0.4, 1.2)
        radii = np.tile([reach, 0.25 * reach], 4) if starry else np.full(8, 0.5 * reach)
        angles = np.arange(8) * np.pi / 4
        corners = np.stack([x + radii * np.cos(angles), y + radii * np.sin(angles)], axis=1)
        pen.polygon(corners.ravel().tolist(), (*tint, rng.randint(170, 255)))
    return Overlay(image.reduce(2), area.x, area.y)


def glow(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    area = box.padded(round(min(box[2:]) * rng.uniform(0.1, 0.5)))
    ys, xs = np.meshgrid(np.linspace(-1, 1, area.height), np.linspace(-1, 1, area.width), indexing="ij")
    radius, ring = np.hypot(xs, ys), rng.choice([0, 0, rng.uniform(0.5, 0.75)])
    strength = (1 - np.abs(radius - ring) / (1 - ring)).clip(0, 1) ** rng.uniform(0.7, 1.5) * rng.uniform(0.25, 0.55)
    image = Image.new("RGBA", area[2:], rng.choice(GLOWS))
    image.putalpha(Image.fromarray((255 * strength).astype(np.uint8)))
    return Overlay(image, area.x, area.y)


def halo(rng: Random, box: Box, drawn: Array) -> Overlay:
    """Light that follows a sprite's outline. `drawn` marks the screen's pixels that are not scenery."""
    reach = max(2, round(min(box[2:]) * rng.uniform(0.06, 0.2)))
    inside = box.intersection(bounds(drawn))
    shape = np.pad(inside.crop(drawn).astype(np.float32), 2 * reach)
    strength = (rng.uniform(1.2, 3) * cv2.GaussianBlur(shape, (0, 0), reach)).clip(0, rng.uniform(0.6, 1))
    strength *= 1 - rng.uniform(0.7, 1) * shape
    image = Image.new("RGBA", shape.shape[::-1], rng.choice(GLOWS))
    image.putalpha(Image.fromarray((255 * strength).astype(np.uint8)))
    return Overlay(image, inside.x - 2 * reach, inside.y - 2 * reach)


def passing_sprite(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    image = draw_sprite(SpriteLook.random(rng, assets.art), assets.art, assets.icon_sets, assets.fonts["latin"])
    factor = min(box[2:]) * log_uniform(rng, 0.45, 1.4) / max(image.size)
    image = image.resize((round(image.width * factor) + 1, round(image.height * factor) + 1))
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    x, y = box.center + direction / np.abs(direction).max() * box[2:] * rng.uniform(0.33, 0.55)
    return Overlay(image, round(x - image.width / 2), round(y - image.height / 2))


def blot(rng: Random, box: Box, density: float, assets: Assets) -> Overlay:
    """A tooltip, or a pointer of an app's own: a plain shape over one end, which often hides too much."""
    width, height = round(box.width * rng.uniform(0.2, 0.85)) + 2, round(box.height * rng.uniform(1, 2)) + 2
    image, color = Image.new("RGBA", (width, height)), tuple(rng.randrange(256) for _ in range(3))
    corners = [(0, 0), (width, height * rng.uniform(0.3, 0.8)), (0, height)]
    if (kind := rng.random()) < 0.4:
        ImageDraw.Draw(image).polygon(corners, color)
    else:
        radius = min(width, height) / 2 if kind < 0.6 else 3 * density
        ImageDraw.Draw(image).rounded_rectangle((0, 0, width - 1, height - 1), radius, color)
    x = rng.choice([box.x - 1, box.x - 1, box.right + 1 - width])
    return Overlay(image, x, box.y - round((height - box.height) * rng.random()))


def caret(rng: Random, text: Box, density: float, color: tuple[int, int, int]) -> Overlay:
    """Before or after a field's text."""
    width, tall = max(1, round(density * rng.choice([1, 1, 1, 2]))), text.padded(round(rng.uniform(0, 2) * density))
    x = text.x - rng.choice([0, width, 2 * width]) if rng.random() < 0.65 else text.right
    return Overlay(Image.new("RGBA", (width, tall.height), color), x, tall.y)


def subpixel_fringes(screen: Array) -> Array:
    """As text looks when it is smoothed for a display's stripes."""
    red, green, blue = cv2.split(screen)
    kernel = np.array([[0.33, 0.67, 0]], np.float32)
    return cv2.merge([cv2.filter2D(red, -1, kernel), green, cv2.filter2D(blue, -1, kernel[:, ::-1].copy())])
