"""The one interface to every network: an image in, dense descriptors and scores out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.images import Mode, to_grey, to_rgb
from d2faster.models.header import ExtractorHeader
from d2faster.resampling import extend_edges

STRIP_PIXELS = 1_000_000
OVERLAP = 64  # rows: more than any network sees, and a multiple of every stride
SCREEN_REACH = 32
MIN_SIDE = 16  # pixels that every network can take

Runtime = Callable[..., list[Array]]
"""A network in any runtime. It takes float32 arrays, of which the first holds images: B x C x H x W in 0..1."""


@dataclass(frozen=True)
class FeatureMap:
    descriptors: Array  # h x w x D, of unit length
    scores: Array  # h x w, from 0 to 1
    stride: int
    offset: float

    def to_pixels(self, cells: Array) -> Array:
        return cells * self.stride + self.offset

    def to_cells(self, pixels: Array) -> Array:
        return (pixels - self.offset) / self.stride

    def peaks(self) -> Array:
        """Which cells are keypoints: the local maxima of the score."""
        return self.scores >= cv2.dilate(self.scores, np.ones((3, 3), np.uint8))


@dataclass(frozen=True)
class DenseExtractor:
    run: Runtime
    header: ExtractorHeader

    @property
    def mode(self) -> Mode:
        """The kind of pixels that `describe` wants."""
        return "L" if self.header.channels == 1 else "RGB"

    @property
    def reach(self) -> int:
        """No cell depends on a pixel further from it. It is a multiple of the stride."""
        return SCREEN_REACH if self.header.is_for_screens else OVERLAP

    def describe(self, image: Array) -> FeatureMap:
        """Describe 8-bit pixels. A large image goes through the network in strips, which bounds memory."""
        if min(image.shape[:2]) < MIN_SIDE:
            image = cv2.copyMakeBorder(image, 0, MIN_SIDE, 0, MIN_SIDE, cv2.BORDER_REPLICATE)
        planes = to_grey(image)[None] if self.mode == "L" else to_rgb(image).transpose(2, 0, 1)
        stride, (height, width) = self.header.stride, image.shape[:2]
        step = OVERLAP * max(4, STRIP_PIXELS // (width * OVERLAP))
        strips = []
        for top in range(0, height, step):
            start = max(0, top - OVERLAP)
            cells = slice((top - start) // stride, (top + step - start) // stride)
            maps = self.run(as_batch(planes[:, start : top + step + OVERLAP]))
            strips.append([output[0, cells] for output in maps])
        descriptors, scores = strips[0] if len(strips) == 1 else map(np.concatenate, zip(*strips, strict=True))
        return FeatureMap(descriptors, scores, stride, self.header.offset)

    def describe_from_corner(self, image: Array) -> FeatureMap:
        """Like `describe`, with cell p on pixel stride * p to within half a pixel, whatever the network's offset."""
        if not (margin := round(self.header.offset)):
            return self.describe(image)
        return replace(self.describe(extend_edges(image, margin)), offset=0)


def as_batch(planes: Array) -> Array:
    """8-bit planes (C x H x W) as a graph's input."""
    return np.multiply(planes[None], np.float32(1 / 255), dtype=np.float32, order="C")
