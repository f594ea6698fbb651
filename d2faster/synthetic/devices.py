"""How a page is shown: size, density, colours and the system's way of drawing."""

import colorsys
from dataclasses import dataclass
from random import Random

from d2faster.geometry import Array

Color = tuple[int, int, int]
Theme = dict[str, Color]


@dataclass(frozen=True)
class Device:
    width: float  # in dp
    density: float  # pixels per dp
    theme: Theme
    hinting: bool = False  # small text snaps to the pixel grid
    other_fonts: bool = False  # the page's fonts are missing
    restyled: bool = False  # frames, paddings and stroke weights differ a little, as between releases
    keep_places: bool = False  # every character stays where the page's own font and label put it
    redrawn: bool = False  # icons are drawn a little differently
    text_scale: float = 1  # of text against all else, as a system's font size sets it
    aliased: bool = False  # font smoothing is off, as over a remote desktop
    seed: int = 0  # settles what `other_fonts` and `restyled` change


def random_theme(rng: Random, dark: bool) -> Theme:
    """Colours by role. Lines and surfaces may all but vanish, as they do in real themes."""
    tint = [rng.uniform(-8, 8) for _ in range(3)]

    def grey(level: float) -> Color:
        value = 255 * (1 - level if dark else level)
        red, green, blue = (round(min(255, max(0, value + shift))) for shift in tint)
        return red, green, blue

    paper = rng.choice([1, rng.uniform(0.9, 1), rng.uniform(0.75, 1)])
    theme = {
        "background": grey(paper),
        "surface": grey(min(1, paper + rng.uniform(-0.1, 0.1))),
        "line": grey(paper - rng.uniform(0, 0.25)),
        "faint": grey(paper - rng.uniform(0.22, 0.35)),
        "muted": grey(paper - rng.uniform(0.35, 0.6)),
        "text": grey(rng.uniform(0, 0.25)),
        "link": _hue(rng, rng.uniform(0.72, 0.85) if dark else rng.uniform(0.2, 0.36)),
        "white": (255, 255, 255),
        "black": (10, 10, 10),
        "alert": (255, 110, 100) if dark else (200, 20, 20),
    }
    if dark and rng.random() < 0.4:  # as in browsers: raised fields are lighter, and their hints stay as they were
        theme["surface"] = grey(paper - rng.uniform(0.08, 0.17))
        theme["faint"] = grey(paper - rng.uniform(0.33, 0.42))
    for index in range(3):
        accent = theme[f"accent{index}"] = _hue(rng, rng.uniform(0.25, 0.75))
        theme[f"on_accent{index}"] = (255, 255, 255) if luma(accent) < rng.uniform(120, 185) else (25, 25, 25)
    return theme


def inverted(theme: Theme, contrast: float) -> Theme:
    """A forced dark mode: lightness is turned over and hues stay, so ink flips even where its ground hardly moves."""

    def turned(color: Color) -> Color:
        levels = (127.5 + contrast * (level + 127.5 - 2 * luma(color)) for level in color)
        red, green, blue = (round(min(255, max(0, level))) for level in levels)
        return red, green, blue

    return {role: turned(color) for role, color in theme.items()}


def luma(color: Color | Array) -> float:
    return 0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2]


def _hue(rng: Random, lightness: float) -> Color:
    red, green, blue = (round(255 * c) for c in colorsys.hls_to_rgb(rng.random(), lightness, rng.uniform(0.3, 0.85)))
    return red, green, blue
