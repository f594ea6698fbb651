"""Signs, over a series of looks, that something is there though the look-up misses it. Any one is enough."""

from collections import deque
from dataclasses import replace
from functools import reduce

import cv2

from d2faster.automation.likeness import Turning, agrees_where_still, keeps_its_colors
from d2faster.automation.motion import changes, patches
from d2faster.automation.request import Request
from d2faster.automation.viewer import Viewer
from d2faster.geometry import Array, Box
from d2faster.locating.query.template import Template
from d2faster.locating.results import Explanation

TRAIL = 3  # changes that are joined, since one shows only a part of what turns
MAX_TRAIL_GROWTH = 3  # a far larger trail comes from another change, such as a new page
MAX_PATCHES = 6  # tried for a turned copy in each look, the roundest first
LARGE = 2 / 3  # of the screen's shorter side


class Signs:
    def __init__(self, viewer: Viewer, request: Request) -> None:
        self._viewer, self.request = viewer, request
        self._turnings = [Turning(template.pixels) for template in request.crops]
        self._previous: Array | None = None
        self._trail: deque[Array] = deque(maxlen=TRAIL)  # masks of the latest changes
        self._seen: tuple[Box, Array] | None = None  # where it was last found, and how it looked there
        self._followed: Box | None = None  # where the last sign was, as long as something goes on moving there
        self._stirs = 0  # looks since the last sign in which something small moved
        if (last := viewer.last_found) and _digests(last.templates) == _digests(request.templates):
            self._remember(last)

    @property
    def is_calm(self) -> bool:
        return self._stirs < 2  # one is its going

    def of(self, result: Explanation) -> str | None:
        """Why it must be taken to be there at this look, the next of the series."""
        pixels, previous = result.screen.pixels("RGB"), self._previous
        self._previous = pixels.copy()  # a driver may draw into the same array again
        if result.matches:
            self._remember(result)
            self.request = self.request.changed(hint=result.matches[0])
            self._start_anew(result.matches[0].box)
            return result.reason
        if previous is None or previous.shape != pixels.shape or result.missing_anchor:
            self._start_anew(None)
            return None
        self._trail.append(changes(previous, pixels))
        region = self.request.region_of(result.screen.bounds)
        moving = [box for box in patches(self._trail[-1]) if box.intersection(region).area]
        self._stirs += any(not _is_large(box, pixels) for box in moving)
        if place := self._going_on(moving) or self._turned_among(moving, result) or self._animated(moving, result):
            self._followed, self._stirs = place, 0
            return f"something like it still moves at {tuple(place)}"
        if self._followed and not any(self._followed.crop(mask).any() for mask in list(self._trail)[-2:]):
            self._followed = None
        return None

    def alike_at(self, places: list[Box], result: Explanation) -> Box | None:
        """The box of something roughly like it that touches one of these places."""

        def touches(box: Box) -> bool:
            return any(box.intersection(place).area for place in places)

        if self._seen:
            box, looks = self._seen
            shown = touches(box) and box.intersection(result.screen.bounds) == box
            if shown and keeps_its_colors(looks, result.screen.pixels("RGB", box)):
                return box
        loosely = replace(self.request, every=True).changed(loose=True)
        return next((one.box for one in self._viewer.probe(loosely, result.screen).matches if touches(one.box)), None)

    def _going_on(self, moving: list[Box]) -> Box | None:
        """What goes on moving just where it was is still it, whatever it looks like. Scenery moves beside it too."""
        if not (place := self._followed):
            return None
        around = place.padded(min(place[2:]))
        near = [box for box in moving if box.intersection(around).area]
        on_it = any(box.intersection(place).area for box in near)
        return place if on_it and all(box.intersection(around) == box for box in near) else None

    def _turned_among(self, moving: list[Box], result: Explanation) -> Box | None:
        if not (moving and self._turnings):
            return None
        pixels, trails = result.screen.pixels("RGB"), patches(reduce(cv2.bitwise_or, self._trail))
        places = dict.fromkeys(next((trail for trail in trails if _is_trail_of(trail, box)), box) for box in moving)
        small = (box for box in places if not _is_large(box, pixels) and all(one.admits(box) for one in result.anchors))
        roundest = sorted(small, key=lambda box: max(box[2:]) / min(box[2:]))[:MAX_PATCHES]
        return next((box for box in roundest if any(one.is_at(pixels, box) for one in self._turnings)), None)

    def _animated(self, moving: list[Box], result: Explanation) -> Box | None:
        """Something like it that changed in an earlier look too. A counter that ticks now and then is another thing."""
        if not (animated := [box for box in moving if any(box.crop(mask).any() for mask in list(self._trail)[:-1])]):
            return None
        return self._partly_moving(result) or self.alike_at(animated, result)

    def _partly_moving(self, result: Explanation) -> Box | None:
        """The rejected candidate, if it differs only where it moves."""
        miss = result.rejected
        if not (miss and miss.box.area and miss.cause != "misplaced" and result.template in self.request.crops):
            return None
        moved = Box(*cv2.boundingRect(reduce(cv2.bitwise_or, (miss.box.crop(mask) for mask in self._trail))))
        crop = result.screen.pixels("RGB", miss.box)
        return miss.box if moved.area and agrees_where_still(result.template.pixels, crop, moved) else None

    def _start_anew(self, place: Box | None) -> None:
        self._trail.clear()
        self._followed, self._stirs = place, 0

    def _remember(self, found: Explanation) -> None:
        box = found.matches[0].box
        self._seen = box, found.screen.pixels("RGB", box).copy()


def _digests(templates: list[Template]) -> list[bytes]:
    return [template.digest for template in templates]


def _is_large(box: Box, screen: Array) -> bool:
    return max(box[2:]) > LARGE * min(screen.shape[:2])


def _is_trail_of(trail: Box, patch: Box) -> bool:
    return trail.intersection(patch) == patch and max(trail[2:]) <= MAX_TRAIL_GROWTH * max(patch[2:])
