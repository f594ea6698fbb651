"""Finds where a template's own pixels are on the screen. No network takes part."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.geometry import Array, Box
from d2faster.images import DecodedImage, to_grey
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.query.template import TOLERANCE, is_flat

GREY_TOLERANCE = TOLERANCE + 2  # libraries round their conversions differently
MIN_GREY_CONTRAST = 16  # with less, grey would let most of the screen through the sieve
SCATTER = np.random.default_rng(0).random(1024)  # the pixels that probes are chosen from, as shares of all
SIEVES = slice(0, 8), slice(8, 64)  # of the probes
FEW_PLACES = 1 / 400  # of all; until so few are left, testing a probe everywhere is cheaper than picking them out
BAND_PIXELS = 1 << 20  # places tested at once, so that the first match of a plain colour comes soon
CHUNK = 2048  # places sieved at once


class Pattern(NamedTuple):
    """What each pixel must show. A shape of one colour on transparency would be on any area of that colour,
    so its clear pixels must differ from it."""

    pixels: Array  # H x W x 3, or H x W against a grey screen
    equal: Array  # H x W: where the screen must agree
    unequal: Array | None  # H x W: where it must not

    @classmethod
    def of(cls, template: DecodedImage, grey: bool) -> "Pattern":
        pixels, opacity = template.pixels("RGB"), template.opacity
        equal, unequal = np.ones(pixels.shape[:2], bool) if opacity is None else opacity == opacity.max(), None
        if opacity is not None and is_flat(pixels[equal]):
            pixels, unequal = np.full_like(pixels, pixels[equal][0]), opacity == opacity.min()
        return cls(to_grey(pixels) if grey else pixels, equal, unequal)

    def fits(self, shown: Array) -> bool:
        if self.unequal is not None:
            return not self.violations(shown).any()
        return cv2.norm(self.pixels, shown, cv2.NORM_INF, self.equal.view(np.uint8)) <= TOLERANCE

    def violations(self, shown: Array) -> Array:
        """Where pixels of the pattern's size, or one colour throughout, contradict it."""
        difference = cv2.absdiff(self.pixels, np.ascontiguousarray(np.broadcast_to(shown, self.pixels.shape)))
        agrees = _within(difference, np.zeros(self.pixels.shape[2:]), TOLERANCE) > 0
        return self.equal & ~agrees if self.unequal is None else np.where(agrees, self.unequal, self.equal)


class Probes(NamedTuple):
    """A few of a pattern's pixels, the most telling first."""

    rows: Array
    columns: Array
    values: Array  # N, or N x 3
    equal: Array  # N


def identical_places(template: DecodedImage, frame: Frame, near: Box | None = None) -> Iterator[Box]:
    """From the top left, but one that is exactly at `near` first. Places that mostly overlap count once.

    A tool that drops a colour profile keeps the stored numbers, so those are compared too.
    """
    exact = near and near[2:] == template.bounds[2:] and near.intersection(frame.bounds) == near
    first = near if near and exact and any(_places(template, frame.part(near))) else None
    found = first is not None
    if first:
        yield first
    for box in _places(template, frame):
        if first and 2 * abs(box.x - first.x) < box.width and 2 * abs(box.y - first.y) < box.height:
            continue
        found = True
        yield box
    if not found and (template.unconverted or frame.screen.unconverted):
        stored = Frame(frame.screen.unconverted or frame.screen, frame.area, frame.proposer)
        yield from _places(template.unconverted or template, stored)


