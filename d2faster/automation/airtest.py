"""Makes Airtest match with d2faster."""

from contextvars import ContextVar
from pathlib import Path
from typing import Any

from d2faster.automation.opencv_arrays import from_bgr
from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box
from d2faster.locating.locator import Locator, default_locator
from d2faster.locating.query.template import Template
from d2faster.locating.results import Match

DEFAULT_THRESHOLD = 0.7  # Airtest's
MISS = "not found, because"

_last_miss: ContextVar[str] = ContextVar("last_miss", default="")


def install(locator: Locator | None = None) -> None:
    """Replace the matching behind every Airtest `Template`, whatever a script sets `ST.CVSTRATEGY` to.

    A threshold below Airtest's default means `loose`, and `rgb=True` means `strict_colors`.
    """
    try:
        from airtest.core import cv
        from airtest.core.error import TargetNotFoundError
        from airtest.core.helper import G, logwrap
    except ModuleNotFoundError as error:
        raise D2FasterError(
            "Airtest is not installed: run pip install airtest, then pip install . again in the d2faster checkout"
        ) from error
    chosen = locator or default_locator()

    def look_up(recorded: Any, screen: Array, every: bool) -> list[dict[str, Any]]:
        # The file keeps the transparency that Airtest's reader drops.
        image = recorded.filepath if Path(recorded.filepath).is_file() else from_bgr(recorded._imread())
        template = Template(image, allow_flat=True)
        result = chosen.explain(
            template,
            from_bgr(screen),
            every=every,
            strict_colors=recorded.rgb,
            loose=recorded.threshold < DEFAULT_THRESHOLD,
            hint=_recorded_place(recorded, template, screen),
        )
        (G.LOGGING.debug if result.matches else G.LOGGING.info)("d2faster: %s", result.reason)
        _last_miss.set("" if result.matches else result.reason)
        for call in G.LOGGER.running_stack:  # the report shows a step's arguments, also if the step passed
            call["call_args"].pop(MISS, None)
            call["call_args"] |= {} if result.matches else {MISS: result.reason}
        # Airtest lists by falling confidence. Rounding keeps twins in reading order, as its own equal scores do.
        return [_as_result(match) for match in sorted(result.matches, key=_confidence, reverse=True)]

    def _cv_match(self: Any, screen: Array) -> dict[str, Any] | None:  # the report finds its box by this name
        return next(iter(look_up(self, screen, every=False)), None)

    def match_all_in(self: Any, screen: Array) -> list[dict[str, Any]] | None:
        return look_up(self, screen, every=True) or None

    def explained(self: Any, value: object) -> None:
        TargetNotFoundError.__init__(self, f"{value}: {_last_miss.get()}" if _last_miss.get() else value)
        _last_miss.set("")

    # Only Airtest's polling raises it by this name. Scripts that catch the original catch this one too.
    cv.TargetNotFoundError = type("TargetNotFoundError", (TargetNotFoundError,), {"__init__": explained})
    cv.Template._cv_match = logwrap(_cv_match)
    cv.Template.match_all_in = match_all_in


def _recorded_place(recorded: Any, template: Template, screen: Array) -> Box | None:
    """Airtest records a centre from the screen's middle, in screen widths along both axes."""
    if not (recorded.record_pos and recorded.resolution):
        return None
    height, width = screen.shape[:2]
    scale = min(width, height) / min(recorded.resolution)
    x, y = (side / 2 + share * width for side, share in zip((width, height), recorded.record_pos, strict=True))
    down, across = (scale * side / 2 for side in template.pixels.shape[:2])
    return Box.from_edges(x - across, y - down, x + across, y + down)


def _confidence(match: Match) -> float:
    """1 for identical pixels. A twin in other colours or another state comes after those that look as recorded."""
    if match.score == 1:
        return 1.0
    return round(min(match.score, 0.99) - 0.02 * (match.recolored or match.state != "same" or match.covered), 2)


def _as_result(match: Match) -> dict[str, Any]:
    box = match.box
    corners = (box.x, box.y), (box.x, box.bottom), (box.right, box.bottom), (box.right, box.y)
    return {"result": match.target, "rectangle": corners, "confidence": _confidence(match)}
