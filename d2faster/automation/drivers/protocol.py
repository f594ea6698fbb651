"""What a `Screen` needs of a driver. Points are in tap units, from the capture's top left corner."""

from typing import Protocol, runtime_checkable

from d2faster.automation.drivers.gestures import Button
from d2faster.errors import D2FasterError
from d2faster.geometry import Box, Point
from d2faster.images import ImageSource


class UnsupportedError(D2FasterError):
    """The driver, or the device behind it, cannot do this."""


@runtime_checkable
class Driver(Protocol):
    """Any object with these three methods will do."""

    def capture(self) -> ImageSource: ...

    def units_per_pixel(self, width: int) -> float:
        """Tap units for each pixel of a capture that is this wide."""

    def tap(self, x: float, y: float) -> None: ...


class Actions(Protocol):
    """A driver may have any of these."""

    focus_seconds: float
    """How long a tapped field takes to accept typing, as while a phone's keyboard opens."""

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        """Any tap but a plain one."""

    def hover(self, point: Point) -> None: ...

    def drag(self, start: Point, end: Point, hold: float) -> None: ...

    def swipe(self, start: Point, end: Point) -> None:
        """Move the content as a finger would. With a mouse, turn its wheel at `start`."""

    def type(self, text: str) -> None: ...

    def press(self, key: str, modifiers: list[str]) -> None: ...


@runtime_checkable
class Glancing(Protocol):
    def glance(self) -> tuple[ImageSource, Box] | None:
        """The screen in fewer pixels, and the bounds that `capture` would give. None if there is no quick way."""


@runtime_checkable
class PartCapturing(Protocol):
    def capture_part(self, box: Box) -> tuple[ImageSource, Box] | None:
        """At least this part of the capture, and which part it is. None if there is no quick way."""


@runtime_checkable
class Inspecting(Protocol):
    def is_blocked(self, point: Point) -> bool:
        """Whether the app itself says that a tap would do nothing. The point is in widths of the capture."""


def without_mouse(action: str) -> UnsupportedError:
    return UnsupportedError(f"a touch screen has no {action}; for a long press, write tap(..., hold=1)")


def check_touchable(button: Button) -> None:
    if button != "left":
        raise without_mouse(f"{button} button")
