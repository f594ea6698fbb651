"""The one change of colours, alike in every place, that best turns one picture into another."""

from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from d2faster.geometry import Array

KNOTS = np.linspace(0, 1, 16, endpoint=False, dtype=np.float32)  # of each channel's tone curve
# Turning the hue is linear between the planes across these directions.
HUE_PLANES = np.array(
    [[1, -1, 0], [0, 1, -1], [-1, 0, 1], [1, -0.5, -0.5], [-0.5, 1, -0.5], [-0.5, -0.5, 1]], np.float32
).T
RIDGE = 1e-6
TABLE_SIDE = 33
SAMPLES, PATCH = 1000, np.arange(-1, 3)


def recolored(source: Array, target: Array, masks: list[Array]) -> Array:
    """The source in the target's colours. Both are RGB and aligned, and each mask gives as many samples to fit to.

    Each sample is the mean over a patch, so that differences in sharpness do not flatten the fit.
    """
    rng, width = np.random.default_rng(0), source.shape[1]
    centers = np.concatenate([rng.choice(np.flatnonzero(mask), SAMPLES) for mask in masks])
    patches = centers[:, None] + np.add.outer(width * PATCH, PATCH).ravel()
    before, after = (
        image.reshape(-1, 3).take(patches, axis=0, mode="clip") / np.float32(255) for image in (source, target)
    )
    terms = _terms(before).mean(axis=1, dtype=float)
    gram = terms.T @ terms + RIDGE * len(terms) * np.eye(terms.shape[1])
    weights = np.linalg.solve(gram, terms.T @ after.mean(axis=1)).astype(np.float32)
    table = ImageFilter.Color3DLUT(TABLE_SIDE, (_table_terms() @ weights).clip(0, 1).ravel())
    return np.asarray(Image.fromarray(source).filter(table))


@cache
def _table_terms() -> Array:
    return _terms(np.indices((TABLE_SIDE,) * 3, np.float32).reshape(3, -1)[::-1].T / (TABLE_SIDE - 1))


def _terms(colors: Array) -> Array:
    curves = np.maximum(colors[..., None] - KNOTS, 0).reshape(*colors.shape[:-1], -1)
    hues = np.abs(colors @ HUE_PLANES)
    extremes = colors.max(axis=-1, keepdims=True), colors.min(axis=-1, keepdims=True)
    return np.concatenate([np.ones_like(extremes[0]), curves, hues, *extremes], axis=-1)
