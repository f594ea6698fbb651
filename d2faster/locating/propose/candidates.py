"""What the proposing stage gives: places where a template may be."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from d2faster.geometry import Array, Box, local_scale, transform_points
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.prepare.limits import FOR_COLORS, FOR_PICTURES, FOR_WORDS, Limits
from d2faster.locating.prepare.template import PreparedTemplate


class Subject(NamedTuple):
    """One rendition of one of a query's templates, and the frame in which it is sought."""

    template_index: int
    template: PreparedTemplate
    frame: Frame  # seen through the rendition's key, if it has one
    by_color: bool = False  # the colour proposer seeks it

    @property
    def limits(self) -> Limits:
        return FOR_COLORS if self.by_color else FOR_WORDS if self.template.wordy else FOR_PICTURES


@dataclass(frozen=True, eq=False)
class Candidate:
    subject: Subject
    to_frame: Array  # 3 x 3, from the template's points
    support: float = 1  # the share of its keypoints that are inliers, by weight
    upright: bool = True  # only scaled and shifted
    from_level: Array = field(default_factory=lambda: np.eye(3))  # to the frame, from where its lines are level
    second_look: bool = False  # it is verified larger and mirrored, so that chance errs in other ways
    suspect: float | None = None  # where a look-alike differed, as a share of its width

    @cached_property
    def corners(self) -> Array:
        return transform_points(self.to_frame, self.subject.template.bounds.corners)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.corners)

    @cached_property
    def scale(self) -> float:
        return local_scale(self.to_frame, self.subject.template.center)
