"""HOG blocks of a whole image, in array operations."""

from functools import cache, lru_cache

import cv2
import numpy as np

from d2faster.geometry import Array
from d2faster.hog.settings import HogSettings
from d2faster.hog.texture import PATTERNS, pattern_map
from d2faster.images import to_grey

STRIP_PIXELS = 40_000  # its intermediate arrays stay in the processor's cache
HYSTERESIS = 0.2
NOISE_FLOOR = 0.1  # for each value of a block, so that a flat one stays flat
CENTRAL_RADIUS = 0.5  # of a circular block's
ROOTS = np.sqrt(255 * np.arange(256, dtype=np.float32))


def block_map(pixels: Array, settings: HogSettings) -> Array:
    """Every block of 8-bit pixels, as values x rows x columns. The outermost pixels are only neighbours."""
    blocks = gradient_map(pixels, settings)
    if settings.texture:
        return np.concatenate([blocks, pattern_map(to_grey(pixels), settings.cell, settings.block)])
    return blocks


def gradient_map(pixels: Array, settings: HogSettings) -> Array:
    """The normalised histograms of oriented gradients."""
    planes, cell = _planes(pixels, settings), settings.cell
    rows, columns = ((side - 2) // cell for side in pixels.shape[:2])
    tile, kernel = _kernel(settings)
    # Votes are summed in small tiles first. One matrix product then shares them out among cells and blocks.
    tiles = np.zeros((rows, settings.bins + 1, columns, kernel.shape[-1]), np.float32)
    step = max(1, STRIP_PIXELS // (cell * cell * columns))
    places = _places(step, columns, cell, tile, settings.bins)
    for top in range(0, rows, step):
        strip = tiles[top : top + step]
        area = slice(top * cell, (top + len(strip)) * cell + 2), slice(columns * cell + 2)
        _vote(strip, *_gradients([plane[area] for plane in planes]), places, settings)
    tiles[:, 0] += tiles[:, -1]
    shares = kernel.reshape(-1, kernel.shape[-1]) @ tiles.reshape(-1, kernel.shape[-1]).T
    shares = shares.reshape(*kernel.shape[:-1], *tiles.shape[:-1]).swapaxes(-3, -2)[..., :-1, :, :]
    height, width = rows - settings.block + 1, columns - settings.block + 1
    blocks = np.zeros((kernel.shape[2], settings.bins, height, width), np.float32)
    for y, x in np.ndindex(kernel.shape[:2]):
        blocks += shares[y, x, ..., y : y + height, x : x + width]
    return _normalized(blocks.reshape(-1, height, width), settings)


def block_length(settings: HogSettings) -> int:
    return settings.bins * len(cell_weights(settings)) + PATTERNS * settings.texture


def cell_weights(settings: HogSettings) -> Array:
    """How much each pixel of a block gives to each of its cells, under the Gaussian window."""
    side = settings.block * settings.cell
    along = np.arange(side) - (side - 1) / 2
    y, x = np.meshgrid(along, along, indexing="ij")
    window = np.exp(-(x * x + y * y) / (2 * (side / 2) ** 2))
    if settings.shape == "rectangular":
        centers = settings.cell * (np.arange(settings.block) - (settings.block - 1) / 2)
        tents = np.maximum(1 - np.abs(along - centers[:, None]) / settings.cell, 0)
        return np.einsum("ay,bx->abyx", tents, tents).reshape(-1, side, side) * window
    radius = np.hypot(x, y) / (side / 2)
    central = np.interp(radius, (CENTRAL_RADIUS / 2, 1.5 * CENTRAL_RADIUS), (1, 0))
    quarters = np.arctan2(y, x) / (np.pi / 2) - 0.5
    sectors = [np.maximum(1 - np.abs((quarters - number + 2) % 4 - 2), 0) * (1 - central) for number in range(4)]
    return np.stack([central, *sectors]) * window * (radius <= 1)


@cache
def _kernel(settings: HogSettings) -> tuple[int, Array]:
    """The tiles' side, and `cell_weights` by tile: for each square of a block, its cells x the square's tiles."""
    tile = 2 if settings.cell % 2 == 0 and settings.cell > 4 else 1
    split = settings.block, settings.cell // tile, tile
    weights = cell_weights(settings).reshape(-1, *split, *split).mean(axis=(3, 6)).transpose(1, 3, 0, 2, 4)
    return tile, weights.reshape(*weights.shape[:3], -1).astype(np.float32)


@lru_cache(maxsize=64)
def _places(rows: int, columns: int, cell: int, tile: int, bins: int) -> Array:
    """For each pixel of a strip, its tile's index in the first bin."""
    (row, y), (column, x) = (np.divmod(np.arange(count * cell), cell) for count in (rows, columns))
    side = cell // tile
    down, across = row * (bins + 1) * columns * side**2 + y // tile * side, column * side**2 + x // tile
    return (down[:, None] + across).astype(np.int32)


def _planes(pixels: Array, settings: HogSettings) -> list[Array]:
    if settings.color != "rgb" and pixels.ndim == 3:
        pixels = to_grey(pixels) if settings.color == "grey" else cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    if settings.gamma:
        pixels = cv2.LUT(pixels, ROOTS)
    if settings.smoothing:
        pixels = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), settings.smoothing)
    return list(cv2.split(pixels))