def _places(template: DecodedImage, frame: Frame) -> Iterator[Box]:
    _, _, width, height = template.bounds
    if width > frame.area.width or height > frame.area.height:
        return
    grey = template.is_grey or frame.screen.is_grey
    pattern = Pattern.of(template, grey)
    # It has a margin above and to the left, so that a whole pattern's worth can be ruled out at the edges too.
    ruled_out = np.zeros((frame.area.height + height, frame.area.width + width), bool)
    by_corner = ruled_out[height - 1 :, width - 1 :]
    for ys, xs in _sieved(pattern, frame, by_corner):
        for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
            if by_corner[y, x]:
                continue
            box = Box(x, y, width, height)
            shown = box.crop(frame.grey) if grey else frame.crop(box)
            if pattern.fits(shown):
                by_corner[y : y + (height + 1) // 2, max(0, x - (width - 1) // 2) : x + (width + 1) // 2] = True
                yield box
                continue
            # One stray pixel rules out every place that it contradicts. Else a plain template would take ages.
            row, column = divmod(int(pattern.violations(shown).argmax()), width)
            contradicted = pattern.violations(shown[row, column])[::-1, ::-1]
            Box(x + column, y + row, width, height).crop(ruled_out)[contradicted] = True


def _sieved(pattern: Pattern, frame: Frame, ruled_out: Array) -> Iterator[tuple[Array, Array]]:
    """The ys and xs of the places that pass all probes."""
    pixels = to_grey(pattern.pixels)
    darkest, lightest, _, _ = cv2.minMaxLoc(pixels, pattern.equal.view(np.uint8))
    if pattern.pixels.ndim == 2:
        screen, tolerance = frame.grey, TOLERANCE
    elif pattern.unequal is None and lightest - darkest >= MIN_GREY_CONTRAST:
        screen, tolerance = frame.grey, GREY_TOLERANCE
    else:
        screen, tolerance, pixels = frame.rgb, TOLERANCE, pattern.pixels
    probes = _probes(pattern, pixels)
    rows, columns = (np.subtract(screen.shape[:2], pixels.shape[:2]) + 1).tolist()
    band = max(1, BAND_PIXELS // columns)
    for top in range(0, rows, band):
        passed = np.full((min(band, rows - top), columns), 255, np.uint8)
        for row, column, value, equal in zip(*(field[SIEVES[0]] for field in probes), strict=True):
            agrees = _within(Box(column, top + row, columns, len(passed)).crop(screen), value, tolerance)
            cv2.bitwise_and(passed, agrees if equal else ~agrees, passed)
            if cv2.countNonZero(passed) < FEW_PLACES * passed.size:
                break
        places = np.flatnonzero(passed.view(bool)) + top * columns
        for start in range(0, len(places), CHUNK):
            ys, xs = np.divmod(places[start : start + CHUNK], columns)
            kept = ~ruled_out[ys, xs]
            for sieve in SIEVES:
                ys, xs = ys[kept], xs[kept]
                shown = screen[ys[:, None] + probes.rows[sieve], xs[:, None] + probes.columns[sieve]]
                agrees = np.abs(shown - probes.values[sieve].astype(np.int16)) <= tolerance
                kept = ((agrees.all(axis=2) if agrees.ndim == 3 else agrees) == probes.equal[sieve]).all(axis=1)
            yield ys[kept], xs[kept]


def _probes(pattern: Pattern, pixels: Array) -> Probes:
    """The two ends of the pattern's range first, then rare values in turn with any."""
    grey = pixels if pixels.ndim == 2 else cv2.transform(pixels, np.array([[1, 2, 4]]) / 7)  # hues differ in this
    _, _, darkest, lightest = cv2.minMaxLoc(grey, pattern.equal.view(np.uint8))
    ends, levels = np.array([darkest, lightest]) @ (1, grey.shape[1]), np.asarray(grey, np.uint8).ravel()
    sample = _scattered(pattern.equal)
    rare = sample[np.argsort(np.bincount(levels[sample])[levels[sample]], kind="stable")]
    if pattern.unequal is not None:
        rare = _scattered(pattern.unequal)
        ends[1] = rare[-1]
    chosen = np.concatenate([ends, np.stack([rare, sample], axis=1).ravel()])[: SIEVES[-1].stop]
    rows, columns = np.divmod(chosen, pixels.shape[1])
    return Probes(rows, columns, pixels[rows, columns], pattern.equal[rows, columns])


def _scattered(mask: Array) -> Array:
    """The flat indices of some of its pixels, from all over it."""
    if mask.all():
        return (SCATTER * mask.size).astype(np.intp)
    marked = np.flatnonzero(mask)
    return marked[(SCATTER * len(marked)).astype(np.intp)]


def _within(image: Array, value: Array, tolerance: int) -> Array:
    """255 where every channel is this near to the value's."""
    levels = np.ravel(value).tolist()
    return cv2.inRange(image, *(tuple(level + reach for level in levels) for reach in (-tolerance, tolerance)))  # type: ignore[call-overload]
