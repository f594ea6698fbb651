"""Whether a thing that moves could be a template in another phase. No model takes part."""

from functools import cached_property

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, rotation, translation
from d2faster.images import to_grey
from d2faster.resampling import rescale, resize, warp

INK = 0.15  # of the greatest difference from the ground
SIDE, MARGIN = 24, 1.25  # pixels of a turned copy, and that to the diameter of its ink
TURNS = range(0, 360, 20)  # degrees
SIZES = np.geomspace(0.5, 2.4, 15)  # of its diameter to the patch that changed, which may be a part or a whole path
MAX_OBLONGNESS = 4.5  # a longer template is more than a thing that turns
MIN_CORRELATION = 0.86  # spinners reach 0.9 with themselves, and 0.83 with other symbols
STILL_HEIGHT, MIN_STILL_VARIANCE = 24, 0.3  # pixels; of the whole template's
COLOR_BINS = 5  # for each channel
MIN_KEPT_COLORS = 0.75


class Turning:
    """A template at every angle, in any size, colours and strength."""

    def __init__(self, template: Array) -> None:
        grey = to_grey(template).astype(np.float32)
        self._ink = np.abs(grey - np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))

    def is_at(self, screen: Array, patch: Box) -> bool:
        """Whether it correlates with what an RGB screen shows around a patch that changed."""
        for diameter in SIZES * max(patch[2:]) if self._copies else ():
            reach = round(max(MARGIN * diameter - min(patch[2:]), 0) / 2 + diameter / 3)
            around = to_grey(patch.padded(reach).intersection(bounds(screen)).crop(screen))
            factor = SIDE / (MARGIN * diameter)
            if factor > 3 or min(factor * side for side in around.shape) < SIDE:
                continue
            seen = _softened(rescale(around, factor)[0].astype(np.float32))
            if any(_correlation(seen, copy) >= MIN_CORRELATION for copy in self._copies):
                return True
        return False

    @cached_property
    def _copies(self) -> list[Array]:
        points = cv2.findNonZero((self._ink > INK * self._ink.max()).astype(np.uint8))
        if points is None or max(size := cv2.boundingRect(points)[2:]) > MAX_OBLONGNESS * min(size):
            return []
        center, radius = cv2.minEnclosingCircle(points)
        factor = SIDE / (MARGIN * (2 * radius + 1))
        ink, to_small = rescale(np.pad(self._ink, 1), min(1, 2 * factor))
        to_ink = to_small @ translation(*np.add(center, 1)) @ np.diag([1 / factor, 1 / factor, 1])
        views = (to_ink @ rotation(turn) @ translation(-(SIDE - 1) / 2, -(SIDE - 1) / 2) for turn in TURNS)
        return [_softened(warp(np.pad(ink, 1), translation(1, 1) @ view, (SIDE, SIDE))) for view in views]


def agrees_where_still(template: Array, crop: Array, moved: Box) -> bool:
    """Whether an RGB crop shows the template outside one box, as words do beside a spinner."""
    size = max(1, round(STILL_HEIGHT * template.shape[1] / len(template))), STILL_HEIGHT
    wanted, seen = (_softened(resize(to_grey(one), size).astype(np.float32)) for one in (template, crop))
    still = np.ones(wanted.shape, bool)
    moved.scaled(STILL_HEIGHT / len(crop)).padded(2).intersection(bounds(still)).crop(still)[:] = False
    if not still.any() or wanted[still].var() * still.mean() <= MIN_STILL_VARIANCE * wanted.var():
        return False
    return bool(seen[still].std() > 1 and abs(np.corrcoef(wanted[still], seen[still])[0, 1]) >= MIN_CORRELATION)


def keeps_its_colors(before: Array, after: Array) -> bool:
    """Whether an RGB crop still has most of its colours, in any arrangement. Its present ground does not count."""
    first, second = (
        cv2.calcHist([np.ascontiguousarray(crop)], [0, 1, 2], None, [COLOR_BINS] * 3, [0, 256] * 3).ravel()
        for crop in (before, after)
    )
    first[second.argmax()] = 0
    return bool(np.minimum(first, second).sum() > MIN_KEPT_COLORS * first.sum())


def _softened(grey: Array) -> Array:
    return cv2.GaussianBlur(grey, (0, 0), 0.8)


def _correlation(seen: Array, copy: Array) -> float:
    """The best anywhere, of either sign. A faint ramp lets a blank place correlate with nothing."""
    faint = np.linspace(0, 4, seen.shape[1], dtype=np.float32)
    return float(np.abs(cv2.matchTemplate(seen + faint, copy, cv2.TM_CCOEFF_NORMED)).max())
