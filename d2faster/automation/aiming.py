"""Waits until a match can be acted on: it is the only one, it is not dimmed, and it holds still."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from d2faster.automation.failures import DimmedError, NotFoundError
from d2faster.automation.polling import Polling
from d2faster.automation.request import Request
from d2faster.automation.steps import running_step
from d2faster.automation.viewer import Viewer
from d2faster.errors import CaptureError
from d2faster.geometry import Box
from d2faster.locating.failures import AmbiguousError, LookupFailedError
from d2faster.locating.results import Explanation, Match
from d2faster.locating.select import CERTAIN

MAX_SHIFT = 0.05  # of a match's shorter side, between two looks; a pixel or two of the coarser one is allowed anyway
MIN_GLANCED_SIDE = 14  # pixels of a glance; a twin of something smaller could be overlooked there
CONTEXT = 0.7  # of a match's shorter side, captured around it, since words may run on
FORCE = "write force=True to act on it anyway"


class Sighting(NamedTuple):
    result: Explanation
    match: Match
    is_still: bool


@dataclass
class Aim:
    viewer: Viewer
    request: Request
    index: int | None
    live: bool  # whether a dimmed match must be waited for

    def settled(self, polling: Polling) -> Match:
        """A match in the same place on two captures in a row. In an animation, it would be gone before the tap."""
        with suppress(CaptureError):
            if (match := self._from_glance()) and not self._is_blocked(match):
                return match
        previous = None
        while True:
            found = polling.attempt(partial(self._look, previous))
            if isinstance(found, Sighting):
                if found.is_still:
                    return found.match
                if previous is None:
                    previous = found.match
                    continue
                if polling.is_late:
                    raise NotFoundError(found.result, "but it keeps moving")
            elif found and polling.is_late:
                raise found
            previous = found.match if isinstance(found, Sighting) else None
            polling.pause()

    def _look(self, previous: Match | None) -> Sighting | LookupFailedError:
        result = self.viewer.look(self.request)
        if not isinstance(match := self._choose(result), Match):
            return match
        if self._is_blocked(match):
            return DimmedError(result, FORCE, f"found at {tuple(match.box)}, where the page takes no tap")
        return Sighting(result, match, _holds_still(previous, match) if previous else self._confirmed(result, match))

    def _is_blocked(self, match: Match) -> bool:
        return self.live and self.viewer.is_blocked(match.target)

    def _choose(self, result: Explanation) -> Match | LookupFailedError:
        if not -len(result.matches) <= (self.index or 0) < len(result.matches):
            return NotFoundError(result, f"but index is {self.index}" if result.matches else "")
        match = result.matches[self.index or 0]
        if match.ambiguous and self.index is None and "hint" not in self.request.options:
            return AmbiguousError(result, "choose one with index, region, hint, or a relation such as right_of")
        if self.live and match.state == "dimmed":
            return DimmedError(result, FORCE, f"found at {tuple(match.box)}, dimmed")
        return match

    @property
    def _is_local(self) -> bool:
        """Whether a match's surroundings tell all. Otherwise a list that scrolls could bring a twin to its place."""
        has_needles = any(template.recording for template in self.request.templates)
        return not (self.request.every or self.request.has_relations or has_needles)

    def _from_glance(self) -> Match | None:
        """A small picture of everything proposes, and the full pixels of that place decide. Any doubt gives None."""
        plain = self._is_local and self.request.crops == self.request.templates and "hint" not in self.request.options
        if not (plain and (picture := self.viewer.glance())):
            return None
        factor = self.viewer.bounds.width / picture.bounds.width
        if not (region := self._region.scaled(1 / factor).intersection(picture.bounds)).area:
            return None
        rough = self.viewer.probe(replace(self.request, every=True).changed(region=region), picture)
        if len(rough.matches) != 1 or not _is_beyond_doubt(proposed := rough.matches[0]):
            return None
        box = proposed.box.scaled(factor)
        if not (part := self.viewer.part(self._around(box))):
            return None
        result = self.viewer.probe(self.request.changed(region=part[1].intersection(self._region), hint=box), part[0])
        match = result.matches[0] if result.matches else None
        if not (match and _is_beyond_doubt(match) and _holds_still(replace(proposed, box=box), match, factor)):
            return None
        self.viewer.last_found, match = result, replace(match, ambiguous=False)
        if step := running_step():
            step.looked(self.request, replace(rough, matches=[match]))
        return match

    def _confirmed(self, result: Explanation, match: Match) -> bool:
        """Whether a fresh capture of just its place shows it there."""
        try:
            part = self.viewer.part(self._around(match.box)) if self._is_local else None
        except CaptureError:
            return False
        if not part:
            return False
        picture, area = part
        if np.array_equal(picture.pixels("RGB", area), result.screen.pixels("RGB", area)):
            return True
        again = self.viewer.probe(self.request.changed(region=area.intersection(self._region), hint=match), picture)
        return isinstance(other := self._choose(again), Match) and _holds_still(match, other)

    @property
    def _region(self) -> Box:
        return self.request.region_of(self.viewer.bounds)

    def _around(self, box: Box) -> Box:
        return box.padded(round(CONTEXT * min(box[2:]))).intersection(self.viewer.bounds)


def _is_beyond_doubt(match: Match) -> bool:
    return match.score >= CERTAIN and match.state != "dimmed" and min(match.box[2:]) >= MIN_GLANCED_SIDE


def _holds_still(before: Match, after: Match, pixel: float = 1) -> bool:
    slack = 1.5 * pixel + MAX_SHIFT * min(after.box[2:])
    resized = max(abs(np.subtract(before.box[2:], after.box[2:])) - MAX_SHIFT * np.array(after.box[2:]))
    return math.dist(before.box.center, after.box.center) <= slack and resized <= 2 * pixel
