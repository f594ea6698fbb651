"""OpenCV's hand-crafted features."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np

from d2faster.errors import D2FasterError, check_choice
from d2faster.features.dense import MIN_SIDE
from d2faster.features.keypoints import Features
from d2faster.geometry import Array, transform_points
from d2faster.images import ImageSource, load_image
from d2faster.resampling import rescale

Classic = Literal["sift", "orb", "brisk", "akaze", "surf"]
UNAVAILABLE = {"surf": "is patented, so no free build of OpenCV has it; sift is the nearest"}
NOT_IN_THIS_BUILD = f"is not in OpenCV {cv2.__version__}; version 4 has it"
MAX_KEYPOINTS = 8192
SIFT_CONTRAST = 0.01  # a quarter of OpenCV's, so that faint images have keypoints too; the best are kept


def sift(grey: Array, count: int) -> tuple[Array, Array]:
    """The strongest keypoints (x, y, size, and the angle in radians), and their descriptors."""
    detector = cv2.SIFT.create(count, 3, SIFT_CONTRAST, 10, 1.6)
    found, descriptors = detector.detectAndCompute(grey, None)
    keypoints = _as_array(found)
    keypoints[:, :2] -= 0.25  # OpenCV's doubling of the image shifts every keypoint by this much
    return keypoints, descriptors if found else np.zeros((0, 128), np.float32)


def ignoring_polarity(keypoints: Array, descriptors: Array) -> tuple[Array, Array]:
    """Makes SIFT features equal on an image and its negative, as on light and dark themes.

    Negating an image turns each keypoint by half a turn, which reverses the order of its sixteen cells.
    So every light blob is described as the dark blob that it would become.
    """
    rows, columns, bins = np.indices((4, 4, 8)).reshape(3, -1)
    x, y, angles = columns - 1.5, 1.5 - rows, bins * np.pi / 4
    outwards = (x * np.cos(angles) + y * np.sin(angles)) / (x * x + y * y) ** 1.5
    light = descriptors @ outwards < 0
    keypoints, descriptors = keypoints.copy(), descriptors.copy()
    keypoints[light, 3] += np.pi
    descriptors[light] = descriptors[light].reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128)
    return keypoints, descriptors


class ClassicExtractor:
    """One of the `Classic` features, with the interface of a `FeatureExtractor`."""

    def __init__(self, name: str, top_k: int | None = None, max_edge: int = 1600) -> None:
        check_choice("features", name, Classic)
        self.name, self.count, self.max_edge = name, top_k or MAX_KEYPOINTS, max_edge
        if not available(name):
            raise D2FasterError(f"{name}: {UNAVAILABLE.get(name, NOT_IN_THIS_BUILD)}")

    def extract(self, image: ImageSource) -> Features:
        pixels = load_image(image, "L")
        factor = min(1, self.max_edge / max(pixels.shape))
        grey, to_grey = rescale(pixels, factor)
        keypoints, descriptors = sift(grey, self.count) if self.name == "sift" else self._binary(grey)
        keypoints[:, :2] = transform_points(np.linalg.inv(to_grey), keypoints[:, :2])
        keypoints[:, 2] = 1
        descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9
        size = pixels.shape[1], pixels.shape[0]
        return Features(keypoints[:, :3], np.ones(len(keypoints), np.float32), descriptors, size, 1 / factor)

    def _binary(self, grey: Array) -> tuple[Array, Array]:
        """Bits become signs, whose dot products rank as Hamming distances do."""
        detector = (
            cv2.ORB.create(self.count, edgeThreshold=16) if self.name == "orb" else _detector_class(self.name).create()
        )
        found, packed = detector.detectAndCompute(grey, None) if min(grey.shape) >= MIN_SIDE else ((), None)
        if not found:
            return _as_array(()), np.zeros((0, 8), np.float32)
        best = np.argsort([-point.response for point in found])[: self.count]
        return _as_array(found)[best], np.unpackbits(np.asarray(packed, np.uint8)[best], axis=1).astype(
            np.float32
        ) * 2 - 1


def available(name: str) -> bool:
    return name not in UNAVAILABLE and _detector_class(name) is not None


def _detector_class(name: str) -> Any:
    """OpenCV 5 moved BRISK and A-KAZE to its contrib modules."""
    return getattr(cv2, name.upper(), None) or getattr(cv2, f"xfeatures2d_{name.upper()}", None)


def _as_array(found: Sequence[cv2.KeyPoint]) -> Array:
    return np.array([(*point.pt, point.size, math.radians(point.angle)) for point in found], np.float32).reshape(-1, 4)
