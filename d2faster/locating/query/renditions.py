"""The opaque images that a template can stand for, where its grey alone would not do.

Transparency may surround an icon, whose outline is then the thing to find. Or it may be a hole, cut to ignore
what changes, whose outline is on no screen. And edges may be only of hue.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.images import to_grey
from d2faster.resampling import fill

MIN_INNER_CONTRAST = 40  # grey levels
KEY_SHIFT = 3  # colours are keyed in 32 steps a channel
# Distances in RGB at which a colour is wholly, and no longer, one of the icon's. The loose pair keeps thin strokes
# and bears JPEG, and the tight pair clears a background of similar colours.
KEY_REACHES = (10, 90), (8, 26)
KEY_COVERAGE = 0.9
MAX_KEY_COLORS = 48
MAX_FAINT_GREY, MIN_HUE_LEAD = 40, 3  # a range of grey levels, and how many times as wide that of hue must be


@dataclass(frozen=True, eq=False)
class Rendition:
    pixels: Array  # RGB
    grey: Array
    opaque: Array | None = None  # 255 where it is compared
    holed: bool = False  # its transparent pixels are filled in, and not laid on a backdrop
    key: Array | None = None  # it is sought on the screen as seen through this table of colours

    @property
    def layers(self) -> Array:
        """RGBA."""
        layers = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2RGBA)
        if self.opaque is not None:
            layers[..., 3] = self.opaque
        return layers


def renditions(pixels: Array, opacity: Array | None) -> list[Rendition]:
    """The likeliest first. `pixels` are RGB, and already laid on a plain backdrop."""
    grey = to_grey(pixels)
    if opacity is None or opacity.min() > opacity.max() / 2:
        return [_by_hue(pixels, grey) or Rendition(pixels, grey)]
    clear = cv2.compare(opacity, 0.9 * opacity.max(), cv2.CMP_LT)
    solid, found = 255 - clear, []
    rim = np.concatenate([clear[0], clear[-1], clear[:, 0], clear[:, -1]]) > 0
    showing = np.ptp(np.percentile(grey[solid > 0], [1, 99])) >= MIN_INNER_CONTRAST
    if showing:
        filled = fill(pixels, clear)
        found.append(Rendition(filled, to_grey(filled), solid, holed=True))
    if rim.mean() > 0.5 or not showing or clear[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        backdrop = pixels.reshape(-1, 3)[opacity.argmin()]
        found.insert(0, Rendition(pixels, grey, solid))
        found += [Rendition(pixels, grey, solid, key=key) for key in _keys(pixels[solid > 0], backdrop)]
    return found


def _by_hue(pixels: Array, grey: Array) -> Rendition | None:
    """If grey hardly shows it: with its main contrast of hue added to the lightness, here and on the screen."""
    darkest, lightest, _, _ = cv2.minMaxLoc(grey)
    if lightest - darkest > MAX_FAINT_GREY:
        return None
    chromas = _chromas(pixels.reshape(-1, 3))
    axis = np.linalg.eigh(np.cov(chromas.T))[1][:, -1]
    along = chromas @ axis
    if np.ptp(along) < max(MAX_FAINT_GREY, MIN_HUE_LEAD * (lightest - darkest)):
        return None
    table, gain = _key_colors(), min(1, 128 / np.ptp(along))
    lift = gain * (_chromas(table) @ axis - (along.min() + along.max()) / 2)
    key = (table + lift[:, None]).clip(0, 255).astype(np.uint8)
    return Rendition(lifted := through_key(key, pixels), to_grey(lifted), key=key)


def _chromas(colors: Array) -> Array:
    return colors - colors.mean(axis=1, keepdims=True)


def _key_colors() -> Array:
    """The colour that each entry of a key stands for."""
    return ((np.indices((256 >> KEY_SHIFT,) * 3).reshape(3, -1).T + 0.5) * 2**KEY_SHIFT).astype(np.float32)


def _keys(colors: Array, backdrop: Array) -> list[Array]:
    """Tables that keep an icon's own colours and turn all others into its backdrop, to clear a busy screen."""
    table = _key_colors()
    counts = np.bincount(_color_index(colors), minlength=len(table))
    common = np.argsort(-counts)[:MAX_KEY_COLORS]
    palette = table[common[: 1 + np.searchsorted(np.cumsum(counts[common]), KEY_COVERAGE * len(colors))]]
    distances = np.linalg.norm(table[:, None] - palette, axis=2)
    nearest, distance = palette[distances.argmin(axis=1)], distances.min(axis=1, keepdims=True)
    shares = (np.interp(distance, reach, (1, 0)) for reach in KEY_REACHES)
    return [(kept * nearest + (1 - kept) * backdrop).astype(np.uint8) for kept in shares]


def through_key(key: Array, pixels: Array) -> Array:
    return key.take(_color_index(pixels), axis=0)


def _color_index(pixels: Array) -> Array:
    red, green, blue = np.moveaxis(pixels >> KEY_SHIFT, -1, 0).astype(np.uint16)
    bits = 8 - KEY_SHIFT
    return red << 2 * bits | green << bits | blue
