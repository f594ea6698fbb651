"""The verifying stage: from aligned candidates to verdicts. It accepts and refuses nothing."""

import math
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from d2faster.features.dense import Runtime
from d2faster.geometry import Array, Box, Point, transform_points
from d2faster.locating.align.bending import Alignment
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.propose.candidates import Candidate
from d2faster.locating.query.options import Query
from d2faster.locating.verify.calibration import Calibration
from d2faster.locating.verify.comparison import COMPARISONS, PLAIN_DIFFERENCE, qualities_of
from d2faster.locating.verify.evidence import Evidence
from d2faster.models.header import State
from d2faster.models.runtimes import LoadedVerifier

MAX_LOG_ODDS = 9  # so that only identical pixels score 1, also when rounded


@dataclass(frozen=True, eq=False)
class Verdict:
    """All that is known of one place, in the frame's pixels."""

    template_index: int
    corners: Array  # 4 x 2
    box: Box
    log_odds: float  # that it is the template's region; infinite for identical pixels
    scale: float = 1
    target: Array | None = None  # where the template's offset leads, if it has one
    alone: bool = True  # not words within a longer text
    recolored: bool = False
    state: State = "same"
    covered: bool = False
    similarity: float = 1  # of descriptors
    contrast: float = 0  # the absolute log of its ratio to the template's
    legibility: float = 1
    difference: Box | None = None  # the part that differs most
    likeness: float = 0  # orders refused places, whose scores are all near 0

    @classmethod
    def identical(cls, template_index: int, box: Box, offset: Point) -> "Verdict":
        return cls(template_index, box.corners, box, math.inf, target=np.add(box.center, offset), likeness=2)

    @classmethod
    def unaligned(cls, candidate: Candidate) -> "Verdict":
        box = candidate.box.intersection(candidate.subject.frame.bounds)
        index, likeness = candidate.subject.template_index, candidate.support / 10
        return cls(index, candidate.corners, box, -math.inf, candidate.scale, likeness=likeness)

    @property
    def is_identical(self) -> bool:
        return self.log_odds == math.inf

    @property
    def score(self) -> float:
        return 1.0 if self.is_identical else 0.5 + 0.5 * math.tanh(min(self.log_odds, MAX_LOG_ODDS) / 2)

    def averaged_with(self, other: "Verdict") -> "Verdict":
        """Of two looks at one candidate. Only the surer is certain to have read its qualities."""
        log_odds = sum(max(one.log_odds, -PLAIN_DIFFERENCE) for one in (self, other)) / 2
        return replace(other if self.log_odds < 0 < log_odds else self, log_odds=log_odds)

    def moved(self, right: int, down: int) -> "Verdict":
        if not (right or down):
            return self
        return replace(
            self,
            corners=np.add(self.corners, (right, down)),
            box=self.box.moved(right, down),
            target=None if self.target is None else np.add(self.target, (right, down)),
            difference=self.difference and self.difference.moved(right, down),
        )


@dataclass(frozen=True)
class Judge:
    """A verifier, and the calibration that was fitted to it."""

    verifier: LoadedVerifier
    calibration: Calibration
    color_verifier: Runtime  # tells a match's qualities. It is `verifier` itself, unless that is a grey one.

    def verify(self, aligned: Alignment, frame: Frame, query: Query) -> Verdict:
        index, template, searched, _ = aligned.candidate.subject
        if template.rendition.opaque is None:  # a key that clears scenery away is only for proposing
            frame = searched
        comparison = COMPARISONS[self.verifier.architecture](self.verifier.run, aligned, frame)
        evidence, part = Evidence(comparison), comparison.worst_part()
        difference = part and Box.around(transform_points(aligned.from_crop, part.corners)).intersection(frame.bounds)
        plainly_other = comparison.qualities is not None and comparison.differences.max() > PLAIN_DIFFERENCE
        verdict = Verdict(
            index,
            aligned.corners,
            Box.around(aligned.corners).intersection(frame.bounds),
            -PLAIN_DIFFERENCE if plainly_other else self.calibration.log_odds(evidence),
            aligned.scale,
            similarity=aligned.similarity,
            legibility=evidence.legibility,
            difference=difference,
            likeness=aligned.similarity * evidence.legibility**0.25,
        )
        if verdict.log_odds < 0 and not query.loose:
            return verdict
        qualities = qualities_of(comparison, self.color_verifier, frame)
        offset, state = query.offsets[index], max(get_args(State), key=qualities.__getitem__)
        return replace(
            verdict,
            log_odds=max(verdict.log_odds, qualities["alike"]) if query.loose else verdict.log_odds,
            target=aligned.follow(template.center + offset) if any(offset) else None,
            contrast=evidence.contrast,
            alone=qualities["alone"] > 0,
            recolored=qualities["recolored"] > 0 or state == "dimmed",
            state=state,
            covered=qualities["covered"] > 0,
        )
