"""Aligns candidates at a finer resolution, and gathers the evidence for and against each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from d2faster.features.extractor import Extractor, Graph, as_batch
from d2faster.geometry import Array, bounds, local_linear, local_scale, translation
from d2faster.locating.alignment import Alignment, align, cut_strip
from d2faster.locating.calibration import Evidence
from d2faster.locating.candidates import Candidate
from d2faster.locating.rewrapping import rewrap
from d2faster.locating.structure import Structure
from d2faster.resampling import extend_edges, rescale

FINENESS = 1.5  # verified pixels per searched pixel
LEAST_SIZE = 30  # verified pixels; a tiny template is enlarged
MOST_ENLARGEMENT = 2.2
ZOOM_STEPS = 4  # an octave; candidates of one size share the template's description
LEAST_SIMILARITY = 0.6  # below it, the verifier is not worth asking
PADDING = 8
CONTEXT = 16  # blank columns that the verifier needs beside ink


@dataclass(frozen=True)
class Finding:
    corners: Array
    scale: float
    evidence: Evidence


class Examination:
    """One grey template against one grey screen."""

    def __init__(self, template: Array, screen: Array, extractor: Extractor, verifier: Graph) -> None:
        self.template, self.screen, self.extractor, self.verifier = template, screen, extractor, verifier
        self.center = np.array(bounds(template).center, float)
        self.variation = _variation(template)
        self.structures: dict[int, Structure] = {}

    def examine(self, candidate: Candidate) -> Finding | None:
        """The finding for the way of laying the template on this candidate that differs least."""
        findings = []
        for laid, aligned in self._alignments(candidate):
            if aligned and aligned.similarity >= LEAST_SIMILARITY:
                findings.append(self._finding(aligned, laid))
                if findings[-1].evidence.worst_place < 0:
                    break
        return min(findings, key=lambda finding: finding.evidence.worst_place, default=None)

    def _alignments(self, candidate: Candidate) -> Iterator[tuple[Candidate, Alignment | None]]:
        """The likeliest first. On a true screenshot, a homography mostly just mimics a stretched layout."""
        if candidate.view.photo:
            candidate = candidate.with_homography()
        structure = self._structure(candidate)
        yield candidate, align(structure, self.screen, candidate.to_screen, candidate.upright, self.extractor)
        yield candidate, self._rewrapped(structure, candidate)
        if candidate.upright and not (turned := candidate.with_homography()).upright:
            yield turned, align(structure, self.screen, turned.to_screen, turned.upright, self.extractor)

    def _structure(self, candidate: Candidate) -> Structure:
        scale = local_scale(candidate.to_screen, self.center)
        wanted = max(FINENESS * candidate.view.factor * scale, LEAST_SIZE / math.sqrt(self.template.size))
        step = round(ZOOM_STEPS * math.log2(min(wanted, MOST_ENLARGEMENT * min(1, scale))))
        if step not in self.structures:
            self.structures[step] = Structure.of(*rescale(self.template, 2 ** (step / ZOOM_STEPS)), self.extractor)
        return self.structures[step]

    def _rewrapped(self, structure: Structure, candidate: Candidate) -> Alignment | None:
        if not structure.paragraphs:
            return None
        to_screen = candidate.to_screen @ np.linalg.inv(structure.from_template)
        strip, area = cut_strip(structure, self.screen, to_screen, structure.pixels.shape[1])
        if (result := rewrap(structure.pixels, structure.paragraphs, strip, area)) is None:
            return None
        pixels, shift = result
        rewrapped = Structure.of(pixels, structure.from_template, self.extractor)
        to_screen = to_screen @ translation(shift, 0) @ structure.from_template
        return align(rewrapped, self.screen, to_screen, candidate.upright, self.extractor)

    def _finding(self, aligned: Alignment, candidate: Candidate) -> Finding:
        scale = local_scale(aligned.to_screen, self.center)
        in_view = local_linear(np.linalg.inv(candidate.view.to_screen) @ aligned.to_screen, self.center)
        return Finding(aligned.corners, scale, self._evidence(aligned, scale, in_view))

    def _legibility(self, factor: float) -> float:
        """The share of the template's strokes that survive shrinking. Any two smudges look alike."""
        return min(1, _variation(rescale(self.template, min(1, 0.7 * factor))[0]) / self.variation)

    def _evidence(self, aligned: Alignment, scale: float, in_view: Array) -> Evidence:
        zoom = aligned.zoom
        pair = _without_blank_columns(np.stack([aligned.template, aligned.screen]))
        padded = np.stack([extend_edges(crop, PADDING) for crop in pair])
        differences = self.verifier(as_batch(padded))[0][0, 1:-1, 1:-1].astype(float)
        worst = differences.max()
        worst += math.log(np.exp(2 * (differences - worst)).sum()) / 2
        (across, shear), (turn, down) = in_view.tolist()
        centered = pair.reshape(2, -1).astype(np.float32)
        centered -= centered.mean(axis=1, keepdims=True)
        spread = np.linalg.norm(centered, axis=1) + 1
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
        )


def _variation(image: Array) -> float:
    """How much the average row and the average column rise and fall. Resizing keeps it until strokes merge."""
    along, down = (float(np.abs(np.diff(image.astype(np.int16), axis=axis)).sum()) for axis in (1, 0))
    return along / image.shape[0] + down / image.shape[1] + 1


def _without_blank_columns(pair: Array) -> Array:
    """Shorten the stretches where neither crop changes along x: most of a row is such, and it proves nothing."""
    steps = np.bitwise_or(*(cv2.absdiff(crop[:, 2:], crop[:, :-2]) for crop in pair))
    inked = np.pad(steps.max(axis=0) > 5, 1, constant_values=True)
    return pair[:, :, np.convolve(inked, np.ones(2 * CONTEXT + 1))[CONTEXT:-CONTEXT] > 0]
