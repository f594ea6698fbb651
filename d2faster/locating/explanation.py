"""What a look-up found, or why it found nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from d2faster.drawing import WRONG, draw_matches, side_by_side, stacked
from d2faster.geometry import Array, Box
from d2faster.images import Picture, save_image
from d2faster.locating.match import Match
from d2faster.locating.template import Template

Cause = Literal["colors", "incomplete", "content", "illegible", "weak"]
CAUSES: dict[Cause, str] = {
    "colors": "matches, but in other colours, and strict_colors is on",
    "incomplete": "matches, but another of the needle's areas does not",
    "content": "differs in content",
    "illegible": "is too small or too blurred to be sure of",
    "weak": "resembles it too little",
}
PICTURE_HEIGHT = 900


@dataclass(frozen=True)
class Rejection:
    """A candidate that was turned down."""

    box: Box
    score: float
    cause: Cause
    difference: Box | None
    """The part of the screen that differs most, or where a needle's missing area should be."""
    template_index: int


@dataclass(frozen=True)
class Explanation:
    templates: list[Template]
    screen: Picture
    matches: list[Match]
    rejected: Rejection | None
    """The best candidate of a miss. None after a match, or if nothing resembles the template."""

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
            notes = {"in other colours": self.matches[0].recolored, "as good as another": self.matches[0].ambiguous}
            if len(self.matches) > 1:
                return f"found {len(self.matches)} times"
            return ", ".join([f"found at {tuple(self.matches[0].box)}", *filter(notes.get, notes)])
        if self.rejected is None:
            return "nothing on the screen resembles it"
        where = f" at {tuple(self.rejected.difference)}" if self.rejected.difference else ""
        return f"the nearest candidate, at {tuple(self.rejected.box)}, {CAUSES[self.rejected.cause]}{where}"

    def marked_screen(self) -> Array:
        """The screen in RGB, with matches or the rejected candidate outlined, and the differing part in red."""
        pixels = self.screen.pixels("RGB")
        if self.rejected is None:
            return draw_matches(pixels, [match.corners for match in self.matches])
        pixels = draw_matches(pixels, [self.rejected.box.padded(3).corners])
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
