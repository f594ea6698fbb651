"""Whether two images are one picture, judged on their pixels.

Resizing and compressing leave small residuals at every edge. Another word or digit leaves a large one in one place.
"""

import math
from contextlib import suppress

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, scaling, transform_points
from d2faster.images import to_grey
from d2faster.retrieval.recoloring import recolored

MAX_AREA = 4_000_000  # pixels that are compared; a 4K screen's smallest text stays legible
ALIGNING_AREA, MAX_CORRECTION = 200_000, 4  # pixels at which the fit is refined, and how far that may move a corner
MIN_SHARE = 0.2  # of each image that they share; an icon is no copy of the screens that it is on
MAX_LEFT_OVER = 0.02  # of the smaller one, that is outside the other and is not a plain filling
BORDER = 3  # pixels in which resampling mixes in what lies beyond an image
BLUR = 1.0  # pixels; it evens out resampling filters and JPEG's ringing
EDGE = 20  # grey levels of contrast
LUMA_FLOOR, CHROMA_FLOOR = 150, 30  # an error is a residual over the sum of this and the contrast around it
MAX_NOISE, NOISE_PERCENTILE = 0.055, 97  # of the errors; as much as JPEG of quality 25 leaves
PEAK_OVER_NOISE, MIN_PEAK, MAX_PEAK = 3, 0.068, 0.1  # one digit of 10 px for another gives 0.13 or more
LOSSLESS_PEAK, PEAK_OVER_MEDIAN = 0.025, 80  # where edges agree exactly, even a faint digit counts
MAX_CHROMA_ERROR = 0.45
MAX_MEAN_RESIDUAL = 0.2  # of a picture's own deviation, so that faint pictures are told apart too
GREY_CHROMA = 4  # levels; an image with no more has had its colours removed
RECOLORED_SHARE, RECOLORED_LEVELS = 0.15, 4  # of the edges; a change to fewer is a light or a button in another state
MIN_EDGES = 200  # pixels; with fewer, some recolouring turns any gradient into any other
MAX_FLATTENING = 64  # grey levels that a recolouring may merge, as clipped highlights do


def difference(first: Array, second: Array, to_first: Array) -> float:
    """The worst error where two RGB images overlap. It is infinite if no edit of one picture explains it.

    `to_first` is an affine map (3 x 3) from the second's points, right to a pixel or two.
    """
    if not (aligned := _aligned(first, second, to_first)):
        return math.inf
    return error if math.isfinite(error := _error(*aligned)) else _error_when_recolored(*aligned)


def _aligned(first: Array, second: Array, to_first: Array) -> tuple[Array, Array, Array] | None:
    """Both in the frame of the coarser, and the mask of what they share."""
    if np.linalg.det(to_first) > 1 + 1e-6:
        return _aligned(second, first, np.linalg.inv(to_first))
    first, to_reduced = _reduced(first, MAX_AREA)
    to_first = to_reduced @ to_first
    to_first = _refinement(first, *_warped(second, to_first, first)) @ to_first
    warped, shared = _warped(second, to_first, first)
    return (first, warped, shared) if shared.any() else None


