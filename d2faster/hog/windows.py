"""A detection window: its descriptor on a crop, and its places in an image's pyramid."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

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
T = TypeVar("T")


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

    def box_at(self, level: Level, row: int, column: int) -> Box:
        x, y = (self.settings.cell * at + level.origin[i] - self.inset[i] for i, at in enumerate((column, row)))
        across, down = level.zoom
        return Box.from_edges(x * across, y * down, (x + self.width) * across, (y + self.height) * down)

    def scan(self, pixels: Array, step: float, padded: bool, visit: Callable[[Level], T]) -> list[T]:
        """Visit each level on all cores. When `padded`, a window may reach a cell beyond the image."""
        if not 1.01 <= step <= 4:
            raise D2FasterError(f"step: expected a ratio from 1.01 to 4, not {step}")
        if pixels.shape[0] * pixels.shape[1] > MAX_LEVEL_PIXELS * self.scales[0] * self.scales[1]:
            raise D2FasterError(f"the pyramid would start at more than {MAX_LEVEL_PIXELS:,} pixels; raise min_height")
        margin, sizes = self.settings.cell * padded, []
        size = np.array(pixels.shape[1::-1]) / self.scales
        while (size.round() + margin >= (self.width, self.height)).all():
            sizes.append((round(size[0]), round(size[1])))
            size /= step

        def visit_bands(size: tuple[int, int]) -> list[T]:
            level, cell = extend_edges(resize(pixels, size), margin + 1), self.settings.cell
            zoom, reach = (pixels.shape[1] / size[0], len(pixels) / size[1]), self.height // cell * cell + 2
            rows = cell * max(self.height // cell, BAND_PIXELS // (cell * size[0]))
            bands = ((top, level[top : top + rows + reach - cell]) for top in range(0, len(level) - reach + 1, rows))
            return [visit(Level(block_map(band, self.settings), zoom, (-margin, top - margin))) for top, band in bands]

        with single_threaded_blas(), ThreadPoolExecutor(worker_count()) as pool:
            return [result for results in pool.map(visit_bands, sizes) for result in results]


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
