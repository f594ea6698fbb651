"""Cuts training crops out of screen pairs, the way the locator meets them."""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.images import to_grey, to_rgb
from d2faster.models.header import VERIFIER_STRIDE
from d2faster.resampling import cut, isolate, rescale
from d2faster.synthetic.chance import array_rng, log_uniform
from d2faster.synthetic.pairs import ScreenPair

MATCHING_CROP, PICTURE_CROP = (96, 64), (64, 64)
VERIFYING_CROP = 88, 48
CROPS_PER_PAIR = 32
MATCHING_DENSITIES, SEARCH_DENSITIES, PICTURE_DENSITIES = (0.75, 2.2), (0.65, 1.7), (0.45, 1.5)  # pixels for each dp
FRAGMENT_SHARE = 0.3  # of pictures: cut anywhere, through strokes and scenery


class MatchingCrop(NamedTuple):
    first: Array
    second: Array
    homography: Array  # from the first's points to the second's
    origin: Array  # where the second lies on its screen, so that overlapping crops can be told


class PictureCrop(NamedTuple):
    """A `MatchingCrop` in colour."""

    first: Array
    second: Array
    homography: Array
    origin: Array
    inside: Array  # for each pixel of the first: whether it is the template's, and no repeated edge


class VerifyingCrop(NamedTuple):
    template: Array
    same: Array
    other: Array  # a look-alike
    changed: Array  # for each cell: 1 where `other` differs, 0 where it does not, -1 where that is unclear


def matching_crops(
    rng: Random, pair: ScreenPair, densities: tuple[float, float] = MATCHING_DENSITIES
) -> Iterator[MatchingCrop]:
    """Crops of the second screen, each with a template at a slightly wrong scale and angle."""
    views = _Views(pair, log_uniform(rng, *densities))
    second = views.of_second(pair.second)
    for box in views.pick(rng):
        window = _window_at(rng, _point_in(rng, box), MATCHING_CROP, second)
        error = _misalignment(rng, MATCHING_CROP, shift=2, scale=0.075, turn=rng.choice([0, 0, 0.5, 5]))
        to_second = translation(*window[:2]) @ error
        first, crop = views.template(to_second, MATCHING_CROP), cut(second, window)
        if rng.random() < 0.6:
            inside = Box.around(transform_points(np.linalg.inv(to_second), views.loosely(rng, box).corners))
            if (inside := inside.intersection(bounds(first))).area:
                first = isolate(first, inside)
        yield MatchingCrop(first, crop, error.astype(np.float32), np.array(window[:2], np.float32))


def picture_crops(rng: Random, pair: ScreenPair) -> Iterator[PictureCrop]:
    """Like `matching_crops`, in colour, with templates that are cut tightly or carelessly."""
    views = _Views(pair, log_uniform(rng, *PICTURE_DENSITIES), to_rgb)
    second = views.of_second(pair.second)
    for box in views.pick(rng):
        if rng.random() < FRAGMENT_SHARE:
            size = round(log_uniform(rng, 14, 60)), round(log_uniform(rng, 14, 48))
            box = Box.window(np.add(_point_in(rng, box), array_rng(rng).normal(0, 8, 2)), size, second)
        elif rng.random() < 0.7:
            box = views.loosely(rng, box)
        window = _window_at(rng, _point_in(rng, box), PICTURE_CROP, second)
        error = _misalignment(rng, PICTURE_CROP, shift=2, scale=0.075, turn=rng.choice([0, 0, 0.5, 3]))
        to_second = translation(*window[:2]) @ error
        first, inside = views.template(to_second, PICTURE_CROP), np.zeros(PICTURE_CROP[::-1], bool)
        own = Box.around(transform_points(np.linalg.inv(to_second), box.corners)).intersection(bounds(first))
        if own.area:
            own.crop(inside)[:] = True
            origin = np.array(window[:2], np.float32)
            yield PictureCrop(isolate(first, own), cut(second, window), error.astype(np.float32), origin, inside)


def verifying_crops(rng: Random, pair: ScreenPair) -> Iterator[VerifyingCrop]:
    """Templates, each nearly aligned with its true match and with a look-alike."""
    assert pair.look_alike is not None and pair.changes is not None
    views = _Views(pair, log_uniform(rng, 1.2, 2.1))
    second, look_alike, changes = map(views.of_second, (pair.second, pair.look_alike, pair.changes))
    for box in views.pick(rng):
        box = views.loosely(rng, box).intersection(bounds(second))
        rows, columns = np.nonzero(box.crop(changes) > 24)
        if len(rows) < 4:
            continue
        spot = rng.randrange(len(rows))
        window = _window_at(rng, (box.x + int(columns[spot]), box.y + int(rows[spot])), VERIFYING_CROP, second)
        inside = Box(box.x - window.x, box.y - window.y, *box[2:]).intersection(Box(0, 0, *VERIFYING_CROP))
        changed = _changed_cells(cut(changes, window), inside)
        if changed is None:
            continue
        roughness = rng.choice([0.4, 1, 1, 1.6])
        error = _misalignment(rng, VERIFYING_CROP, 0.45 * roughness, 0.012 * roughness, 0.3 * roughness, inside)
        template = _jiggle(rng, views.template(translation(*window[:2]) @ error, VERIFYING_CROP), 0.4 * roughness)
        same, other = cut(second, window), cut(look_alike, window)
        if rng.random() < 0.14:
            other, changed = _stray(rng, views, second, box, inside, same), np.full_like(changed, -1)
        if rng.random() < 0.15:
            _intrude(rng, inside.crop(template), same)
        template, same, other = (isolate(crop, inside) for crop in (template, same, other))
        yield VerifyingCrop(template, same, other, changed)