def _gradients(planes: list[Array]) -> tuple[Array, Array]:
    """Each pixel's magnitude and angle, from the channel in which it changes most."""
    best: tuple[Array, Array, Array] | None = None
    for plane in planes:
        plane = plane.astype(np.float32)
        dx, dy = cv2.subtract(plane[1:-1, 2:], plane[1:-1, :-2]), cv2.subtract(plane[2:, 1:-1], plane[:-2, 1:-1])
        magnitude = cv2.magnitude(dx, dy)
        if best:
            kept = cv2.compare(best[2], magnitude, cv2.CMP_GE)
            cv2.copyTo(best[0], kept, dx), cv2.copyTo(best[1], kept, dy), cv2.max(best[2], magnitude, magnitude)
        best = dx, dy, magnitude
    assert best
    return best[2], cv2.phase(best[0], best[1])


def _vote(tiles: Array, magnitudes: Array, angles: Array, places: Array, settings: HogSettings) -> None:
    """Share each magnitude between the two nearest bins. The bin after the last stands for the first."""
    bins = settings.bins
    angles *= np.float32(bins / (2 * np.pi if settings.signed else np.pi))
    angles += np.float32(bins - 0.5)
    lower = angles.astype(np.int32)
    angles -= np.floor(angles)
    angles *= magnitudes
    magnitudes -= angles
    lower -= lower // bins * bins  # NumPy vectorises the quotient, but not the remainder
    lower *= tiles[0, 0].size
    lower += places[: len(lower)]
    flat, indices = tiles.ravel(), lower.ravel().astype(np.intp)
    np.add.at(flat, indices, magnitudes.ravel())
    np.add.at(flat[tiles[0, 0].size :], indices, angles.ravel())


def _normalized(blocks: Array, settings: HogSettings) -> Array:
    def length() -> Array:
        return np.sqrt(np.einsum("ijk,ijk->jk", blocks, blocks))

    floor = NOISE_FLOOR * len(blocks)
    if settings.norm == "none":
        blocks /= 40 * settings.cell**2  # a constant, so that the SVM's penalty means about the same
    elif settings.norm.startswith("l1"):
        blocks *= 1 / (blocks.sum(axis=0) + floor)
    else:
        blocks *= 1 / (length() + floor)
    if settings.norm == "l2-hys":
        np.minimum(blocks, HYSTERESIS, out=blocks)
        blocks *= 1 / (length() + 1e-3)
    return np.sqrt(blocks) if settings.norm == "l1-sqrt" else blocks
