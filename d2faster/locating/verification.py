"""Aligns candidates at a finer resolution, and gathers the evidence for and against each."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from d2faster.features.extractor import Extractor, Graph, as_batch
from d2faster.geometry import Array, Box, bounds, local_linear, local_scale, transform_points, translation
from d2faster.locating.alignment import Alignment, align, cut_strip
from d2faster.locating.calibration import Evidence
from d2faster.locating.candidates import Placement
from d2faster.locating.rewrapping import rewrap
from d2faster.locating.structure import Structure
from d2faster.model_header import VERIFIER_STRIDE
from d2faster.resampling import extend_edges, fill, rescale

FINENESS = 1.5  # verified pixels per searched pixel
LEAST_SIZE = 30  # verified pixels; a tiny template is enlarged
MOST_ENLARGEMENT = 2.2
ZOOM_STEPS = 4  # an octave; candidates of one size share the template's description
LEAST_SIMILARITY = 0.6  # below it, the verifier is not worth asking
LETTER = 9  # verified pixels
PADDING = 8
CONTEXT = 16  # blank columns that the verifier needs beside ink


@dataclass(frozen=True)
class Finding:
    aligned: Alignment
    scale: float
    evidence: Evidence
    differences: Array  # the verifier's log-odds
    columns: Array  # of the aligned crops, those that it saw

    def difference(self) -> Array | None:
        """The corners on the screen of the part that differs most, if any does."""
        if self.differences.max() < 0:
            return None
        _, parts = cv2.connectedComponents((self.differences >= self.differences.max() / 3).astype(np.uint8))
        rows, columns = np.nonzero(parts == parts.flat[self.differences.argmax()])
        xs, ys = (VERIFIER_STRIDE * (cells + 1) - PADDING for cells in (columns, rows))
        box = Box.around(np.stack([self.columns.take(xs, mode="clip"), ys], axis=1)).padded(VERIFIER_STRIDE)
        return transform_points(self.aligned.from_crop, box.corners)


@dataclass
class Examination:
    """One grey template against one grey screen."""

    template: Array
    screen: Array
    factor: float  # by which the screen is shrunk for searching
    extractor: Extractor
    verifier: Graph
    ignored: Array | None = None  # 255 where the template is not to be compared

    def __post_init__(self) -> None:
        self.center = np.array(bounds(self.template).center, float)
        self.variation = _variation(self.template)
        self.structures: dict[int, Structure] = {}

    def examine(self, placements: Iterable[Placement]) -> Finding | None:
        """The finding for the way of laying the template on one place that differs least."""
        findings = []
        for placement, aligned in self._alignments(placements):
            if aligned and aligned.similarity >= LEAST_SIMILARITY:
                findings.append(self._finding(aligned, placement))
                if findings[-1].evidence.worst_place < 0:
                    break
        return min(findings, key=lambda finding: finding.evidence.worst_place, default=None)

    def _alignments(self, placements: Iterable[Placement]) -> Iterator[tuple[Placement, Alignment | None]]:
        for number, placement in enumerate(placements):
            structure = self._structure(placement)
            yield placement, align(structure, self.screen, placement.to_screen, placement.upright, self.extractor)
            if number == 0 and self.ignored is None:
                yield placement, self._rewrapped(structure, placement)

    def _structure(self, placement: Placement) -> Structure:
        scale = local_scale(placement.to_screen, self.center)
        wanted = max(FINENESS * self.factor * scale, LEAST_SIZE / math.sqrt(self.template.size))
        step = round(ZOOM_STEPS * math.log2(min(wanted, MOST_ENLARGEMENT * min(1, scale))))
        if step not in self.structures:
            pixels, from_template = rescale(self.template, 2 ** (step / ZOOM_STEPS))
            self.structures[step] = Structure.of(pixels, from_template, self.extractor, self.ignored)
        return self.structures[step]

    def _rewrapped(self, structure: Structure, placement: Placement) -> Alignment | None:
        if not structure.paragraphs:
            return None
        to_screen = placement.to_screen @ np.linalg.inv(structure.from_template)
        strip, area = cut_strip(structure, self.screen, to_screen, structure.pixels.shape[1])
        if (result := rewrap(structure.pixels, structure.paragraphs, strip, area)) is None:
            return None
        pixels, shift = result
        rewrapped = Structure.of(pixels, structure.from_template, self.extractor)
        to_screen = to_screen @ translation(shift, 0) @ structure.from_template
        return align(rewrapped, self.screen, to_screen, placement.upright, self.extractor)

    def _finding(self, aligned: Alignment, placement: Placement) -> Finding:
        if self.ignored is not None:
            hole = cv2.dilate(aligned.bent(self.ignored), np.ones((3, 3), np.uint8))
            aligned = replace(aligned, template=fill(aligned.template, hole), screen=fill(aligned.screen, hole))
        pair = np.stack([aligned.template, aligned.screen])
        columns = _telling_columns(pair)
        pair = pair[:, :, columns]
        differences = self.verifier(as_batch(np.stack([extend_edges(crop, PADDING) for crop in pair])))[0][
            0, 1:-1, 1:-1
        ]
        scale = local_scale(aligned.to_screen, self.center)
        in_view = local_linear(np.linalg.inv(placement.frame) @ aligned.to_screen, self.center)
        evidence = self._evidence(aligned, pair, differences.astype(float), scale, in_view)
        return Finding(aligned, scale, evidence, differences, columns)

    def _legibility(self, factor: float) -> float:
        """The share of the template's strokes that survive shrinking. Any two smudges look alike."""
        return min(1, _variation(rescale(self.template, min(1, 0.7 * factor))[0]) / self.variation)

    def _evidence(self, aligned: Alignment, pair: Array, differences: Array, scale: float, in_view: Array) -> Evidence:
        zoom = aligned.zoom
        worst = differences.max()
        worst += math.log(np.exp(2 * (differences - worst)).sum()) / 2
        (across, shear), (turn, down) = in_view.tolist()
        centered = pair.reshape(2, -1).astype(np.float32)
        centered -= centered.mean(axis=1, keepdims=True)
        spread = np.linalg.norm(centered, axis=1) + 1
        usual_mismatch, worst_mismatch = _mismatch(pair)
        return Evidence(
            worst_place=math.asinh(worst / 2),
            differing=math.log(0.02 + (0.5 + 0.5 * np.tanh(differences / 2)).sum()),
            similarity=aligned.similarity,
            worst_similarity=aligned.worst_similarity,
            correlation=abs(float(centered[0] @ centered[1] / spread.prod())),
            mass=math.log(min(aligned.mass, 300) + 1),
            template_detail=min(0, -math.log(zoom)),
            screen_detail=min(0, math.log(scale / zoom)),
            legibility=self._legibility(min(zoom, scale)),
            scale=abs(math.log(scale)),
            aspect=abs(math.log(abs(across / down))),
            drift=min(aligned.drift, 4),
            stretch=abs(math.log(max(aligned.stretch, 0.1))),
            contrast=abs(math.log(spread[0] / spread[1])),
            turn=min(0.3, abs(shear / down) + abs(turn / across)),
            usual_mismatch=math.log(usual_mismatch + 0.003),
            worst_mismatch=math.log(worst_mismatch + 0.003),
        )


