"""Describes again only those parts of a view that have changed since the last one of its size."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from d2faster.caches import Recent
from d2faster.features.dense import DenseExtractor, FeatureMap
from d2faster.geometry import Array, Box, bounds

MAX_VIEWS, MAX_BYTES = 4, 90_000_000  # two views of a 4K screen fit
MAX_CHANGED_SHARE = 0.6  # with more, one pass over the whole is as quick


class ViewMemory:
    def __init__(self, extractor: DenseExtractor) -> None:
        self.extractor = extractor
        self._views = Recent[tuple[Array, FeatureMap]](MAX_VIEWS, MAX_BYTES)

    def describe(self, pixels: Array) -> FeatureMap:
        """The very numbers that the extractor gives."""
        earlier = self._views.get(pixels.shape)
        features = (earlier and self._patched(pixels, *earlier)) or self.extractor.describe(pixels)
        if (size := pixels.nbytes + features.descriptors.nbytes) <= MAX_BYTES:
            self._views.keep(pixels.shape, (pixels.copy(), features), size)
        return features

    def clear(self) -> None:
        self._views.clear()

    def _patched(self, pixels: Array, earlier: Array, features: FeatureMap) -> FeatureMap | None:
        if (stale := stale_boxes(earlier, pixels, self.extractor)) is None:
            return None
        stride = features.stride
        if stale:  # another thread may still be reading the earlier maps
            features = replace(features, descriptors=features.descriptors.copy(), scores=features.scores.copy())
        for box in stale:
            window = box.padded(self.extractor.reach).intersection(bounds(pixels))
            fresh = self.extractor.describe(window.crop(pixels))
            cells = box.scaled(1 / stride).intersection(bounds(features.scores))
            own = cells.moved(-window.x // stride, -window.y // stride)
            cells.crop(features.descriptors)[:] = own.crop(fresh.descriptors)
            cells.crop(features.scores)[:] = own.crop(fresh.scores)
        return features


def stale_boxes(before: Array, after: Array, extractor: DenseExtractor) -> list[Box] | None:
    """Boxes on whole cells, which hold all whose features may differ. None if most of the view has changed."""
    reach, stride, whole = extractor.reach, extractor.header.stride, bounds(after)
    stale = [_on_grid(box, stride).padded(reach) for box in changed_boxes(before, after, gap=4 * reach)]
    area = sum(box.padded(reach).intersection(whole).area for box in stale)
    return stale if area <= MAX_CHANGED_SHARE * whole.area else None


def changed_boxes(before: Array, after: Array, gap: int) -> Iterator[Box]:
    """Boxes that hold all differences. Those with more than `gap` equal rows between them get a box each."""
    difference = cv2.absdiff(before, after)
    difference = difference if difference.ndim == 2 else difference.max(axis=2)
    rows = np.flatnonzero(difference.max(axis=1))
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > gap) + 1) if len(rows) else ():
        yield Box(*cv2.boundingRect(difference[band[0] : band[-1] + 1])).moved(0, int(band[0]))


def _on_grid(box: Box, stride: int) -> Box:
    left, top = box.x - box.x % stride, box.y - box.y % stride
    return Box.from_edges(left, top, box.right + -box.right % stride, box.bottom + -box.bottom % stride)
