"""What a look-up found, or why it found nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from d2faster.drawing import WRONG, draw_matches, side_by_side, stacked
from d2faster.geometry import Array, Box, Point
from d2faster.images import DecodedImage, save_image
from d2faster.locating.query.relations import Anchor
from d2faster.locating.query.template import Template
from d2faster.locating.select import Cause, Choice, Refusal
from d2faster.locating.verify.verdicts import Verdict
from d2faster.models.header import State

CAUSES: dict[Cause | Literal["misplaced"], str] = {
    "misplaced": "matches",
    "colors": "matches, but in other colours, and strict_colors is on",
    "state": "matches, but in another state, and same_state is on",
    "incomplete": "matches, but another of the needle's areas does not",
    "content": "differs in content",
    "illegible": "is too small or too blurred to be sure of",
    "weak": "resembles it too little",
}
PICTURE_HEIGHT = 900


@dataclass(frozen=True)
class Match:
    """Where a template is, in the screen's pixels. All values are plain Python numbers."""

    box: Box
    center: tuple[int, int]
    score: float
    """The probability that this is the template's region. It is 1 for identical pixels."""
    scale: float
    """Screen pixels per template pixel. A stretched layout does not change it."""
    corners: tuple[Point, ...]
    """The template's four corners, clockwise from its top left. They leave the box's own in a photo."""
    target: tuple[int, int]
    """Where to tap: the centre, moved by the template's offset."""
    recolored: bool
    """Whether its colours differ from the template's, as in another theme or state."""
    state: State
    """It is "changed" if only one of the two is hovered, selected or focused, and "dimmed" if greyed out or veiled."""
    covered: bool
    """Whether something lies on top of it, such as a pointer or a badge."""
    ambiguous: bool | None
    """Whether another match is equally good. None if a hint ended the search before that was known."""
    template_index: int
    """Which of several templates matched."""

    @classmethod
    def of(cls, choice: Choice, area: Box) -> "Match":
        """`area` is the part of the screen that was searched."""
        verdict = choice.verdict.moved(area.x, area.y)
        x, y = verdict.box.center if verdict.target is None else verdict.target.tolist()
        return cls(
            verdict.box,
            verdict.box.center,
            verdict.score,
            float(verdict.scale),
            corners=tuple(map(tuple, np.round(verdict.corners + 0.5, 1).tolist())),
            target=(round(x), round(y)),
            recolored=verdict.recolored,
            state=verdict.state,
            covered=verdict.covered,
            ambiguous=choice.ambiguous,
            template_index=verdict.template_index,
        )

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
            "state": self.state,
            "covered": self.covered,
            "ambiguous": self.ambiguous,
            "template_index": self.template_index,
        }


@dataclass(frozen=True)
class Rejection:
    """A candidate that was turned down."""

    box: Box
    score: float
    cause: Cause | Literal["misplaced"]
    difference: Box | None
    """The part of the screen that differs most, or where a needle's missing area should be."""
    template_index: int
    likeness: float = 0
    """Orders the candidates of several look-ups, whose scores are all near 0."""

    @classmethod
    def of(cls, refusal: Refusal, area: Box) -> "Rejection":
        verdict = refusal.verdict.moved(area.x, area.y)
        shown = verdict.difference.intersection(area) if verdict.difference else None
        difference = shown if refusal.cause in ("content", "incomplete") else None
        return cls(
            verdict.box, verdict.score, refusal.cause, difference, verdict.template_index, float(refusal.likeness)
        )

    @classmethod
    def misplaced(cls, verdict: Verdict, area: Box) -> "Rejection":
        return cls(verdict.box.moved(area.x, area.y), verdict.score, "misplaced", None, verdict.template_index)


@dataclass(frozen=True)
class Explanation:
    templates: list[Template]
    screen: DecodedImage
    matches: list[Match]
    rejected: Rejection | None
    """The best candidate of a miss. None after a match, or if nothing resembles the template."""
    anchors: tuple[Anchor, ...] = ()
    """Where the relations' anchors are."""
    missing_anchor: "Explanation | None" = None
    """The look-up of an anchor that was not found. The template was then not looked for."""
    reading: str = ""
    """What the rejected candidate of a `Text` says."""

    @property
    def name(self) -> str:
        return " or ".join(template.name for template in self.templates)

    @property
    def nearest(self) -> Match | Rejection | None:
        return self.matches[0] if self.matches else self.rejected

    @property
    def template(self) -> Template:
        """The one that matched or came nearest."""
        return self.templates[self.nearest.template_index if self.nearest else 0]

    @property
    def reason(self) -> str:
        if self.matches:
            first = self.matches[0]
            notes = {
                "in other colours": first.recolored and first.state == "same",
                "in another state": first.state == "changed",
                "dimmed": first.state == "dimmed",
                "partly covered": first.covered,
                "as good as another": first.ambiguous,
            }
            if len(self.matches) > 1:
                return f"found {len(self.matches)} times"
            return ", ".join([f"found at {tuple(first.box)}", *filter(notes.get, notes)])
        if anchor := self.missing_anchor:
            return f"its anchor {anchor.name} was not found: {anchor.reason}"
        if self.rejected is None:
            return "nothing on the screen resembles it"
        where = f" at {tuple(self.rejected.difference)}" if self.rejected.difference else ""
        what = f"reads {self.reading!r}" if self.reading else CAUSES[self.rejected.cause] + where
        if self.rejected.cause == "misplaced":
            unmet = (str(anchor) for anchor in self.anchors if not anchor.admits(self.rejected.box))
            what += f", but is not {' or '.join(unmet)}"
        return f"the nearest candidate, at {tuple(self.rejected.box)}, {what}"

    def marked_screen(self) -> Array:
        """The screen in RGB, with matches or the rejected candidate outlined, and the differing part in red."""
        if self.missing_anchor:
            return self.missing_anchor.marked_screen()
        pixels = self.screen.pixels("RGB")
        if self.rejected is None:
            return draw_matches(pixels, [match.corners for match in self.matches])
        pixels = draw_matches(pixels, [self.rejected.box.corners])
        if self.rejected.difference:
            part = self.rejected.difference.crop(pixels)
            part[:] = 0.55 * part + 0.45 * np.array(WRONG)
        return pixels

    def close_up(self, marked_screen: Array) -> Array:
        assert self.nearest is not None
        return self.nearest.box.padded(10).intersection(self.screen.bounds).crop(marked_screen)

    def save(self, path: str | Path) -> None:
        """Write `picture` to an image file."""
        save_image(Path(path), self.picture())

    def picture(self) -> Array:
        """The marked screen, beside the template and a close-up of its match or nearest candidate."""
        screen = self.marked_screen()
        parts = [self.template.pixels, self.close_up(screen)] if self.nearest else [self.template.pixels]
        return side_by_side([stacked(parts, (2 * PICTURE_HEIGHT // 3, PICTURE_HEIGHT)), screen], PICTURE_HEIGHT)
