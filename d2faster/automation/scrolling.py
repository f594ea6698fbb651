"""Swipes until something is found, or the content has ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from d2faster.automation.failures import NotFoundError
from d2faster.automation.motion import changes, has_shifted, patches
from d2faster.automation.polling import Polling
from d2faster.automation.request import Request
from d2faster.automation.stillness import Overview
from d2faster.automation.viewer import Viewer
from d2faster.geometry import Box
from d2faster.locating.results import Match

Direction = Literal["up", "down", "left", "right"]
OPPOSITE: dict[Direction, Direction] = {"up": "down", "down": "up", "left": "right", "right": "left"}

# Of the region's length. The first is short, as a small list could be skipped before its size is known.
FIRST_SWIPE, LONGEST_SWIPE = 0.12, 0.45
SWIPE_OF_PANE = 0.5  # so that all that is up to half its length shows whole at some time
FUTILE_SWIPES = 2  # in a row, at the end; more may have loaded since the first
MAX_GLIDE = 5  # seconds that content may go on moving after a swipe


def swipe_end(start: tuple[int, int], direction: Direction, distance: float, area: Box) -> tuple[int, int]:
    """Where a finger gets to, `distance` being a share of the area. It stays inside."""
    right, down = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}[direction]
    x, y = start[0] + right * distance * area.width, start[1] + down * distance * area.height
    if right:
        return round(min(max(x, area.x), area.right - 1)), start[1]
    return start[0], round(min(max(y, area.y), area.bottom - 1))


@dataclass
class Scrolling:
    viewer: Viewer
    request: Request
    direction: Direction  # in which to go through the content
    swipe: Callable[[Direction, float], None]
    interval: float
    _restless: list[Box] = field(default_factory=list)  # what changes without scrolling, such as a spinner

    def to_match(self, swipes: int) -> Match:
        view, distance, futile = self._at_rest(), FIRST_SWIPE, 0
        for swiped in range(swipes + 1):
            is_full = view.picture.bounds == self.viewer.bounds
            result = self.viewer.look(self.request, view.picture if is_full else None)
            if result.matches:
                return result.matches[0]
            if futile == FUTILE_SWIPES or swiped == swipes:
                break
            self.swipe(OPPOSITE[self.direction], distance)
            before, view = view, self._at_rest(pause=True)
            pane = self._moved_share(before, view)
            distance, futile = min(max(distance, SWIPE_OF_PANE * pane), LONGEST_SWIPE), 0 if pane else futile + 1
        if futile < FUTILE_SWIPES:
            raise NotFoundError(result, f"{swipes} swipes did not reach the end; allow more with swipes=...")
        if swiped == futile:
            raise NotFoundError(result, f"nothing scrolls {self.direction} there; choose another direction, or at=...")
        raise NotFoundError(result, f"the content was scrolled {self.direction} to its end")

    @property
    def _axis(self) -> int:
        return int(self.direction in ("up", "down"))

    def _at_rest(self, pause: bool = False) -> Overview:
        polling, before = Polling(MAX_GLIDE, self.interval), None
        if pause:  # a wheel's scrolling starts after the driver has returned
            polling.pause()
        while True:
            view = polling.attempt(lambda: Overview(self.viewer, self.request.options.get("region")))
            if before and view:
                mask = changes(before.pixels, view.pixels)
                if polling.is_late or not has_shifted(before.pixels, view.pixels, mask, self._axis):
                    self._restless += [box.padded(min(box[2:])) for box in patches(mask)]
                    return view
            before = view
            polling.pause()

    def _moved_share(self, before: Overview, after: Overview) -> float:
        """How much of the region's length a swipe has moved. 0 at the end of the content."""
        mask = changes(before.pixels, after.pixels)
        if not has_shifted(before.pixels, after.pixels, mask, self._axis):
            for box in self._restless:
                box.intersection(Box(0, 0, *mask.shape[::-1])).crop(mask)[:] = 0
        if not (moved := patches(mask)):
            return 0
        extent = Box.around(np.vstack([box.corners for box in moved]))
        return float(extent[2 + self._axis] / mask.shape[1 - self._axis])
