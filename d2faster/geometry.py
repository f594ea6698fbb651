"""Boxes and plane transforms.

Points are (x, y), with pixel centres at whole numbers. A box counts whole pixels, so its outline
lies half a pixel outside the centres of its outer pixels.
"""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from d2faster.errors import D2FasterError

Array = NDArray[Any]
Point = tuple[float, float]


class Box(NamedTuple):
    """An upright rectangle, in pixels."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_edges(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        x, y = round(left), round(top)
        return cls(x, y, round(right) - x, round(bottom) - y)

    @classmethod
    def around(cls, points: Array) -> "Box":
        """The box whose outline encloses these points."""
        return cls.from_edges(*(points.min(axis=0) + 0.5).tolist(), *(points.max(axis=0) + 0.5).tolist())

    @classmethod
    def window(cls, center: Sequence[float], size: tuple[int, int], image: Array) -> "Box":
        """A box of this size around a point, pushed inside an image as far as it fits."""
        x, y = (max(0, min(round(center[i] - size[i] / 2), image.shape[1 - i] - size[i])) for i in (0, 1))
        return cls(x, y, *size)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def center(self) -> tuple[int, int]:
        return self.x + self.width // 2, self.y + self.height // 2

    @property
    def corners(self) -> Array:
        """The outline's corners, clockwise from the top left."""
        left, top, right, bottom = self.x, self.y, self.right, self.bottom
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) - 0.5

    def crop(self, image: Array) -> Array:
        return image[self.y : self.bottom, self.x : self.right]

    def padded(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.x + right, self.y + down, self.width, self.height)

    def scaled(self, factor: float) -> "Box":
        return Box.from_edges(*(factor * edge for edge in (self.x, self.y, self.right, self.bottom)))

    def intersection(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box(x, y, max(0, min(self.right, other.right) - x), max(0, min(self.bottom, other.bottom) - y))

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0


def bounds(image: Array) -> Box:
    """The box that covers a whole image."""
    return Box(0, 0, image.shape[1], image.shape[0])


def checked_box(values: Sequence[int], role: str) -> Box:
    try:
        return Box(*map(operator.index, values))
    except TypeError as error:
        raise D2FasterError(f"{role} {values!r}: expected four whole numbers, x, y, width and height") from error


def visible_part(values: Sequence[int], image: Box, role: str) -> Box:
    if not (area := checked_box(values, role).intersection(image)).area:
        raise D2FasterError(f"{role} {values!r}: covers none of the {image.width}x{image.height} image")
    return area


def transform_points(matrix: Array, points: Array) -> Array:
    """Apply a 3x3 homography to points of shape (..., 2)."""
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]


def translation(x: float, y: float) -> Array:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def scaling(x: float, y: float) -> Array:
    """What resizing an image by these factors does to its points."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def rotation(degrees: float) -> Array:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def local_linear(matrix: Array, point: Array) -> Array:
    """What a homography does to small steps at one point, as a 2x2 matrix."""
    projected = matrix[:, :2] @ point + matrix[:, 2]
    return (matrix[:2, :2] - np.outer(projected[:2] / projected[2], matrix[2, :2])) / projected[2]


def local_scale(matrix: Array, point: Array) -> float:
    (a, b), (c, d) = local_linear(matrix, point).tolist()
    return float(abs(a * d - b * c) ** 0.5)


def distinct_boxes(boxes: list[Box], scores: list[float], overlap: float) -> list[int]:
    """Indices of the boxes, best first, without those whose IoU with a better one exceeds `overlap`."""
    return [int(index) for index in np.ravel(cv2.dnn.NMSBoxes(boxes, scores, 0, overlap))]


def box_ious(first: Array, second: Array) -> Array:
    """The IoU of each box (N x 4: x, y, width, height) with its partner."""
    starts = np.maximum(first[:, :2], second[:, :2])
    ends = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=1)
    return shared / np.maximum(first[:, 2:].prod(axis=1) + second[:, 2:].prod(axis=1) - shared, 1)


def transfer_errors(matrix: Array, points: Array, partners: Array) -> Array:
    """How far each of N points lands from its partner."""
    return np.linalg.norm(transform_points(matrix, points) - partners, axis=1)
