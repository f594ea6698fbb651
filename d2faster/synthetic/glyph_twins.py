"""Which characters of a square script look most alike, as measured on a font."""

from functools import cache
from random import Random

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.fonts import MASTER_SIZE
from d2faster.synthetic.wording import ALPHABETS

NEAREST_GLYPHS = 6
CLOSE_SHARE = 0.03  # of a script's characters: those that only the length of a stroke tells from another
INDISTINGUISHABLE = "へべぺヘベペりリカ力エ工ロ口ニ二タ夕ト卜ハ八一"


def similar_glyph(rng: Random, character: str, script: str, assets: Assets) -> str:
    characters, nearest, _ = _neighbours(script, assets)
    if character not in characters:
        return character
    return characters[nearest[characters.index(character), min(rng.randrange(NEAREST_GLYPHS) for _ in range(5))]]


@cache
def close_twins(script: str, assets: Assets) -> str:
    """The characters that are nearest to another."""
    characters, _, likeness = _neighbours(script, assets)
    return "".join(characters[index] for index in np.argsort(-likeness)[: round(CLOSE_SHARE * len(characters))])


@cache
def _neighbours(script: str, assets: Assets) -> tuple[str, Array, Array]:
    """A script's N characters, the indices of each one's nearest (N x NEAREST_GLYPHS), and how near the first is."""
    characters, font = "".join(sorted(set(ALPHABETS[script]) - set(INDISTINGUISHABLE))), assets.fonts[script][0]
    masks = [font.glyph(character, MASTER_SIZE // 2).mask for character in characters]
    shapes = np.stack([cv2.resize(cv2.blur(mask, (3, 3)), (12, 12)).ravel() for mask in masks]).astype(np.float32)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-6
    likeness = shapes @ shapes.T
    np.fill_diagonal(likeness, -1)
    return characters, np.argsort(-likeness, axis=1)[:, :NEAREST_GLYPHS].copy(), likeness.max(axis=1)
