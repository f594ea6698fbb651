"""Changes to one shape between two captures, and what each means for the question "is it the same?"."""

from dataclasses import replace
from random import Random
from typing import Literal, NamedTuple

import cv2
import numpy as np

from d2faster.synthetic.assets import Assets
from d2faster.synthetic.glyph_twins import close_twins, similar_glyph
from d2faster.synthetic.marks import near_twin, run_on
from d2faster.synthetic.page import Bar, Icon, Picture, Shape, Sprite, Text
from d2faster.synthetic.richer_layouts import KEYS
from d2faster.synthetic.sprites import SpriteLook, draw_sprite
from d2faster.synthetic.wording import SQUARE_SCRIPTS, look_alike, random_label, unrelated

Meaning = Literal[
    "look-alike",  # another thing, though much like it
    "unlike",  # another thing, in shape or colour
    "run-on",  # its text is now part of a longer word or number
    "phrase",  # its words are now part of a longer phrase
    "pose",  # another frame of its animation
    "ink",  # text or a line symbol in another colour
    "gone",
]
MIN_VISIBLE_CHANGE = 0.09  # of a sprite's area
MIN_AMOUNT_CHANGE = 0.09


class Edit(NamedTuple):
    shape: Shape
    meaning: Meaning


def random_edit(rng: Random, shape: Shape, assets: Assets) -> Edit | None:
    """None if this try found no change that is beyond dispute."""
    kind = rng.random()
    match shape:
        case Text() | Icon() if kind < 0.05 and not shape.color.startswith("on_"):
            return Edit(replace(shape, color=rng.choice(["link", "alert"])), "ink") if shape.color == "text" else None
        case Text():
            return _text_edit(rng, shape, assets)
        case Icon() | Sprite() if kind < 0.1:
            return Edit(replace(shape, size=0.01), "gone")
        case Icon():
            return Edit(replace(shape, index=shape.icons.look_alike(rng, shape.index)), "look-alike")
        case Picture():
            return Edit(replace(shape, seed=rng.getrandbits(32)), "unlike")
        case Sprite():
            return _sprite_edit(rng, shape, assets)
        case Bar():
            amount = rng.choice(
                [0, 0, 1, rng.uniform(0.05, 1), rng.uniform(0.4, 0.9), shape.amount + rng.uniform(-0.25, 0.25)]
            )
            distinct = 0 <= amount <= 1 and abs(amount - shape.amount) >= MIN_AMOUNT_CHANGE
            return Edit(replace(shape, amount=amount), "look-alike") if distinct else None
    return None


def _text_edit(rng: Random, text: Text, assets: Assets) -> Edit | None:
    kind, label = rng.random(), text.label
    meaning: Meaning = "look-alike"
    if len(label) == 1 and label in KEYS:
        other: str | None = rng.choice(KEYS.replace(label, ""))
    elif kind < 0.13:
        before, after = run_on(rng, label, text.script)
        other, meaning = before + label + after, "run-on"
        if not (label[0] if before else label[-1]).isalnum():
            return None
    elif kind < 0.23:
        word = random_label(rng, text.script, assets.words, 1)[:5]
        other, meaning = rng.choice([f"{label} {word}", f"{word} {label}"]), "phrase"
    elif kind < 0.29:  # of the same length, so that its frame and its neighbours still fit
        other, meaning = unrelated(rng, label, text.script), "unlike"
    elif text.script in SQUARE_SCRIPTS and kind < (0.9 if text.script == "chinese" else 0.5):
        close = [at for at, character in enumerate(label) if character in close_twins(text.script, assets)]
        at = rng.choice(close or range(len(label)))
        other = label[:at] + similar_glyph(rng, label[at], text.script, assets) + label[at + 1 :]
    else:
        other = (near_twin(rng, label, text.script) if kind < 0.8 else None) or look_alike(rng, label, text.script)
    if not other or other.lower() == label.lower() or not text.font.characters.issuperset(other):
        return None
    return Edit(replace(text, label=other), meaning)


def _sprite_edit(rng: Random, sprite: Sprite, assets: Assets) -> Edit | None:
    kind, look = rng.random(), sprite.look
    meaning: Meaning = "unlike"
    if look.kind == "spinner" and kind < 0.2:
        icons = rng.choice(assets.icon_sets)
        return Edit(Icon(icons, icons.pick(rng), sprite.size, sprite.x, sprite.y), "unlike")
    if look.kind == "spinner" and kind < 0.4:
        return Edit(replace(sprite, look=look._replace(variant=1)), "unlike")
    if look.kind == "spinner" or (kind < 0.12 and look.kind == "art"):
        return Edit(replace(sprite, look=look._replace(pose=rng.randint(1, 99))), "pose")
    if kind < 0.6 or look.kind == "light":
        other = look._replace(color=rng.choice(look.colors))
    elif kind < 0.92:
        other, meaning = look._replace(variant=rng.randint(1, 4)), "look-alike"
    else:
        other = SpriteLook.random(rng, assets.art)
    least = MIN_VISIBLE_CHANGE if look.kind == "art" or other.kind != look.kind else 0.004
    return Edit(replace(sprite, look=other), meaning) if sprite_difference(look, other, assets) >= least else None


def sprite_difference(first: SpriteLook, second: SpriteLook, assets: Assets) -> float:
    """The share of their area in which two sprites plainly differ."""
    images = (draw_sprite(look, assets.art, assets.icon_sets, assets.fonts["latin"]) for look in (first, second))
    one, other = (np.asarray(image.resize((32, 32)).convert("RGBa")) for image in images)
    shown = np.maximum(one[..., 3], other[..., 3]) > 127
    return float((cv2.absdiff(one, other).max(axis=2) > 55).sum() / max(1, shown.sum()))
