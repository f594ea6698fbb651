"""Reads the images that a detector is trained and judged on."""

from pathlib import Path

from d2faster.errors import D2FasterError, ImageError
from d2faster.geometry import Array, bounds
from d2faster.hog.windows import Window
from d2faster.images import load_image

LARGEST_CROP = 1.25  # times the window; a larger negative is scanned as a photo


def load_positive(path: Path, margin: int) -> Array:
    if margin < 0:
        raise D2FasterError(f"margin: expected 0 or more pixels, not {margin}")
    pixels = load_image(path, "RGB")
    if min((inside := bounds(pixels).padded(-margin))[2:]) < 2:
        raise ImageError(f"{path}: is {pixels.shape[1]}x{len(pixels)}, so a margin of {margin} leaves nothing")
    return inside.crop(pixels)


def is_crop(negative: Array, window: Window) -> bool:
    """Whether a negative is one window, and no scene to search."""
    shares = negative.shape[1] / window.width, len(negative) / window.height
    return (
        max(shares) <= LARGEST_CROP
        or min(share / scale for share, scale in zip(shares, window.scales, strict=True)) < 1
    )
