"""What lies behind a game's sprites and labels."""

from random import Random

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.images import to_rgb
from d2faster.resampling import resize
from d2faster.synthetic.art import open_picture
from d2faster.synthetic.assets import Assets, abstract_art
from d2faster.synthetic.chance import array_rng, log_uniform
from d2faster.synthetic.page import Scenery

CANVAS = 512  # dp; scenery repeats beyond it


def draw_scenery(scenery: Scenery, size: tuple[int, int], density: float, assets: Assets) -> Array:
    """RGB pixels that show the same thing at any density."""
    rng = Random(scenery.seed)
    pattern, side = (_board(rng), 2 * scenery.tile) if scenery.tile else _pattern(rng, assets)
    # One affine map, so that repeats do not drift with rounding.
    factor = side * density / pattern.shape[1]
    if factor < 0.7:
        pattern = resize(pattern, (round(pattern.shape[1] * factor) + 1, round(len(pattern) * factor) + 1))
        factor = side * density / pattern.shape[1]
    matrix = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2]])
    return cv2.warpAffine(pattern, matrix, size, borderMode=cv2.BORDER_WRAP)


def _pattern(rng: Random, assets: Assets) -> tuple[Array, float]:
    """A picture, and its width in dp."""
    kind, noise = rng.random(), array_rng(rng)
    if kind < 0.45 and assets.backdrops:
        photo = np.asarray(open_picture(rng.choice(assets.backdrops)))[..., rng.sample(range(3), 3)]
        photo = np.roll(photo, (rng.randrange(CANVAS), rng.randrange(CANVAS)), axis=(0, 1))
        return cv2.convertScaleAbs(photo, alpha=rng.choice([1, 1, 1.3, 0.6])), log_uniform(rng, 250, 1200)
    if kind < 0.6 and assets.tiles:
        tile = np.asarray(open_picture(rng.choice(assets.tiles)))[:64, :64, rng.sample(range(3), 3)]
        return np.ascontiguousarray(tile), log_uniform(rng, 24, 110)
    if kind < 0.66:
        return _writing(rng, assets), log_uniform(rng, 200, 420)
    if kind < 0.82:
        return cv2.resize(abstract_art(rng), (CANVAS, CANVAS)), log_uniform(rng, 150, 900)
    ground, cells = noise.integers(0, 256, 3), rng.choice([2, 3, 8, 64])
    shades = (
        ground + noise.normal(0, rng.choice([0, 10, 30]), (cells, cells, 1)) + noise.normal(0, 8, (cells, cells, 3))
    )
    return cv2.resize(shades.clip(0, 255).astype(np.uint8), (256, 256), interpolation=cv2.INTER_CUBIC), CANVAS


def _writing(rng: Random, assets: Assets) -> Array:
    """A page of text, as under a floating button."""
    font, (paper, ink) = rng.choice(assets.fonts["latin"]), rng.choice([(250, 60), (250, 60), (25, 190)])
    lines = (" ".join(rng.choices(assets.words, k=20))[:70] for _ in range(12))
    mask = np.vstack([font.line(line, 24, font.centers(line, 24)[0])[:, 24:480] for line in lines])
    return to_rgb((paper + (ink - paper) / 255 * mask).astype(np.uint8))


def _board(rng: Random) -> Array:
    """Two by two squares, chequered or ruled."""
    noise = array_rng(rng)
    first = rng.choice([rng.uniform(20, 245), rng.uniform(200, 245)]) + noise.normal(0, 20, 3)
    second = first + rng.choice([0, 12, -25, -90, 80]) + rng.choice([0, 20]) * noise.normal(0, 1, 3)
    squares = np.array([[first, second], [second, first]]).clip(0, 255).astype(np.uint8)
    board = squares.repeat(64, axis=0).repeat(64, axis=1)
    if rng.random() < 0.5:
        board[::64] = board[:, ::64] = rng.choice([0, 60, 220])
    return board
