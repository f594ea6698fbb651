"""A template, with all that can be computed from it once, whatever the screen."""

import math
from functools import cached_property

import numpy as np

from d2faster.features.dense import DenseExtractor
from d2faster.geometry import Array, Box, bounds
from d2faster.locating.prepare.frame import View
from d2faster.locating.prepare.layout import Layout
from d2faster.locating.prepare.pyramid import Pyramid, build_pyramid, usable_scales
from d2faster.locating.prepare.resolution import cuts_strokes, stroke_count, verify_zoom
from d2faster.locating.query.renditions import Rendition, renditions
from d2faster.locating.query.template import Template
from d2faster.resampling import rescale

MIN_CONTRAST, MIN_SIDE = 6, 6  # grey levels and pixels; with less, only identical pixels can be found
WORDY_STROKES = 10  # a word of five letters
MAX_ENLARGEMENT = 2.2  # of the template's pixels or the screen's; more would show nothing new
ZOOM_STEPS = 4  # an octave; candidates of one size share a layout
MAX_PYRAMIDS = 8  # each size of view needs its own


class PreparedTemplate:
    """One rendition of a template. Threads may share it: at worst, two of them compute the same thing."""

    def __init__(self, rendition: Rendition, extractor: DenseExtractor, *, is_grey: bool = False) -> None:
        self.rendition, self.extractor = rendition, extractor
        self.is_grey = is_grey  # it was saved without colours, so it says nothing of them
        self.bounds: Box = bounds(rendition.grey)
        self.center: Array = self.bounds.corners.mean(axis=0)
        self.size = math.sqrt(self.bounds.area)
        self._pyramids: dict[tuple[str, tuple[float, ...]], Pyramid] = {}
        self._layouts: dict[int, Layout] = {}

    @cached_property
    def wordy(self) -> bool:
        return stroke_count(self.rendition.grey) >= WORDY_STROKES

    @cached_property
    def needs_colors(self) -> bool:
        """Whether a search by colour may find it where one by shape does not. Whole words have shape enough."""
        own_colors = not self.is_grey and self.rendition.key is None
        return own_colors and (not self.wordy or cuts_strokes(self.rendition.grey))

    @cached_property
    def zoom(self) -> float:
        return verify_zoom(self.rendition.grey, wordy=self.wordy)

    def pyramid(self, view: View) -> Pyramid | None:
        """None if it fits this view at no scale."""
        pixels = self.rendition.grey if view.proposer.mode == "L" else self.rendition.pixels
        if not (scales := usable_scales(pixels, view.pixels, view.factor)):
            return None
        if (pyramid := self._pyramids.get(key := (view.proposer.mode, scales))) is None:
            pyramid = build_pyramid(pixels, scales, view.proposer)
            self._pyramids = dict([*self._pyramids.items(), (key, pyramid)][-MAX_PYRAMIDS:])
        return pyramid

    def layout(self, scale: float, *, closer: bool = False) -> Layout:
        """For a candidate that shows it at this scale."""
        step = round(ZOOM_STEPS * math.log2(min(self.zoom, MAX_ENLARGEMENT * min(1, scale)))) + closer
        if step not in self._layouts:
            layers, from_template = rescale(self.rendition.layers, 2 ** (step / ZOOM_STEPS))
            self._layouts[step] = Layout.of(layers, from_template, self.extractor, holed=self.rendition.holed)
        return self._layouts[step]


def prepare(template: Template, extractor: DenseExtractor) -> list[PreparedTemplate]:
    """Each rendition that shows the networks enough."""
    if min(template.pixels.shape[:2]) < MIN_SIDE:
        return []
    found = [one for one in renditions(template.pixels, template.image.opacity) if np.ptp(one.grey) >= MIN_CONTRAST]
    return [PreparedTemplate(rendition, extractor, is_grey=template.image.is_grey) for rendition in found]
