"""A detection window: its descriptor on a crop, and its places in an image's pyramid."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box
from d2faster.hog.descriptor import block_length, block_map
from d2faster.hog.settings import HogSettings
from d2faster.resampling import extend_edges, resize
from d2faster.threads import single_threaded_blas, worker_count

MAX_SIDE = 512
MAX_LEVEL_PIXELS = 160_000_000
BAND_PIXELS = 2_500_000  # a larger level is cut into bands, which bounds memory
Size = tuple[int, int]


class Level(NamedTuple):
    blocks: Array
    zoom: tuple[float, float]  # the image's pixels for each of the level's
    origin: tuple[int, int]  # of the first block, in the level's pixels


@dataclass(frozen=True)
class Window:
    width: int
    height: int
    settings: HogSettings
    scales: tuple[float, float] = 1, 1
    """The image's pixels for each of the window's, across and down, at the pyramid's first level."""

    def __post_init__(self) -> None:
        least = self.settings.cell * self.settings.block
        if not all(isinstance(side, int) and least <= side <= MAX_SIDE for side in (self.width, self.height)):
            raise D2FasterError(f"window {self.width}x{self.height}: each side must be from {least} to {MAX_SIDE}")

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of its descriptor: a block's values, and the rows and columns of blocks."""
        rows, columns = (side // self.settings.cell - self.settings.block + 1 for side in (self.height, self.width))
        return block_length(self.settings), rows, columns

    @property
    def inset(self) -> tuple[int, int]:
        """What whole cells leave over on the left and at the top."""
        return self.width % self.settings.cell // 2, self.height % self.settings.cell // 2

    def describe(self, crop: Array) -> Array:
        """The flat descriptor of a crop of any size."""
        pixels = extend_edges(resize(crop, (self.width, self.height)), 1)
        return block_map(pixels[self.inset[1] :, self.inset[0] :], self.settings).ravel()

    def descriptor_at(self, level: Level, row: int, column: int) -> Array:
        return level.blocks[:, row : row + self.shape[1], column : column + self.shape[2]].flatten()

    def boxes_at(self, level: Level, rows: Array, columns: Array) -> Array:
        """N x 4: x, y, width and height in the image."""
        corners = self.settings.cell * np.stack([columns, rows], axis=1) + level.origin - self.inset
        return np.hstack(
            [corners * level.zoom, np.tile(np.multiply((self.width, self.height), level.zoom), (len(rows), 1))]
        )

    def scan[T](self, pixels: Array, step: float, padded: bool, visit: Callable[[Level], T]) -> list[T]:
        """Visit each level on all cores. When `padded`, a window may reach a cell beyond the image."""

        def visit_bands(size: Size) -> list[T]:
            return [visit(level) for level in self.levels(pixels, size, padded)]

        return on_all_cores(visit_bands, self.sizes(pixels, step, padded))

    def sizes(self, pixels: Array, step: float, padded: bool) -> list[Size]:
        """Of the pyramid's levels."""
        if not 1.01 <= step <= 4:
            raise D2FasterError(f"step: expected a ratio from 1.01 to 4, not {step}")
        if pixels.shape[0] * pixels.shape[1] > MAX_LEVEL_PIXELS * self.scales[0] * self.scales[1]:
            raise D2FasterError(f"the pyramid would start at more than {MAX_LEVEL_PIXELS:,} pixels; raise min_height")
        size, sizes = np.array(pixels.shape[1::-1]) / self.scales, []
        while (size.round() + self.settings.cell * padded >= (self.width, self.height)).all():
            sizes.append((round(size[0]), round(size[1])))
            size /= step
        return sizes

    def levels(self, pixels: Array, size: Size, padded: bool, near: Array | None = None) -> Iterator[Level]:
        """The parts of one level: all of it, or what its windows need around the centres of some boxes."""
        cell, margin = self.settings.cell, self.settings.cell * padded
        level, zoom = extend_edges(resize(pixels, size), margin + 1), (pixels.shape[1] / size[0], len(pixels) / size[1])
        whole = Box(0, 0, (level.shape[1] - 2) // cell, (len(level) - 2) // cell)
        centers = None if near is None else ((near[:, :2] + near[:, 2:] / 2) / zoom + margin) / cell
        for area in [whole] if centers is None else self._around(centers, whole):
            reach = self.height // cell
            rows = max(reach, BAND_PIXELS // (cell * cell * area.width))
            for top in range(area.y, area.bottom - reach + 1, rows):
                bottom = min(top + rows + reach - 1, area.bottom)
                band = level[cell * top : cell * bottom + 2, cell * area.x : cell * area.right + 2]
                yield Level(block_map(band, self.settings), zoom, (cell * area.x - margin, cell * top - margin))

    def _around(self, centers: Array, whole: Box) -> list[Box]:
        """Areas of cells that hold every window within a cell of these centres."""
        size = self.width // self.settings.cell + 2, self.height // self.settings.cell + 2
        covered = np.zeros((whole.height, whole.width), np.uint8)
        for center in np.unique(np.rint(centers - np.divide(size, 2)), axis=0) + np.divide(size, 2):
            Box.window(center.tolist(), size, covered).crop(covered)[:] = 1
        areas = [Box(*row[:4]) for row in cv2.connectedComponentsWithStats(covered)[2][1:].tolist()]
        return areas if sum(area.area for area in areas) < whole.area else [whole]


def on_all_cores[T](work: Callable[[Any], list[T]], tasks: Iterable[Any]) -> list[T]:
    with single_threaded_blas(), ThreadPoolExecutor(worker_count()) as pool:
        return [result for results in pool.map(work, tasks) for result in results]


def correlate(blocks: Array, weights: Array) -> Array:
    """The dot product of `weights` with every window of blocks, as one matrix product and a shifted sum."""
    (depth, height, width), (_, rows, columns) = blocks.shape, weights.shape
    products = (weights.reshape(depth, -1).T @ blocks.reshape(depth, -1)).reshape(rows, columns, height, width)
    by_row, by_column, down, across = products.strides
    shape, strides = (
        (rows, columns, height - rows + 1, width - columns + 1),
        (by_row + down, by_column + across, down, across),
    )
    return np.lib.stride_tricks.as_strided(products, shape, strides).sum(axis=(0, 1))
