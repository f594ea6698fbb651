"""A screenshot, with all that can be computed from it once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from d2faster.features.dense import DenseExtractor, FeatureMap
from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.images import DecodedImage, Mode, to_grey
from d2faster.locating.prepare.changes import ViewMemory
from d2faster.locating.prepare.palette import Palette
from d2faster.locating.prepare.resolution import (
    finer_factor,
    grid_scale,
    grid_step,
    has_true_lines,
    is_noiseless,
    search_factor,
    skew,
)
from d2faster.locating.query.renditions import through_key
from d2faster.resampling import rectify, rescale, sampled_part, warp

SAMPLED_SIDE = 64
MIN_SKEW = 2  # degrees
MIN_TEMPLATE_SIZE = 18  # the root of its area in the view, in case it is shown at its own size
COLOR_TEMPLATE_SIZES = 26, 48  # the least and the most of that, in a view that is searched by colour
MAX_COARSENED = 0.7  # a search factor; text on a coarser screen is hinted, and has no detail to spare


@dataclass(frozen=True)
class View:
    """The frame as the search sees it: resized, perhaps levelled, and described."""

    pixels: Array
    features: FeatureMap
    proposer: DenseExtractor  # that described it
    factor: float  # view pixels for each pixel of the frame
    to_frame: Array  # 3 x 3
    photo: bool  # its lines are not true, so matches may be turned and tilted


class _Resized(NamedTuple):
    pixels: Array
    to_frame: Array
    photo: bool
    skew: float  # degrees; 0 if it is too slight to level


@dataclass
class Reads:
    """All that some work has read of a frame."""

    parts: list[tuple[Box, Array]] = field(default_factory=list)
    surroundings: list[tuple[Array, Array]] = field(default_factory=list)  # grounds, and their answer

    @property
    def size(self) -> int:
        return sum(pixels.nbytes for _, pixels in self.parts)


class Frame:
    """One area of a screen. Nothing outside it is ever read, so it is searched as a screen cut to it would be."""

    def __init__(
        self, screen: DecodedImage, area: Box, proposer: DenseExtractor, earlier: ViewMemory | None = None
    ) -> None:
        self.screen, self.area, self.proposer = screen, area, proposer
        self._earlier = earlier
        self._reads: Reads | None = None
        self.bounds = Box(0, 0, area.width, area.height)
        self._sizes: dict[int, _Resized] = {}
        self._views: dict[tuple[int, bool], View] = {}
        self._color_views: dict[float, View] = {}

    def part(self, box: Box) -> "Frame":
        return Frame(self.screen, box.moved(self.area.x, self.area.y), self.proposer)

    def keyed(self, key: Array) -> "Frame":
        """The frame seen through a table of colours."""
        return Frame(DecodedImage(through_key(key, self.rgb)), self.bounds, self.proposer)

    @cached_property
    def grey(self) -> Array:
        return self.screen.pixels("L", self.area)

    @cached_property
    def rgb(self) -> Array:
        return self.screen.pixels("RGB", self.area)

    def crop(self, box: Box) -> Array:
        """A part in RGB, without converting the rest."""
        if "rgb" in vars(self):
            return box.crop(self.rgb)
        return self.screen.pixels("RGB", box.moved(self.area.x, self.area.y))

    def rectified(self, to_frame: Array, size: tuple[int, int], mode: Mode) -> Array:
        """Pixels sampled through a homography from their points to the frame's."""
        box = sampled_part(to_frame, size, self.bounds)
        if not box.area:
            return np.zeros(size[::-1] if mode == "L" else (*size[::-1], 3), np.uint8)
        part = box.crop(self.grey) if mode == "L" else self.crop(box)
        if self._reads:
            self._reads.parts.append((box, part.copy()))
        return rectify(part, translation(-box.x, -box.y) @ to_frame, size)

    @cached_property
    def palette(self) -> Palette:
        return Palette(self.screen.sample(self.area, SAMPLED_SIDE))

    def surroundings(self, grounds: Array) -> Array:
        found = self.palette.surroundings(grounds)
        if self._reads:
            self._reads.surroundings.append((grounds, found))
        return found

    @contextmanager
    def noting_reads(self) -> Iterator[Reads]:
        """Of `rectified` and `surroundings`, which are all that aligning and verifying may ask."""
        self._reads = Reads()
        try:
            yield self._reads
        finally:
            self._reads = None

    def still_shows(self, reads: Reads) -> bool:
        shown = ((part, box.crop(self.grey) if part.ndim == 2 else self.crop(box)) for box, part in reads.parts)
        answers = ((answer, self.palette.surroundings(grounds)) for grounds, answer in reads.surroundings)
        return all(np.array_equal(then, now) for then, now in chain(shown, answers))

    @cached_property
    def factor(self) -> float:
        return search_factor(self.grey)

    def views(self, template_size: float, wordy: bool) -> Iterator[View]:
        """The likeliest first, for templates of at least this size. Each costs nothing until it is asked for.

        `wordy` templates are found as surely on a coarser view. On a photo they are not, since its perspective
        needs precise keypoints.
        """
        factor = min(1, max(self.factor, MIN_TEMPLATE_SIZE / template_size))
        step = grid_step(factor)
        if wordy and factor <= MAX_COARSENED and not self._resized(step - 1).photo:
            yield self._view(step - 1, levelled=False)
        elif not self._resized(step).skew:
            yield self._view(step, levelled=False)
        else:  # slanted artwork can pass for a photo's skew, so both readings are tried
            for levelled in (False, True) if is_noiseless(self.grey) else (True, False):
                yield self._view(step, levelled=levelled)
        if factor < 1 and (finer := finer_factor(self.grey, factor)):
            yield self._view(grid_step(finer), levelled=bool(self._resized(grid_step(finer)).skew))

    def color_view(self, template_size: float, memory: ViewMemory) -> View:
        """For a picture, which is known by its larger parts."""
        least, most = COLOR_TEMPLATE_SIZES
        factor = grid_scale(grid_step(min(1, most / template_size, max(self.factor, least / template_size))))
        if factor not in self._color_views:
            pixels, to_view = rescale(self.rgb, factor)
            features, to_frame = memory.describe(pixels), np.linalg.inv(to_view)
            self._color_views[factor] = View(pixels.copy(), features, memory.extractor, factor, to_frame, photo=False)
        return self._color_views[factor]

    def _resized(self, step: int) -> _Resized:
        if step not in self._sizes:
            pixels, to_view = rescale(self.grey if self.proposer.mode == "L" else self.rgb, grid_scale(step))
            pixels = pixels.copy()  # it is kept, and may be the caller's own array
            photo = not has_true_lines(to_grey(pixels))
            turn = skew(to_grey(pixels)) if photo else 0
            self._sizes[step] = _Resized(pixels, np.linalg.inv(to_view), photo, turn if abs(turn) >= MIN_SKEW else 0)
        return self._sizes[step]

    def _view(self, step: int, *, levelled: bool) -> View:
        if (step, levelled) not in self._views:
            pixels, to_frame, photo, turn = self._resized(step)
            if levelled:
                outline = Box.around(transform_points(rotation(-turn), bounds(pixels).corners))
                from_level = rotation(turn) @ translation(outline.x, outline.y)
                pixels, to_frame = warp(pixels, from_level, outline[2:]), to_frame @ from_level
            features = (self._earlier or self.proposer).describe(pixels)
            self._views[step, levelled] = View(
                pixels, features, self.proposer, grid_scale(step), to_frame, photo and levelled == bool(turn)
            )
        return self._views[step, levelled]
