"""Decides on single places: a match with its qualities, or a rejection with its cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from d2faster.features.extractor import Extractor, Graph
from d2faster.geometry import Array, Box, bounds, transform_points
from d2faster.images import Picture
from d2faster.locating.appearance import is_recolored, stands_alone
from d2faster.locating.calibration import Calibration
from d2faster.locating.candidates import Placement
from d2faster.locating.explanation import Cause, Rejection
from d2faster.locating.match import Match
from d2faster.locating.transparency import Reading
from d2faster.locating.verification import Examination, Finding

ACCEPTED = 0.6  # above even odds, since a wrong position is worse than none
LEGIBLE, SMUDGED = 0.5, 0.3  # too few candidates fall below the second for the calibration to know them


@dataclass(frozen=True)
class Networks:
    proposer: Extractor
    aligner: Extractor
    verifier: Graph
    calibration: Calibration


@dataclass(frozen=True)
class Accepted:
    match: Match
    alone: bool

    @property
    def rank(self) -> tuple[bool, bool]:
        """What decides between matches of about equal score."""
        return self.alone, not self.match.recolored


@dataclass(frozen=True)
class Rejected:
    rejection: Rejection
    likeness: float  # orders rejections, whose scores are all near 0


@dataclass
class Judge:
    """One reading of one template, on one area of a screen."""

    reading: Reading
    template_index: int
    offset: tuple[float, float]
    screen: Picture
    area: Box
    grey: Array  # of the area
    factor: float
    networks: Networks

    @cached_property
    def examination(self) -> Examination:
        aligner, verifier = self.networks.aligner, self.networks.verifier
        return Examination(self.reading.grey, self.grey, self.factor, aligner, verifier, self.reading.ignored)

    def box_of(self, to_screen: Array) -> Box:
        return self._on_screen(transform_points(to_screen, bounds(self.reading.grey).corners))

    def decide(self, placements: Iterable[Placement]) -> Accepted | Rejected | None:
        """None if the place is not even worth verifying."""
        finding = self.examination.examine(placements)
        if finding is None or not (box := self._on_screen(finding.aligned.corners)).area:
            return None
        score = self.networks.calibration.probability(finding.evidence)
        if score < ACCEPTED or finding.evidence.legibility < SMUDGED:
            return self._rejected(finding, box, score)
        target = box.center
        if any(self.offset):
            point = finding.aligned.follow(bounds(self.reading.grey).corners.mean(axis=0) + self.offset)
            target = round(point[0] + self.area.x), round(point[1] + self.area.y)
        corners = tuple(map(tuple, np.round(finding.aligned.corners + self.area[:2] + 0.5, 1).tolist()))
        recolored = is_recolored(self.reading, finding, self.screen, self.area)
        match = Match(box, box.center, score, finding.scale, corners, target, recolored, None, self.template_index)
        return Accepted(match, stands_alone(finding.aligned, self.grey))

    def _rejected(self, finding: Finding, box: Box, score: float) -> Rejected:
        corners, evidence = finding.difference(), finding.evidence
        cause: Cause = "illegible" if evidence.legibility < LEGIBLE else "weak" if corners is None else "content"
        difference = self._on_screen(corners) if cause == "content" and corners is not None else None
        likeness = score + evidence.similarity * evidence.legibility**0.25
        return Rejected(Rejection(box, score, cause, difference, self.template_index), likeness)

    def _on_screen(self, corners: Array) -> Box:
        return Box.around(corners + self.area[:2]).intersection(self.area)
