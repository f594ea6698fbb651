"""From what an action is given, a template, a match or a point, to where it acts."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from d2faster.automation.aiming import Aim
from d2faster.automation.hands import Pixel
from d2faster.automation.mistakes import check_keywords, is_numbers
from d2faster.automation.polling import Polling
from d2faster.automation.request import Request
from d2faster.automation.steps import running_step
from d2faster.automation.viewer import Viewer
from d2faster.errors import D2FasterError
from d2faster.geometry import Point
from d2faster.locating.query.options import Options
from d2faster.locating.query.template import Template, Templates, checked_offset
from d2faster.locating.results import Match

SAME_PLACE = 0.9  # IoU

What = Templates | Match | Point
"""A point is in the capture's pixels."""


class Target(NamedTuple):
    point: Pixel
    match: Match | None


class Targets:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._template_of: WeakKeyDictionary[Match, Template] = WeakKeyDictionary()

    def remember(self, matches: list[Match], templates: list[Template]) -> None:
        self._template_of.update({match: templates[match.template_index] for match in matches})

    def resolve(self, what: Any, polling: Polling, index: int | None, live: bool, options: Options) -> Target:
        check_keywords(options)
        if index is not None and (isinstance(index, bool) or not isinstance(index, Integral)):
            raise D2FasterError(f"index {index!r}: expected a whole number, 0 for the first in reading order")
        if is_numbers(what) and isinstance(what, list | tuple) and len(what) == 2:
            _refuse_options("a point needs no look-up", {"index": index, **options})
            self._viewer.measure()
            return Target(_checked_point(what), None)
        if isinstance(what, Match):
            _refuse_options("a Match is already found", {"index": index, **options, "offset": None})
            if live and what.state == "dimmed":
                raise D2FasterError("the Match is dimmed; pass its template, to wait until it is not, or force=True")
            offset = options.get("offset")
            match = what if offset is None else self._retargeted(what, checked_offset(offset))
        else:
            request = Request.of(what, options, every=index is not None)
            match = Aim(self._viewer, request, index, live).settled(polling)
            self.remember([match], request.templates)
        if step := running_step():
            step.match = match
        return Target(match.target, match)

    def _retargeted(self, match: Match, offset: Point) -> Match:
        """Only a look-up knows where a point of the template went in a stretched layout, so one is tried first."""
        if template := self._template_of.get(match):
            for again in self._viewer.look(Request([template], {"offset": offset}, every=True)).matches:
                if again.box.iou(match.box) > SAME_PLACE:
                    return replace(match, target=again.target)
        top_left, top_right = (complex(*corner) for corner in match.corners[:2])
        turn = (top_right - top_left) / abs(top_right - top_left)
        target = complex(*match.center) + match.scale * turn * complex(*offset)
        return replace(match, target=(round(target.real), round(target.imag)))


def _refuse_options(because: str, given: dict[str, object]) -> None:
    if unused := [name for name, value in given.items() if value is not None and value is not False]:
        raise D2FasterError(f"{because}, so {' and '.join(unused)} cannot apply; pass a template")


def _checked_point(point: Any) -> Pixel:
    try:
        x, y = map(round, point)
    except (TypeError, ValueError, OverflowError):
        raise D2FasterError(f"the point {point!r}: expected two numbers, x and y") from None
    if all(0 < value < 1 for value in point):
        raise D2FasterError(f"the point {point!r}: expected pixels of the capture, not shares of it")
    return x, y
