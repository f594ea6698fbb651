"""OpenCV's hand-crafted features."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np

from d2faster.errors import D2FasterError, check_choice
from d2faster.features.dense import MIN_SIDE
from d2faster.features.keypoints import Features, check_limits, factor_within
from d2faster.geometry import Array, Box, bounds, rotation, scaling, transform_points, translation
from d2faster.images import ImageSource, load_image
from d2faster.resampling import rescale, warp

Classic = Literal["sift", "orb", "brisk", "akaze", "surf"]
UNAVAILABLE = {"surf": "is patented, so no free build of OpenCV has it; sift is the nearest"}
NOT_IN_THIS_BUILD = f"is not in OpenCV {cv2.__version__}; version 4 has it"
MAX_KEYPOINTS = 8192
TILT = 2  # a plane seen from 60 degrees
SIFT_CONTRAST = 0.01  # a quarter of OpenCV's, so that faint images have keypoints too; the best are kept


def sift(grey: Array, count: int) -> tuple[Array, Array]:
    """The strongest keypoints (x, y, size, and the angle in radians), and their descriptors."""
    keypoints, descriptors = _scored_sift(grey, count)
    return keypoints[:, :4].copy(), descriptors


def _scored_sift(grey: Array, count: int) -> tuple[Array, Array]:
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

    def __init__(self, name: str, top_k: int | None = None, max_edge: int = 1600, max_sum_edges: int = 2800) -> None:
        check_choice("features", name, Classic)
        check_limits(top_k, max_edge, max_sum_edges)
        self.name, self.count, self._size_limits = name, top_k or MAX_KEYPOINTS, (max_edge, max_sum_edges)
        if not available(name):
            raise D2FasterError(f"{name}: {UNAVAILABLE.get(name, NOT_IN_THIS_BUILD)}")

    @property
    def fingerprint(self) -> str:
        return "_".join(map(str, (self.name, self.count, *self._size_limits)))

    def factor(self, pixels: Array) -> float:
        return factor_within(pixels, *self._size_limits)

    def extract(self, image: ImageSource) -> Features:
        pixels = load_image(image, "L")
        grey, to_grey = rescale(pixels, factor := self.factor(pixels))
        found, descriptors = self._detect(grey)
        best = np.argsort(-found[:, 4], kind="stable")[: self.count]
        keypoints, descriptors = np.ones((len(best), 3), np.float32), descriptors[best]
        keypoints[:, :2] = transform_points(np.linalg.inv(to_grey), found[best, :2])
        descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9
        return Features(keypoints, found[best, 4], descriptors, (pixels.shape[1], pixels.shape[0]), 1 / factor)

    def _detect(self, grey: Array) -> tuple[Array, Array]:
        return _scored_sift(grey, self.count) if self.name == "sift" else self._binary(grey)

    def _binary(self, grey: Array) -> tuple[Array, Array]:
        """Bits become signs, whose dot products rank as Hamming distances do."""
        detector = (
            cv2.ORB.create(self.count, edgeThreshold=16) if self.name == "orb" else _detector_class(self.name).create()
        )
        found, packed = detector.detectAndCompute(grey, None) if min(grey.shape) >= MIN_SIDE else ((), None)
        rows = np.asarray(packed, np.uint8) if found else np.zeros((0, detector.descriptorSize()), np.uint8)
        return _as_array(found), np.unpackbits(rows, axis=1).astype(np.float32) * 2 - 1


class TiltedSift(ClassicExtractor):
    """SIFT on the image and on squeezed copies of it, as a slanted camera would see it (Morel and Yu's ASIFT)."""

    def __init__(self) -> None:
        super().__init__("sift", 5000, max_edge=640, max_sum_edges=1000)

    def _detect(self, grey: Array) -> tuple[Array, Array]:
        found = [_scored_sift(grey, self.count // 4)]
        for degrees in range(0, 180, 36):
            to_view = np.diag([1 / TILT, 1, 1]) @ rotation(degrees)
            area = Box.around(transform_points(to_view, bounds(grey).corners)).padded(1)
            to_grey = np.linalg.inv(to_view) @ translation(area.x, area.y)
            # Squeezing after the turn averages pixels, where a single warp would skip them.
            turned = warp(grey, to_grey @ scaling(1 / TILT, 1), (TILT * area.width, area.height))
            view = cv2.resize(turned, area[2:], interpolation=cv2.INTER_AREA)
            keypoints, descriptors = _scored_sift(view, self.count // 5)
            keypoints[:, :2] = transform_points(to_grey, keypoints[:, :2])
            inside = ((keypoints[:, :2] >= 0) & (keypoints[:, :2] < grey.shape[::-1])).all(axis=1)
            found.append((keypoints[inside], descriptors[inside]))
        keypoints, descriptors = map(np.concatenate, zip(*found, strict=True))
        return keypoints, descriptors


def available(name: str) -> bool:
    return name not in UNAVAILABLE and _detector_class(name) is not None


def _detector_class(name: str) -> Any:
    """OpenCV 5 moved BRISK and A-KAZE to its contrib modules."""
    return getattr(cv2, name.upper(), None) or getattr(cv2, f"xfeatures2d_{name.upper()}", None)


def _as_array(found: Sequence[cv2.KeyPoint]) -> Array:
    rows = [(*point.pt, point.size, math.radians(point.angle), point.response) for point in found]
    return np.array(rows, np.float32).reshape(-1, 5)