class _Views:
    """A pair's screens, brought to one density."""

    def __init__(self, pair: ScreenPair, density: float, convert: Callable[[Array], Array] = to_grey) -> None:
        self.density, self.factor, self.convert = density, density / pair.density, convert
        to_view = rescale(pair.second[..., 0], self.factor)[1]
        self.first, to_first = rescale(convert(pair.first), self.factor * pair.homography[0, 0])
        self.to_first = to_first @ np.linalg.inv(to_view @ pair.homography)
        self.boxes = [Box.around(transform_points(to_view, box.corners)) for box in pair.boxes]

    def of_second(self, image: Array) -> Array:
        return rescale(self.convert(image), self.factor)[0]

    def pick(self, rng: Random) -> list[Box]:
        return rng.sample(self.boxes, min(CROPS_PER_PAIR, len(self.boxes)))

    def loosely(self, rng: Random, box: Box) -> Box:
        """A box with the uneven margins that a hand leaves."""
        reach = self.density * rng.choice([2, 5, 5, 12])
        left, top, right, bottom = (rng.uniform(0.1, 1) * reach for _ in range(4))
        return Box.from_edges(box.x - left, box.y - top, box.right + right, box.bottom + bottom)

    def template(self, to_second: Array, size: tuple[int, int]) -> Array:
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP  # as sharp as a template that was never warped
        matrix = self.to_first @ to_second
        return cv2.warpPerspective(self.first, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _point_in(rng: Random, box: Box) -> tuple[float, float]:
    return rng.uniform(box.x, box.right), rng.uniform(box.y + 0.3 * box.height, box.bottom - 0.3 * box.height)


def _window_at(rng: Random, point: tuple[float, float], size: tuple[int, int], image: Array) -> Box:
    center = point[0] - size[0] * rng.uniform(-0.25, 0.25), point[1] - size[1] * rng.uniform(-0.15, 0.15)
    return Box.window(center, size, image)


def _misalignment(
    rng: Random, size: tuple[int, int], shift: float, scale: float, turn: float, about: Box | None = None
) -> Array:
    """A random homography near the identity. The arguments are standard deviations."""
    x, y = (about or Box(0, 0, *size)).center
    zoom, aspect = np.exp(rng.gauss(0, scale)), np.exp(rng.gauss(0, min(scale, 0.025)))
    shear, lean = rng.gauss(0, turn / 120), [rng.gauss(0, turn / 20_000) for _ in range(2)]
    shape = np.array([[zoom * aspect, shear, 0], [0, zoom / aspect, 0], [*lean, 1]])
    moved = translation(x + rng.gauss(0, shift), y + rng.gauss(0, shift))
    return moved @ rotation(rng.gauss(0, turn)) @ shape @ translation(-x, -y)


def _jiggle(rng: Random, crop: Array, amount: float) -> Array:
    """Move the columns a little and smoothly, as alignment leaves letters in another font."""
    height, width = crop.shape
    shifts = np.interp(np.arange(width), np.linspace(0, width, 8), array_rng(rng).normal(0, amount, 8))
    xs, ys = np.meshgrid((np.arange(width) + shifts).astype(np.float32), np.arange(height, dtype=np.float32))
    return cv2.remap(crop, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _changed_cells(changes: Array, inside: Box) -> Array | None:
    """Labels for the verifier's cells, or None if the change is too slight to insist on."""
    strength = np.zeros(changes.shape, np.float32)
    inside.crop(strength)[:] = inside.crop(changes)
    strength /= max(float(strength.max()), 60)
    # A sliver of a changed neighbour, at the very edge, proves nothing.
    if inside.padded(-2).crop(strength).sum() < 7:
        return None
    mass = cv2.blur(strength, (5, 5))[::VERIFIER_STRIDE, ::VERIFIER_STRIDE]
    near = cv2.dilate((mass > 0.02).astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.where(mass > 0.6 * mass.max(), 1, -near.astype(np.float32)).astype(np.float32)


def _stray(rng: Random, views: _Views, second: Array, box: Box, inside: Box, same: Array) -> Array:
    """What a wrong candidate looks like: the most similar place on the screen, seen at a wrong scale."""
    factor = rng.choice([log_uniform(rng, 0.55, 0.75), log_uniform(rng, 1.35, 2.2)])
    part = Box(*rng.choice(views.boxes).center, 0, 0).padded(round(70 / factor))
    second = second.copy()
    box.crop(second)[:] = second[box.y, box.x]  # the widget itself, at another size, would be a true match
    pixels = np.pad(rescale(part.intersection(bounds(second)).crop(second), factor)[0], 44, mode="edge")
    edges, wanted = (cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for image in (pixels, same))
    x, y = cv2.minMaxLoc(cv2.matchTemplate(edges, inside.crop(wanted), cv2.TM_CCOEFF_NORMED))[3]
    return cut(pixels, Box(x - inside.x, y - inside.y, *VERIFYING_CROP))


def _intrude(rng: Random, crop: Array, neighbour: Array) -> None:
    """Let a sliver of something else reach over one edge, as neighbours do in a careless crop."""
    edge = np.rot90(crop, rng.randrange(4))[: rng.randint(1, 2)]
    pattern = np.resize(neighbour[len(neighbour) // 2], edge.shape[1]).astype(np.int16)
    edge[:] = np.clip(edge + pattern - int(np.median(pattern)) + rng.choice([0, rng.randint(-90, 90)]), 0, 255)
