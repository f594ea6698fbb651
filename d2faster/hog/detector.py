"""A trained detector, and its file."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from d2faster.errors import D2FasterError, ModelError
from d2faster.files import write_atomically
from d2faster.geometry import Array, Box, bounds, distinct_boxes
from d2faster.hog.settings import HogSettings
from d2faster.hog.windows import Level, Window, correlate
from d2faster.images import ImageSource, load_image

FORMAT, FORMAT_VERSION = "d2faster-hog", 1
STEP = 1.1
SAME_PLACE = 0.3  # IoU
INSIDE = 0.7  # of the smaller box
MAX_WINDOWS = 2000  # kept from each level


@dataclass(frozen=True)
class Detection:
    box: Box
    """It includes as much of the surroundings as the training crops did."""
    score: float
    """The SVM's: 0 on its boundary, and 1 at its margin."""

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

        def above_threshold(level: Level) -> list[Detection]:
            return [
                Detection(window.box_at(level, row, column).intersection(bounds(pixels)), score)
                for score, row, column in self.best_windows(level, threshold, MAX_WINDOWS)
            ]

        return _suppressed([one for found in window.scan(pixels, step, True, above_threshold) for one in found])

    def score(self, crop: ImageSource) -> float:
        """Of one crop, resized to the window."""
        return float(self.window.describe(load_image(crop, "RGB")) @ self.weights.ravel() + self.bias)

    def score_map(self, level: Level) -> Array:
        return correlate(level.blocks, self.weights) + self.bias

    def best_windows(self, level: Level, threshold: float, count: int) -> list[tuple[float, int, int]]:
        """The score, row and column of each."""
        scores = self.score_map(level)
        above = np.flatnonzero(scores > threshold)
        above = above[np.argsort(-scores.flat[above])[:count]]
        return [(float(scores.flat[at]), at // scores.shape[1], at % scores.shape[1]) for at in above.tolist()]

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


def _suppressed(detections: list[Detection]) -> list[Detection]:
    """Without those that overlap a better one, or are a part or an enlargement of it."""
    least = min((one.score for one in detections), default=0)
    merits = [one.score - least + 1 for one in detections]
    kept: list[Detection] = []
    for one in (detections[index] for index in distinct_boxes([one.box for one in detections], merits, SAME_PLACE)):
        if all(one.box.intersection(better.box).area < INSIDE * min(one.box.area, better.box.area) for better in kept):
            kept.append(one)
    return kept
