"""The answer to a look-up."""

from dataclasses import dataclass
from typing import Any

from d2faster.geometry import Box

Point = tuple[float, float]


@dataclass(frozen=True)
class Match:
    """Where a template is, in the screen's pixels. All values are plain Python numbers."""

    box: Box
    center: tuple[int, int]
    score: float
    """The probability that this is the template's region."""
    scale: float
    """Screen pixels per template pixel. A stretched layout does not change it."""
    corners: tuple[Point, ...]
    """The template's four corners, clockwise from its top left. They leave the box's own in a photo."""
    target: tuple[int, int]
    """Where to tap: the centre, moved by the template's offset."""
    recolored: bool
    """Whether its colours differ from the template's, as in another theme or state."""
    ambiguous: bool | None
    """Whether another match is equally good. None if a hint ended the search before that was known."""
    template_index: int
    """Which of several templates matched."""

    def as_dict(self) -> dict[str, Any]:
        """What `d2faster locate --json` prints."""
        return {
            "box": list(self.box),
            "center": list(self.center),
            "score": round(self.score, 4),
            "scale": round(self.scale, 4),
            "corners": [list(corner) for corner in self.corners],
            "target": list(self.target),
            "recolored": self.recolored,
            "ambiguous": self.ambiguous,
            "template_index": self.template_index,
        }


def in_reading_order(matches: list[Match]) -> list[Match]:
    """Line by line, and from left to right. A match is on a line if its middle is level with the line's first."""
    lines: list[list[Match]] = []
    for match in sorted(matches, key=lambda match: match.center[1]):
        if lines and match.center[1] < lines[-1][0].box.bottom:
            lines[-1].append(match)
        else:
            lines.append([match])
    return [match for line in lines for match in sorted(line, key=lambda match: match.center[0])]
