"""Resizing and warping without aliasing, with the matrices that describe them."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, scaling, translation


def rescale(image: Array, factor: float) -> tuple[Array, Array]:
    """Resize an image; also return the matrix from its points to the result's."""
    matrix = np.eye(3)
    # Exact halving is some thirty times as fast as OpenCV's general area filter.
    while factor <= 0.5 and min(image.shape[:2]) >= 4:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        matrix, factor = scaling(0.5, 0.5) @ matrix, 2 * factor
    height, width = image.shape[:2]
    size = max(1, round(width * factor)), max(1, round(height * factor))
    if size != (width, height):
        image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if factor > 1 else cv2.INTER_LINEAR)
    return image, scaling(size[0] / width, size[1] / height) @ matrix


def resize(image: Array, size: tuple[int, int]) -> Array:
    """To exactly this width and height."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)  # at this ratio, a mean of four
    squeezed = image.shape[1] > 2 * size[0] or image.shape[0] > 2 * size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if squeezed else cv2.INTER_LINEAR)


def warp(image: Array, to_image: Array, size: tuple[int, int]) -> Array:
    """Sample an image through a homography from the result's points to its own. Edges are repeated."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def rectify(image: Array, to_image: Array, size: tuple[int, int]) -> Array:
    """Like `warp` for any change of scale, and at the cost of only the part that is sampled."""
    part = sampled_part(to_image, size, bounds(image))
    if not part.area:
        return np.zeros((size[1], size[0], *image.shape[2:]), image.dtype)
    factor = np.sqrt(size[0] * size[1] / max(cv2.contourArea(_outline(to_image, size).astype(np.float32)), 1))
    pixels, to_pixels = rescale(part.crop(image), factor if factor > 1.2 else min(1, 1.4 * factor))
    return warp(pixels, to_pixels @ translation(-part.x, -part.y) @ to_image, size)


def sampled_part(to_image: Array, size: tuple[int, int], image: Box) -> Box:
    """All that `rectify` reads."""
    return Box.around(_outline(to_image, size)).padded(2).intersection(image)


def _outline(to_image: Array, size: tuple[int, int]) -> Array:
    return cv2.perspectiveTransform(Box(0, 0, *size).corners[None], to_image)[0]


def cut(image: Array, window: Box) -> Array:
    """A crop that may reach beyond the image, whose edges are repeated."""
    return warp(image, translation(window.x, window.y), window[2:])


def extend_edges(image: Array, margin: int) -> Array:
    return cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)


def fill(image: Array, hole: Array) -> Array:
    """Continue an image smoothly over the pixels where `hole` is not 0."""
    return cv2.inpaint(np.ascontiguousarray(image), hole, 2, cv2.INPAINT_TELEA)


def isolate(image: Array, box: Box) -> Array:
    """Replace all that lies outside a box with its edge pixels, as a template lacks its surroundings."""
    height, width = image.shape[:2]
    borders = box.y, height - box.bottom, box.x, width - box.right
    return cv2.copyMakeBorder(np.ascontiguousarray(box.crop(image)), *borders, cv2.BORDER_REPLICATE)
