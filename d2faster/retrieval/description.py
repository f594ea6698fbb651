"""All that an index keeps of an image, so that it never needs the file again."""

import math
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from d2faster.errors import needs_extra
from d2faster.features.classic import ignoring_polarity, sift
from d2faster.features.keypoints import FeatureExtractor
from d2faster.geometry import Array, scaling, transform_points
from d2faster.images import encode_image, load_image, to_grey
from d2faster.models.runtimes import onnx_path
from d2faster.resampling import rescale
from d2faster.retrieval.settings import SIFTS
from d2faster.threads import single_threaded_blas

MIN_AREA, MAX_AREA = 160 * 160, 400_000  # pixels; an icon is enlarged, and a screenshot shrunk
MAX_LONG_AREA = 2_000_000  # of a scrolling capture, whose width must stay legible
STORED_FEATURES, QUERY_FEATURES = 600, 1500  # a query's background takes its share
DENSE_FEATURES = 10_000  # for a second try, since foliage or brickwork can take all of that
COLOR_BINS = 16, 4, 4  # hue, saturation and value
THUMBNAIL_SIDE, PREVIEW_SIDE = 8, 256


@dataclass(frozen=True)
class Description:
    size: tuple[int, int]  # width and height
    keypoints: Array  # N x 4 float32: x, y, size and angle
    descriptors: Array  # N x D int8, each at its own scale
    colors: Array  # the roots of a histogram's shares, in 255ths
    thumbnail: Array  # 8 x 8 RGB
    preview: bytes  # JPEG

    @cached_property
    def vectors(self) -> Array:
        return unit_vectors(self.descriptors)

    @cached_property
    def grey_preview(self) -> tuple[Array, Array]:
        """Its pixels, and the matrix from the image's points to theirs."""
        grey = load_image(self.preview, "L")
        return grey, scaling(grey.shape[1] / self.size[0], len(grey) / self.size[1])

    @property
    def shrinkage(self) -> float:
        """Pixels of the image for each that was described."""
        return 1 / working_factor(*self.size)


@dataclass(frozen=True)
class Query:
    """An image that is searched for."""

    pixels: Array
    describer: "Describer"
    sparse: Description

    @cached_property
    def dense(self) -> Description | None:
        """With the fainter keypoints too, if there are any."""
        crowded = len(self.sparse.keypoints) >= QUERY_FEATURES
        with single_threaded_blas():
            return self.describer.describe(self.pixels, DENSE_FEATURES) if crowded else None


def unit_vectors(descriptors: Array) -> Array:
    vectors = descriptors.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-6)[:, None]
    return vectors


def working_factor(width: int, height: int) -> float:
    area, length = width * height, max(width, height) / min(width, height)
    most = min(MAX_LONG_AREA, MAX_AREA * max(1, length / 2.4))
    return math.sqrt(min(max(area, MIN_AREA), most) / area)


def keypoint_graph(features: str) -> bytes | None:
    """The network behind learned features. An index keeps it, so that later releases of a model cannot change it."""
    if features in SIFTS:
        return None
    if path := onnx_path(features, "cpu", ".keypoints.onnx"):
        FeatureExtractor(path)  # refuses any other graph
        return path.read_bytes()
    with needs_extra("torch", f"Indexing with {features}"), tempfile.TemporaryDirectory() as folder:
        from d2faster.networks.export import export_model

        return export_model(features, "onnx", Path(folder, "model.onnx"))[0].read_bytes()


class Describer:
    """Threads may share one."""

    def __init__(self, features: str, graph: bytes | None) -> None:
        self.plain, self.learned = features == "plain-sift", None
        if graph:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.onnx")).write_bytes(graph)
                self.learned = FeatureExtractor(path, max_edge=10**5, max_sum_edges=10**5)

    def describe(self, pixels: Array, count: int) -> Description:
        """`pixels` are RGB."""
        height, width = pixels.shape[:2]
        factor = working_factor(width, height)
        small, to_small = rescale(pixels, factor)
        keypoints, descriptors = self._features(small, count)
        keypoints[:, :2] = transform_points(np.linalg.inv(to_small), keypoints[:, :2])
        keypoints[:, 2] /= factor
        descriptors = np.rint(descriptors * (127 / (np.abs(descriptors).max(axis=1, keepdims=True) + 1e-9)))
        counts = cv2.calcHist(
            [cv2.cvtColor(small, cv2.COLOR_RGB2HSV)], [0, 1, 2], None, COLOR_BINS, [0, 180, 0, 256, 0, 256]
        )
        colors = np.rint(255 * np.sqrt(counts.ravel() / counts.sum())).astype(np.uint8)
        thumbnail = cv2.resize(small, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
        preview = encode_image(rescale(pixels, min(1, PREVIEW_SIDE / max(width, height)))[0], "JPEG")
        return Description((width, height), keypoints, descriptors.astype(np.int8), colors, thumbnail, preview)

    def _features(self, pixels: Array, count: int) -> tuple[Array, Array]:
        if self.learned:
            features = self.learned.extract(pixels)
            upright = np.pad(features.keypoints[:count] * np.array([1, 1, 8], np.float32), ((0, 0), (0, 1)))
            return upright, features.descriptors[:count]
        keypoints, descriptors = sift(to_grey(pixels), count)
        return (keypoints, descriptors) if self.plain else ignoring_polarity(keypoints, np.sqrt(descriptors))
