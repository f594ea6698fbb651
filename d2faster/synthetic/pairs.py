"""Two captures of one screen with exact correspondences, drawn or made from a user's screenshots."""

from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Protocol

import cv2
import numpy as np

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box, bounds, scaling, transform_points
from d2faster.images import image_files, load_image
from d2faster.resampling import rescale
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.layout import random_page
from d2faster.synthetic.page import Scenery
from d2faster.synthetic.painting import paint
from d2faster.synthetic.richer_layouts import GAME_SHARE, any_page

PAGE_SIZE = 340, 440  # dp


@dataclass(frozen=True)
class ScreenPair:
    first: Array  # RGB
    second: Array
    homography: Array  # from the first's points to the second's
    density: float  # the second's pixels per dp
    boxes: list[Box]  # what a tester might crop from the second
    look_alike: Array | None = None  # the second, with some labels and icons changed
    changes: Array | None = None  # how much each of its pixels changed, before capture losses


class PairSource(Protocol):
    def pair(self, rng: Random, look_alikes: bool = False) -> ScreenPair: ...


@dataclass(frozen=True)
class DrawnPairs:
    """Random pages, each drawn for two densities and themes."""

    assets: Assets
    scene_share: float = 0  # of the pages, which may be dashboards and games
    game_share: float = GAME_SHARE  # of those
    same_theme_share: float = 0.3
    new_scenery_share: float = 0.5  # of the games

    def pair(self, rng: Random, look_alikes: bool = False) -> ScreenPair:
        if self.scene_share and rng.random() < self.scene_share:
            page = any_page(rng, self.assets, *PAGE_SIZE, self.game_share)
        else:
            page = random_page(rng, self.assets, *PAGE_SIZE)
        one, other = self._device(rng), self._device(rng)
        if rng.random() < self.same_theme_share or page.scenery:
            other = replace(other, theme=one.theme)
        first = Capture.random(rng, one.density).apply(paint(page, one, self.assets).pixels)
        if page.scenery and rng.random() < self.new_scenery_share:
            page = replace(page, scenery=Scenery(rng.getrandbits(32), page.scenery.tile))
        (second, boxes), capture = paint(page, other, self.assets), Capture.random(rng, other.density)
        ratio = other.density / one.density
        whole = [box for box in boxes if box.area and box.intersection(bounds(second)) == box]
        pair = ScreenPair(first, capture.apply(second), scaling(ratio, ratio), other.density, whole)
        if not look_alikes:
            return pair
        edited = paint(page.with_look_alikes(rng, 0.6), other, self.assets).pixels
        changes = cv2.absdiff(*(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (second, edited)))
        return replace(pair, look_alike=capture.apply(edited), changes=changes)

    @staticmethod
    def _device(rng: Random) -> Device:
        return Device(
            PAGE_SIZE[0],
            rng.choice([1, log_uniform(rng, 0.9, 2.6), log_uniform(rng, 1.3, 2.6)]),
            random_theme(rng, dark=rng.random() < 0.4),
            hinting=rng.random() < 0.5,
            other_fonts=rng.random() < 0.2,
            restyled=rng.random() < 0.3,
            keep_places=True,
            seed=rng.getrandbits(32),
        )


class ScreenshotPairs:
    """A folder of unlabelled screenshots, each paired with a rescaled and recoloured copy of itself."""

    def __init__(self, folder: Path) -> None:
        self.paths = image_files(folder)
        if not self.paths:
            raise D2FasterError(f"{folder}: no images in this folder")

    def pair(self, rng: Random, look_alikes: bool = False) -> ScreenPair:
        if look_alikes:
            raise D2FasterError("screenshots have no look-alikes, so they can train only the extractor")
        image = load_image(rng.choice(self.paths), "RGB")
        height, width = image.shape[:2]
        # Files do not say their density: take an upright one for a phone, and any other for a desktop.
        density = max(1.0, width / (400 if height > width else 1600))
        size = [min(side, round(dp * density)) for side, dp in zip((width, height), PAGE_SIZE, strict=True)]
        part = Box(rng.randint(0, width - size[0]), rng.randint(0, height - size[1]), *size).crop(image)
        factors = [log_uniform(rng, 0.9, max(1.2, min(density, 2.6))) / density for _ in range(2)]
        (first, to_first), (second, to_second) = (rescale(part, factor) for factor in factors)
        first, second = (
            Capture.random(rng, density * factor).apply(_recolor(rng, view))
            for view, factor in zip((first, second), factors, strict=True)
        )
        boxes = [Box.around(transform_points(to_second, box.corners)) for box in _ink_boxes(part, density)]
        return ScreenPair(first, second, to_second @ np.linalg.inv(to_first), density * factors[1], boxes)


def _recolor(rng: Random, image: Array) -> Array:
    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.7, 1.4)
    ends = rng.sample([rng.uniform(0, 60), rng.uniform(180, 255)], 2)
    table = (ends[0] + (ends[1] - ends[0]) * levels).astype(np.uint8)
    return cv2.LUT(np.ascontiguousarray(image[..., rng.sample(range(3), 3)]), table)


def _ink_boxes(image: Array, density: float) -> list[Box]:
    """Boxes around words and icons, or the whole image if it shows none."""
    reach = round(3 * density)
    edges = cv2.dilate(cv2.Canny(np.ascontiguousarray(image), 60, 120), np.ones((reach, 2 * reach), np.uint8))
    boxes = [Box(*row[:4].tolist()) for row in cv2.connectedComponentsWithStats(edges)[2][1:]]
    return [box for box in boxes if min(box.width, box.height) > 3 * reach] or [bounds(image)]
