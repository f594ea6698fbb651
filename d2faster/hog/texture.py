"""Local binary patterns, which tell an outline from clutter that has the same gradients."""

from functools import lru_cache, reduce

import numpy as np

from d2faster.geometry import Array

PATTERNS = 16  # a bit for each diagonal neighbour that is brighter
STRIP_PIXELS = 40_000


def pattern_map(grey: Array, cell: int, block: int) -> Array:
    """The roots of each pattern's share of each block, as patterns x rows x columns."""
    rows, columns = ((side - 2) // cell for side in grey.shape)
    height, width = rows * cell, columns * cell
    center, codes = grey[1 : height + 1, 1 : width + 1], np.zeros((height, width), np.uint8)
    for y, x in ((0, 0), (0, 2), (2, 2), (2, 0)):
        codes += codes
        codes += (grey[y : y + height, x : x + width] > center).view(np.uint8)
    counts = np.empty((rows, PATTERNS, columns), np.float32)
    step = max(1, STRIP_PIXELS // (cell * width))
    for top in range(0, rows, step):
        strip, own = counts[top : top + step], codes[top * cell : (top + step) * cell]
        places = _places(step, columns, cell)[: len(own)] + own
        strip[:] = np.bincount(places.ravel(), minlength=strip.size).reshape(-1, columns, PATTERNS).swapaxes(1, 2)
    height, width = rows - block + 1, columns - block + 1
    blocks: Array = reduce(np.add, (counts[y : y + height, :, x : x + width] for y, x in np.ndindex(block, block)))
    return np.sqrt(blocks / np.float32((cell * block) ** 2)).swapaxes(0, 1)


@lru_cache(maxsize=64)
def _places(rows: int, columns: int, cell: int) -> Array:
    """For each pixel of a strip, its cell's index under the first pattern."""
    down, across = (np.arange(count * cell) // cell for count in (rows, columns))
    return PATTERNS * (down[:, None] * columns + across)
