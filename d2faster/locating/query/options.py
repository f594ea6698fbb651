"""The options of a look-up, as users give them and as the stages read them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, Protocol, TypedDict, runtime_checkable

from d2faster.errors import D2FasterError
from d2faster.geometry import Box, Point, checked_box
from d2faster.locating.query.template import Template, Templates, as_templates

MAX_MATCHES = 20_000  # a 4K screen holds 14,400 icons of 24 pixels


@runtime_checkable
class HasBox(Protocol):
    @property
    def box(self) -> Box: ...


AnchorSource = Templates | HasBox | Sequence[int]
"""What to find first, or the match or box where it is."""


class Relations(TypedDict, total=False):
    """Where a match must be. Of those in the anchor's row or column, the nearest wins."""

    right_of: AnchorSource | None
    left_of: AnchorSource | None
    above: AnchorSource | None
    below: AnchorSource | None
    inside: AnchorSource | None


class Options(Relations, total=False):
    """The keyword options of every look-up."""

    region: Sequence[int] | None
    """Search only this box: x, y, width, height."""
    strict_colors: bool
    """Refuse a match in other colours."""
    same_state: bool | None
    """Refuse a match that is highlighted or dimmed where the template is not, or the other way. A needle's default."""
    loose: bool
    """Ask only for an overall likeness in shape and colour, as for something that moves."""
    hint: HasBox | Sequence[int] | None
    """The match or box where it was last seen."""
    offset: Sequence[float] | None
    """Moves `Match.target` from the centre, in the template's own pixels."""


@dataclass(frozen=True)
class Query:
    """One look-up. Boxes are in the pixels of the `Frame` that it is asked of."""

    templates: list[Template]
    every: bool = False
    strict_colors: bool = False
    same_state: bool | None = None  # None: only for needles
    loose: bool = False
    hint: Box | None = None
    offset: Point | None = None  # replaces the templates' own

    @property
    def offsets(self) -> list[Point]:
        return [self.offset or template.offset for template in self.templates]

    def distance_from_hint(self, box: Box) -> float:
        return math.dist(box.center, self.hint.center) if self.hint else 0


def as_anchor(given: Any, relation: str) -> Box | list[Template]:
    if isinstance(given, HasBox):
        return given.box
    if not (isinstance(given, list | tuple) and any(isinstance(value, Number) for value in given)):
        return as_templates(given)
    if min((box := checked_box(given, relation))[2:]) <= 0:
        raise D2FasterError(f"{relation} {given!r}: has no area")
    return box


def hinted_box(hint: HasBox | Sequence[int]) -> Box:
    return hint.box if isinstance(hint, HasBox) else checked_box(hint, "hint")