def _mismatch(pair: Array) -> tuple[float, float]:
    """How little the two crops' gradients correlate, whatever their sign: at the usual letter, and at the worst."""
    smooth = (cv2.GaussianBlur(crop, (5, 5), 1.0) for crop in pair)
    (ax, ay), (bx, by) = ([part.astype(np.float32) for part in cv2.spatialGradient(crop)] for crop in smooth)
    shared, first, second = (
        cv2.blur(plane, (LETTER, LETTER))[::3, ::3]
        for plane in (ax * bx + ay * by, ax * ax + ay * ay, bx * bx + by * by)
    )
    mismatch = np.maximum(1 - np.abs(shared) / np.sqrt(np.abs(first * second) + 1), 0)
    energy = first / (first.max() + 1) + second / (second.max() + 1) + 1e-6
    return float((mismatch * energy).sum() / energy.sum()), float((mismatch * np.minimum(energy, 1)).max())


def _variation(image: Array) -> float:
    """How much the average row and the average column rise and fall. Resizing keeps it until strokes merge."""
    along, down = (float(np.abs(np.diff(image.astype(np.int16), axis=axis)).sum()) for axis in (1, 0))
    return along / image.shape[0] + down / image.shape[1] + 1


def _telling_columns(pair: Array) -> Array:
    """All but the middle of stretches where neither crop changes along x. Most of a row is such."""
    steps = np.bitwise_or(*(cv2.absdiff(crop[:, 2:], crop[:, :-2]) for crop in pair))
    inked = np.pad(steps.max(axis=0) > 5, 1, constant_values=True)
    return np.flatnonzero(np.convolve(inked, np.ones(2 * CONTEXT + 1))[CONTEXT:-CONTEXT])
