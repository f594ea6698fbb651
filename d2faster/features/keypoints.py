"""Sparse features of whole images, from any model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from d2faster.errors import D2FasterError, ModelError, needs_extra
from d2faster.features.dense import MIN_SIDE, as_batch
from d2faster.geometry import Array, transform_points
from d2faster.images import ImageSource, load_image
from d2faster.models.header import KEYPOINT_OUTPUTS, PHOTO_MODEL, ExtractorHeader
from d2faster.models.runtimes import OnnxRuntime, onnx_path
from d2faster.resampling import rescale

D2_SCALES = (0.5, 1, 2)  # whose maps are added up; the levels below are independent
SCREEN_SCALES = tuple(2 ** (-step / 3) for step in range(7))  # its descriptors bear the 12% between steps
VGG_SCALES = tuple(2 ** (-step / 2) for step in range(4))
SCALES_KEY = "d2faster.scales"  # in the metadata of an ONNX graph that holds its own pyramid
MAX_PIXELS = 20_000_000  # at the largest scale; a VGG network needs 600 bytes for each


@dataclass(frozen=True)
class Features:
    """N keypoints, best first, as float32."""

    keypoints: Array
    """N x 3: x and y in the image's own pixels, and how many times the image was shrunk by the pyramid."""
    scores: Array
    descriptors: Array
    """N x D, of unit length."""
    image_size: tuple[int, int]
    """Width and height."""
    shrinkage: float
    """How many times the size limits shrank the image, and so coarsened the keypoints."""

    @property
    def points(self) -> Array:
        return self.keypoints[:, :2]


class KeypointRuntime(Protocol):
    """A keypoint graph in any runtime."""

    @property
    def fingerprint(self) -> str: ...

    def __call__(self, images: Array, /) -> list[Array]: ...


class Extractor(Protocol):
    """A network's features or OpenCV's."""

    @property
    def fingerprint(self) -> str: ...

    def factor(self, pixels: Array) -> float: ...

    def extract(self, image: ImageSource) -> Features: ...


class FeatureExtractor:
    """Detects and describes keypoints.

    Args:
        model: A name, a model file, a checkpoint or an ONNX keypoint graph.
        device: "cpu" or "cuda".
        multiscale: Use a pyramid. By default the screen network does, and the VGG networks do not.
        top_k: Keep only this many of the best keypoints.
        max_edge: A larger image is shrunk until its longer side is this long,
        max_sum_edges: and until its width and height add up to no more than this.
        relu: Whether D2-Net's last map is rectified.
    """

    def __init__(
        self,
        model: str | Path = PHOTO_MODEL,
        device: str = "cpu",
        *,
        multiscale: bool | None = None,
        top_k: int | None = None,
        max_edge: int = 1600,
        max_sum_edges: int = 2800,
        relu: bool = True,
    ) -> None:
        check_limits(top_k, max_edge, max_sum_edges)
        self._graph, header = _open(model, device, relu)
        if (
            isinstance(self._graph, OnnxRuntime)
            and SCALES_KEY in self._graph.session.get_modelmeta().custom_metadata_map
        ):
            multiscale = False
        elif multiscale is None:
            multiscale = header.is_for_screens
        self._fused = multiscale and getattr(self._graph, "has_fused_pyramid", False)
        self._scales: Sequence[float] = D2_SCALES if self._fused else pyramid_scales(header) if multiscale else (1,)
        self._top_k, self._max_edge, self._max_sum_edges = top_k, max_edge, max_sum_edges

    @property
    def fingerprint(self) -> str:
        """Equal for extractors that give the same features."""
        settings = self._graph.fingerprint, self._scales, self._top_k, self._max_edge, self._max_sum_edges
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    def factor(self, pixels: Array) -> float:
        """By how much an image is resized to meet the size limits."""
        return factor_within(pixels, self._max_edge, self._max_sum_edges)

    def extract(self, image: ImageSource) -> Features:
        pixels = load_image(image, "RGB")
        (height, width), factor = pixels.shape[:2], self.factor(pixels)
        if height * width * (factor * max(self._scales)) ** 2 > MAX_PIXELS:
            raise D2FasterError(f"the network would get more than {MAX_PIXELS:,} pixels; lower max_edge")
        scales = [scale for scale in self._scales if min(height, width) * factor * scale >= MIN_SIDE]
        if self._fused and scales:
            levels = [self._level(pixels, factor, 1, scales)]
        else:
            levels = [self._level(pixels, factor, scale) for scale in scales]
        if not levels:  # too small to show anything, but the arrays keep their shapes
            levels = [[part[:0] for part in self._level(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8), 1, 1)]]
        keypoints, scores, descriptors = map(np.concatenate, zip(*levels, strict=True))
        best = np.argsort(-scores, kind="stable")[: self._top_k]
        return Features(keypoints[best], scores[best], descriptors[best], (width, height), 1 / factor)

    def _level(self, pixels: Array, factor: float, scale: float, pyramid: Sequence[float] = ()) -> list[Array]:
        resized, to_resized = rescale(pixels, factor * scale)
        images = as_batch(resized.transpose(2, 0, 1))
        points, scores, descriptors = self._graph.pyramid(images, pyramid) if pyramid else self._graph(images)  # type: ignore[attr-defined]
        keypoints = np.full((len(points), 3), 1 / scale, np.float32)
        keypoints[:, : points.shape[1]] = points
        keypoints[:, :2] = transform_points(np.linalg.inv(to_resized), points[:, :2])
        return [keypoints, scores, descriptors]


def pyramid_scales(header: ExtractorHeader) -> Sequence[float]:
    return SCREEN_SCALES if header.is_for_screens else VGG_SCALES


def check_limits(top_k: int | None, max_edge: int, max_sum_edges: int) -> None:
    if min(max_edge, max_sum_edges // 2) < MIN_SIDE or (top_k is not None and top_k < 1):
        raise D2FasterError(f"top_k must be at least 1, and the size limits at least {MIN_SIDE} pixels a side")


def factor_within(pixels: Array, max_edge: int, max_sum_edges: int) -> float:
    return float(min(1, max_edge / max(pixels.shape[:2]), max_sum_edges / sum(pixels.shape[:2])))


def _open(model: str | Path, device: str, relu: bool) -> tuple[KeypointRuntime, ExtractorHeader]:
    if path := onnx_path(model, device, ".keypoints.onnx"):
        graph = OnnxRuntime(path)
        if graph.header.extractor is None or graph.outputs != KEYPOINT_OUTPUTS:
            raise ModelError(f"{path}: not a keypoint graph; export it without --dense")
        return graph, graph.header.extractor
    with needs_extra("torch", f"Running {model}"):
        from d2faster.networks.model import load_extractor
        from d2faster.networks.runtime import TorchKeypoints

    network = load_extractor(model)
    return TorchKeypoints(network, device, relu), network.header
