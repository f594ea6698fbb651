"""What is known of an aligned candidate, by name. A model's calibration lists the names that it reads.

A name's meaning is part of the model format: add new ones, and change none.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from d2faster.geometry import Array, local_linear
from d2faster.locating.verify.comparison import Comparison
from d2faster.resampling import rescale

LETTER = 9  # verified pixels


class Evidence:
    """Each public property is one piece, computed when it is asked for."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._aligned = comparison, comparison.aligned
        self._differences = comparison.differences.astype(float)

    def values(self, names: Sequence[str]) -> list[float]:
        return [getattr(self, name) for name in names]

    @cached_property
    def worst_place(self) -> float:
        """A soft maximum of the verifier's log-odds of a difference, squashed."""
        worst = self._differences.max()
        return math.asinh((worst + math.log(np.exp(2 * (self._differences - worst)).sum()) / 2) / 2)

    @property
    def differing(self) -> float:
        """The log of how many cells the verifier marks."""
        return math.log(0.02 + (0.5 + 0.5 * np.tanh(self._differences / 2)).sum())

    @property
    def cells(self) -> float:
        """The log of how many the verifier judged. Among more, a false alarm is likelier."""
        return math.log(self._differences.size)

    @property
    def alike(self) -> float:
        """The colour verifier's log-odds of an overall likeness, squashed."""
        return self._quality("alike")

    @property
    def covered(self) -> float:
        return self._quality("covered")

    @property
    def recolored(self) -> float:
        return self._quality("recolored")

    @property
    def similarity(self) -> float:
        return self._aligned.similarity

    @property
    def worst_similarity(self) -> float:
        return self._aligned.worst_similarity

    @property
    def correlation(self) -> float:
        """Of the pixels, whatever its sign."""
        centered, spread = self._centered
        return abs(float(centered[0] @ centered[1] / spread.prod()))

    @property
    def contrast(self) -> float:
        """The absolute log of the ratio between the two crops'."""
        _, spread = self._centered
        return abs(math.log(spread[0] / spread[1]))

    @property
    def mass(self) -> float:
        """The log of how much the template shows."""
        return math.log(min(float(self._aligned.layout.weights.sum()), 300) + 1)

    @property
    def template_detail(self) -> float:
        """The log of real pixels for each verified pixel, at most 0."""
        return min(0, -math.log(self._aligned.zoom))

    @property
    def screen_detail(self) -> float:
        return min(0, math.log(self._aligned.scale / self._aligned.zoom))

    @cached_property
    def legibility(self) -> float:
        """The share of the template's strokes that can be seen at this size. Any two smudges look alike."""
        template = self._aligned.candidate.subject.template.rendition.grey
        factor = min(1, 0.7 * min(self._aligned.zoom, self._aligned.scale))
        return min(1, _variation(rescale(template, factor)[0]) / _variation(template))

    @property
    def scale(self) -> float:
        """The absolute log of the size ratio."""
        return abs(math.log(self._aligned.scale))

    @property
    def aspect(self) -> float:
        """The absolute log of the width's scale over the height's."""
        (across, _), (_, down) = self._linear
        return abs(math.log(abs(across / down)))

    @property
    def turn(self) -> float:
        """Against the screen's own lines."""
        (across, shear), (turn, down) = self._linear
        return min(0.3, abs(shear / down) + abs(turn / across))

    @property
    def drift(self) -> float:
        return min(self._aligned.drift, 4)

    @property
    def stretch(self) -> float:
        """An absolute log."""
        return abs(math.log(max(self._aligned.stretch, 0.1)))

    @property
    def usual_mismatch(self) -> float:
        """The log of how little the gradients correlate, whatever their sign, at the usual letter."""
        mismatch, energy = self._mismatch
        return math.log((mismatch * energy).sum() / energy.sum() + 0.003)

    @property
    def worst_mismatch(self) -> float:
        """The same at the worst. Where edges mostly agree exactly, a small difference is no accident of rendering."""
        mismatch, energy = self._mismatch
        return math.log((mismatch * np.minimum(energy, 1)).max() + 0.003)

    def _quality(self, name: str) -> float:
        qualities = self._comparison.qualities
        return math.asinh(qualities[name] / 2) if qualities else 0

    @cached_property
    def _linear(self) -> list[list[float]]:
        candidate = self._aligned.candidate
        to_level = np.linalg.inv(candidate.from_level) @ self._aligned.to_frame
        return local_linear(to_level, candidate.subject.template.center).tolist()

    @cached_property
    def _centered(self) -> tuple[Array, Array]:
        centered = self._comparison.grey_pair.reshape(2, -1).astype(np.float32)
        centered -= centered.mean(axis=1, keepdims=True)
        return centered, np.linalg.norm(centered, axis=1) + 1

    @cached_property
    def _mismatch(self) -> tuple[Array, Array]:
        """At each place, and how strong the edges are there."""
        smooth = (cv2.GaussianBlur(crop, (5, 5), 1.0) for crop in self._comparison.grey_pair)
        (ax, ay), (bx, by) = ([part.astype(np.float32) for part in cv2.spatialGradient(crop)] for crop in smooth)
        shared, first, second = (
            cv2.blur(plane, (LETTER, LETTER))[::3, ::3]
            for plane in (ax * bx + ay * by, ax * ax + ay * ay, bx * bx + by * by)
        )
        mismatch = np.maximum(1 - np.abs(shared) / np.sqrt(np.abs(first * second) + 1), 0)
        return mismatch, first / (first.max() + 1) + second / (second.max() + 1) + 1e-6


def evidence_names() -> list[str]:
    members = vars(Evidence).items()
    return [name for name, member in members if isinstance(member, property | cached_property) and name[0] != "_"]


def _variation(image: Array) -> float:
    """How much the average row and the average column rise and fall. Resizing keeps it until strokes merge."""
    along = cv2.norm(image[:, 1:], image[:, :-1], cv2.NORM_L1) if image.shape[1] > 1 else 0
    down = cv2.norm(image[1:], image[:-1], cv2.NORM_L1) if len(image) > 1 else 0
    return along / image.shape[0] + down / image.shape[1] + 1
