"""Compares what two aligned images show, on their previews."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, local_scale, transform_points
from d2faster.resampling import rescale, warp
from d2faster.retrieval.description import Description

TOP_BARS, BOTTOM_BARS, SIDE_BARS = 0.2, 0.12, 0.22  # the most that they take; only wide screens have them at the side
MAX_RATIO = 10  # by which a preview is shrunk to the other's resolution
WINDOW = 7  # pixels of a preview
MIN_CORNERNESS = 0.0006  # of a mark, in `cornerMinEigenVal`'s units; lines, gradients and noise have less
MIN_MARKS = 0.004  # of the area; a pointer or a caret is smaller
MIN_CORRELATION = 0.7
REACH = 0.06  # of an image's mean side: how far around itself a match explains marks


def correlated_share(query: Description, stored: Description, to_query: Array) -> float:
    """Of the marks in either image, those that are in the other too."""
    marks, correlated, _ = _compared(query, stored, to_query)
    return _share(correlated, marks)


def shared_content(query: Description, stored: Description, to_query: Array, matched: Array) -> float:
    """Of the marks between the bars, those that are in both images, or near a match that a layout may have moved.

    `matched` are points of the stored image.
    """
    marks, correlated, to_preview = _compared(query, stored, to_query)
    explained, reach = correlated.astype(np.uint8), round(REACH * marks.size**0.5)
    for point in np.rint(transform_points(to_preview, matched)).astype(int).tolist():
        cv2.circle(explained, point, reach, [1], cv2.FILLED)
    content = _between_bars(*bounds(marks)[2:])
    return _share(content.crop(explained), content.crop(marks))


def _share(flags: Array, marks: Array) -> float:
    return float(flags[marks].mean()) if np.count_nonzero(marks) > MIN_MARKS * marks.size else 1


def _compared(query: Description, stored: Description, to_query: Array) -> tuple[Array, Array, Array]:
    """Where either has a mark, where they correlate, and the matrix from the stored image's points to those maps."""
    (own, to_preview), (other, from_query) = stored.grey_preview, query.grey_preview
    to_other = from_query @ to_query @ np.linalg.inv(to_preview)
    scale = np.clip(local_scale(to_other, np.array(bounds(own).center)), 1 / MAX_RATIO, MAX_RATIO)
    (own, to_small), (other, to_other_small) = rescale(own, min(1, scale)), rescale(other, min(1, 1 / scale))
    to_other, size = to_other_small @ to_other @ np.linalg.inv(to_small), bounds(own)[2:]
    shared = cv2.warpPerspective(np.ones_like(other), to_other, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    other = warp(other, to_other, size)
    cornerness = np.maximum(*(cv2.cornerMinEigenVal(image, 5) for image in (own, other)))
    correlated = np.abs(_local_correlation(own, other)) > MIN_CORRELATION  # another theme turns its sign
    return (cornerness > MIN_CORNERNESS) & (shared > 0), correlated, to_small @ to_preview


def _between_bars(width: int, height: int) -> Box:
    side = SIDE_BARS * width if width > height else 0
    return Box.from_edges(side, TOP_BARS * height, width - side / 2, (1 - BOTTOM_BARS) * height)


def _local_correlation(one: Array, other: Array) -> Array:
    one, other = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1) for image in (one, other))

    def covariance(a: Array, b: Array) -> Array:
        window = WINDOW, WINDOW
        return np.asarray(cv2.blur(a * b, window) - cv2.blur(a, window) * cv2.blur(b, window))

    return np.asarray(covariance(one, other) / np.sqrt((covariance(one, one) + 1) * (covariance(other, other) + 1)))
