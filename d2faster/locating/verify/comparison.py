"""Shows aligned crops to a verifier of either architecture."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from d2faster.features.dense import Runtime, as_batch
from d2faster.geometry import Array, Box
from d2faster.locating.align.bending import Alignment
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.verify.crops import MARGIN, Crops, mirrored, telling_columns, verifier_crops
from d2faster.models.header import COLOR_VERIFIER, GREY_VERIFIER, QUALITIES, VERIFIER_STRIDE
from d2faster.resampling import extend_edges, fill

GREY_PADDING = 8  # pixels
PLAIN_DIFFERENCE = 5.0  # log-odds of the colour verifier that no other evidence outweighs, so none is gathered
GLANCE = 96  # pixels across


@dataclass(frozen=True, eq=False)
class Comparison:
    aligned: Alignment
    differences: Array  # h x w: the verifier's log-odds for each cell
    xs: Array  # w: where its cells lie on the aligned crops
    top: int
    qualities: dict[str, float] | None = None  # log-odds; a grey verifier gives none

    @cached_property
    def grey_pair(self) -> Array:
        return _grey_pair(self.aligned)[0]

    def worst_part(self) -> Box | None:
        """Of the aligned crops, if any part differs."""
        if self.differences.max() < 0:
            return None
        _, parts = cv2.connectedComponents((self.differences >= self.differences.max() / 3).astype(np.uint8))
        rows, columns = np.nonzero(parts == parts.flat[self.differences.argmax()])
        return Box.around(np.stack([self.xs[columns], self.top + VERIFIER_STRIDE * rows], axis=1)).padded(
            VERIFIER_STRIDE
        )


def compare_in_color(run: Runtime, aligned: Alignment, frame: Frame) -> Comparison:
    crops = verifier_crops(aligned, frame)
    if (glance := _glance(run, crops, aligned, frame)) and glance.differences.max() > PLAIN_DIFFERENCE:
        return glance
    if aligned.candidate.second_look:
        differences, named = _read(run, crops._replace(planes=mirrored(crops.planes)), frame)
        differences = differences[:, ::-1]
    else:
        differences, named = _read(run, crops, frame)
    return Comparison(aligned, differences, crops.columns[::VERIFIER_STRIDE], -MARGIN[1], named)


def _glance(run: Runtime, crops: Crops, aligned: Alignment, frame: Frame) -> Comparison | None:
    """Only the suspect part of a wide crop. The rows of a table mostly differ in the same column."""
    suspect, width = aligned.candidate.suspect, len(crops.columns)
    if suspect is None or aligned.candidate.second_look or width < 2.5 * GLANCE:
        return None
    middle = int(np.searchsorted(crops.columns, suspect * aligned.template.shape[1]))
    left = min(max(middle - GLANCE // 2, 0), width - GLANCE) // VERIFIER_STRIDE * VERIFIER_STRIDE
    differences, named = _read(run, crops, frame, slice(left, left + GLANCE))
    xs = crops.columns[left : left + GLANCE : VERIFIER_STRIDE]
    return Comparison(aligned, differences[:, 2:-2], xs[2:-2], -MARGIN[1], named)  # its ends cut through letters


def qualities_of(comparison: Comparison, run_in_color: Runtime, frame: Frame) -> dict[str, float]:
    """A template with transparent pixels has no ground of its own to compare, so it is given the screen's."""
    aligned = comparison.aligned
    if comparison.qualities and aligned.candidate.subject.template.rendition.opaque is None:
        return comparison.qualities
    return _read(run_in_color, verifier_crops(aligned, frame).on_own_ground(), frame)[1]


def _read(run: Runtime, crops: Crops, frame: Frame, columns: slice = slice(None)) -> tuple[Array, dict[str, float]]:
    planes = as_batch(crops.planes[:, columns].transpose(2, 0, 1))
    differences, qualities = run(planes, frame.surroundings(crops.grounds)[None])
    return differences[0], dict(zip(QUALITIES, qualities[0].tolist(), strict=True))


def compare_in_grey(run: Runtime, aligned: Alignment, frame: Frame) -> Comparison:
    pair, columns = _grey_pair(aligned)
    differences = run(as_batch(np.stack([extend_edges(crop, GREY_PADDING) for crop in pair])))[0][0, 1:-1, 1:-1]
    first = VERIFIER_STRIDE - GREY_PADDING
    xs = columns.take(first + VERIFIER_STRIDE * np.arange(differences.shape[1]), mode="clip")
    return Comparison(aligned, differences, xs, first)


COMPARISONS = {COLOR_VERIFIER: compare_in_color, GREY_VERIFIER: compare_in_grey}


def _grey_pair(aligned: Alignment) -> tuple[Array, Array]:
    """The template and the screen (2 x H x W) with holes filled in, and which of their columns those are."""
    pair = [aligned.template, aligned.screen]
    if aligned.candidate.subject.template.rendition.holed:
        hole = cv2.dilate(255 - aligned.layers[..., 3], np.ones((3, 3), np.uint8))
        pair = [fill(crop, hole) for crop in pair]
    columns = telling_columns(pair)
    return np.stack(pair)[:, :, columns], columns
