"""Where a match must be in relation to an anchor. Nothing here has a size in pixels, so it holds on any device."""

from typing import Literal, NamedTuple, get_args

from d2faster.geometry import Box

Relation = Literal["inside", "right_of", "left_of", "above", "below"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)

MIN_INSIDE = 0.8  # of a match's area; its margin may stick out
MIN_LEVEL = 1 / 3  # of the smaller extent, shared across the direction; neighbouring rows share only their margins


class Span(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def is_level_with(self, other: "Span") -> bool:
        return min(self.end, other.end) - max(self.start, other.start) >= MIN_LEVEL * min(self.length, other.length)


class Anchor(NamedTuple):
    relation: Relation
    name: str
    box: Box

    def __str__(self) -> str:
        return f"{self.relation.replace('_', ' ')} {self.name} at {tuple(self.box)}"

    def admits(self, box: Box) -> bool:
        if self.relation == "inside":
            return box.intersection(self.box).area >= MIN_INSIDE * box.area
        (along, across), (own_along, own_across) = self._spans(box), self._spans(self.box)
        return across.is_level_with(own_across) and (along.start + along.end) / 2 > own_along.end

    def is_nearer(self, box: Box, other: Box) -> bool:
        """Whether a box comes clearly before another, on the way from the anchor."""
        if self.relation == "inside":
            return False
        first, second = self._spans(box)[0], self._spans(other)[0]
        return first.start < second.start and not first.is_level_with(second)

    def distance(self, box: Box) -> int:
        return 0 if self.relation == "inside" else self._spans(box)[0].start - self._spans(self.box)[0].end

    def _spans(self, box: Box) -> tuple[Span, Span]:
        """Along the direction, growing away from the anchor, and across it."""
        across, down = Span(box.x, box.right), Span(box.y, box.bottom)
        along, level = (across, down) if self.relation in ("right_of", "left_of") else (down, across)
        return (along if self.relation in ("right_of", "below") else Span(-along.end, -along.start)), level
