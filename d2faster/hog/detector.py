"""A trained detector, and its file."""

import json
import math
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from d2faster.errors import D2FasterError, ModelError
from d2faster.files import write_atomically
from d2faster.geometry import Array, Box, bounds
from d2faster.hog.merging import MAX_DROP, merged
from d2faster.hog.settings import HogSettings
from d2faster.hog.windows import Level, Size, Window, correlate, on_all_cores
from d2faster.images import ImageSource, load_image

FORMAT, FORMAT_VERSION = "d2faster-hog", 1
STEP = 1.1
SCALE_TOLERANCE = 1.105  # a window that is off by this much still scores nearly as well
NO_WINDOWS = np.zeros((0, 5))  # x, y, width, height and score
MAX_WINDOWS = 2000  # kept from each level


@dataclass(frozen=True)
class Detection:
    box: Box
    """It includes as much of the surroundings as the training crops did."""
    score: float
    """The SVM's, as a mean of its three best windows: 0 on its boundary, and 1 at its margin."""

    def as_dict(self) -> dict[str, Any]:
        """What `d2faster hog detect --json` prints."""
        return {"box": list(self.box), "score": round(self.score, 4)}


@dataclass(frozen=True, eq=False)
class HogDetector:
    window: Window
    weights: Array  # of the window's shape
    bias: float

    def detect(
        self, image: ImageSource, *, threshold: float = 0, step: float = STEP, min_height: float | None = None
    ) -> list[Detection]:
        """Every instance, best first.

        Args:
            image: As for `locate`.
            threshold: The least score.
            step: The ratio between the sizes that are tried.
            min_height: The smallest of them, in pixels. By default, that of the window or of small training crops.
        """
        pixels, window = load_image(image, "RGB"), self.window
        if min_height is not None:
            if not min_height >= 4:
                raise D2FasterError(f"min_height: expected at least 4 pixels, not {min_height}")
            down = min_height / window.height
            window = replace(window, scales=(down * window.scales[0] / window.scales[1], down))

        def promising(levels: Iterable[Level]) -> list[Array]:
            found = []
            for level in levels:
                scores, rows, columns = self.best_windows(level, threshold - MAX_DROP, MAX_WINDOWS)
                found.append(np.column_stack([window.boxes_at(level, rows, columns), scores]))
            return found

        def search(sizes: tuple[Size, ...]) -> list[Array]:
            """The middle level in full, and its neighbours only where that shows promise."""
            found = promising(window.levels(pixels, middle := sizes[len(sizes) // 2], True))
            if len(seeds := np.vstack([NO_WINDOWS, *found])):
                for size in (size for size in sizes if size != middle):
                    found += promising(window.levels(pixels, size, True, seeds[:, :4]))
            return found

        sizes = window.sizes(pixels, step, True)
        group = 1 + 2 * int(math.log(SCALE_TOLERANCE, step))
        found = np.vstack([NO_WINDOWS, *on_all_cores(search, batched(sizes, group))])
        found = found[np.unique(found[:, :4], axis=0, return_index=True)[1]]  # areas may overlap
        instances = merged(found[:, :4], found[:, 4], threshold)
        return [Detection(box.intersection(bounds(pixels)), score) for box, score in instances]

    def score(self, crop: ImageSource) -> float:
        """Of one crop, resized to the window."""
        return float(self.window.describe(load_image(crop, "RGB")) @ self.weights.ravel() + self.bias)

    def score_map(self, level: Level) -> Array:
        return correlate(level.blocks, self.weights) + self.bias

    def best_windows(self, level: Level, threshold: float, count: int) -> tuple[Array, Array, Array]:
        """Their scores, rows and columns."""
        scores = self.score_map(level)
        above = np.flatnonzero(scores > threshold)
        above = above[np.argsort(-scores.flat[above])[:count]]
        return scores.flat[above], above // scores.shape[1], above % scores.shape[1]

    def save(self, path: str | os.PathLike[str]) -> None:
        fields = {"window": asdict(self.window), "bias": self.bias, "weights": self.weights.ravel().tolist()}
        write_atomically(Path(path), json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **fields}).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "HogDetector":
        try:
            fields = json.loads(Path(path).read_bytes())
            if fields["format"] != FORMAT:
                raise ValueError(fields["format"])
            if fields["version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path}: has format {fields['version']}; upgrade d2faster, which reads {FORMAT_VERSION}"
                )
            stored = fields["window"]
            across, down = map(float, stored["scales"])
            window = Window(stored["width"], stored["height"], HogSettings(**stored["settings"]), (across, down))
            weights, bias = np.array(fields["weights"], np.float32).reshape(window.shape), float(fields["bias"])
            if not (np.isfinite(weights.sum() + bias + across + down) and min(across, down) > 0):
                raise ValueError("not finite")
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path}: not a HOG detector, or a damaged one") from error
        return cls(window, weights, bias)
