"""What hovering, selecting, focusing, disabling and a modal dialog do to pixels. Each works in place, on RGB."""

from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw

from d2faster.geometry import Array, Box, bounds
from d2faster.images import to_grey, to_rgb
from d2faster.synthetic.devices import luma


def ground_around(screen: Array, box: Box) -> Array:
    """The usual colour along a box's outline."""
    part = box.intersection(bounds(screen)).crop(screen)
    return np.median(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]), axis=0)


def disable(rng: Random, screen: Array, box: Box) -> None:
    """Faded into its ground, and perhaps grey."""
    area = box.padded(1).intersection(bounds(screen))
    part, ground = area.crop(screen), ground_around(screen, box.padded(2))
    shown = part.astype(np.float32)
    if rng.random() < 0.45:  # the ground keeps its tint
        shown = to_rgb(to_grey(part)) + ground - luma(ground)
    part[:] = (ground + rng.uniform(0.25, 0.62) * (shown - ground)).clip(0, 255)


def fade_ink(rng: Random, screen: Array, box: Box) -> None:
    """A disabled button that keeps its frame. `box` is its label's."""
    part, ground = box.intersection(bounds(screen)).crop(screen), ground_around(screen, box)
    part[:] = ground + rng.uniform(0.25, 0.5) * (part - ground)


def shade(rng: Random, screen: Array, box: Box) -> None:
    """A hovered or pressed control: its ground moves a little, and its ink stays."""
    part = box.intersection(bounds(screen)).crop(screen)
    ground = np.median(part.reshape(-1, 3), axis=0)
    step = rng.uniform(16, 45) * (-1 if ground.mean() > 200 else 1 if ground.mean() < 60 else rng.choice([-1, 1]))
    tint = np.array([rng.uniform(-12, 12) for _ in range(3)]) * rng.choice([0, 1])
    part[:] = (part + (1 - _inkiness(part, ground)) * (step + tint)).clip(0, 255)


def select(rng: Random, screen: Array, box: Box, accent: tuple[int, int, int]) -> tuple[int, ...]:
    """A selected entry: another ground, and ink that is legible on it. Returns that ground."""
    part = box.intersection(bounds(screen)).crop(screen)
    ground = np.median(part.reshape(-1, 3), axis=0)
    inverse = np.full(3, rng.uniform(110, 255) if ground.mean() < 110 else rng.uniform(0, 90))
    chosen = np.array(accent, float) if rng.random() < 0.45 and np.abs(accent - ground).max() > 60 else inverse
    ink = 255 if luma(chosen) < 145 else 0
    part[:] = chosen + _inkiness(part, ground) * (ink - chosen)
    return tuple(chosen.astype(int).tolist())


def ring(rng: Random, screen: Array, box: Box, density: float, color: tuple[int, int, int]) -> None:
    """The keyboard's focus."""
    box, width = box.padded(round(rng.uniform(-2, 2.5) * density)), max(1, round(rng.uniform(1.3, 2.5) * density))
    outline = ImageDraw.Draw(image := Image.fromarray(screen))
    radius = rng.choice([0, rng.uniform(3, 9)]) * density
    outline.rounded_rectangle((box.x, box.y, box.right - 1, box.bottom - 1), radius, outline=color, width=width)
    screen[:] = image


def dotted_ring(rng: Random, screen: Array, box: Box, density: float, color: tuple[int, int, int]) -> None:
    """The keyboard's focus, as desktop toolkits draw it inside a control."""
    part, dot = box.padded(-round(rng.uniform(1.5, 4) * density)).crop(screen), max(1, round(density))
    (rows, columns), dash = np.indices(part.shape[:2]), dot * rng.choice([1, 1, 2, 3])
    dots = (rows // dash + columns // dash) % 2 == 0
    dots[dot:-dot, dot:-dot] = False
    part[dots] = color


def underline(screen: Array, text: Box, density: float, color: tuple[int, int, int]) -> None:
    line = Box(text.x, text.y + round(0.89 * text.height), text.width, max(1, round(density)))
    line.intersection(bounds(screen)).crop(screen)[:] = color


def scrim(rng: Random, screen: Array, dialog: Box) -> None:
    """All but the dialog goes dark, or now and then pale."""
    kept = dialog.crop(screen).copy()
    veil = 255 if rng.random() < 0.12 and screen.mean() > 160 else rng.choice([0, 0, 0, 30])
    share = rng.uniform(0.5, 0.7) if veil == 255 else rng.uniform(0.28, 0.7)
    screen[:] = cv2.convertScaleAbs(screen, alpha=1 - share, beta=share * veil)
    dialog.crop(screen)[:] = kept


def _inkiness(part: Array, ground: Array) -> Array:
    """H x W x 1, from 0 on the ground to 1 on the strongest ink."""
    distance = np.abs(part - ground).sum(axis=2, keepdims=True)
    return distance / max(distance.max(), 1)