def nested(first: Array, second: Array, to_first: Array) -> bool:
    """Whether one lies in the other, and is a fair part of it. The plain corners that turning adds may lie outside."""
    shares, left_over = [], []
    for own, other, to_own in ((first, second, to_first), (second, first, np.linalg.inv(to_first))):
        small, to_small = _reduced(own[:: (step := max(1, min(own.shape[:2]) // 128)), ::step], ALIGNING_AREA)
        inside = _covered(small, other, to_small @ np.diag([1 / step, 1 / step, 1]) @ to_own, -1)
        outside = small[~inside].astype(np.int16)
        shares.append(inside.mean())
        differing = np.abs(outside - np.median(outside, axis=0)).max(axis=1) > EDGE if len(outside) else 0
        left_over.append(np.sum(differing) / inside.size)
    return bool(min(shares) >= MIN_SHARE and min(left_over) <= MAX_LEFT_OVER)


def _covered(frame: Array, image: Array, to_frame: Array, margin: int) -> Array:
    """The frame's pixels that lie at least this far inside both itself and the image."""
    ones = np.ones(image.shape[:2], np.uint8)
    mask = cv2.warpAffine(ones, to_frame[:2], bounds(frame)[2:], flags=cv2.INTER_NEAREST)
    kernel = np.ones((2 * abs(margin) + 1,) * 2, np.uint8)
    return (cv2.erode(mask, kernel, borderValue=0) if margin > 0 else cv2.dilate(mask, kernel)) > 0


def _reduced(image: Array, area: float) -> tuple[Array, Array]:
    factor = min(1, math.sqrt(area / bounds(image).area))
    return _shrunk(image, factor, factor)


def _shrunk(image: Array, across: float, down: float) -> tuple[Array, Array]:
    """By exact areas: `rescale` is faster, but its aliasing would pass for a difference."""
    height, width = image.shape[:2]
    size = max(1, round(width * min(1, across))), max(1, round(height * min(1, down)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA), scaling(size[0] / width, size[1] / height)


def _warped(image: Array, to_frame: Array, frame: Array) -> tuple[Array, Array]:
    small, to_small = _shrunk(image, *np.linalg.norm(to_frame[:2, :2], axis=0))
    matrix = to_frame @ np.linalg.inv(to_small)
    warped = cv2.warpAffine(
        small, matrix[:2], bounds(frame)[2:], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return warped, _covered(frame, small, matrix, min(BORDER, min(frame.shape[:2]) // 8))


def _refinement(first: Array, warped: Array, shared: Array) -> Array:
    """The small affine map that takes `warped` closer to `first`, by ECC."""
    (one, to_small), (other, _), (mask, _) = (
        _reduced(image, ALIGNING_AREA) for image in (first, warped, 255 * shared.astype(np.uint8))
    )
    if not (inside := mask == 255).any():
        return np.eye(3)
    one, other = to_grey(one), to_grey(recolored(other, one, [inside]))
    with suppress(cv2.error):  # it does not converge on plain or different pictures
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-5
        start = np.eye(2, 3, dtype=np.float32)
        found = cv2.findTransformECC(one, other, start, cv2.MOTION_AFFINE, stop, inside.astype(np.uint8), 5)[1]
        matrix, corners = np.vstack([found, [0, 0, 1]]), Box(*cv2.boundingRect(mask)).corners
        if np.abs(transform_points(matrix, corners) - corners).max() < MAX_CORRECTION:
            return np.asarray(np.linalg.inv(matrix @ to_small) @ to_small)
    return np.eye(3)


def _blurred(image: Array) -> Array:
    return cv2.GaussianBlur(image, (0, 0), BLUR)


def _contrast(levels: Array) -> Array:
    return cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))


def _error(one: Array, other: Array, shared: Array) -> float:
    one, other = (cv2.cvtColor(_blurred(image), cv2.COLOR_RGB2YCrCb) for image in (one, other))
    error = _luma_error(one[..., 0], other[..., 0], shared)
    return error if math.isfinite(error) and _chroma_agrees(one[..., 1:], other[..., 1:], shared) else math.inf


def _luma_error(one: Array, other: Array, shared: Array) -> float:
    contrast = np.maximum(_contrast(one), _contrast(other))
    residual = (one.astype(np.float32) - other) * shared
    # One may be softer than the other, which to first order adds a multiple of the Laplacian.
    curvature = cv2.Laplacian(one.astype(np.float32) + other, cv2.CV_32F) * shared
    residual -= curvature * np.float32(np.vdot(residual, curvature) / (np.vdot(curvature, curvature) + 1))
    residual = np.abs(residual)
    if residual[shared].mean() > 1 + MAX_MEAN_RESIDUAL * one[shared].std():
        return math.inf
    errors = residual / (contrast + np.float32(LUMA_FLOOR))
    edges = shared & (contrast > EDGE)
    percentiles = [np.percentile(errors[part][::3], [50, NOISE_PERCENTILE]) for part in (edges, shared) if part.any()]
    median, noise = np.max(percentiles, axis=0)
    allowed = min(np.clip(PEAK_OVER_NOISE * noise, MIN_PEAK, MAX_PEAK), LOSSLESS_PEAK + PEAK_OVER_MEDIAN * median)
    return float(errors.max()) if noise <= MAX_NOISE and errors.max() <= allowed else math.inf


def _chroma_agrees(one: Array, other: Array, shared: Array) -> bool:
    """JPEG keeps chroma at half the resolution, and coarsely."""
    one, other = (cv2.GaussianBlur(image, (0, 0), 2 * BLUR) for image in (one, other))
    contrast = np.maximum(_contrast(one), _contrast(other))
    errors = cv2.absdiff(one, other) / (contrast + np.float32(CHROMA_FLOOR))
    return bool(np.maximum(errors[..., 0], errors[..., 1])[shared].max() <= MAX_CHROMA_ERROR)


def _error_when_recolored(one: Array, other: Array, shared: Array) -> float:
    edges = shared & (np.minimum(*(_contrast(_blurred(to_grey(image))) for image in (one, other))) > EDGE)
    if np.count_nonzero(edges) < MIN_EDGES:
        return math.inf
    changed = cv2.absdiff(*(cv2.blur(image, (9, 9)) for image in (one, other)))[edges].max(axis=1) > RECOLORED_LEVELS
    greyed = sum(np.ptp(image[shared], axis=1).max() <= GREY_CHROMA for image in (one, other)) == 1
    if not greyed and changed.mean() < RECOLORED_SHARE:
        return math.inf
    pairs = [(recolored(source, target, [edges, shared]), target) for source, target in ((one, other), (other, one))]
    lost = max(cv2.absdiff(*(_blurred(to_grey(image)) for image in pair))[shared].max() for pair in pairs)
    return min(_error(*pair, shared) for pair in pairs) if lost <= MAX_FLATTENING else math.inf
