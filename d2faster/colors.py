"""Brings any bit depth and colour profile to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from d2faster.geometry import Array

FULL_SCALES = (255, 4095, 65535)  # 8, 12 and 16 bits: files seldom say how many of their bits are in use
MIN_FILL = 1 / 16  # of a scale; less would leave a picture almost black
ROUNDING = 1  # levels, by which the many sRGB profiles differ


def to_8_bit(levels: Array) -> Array:
    """By the usual scale that the values fill, or else stretched from the lowest to the highest. NaN is black."""
    known = np.isfinite(levels)
    low, high = (float(levels[known].min()), float(levels[known].max())) if known.any() else (0, 0)
    scales = (1, *FULL_SCALES) if levels.dtype.kind == "f" else FULL_SCALES
    if low >= 0 and (filled := [scale for scale in scales if MIN_FILL * scale < high <= scale]):
        low, high = 0, filled[0]
    shares = (levels.astype(float) - low) / (high - low or 1)
    return np.rint(255 * np.nan_to_num(shares, posinf=1).clip(0, 1)).astype(np.uint8)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image | None:
    """An L, RGB, RGBA or CMYK image through its ICC profile. None if the profile changes nothing."""
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform is None:
        return None
    converted = transform.apply(image)
    del converted.info["icc_profile"]
    return converted


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    target = "RGBA" if mode == "RGBA" else "RGB"
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, target)
    except ImageCms.PyCMSError:  # damaged, or left over from another mode; browsers ignore such a profile too
        return None
    probe = Image.frombytes(mode, (64, 64), np.random.default_rng(0).bytes(4 * 64 * 64))
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert(target))
    return transform if np.abs(change).max() > ROUNDING else None
