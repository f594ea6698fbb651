"""Look-ups of crops that follow no widget: part of a photo, a map or a texture, or a cut through words.

Scenery behind a sprite is free to change. Without these, so would be a template that shows nothing else.
"""

from collections.abc import Iterator
from itertools import islice
from random import Random

import cv2
import numpy as np

from d2faster.cases import Case
from d2faster.geometry import Array, Box, transform_points
from d2faster.images import to_grey
from d2faster.resampling import rescale
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.page import Scenery
from d2faster.synthetic.painting import paint
from d2faster.synthetic.richer_layouts import any_page
from d2faster.synthetic.scenery import draw_scenery
from d2faster.synthetic.sprites import SpriteLook, draw_sprite

SIZE = 400, 300  # dp
PAGE_SHARE = 0.35
ATTEMPTS = 20
MIN_DEVIATION = 8  # grey levels
TWIN_CORRELATION = 0.85


def fragment_cases(rng: Random, assets: Assets) -> Iterator[Case]:
    """A few on one screen. If that is scenery, then also other scenery and a sprite, which it lacks."""
    on_page, density = rng.random() < PAGE_SHARE, log_uniform(rng, 1, 2)
    if on_page:
        device = Device(SIZE[0], density, random_theme(rng, rng.random() < 0.3))
        source = paint(any_page(rng, assets, *SIZE), device, assets).pixels
    else:
        source = _scenery(rng, assets)
    ratio = rng.choice([1, log_uniform(rng, 0.75, 1.5)])
    screen, to_screen = rescale(source, ratio)
    if not on_page and rng.random() < 0.5:  # as another decoder shows a video
        screen = cv2.convertScaleAbs(screen, alpha=rng.uniform(0.9, 1.05), beta=rng.uniform(0, 10))
    screen = Capture.random(rng, density * ratio if on_page else 1).apply(screen)
    for box in islice(unique_boxes(rng, source), 3):
        yield Case(box.crop(source).copy(), screen, [Box.around(transform_points(to_screen, box.corners))])
    if not on_page:
        other = _scenery(rng, assets)
        absent = [box.crop(other).copy() for box in islice(unique_boxes(rng, other), 2)]
        yield from (Case(template, screen, []) for template in (*absent, _sprite(rng, assets, other)))


def _scenery(rng: Random, assets: Assets) -> Array:
    return draw_scenery(Scenery(rng.getrandbits(32)), SIZE, log_uniform(rng, 0.6, 1.6), assets)


def unique_boxes(rng: Random, screen: Array) -> Iterator[Box]:
    """They show something in their middle, and it comes up nowhere else."""
    grey = to_grey(screen)
    for _ in range(ATTEMPTS):
        width, height = round(log_uniform(rng, 30, 200)), round(log_uniform(rng, 20, 120))
        box = Box(rng.randrange(grey.shape[1] - width), rng.randrange(len(grey) - height), width, height)
        if box.padded(-min(width, height) // 5).crop(grey).std() >= MIN_DEVIATION:
            correlations = cv2.matchTemplate(grey, box.crop(grey), cv2.TM_CCOEFF_NORMED)
            cv2.ellipse(correlations, ((box.x, box.y), (width / 2, height / 2), 0), (0,), -1)
            if correlations.max() < TWIN_CORRELATION:
                yield box


def _sprite(rng: Random, assets: Assets, scenery: Array) -> Array:
    """Cut out, or on the scenery. The plainer it is, the more easily it is seen where it is not."""
    look = SpriteLook.random(rng, assets.art, rng.choice(["flat", "flat", None]))
    sprite = draw_sprite(look, assets.art, assets.icon_sets, assets.fonts["latin"])
    pixels = rescale(np.asarray(sprite), log_uniform(rng, 32, 110) / max(sprite.size))[0]
    if rng.random() < 0.4:
        return pixels
    opacity = pixels[..., 3:] / 255
    return (opacity * pixels[..., :3] + (1 - opacity) * scenery[: len(pixels), : pixels.shape[1]]).astype(np.uint8)
