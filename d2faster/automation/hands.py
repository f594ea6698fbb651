"""Actions at points of a capture, handed to whatever the driver can do."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

from d2faster.automation.drivers.gestures import Button
from d2faster.automation.drivers.protocol import UnsupportedError
from d2faster.automation.steps import running_step
from d2faster.automation.viewer import Viewer
from d2faster.errors import D2FasterError
from d2faster.geometry import Box, Point

Pixel = tuple[int, int]


class Hands:
    def __init__(self, viewer: Viewer, units_per_pixel: float | None) -> None:
        if units_per_pixel is not None and not (isinstance(units_per_pixel, Real) and 0 < units_per_pixel < math.inf):
            raise D2FasterError(f"units_per_pixel {units_per_pixel!r}: expected a number above 0")
        self._viewer, self._units_per_pixel = viewer, units_per_pixel
        self.pointer: Pixel | None = None  # where the last action left it

    def method(self, name: str) -> Callable[..., Any]:
        """One of the driver's `Actions`."""
        if not callable(found := getattr(self._viewer.driver, name, None)):
            kind = type(self._viewer.driver).__name__
            raise UnsupportedError(f"this needs a driver with a {name}() method, and {kind} has none")
        return found

    def tap(self, point: Pixel, count: int = 1, button: Button = "left", hold: float = 0) -> None:
        (place,) = self._in_driver_units(point)
        if button == "left" and not hold and (count == 1 or not hasattr(self._viewer.driver, "click")):
            for _ in range(count):
                self._viewer.driver.tap(*place)
        else:
            self.method("click")(place, count, button, hold)

    def hover(self, point: Pixel) -> None:
        self.method("hover")(*self._in_driver_units(point))

    def drag(self, start: Pixel, end: Pixel, hold: float) -> None:
        self.method("drag")(*self._in_driver_units(start, end), hold)

    def swipe(self, start: Pixel, end: Pixel) -> None:
        self.method("swipe")(*self._in_driver_units(start, end))
        self.pointer = start  # as a wheel leaves it

    def wait_for_focus(self) -> None:
        time.sleep(getattr(self._viewer.driver, "focus_seconds", 0))

    @contextmanager
    def stepping_aside(self) -> Iterator[Callable[[Box], bool]]:
        """Gives a function that moves the pointer off a box, if there is one to move. It comes back at the end."""
        way_back: list[Pixel] = []

        def step_aside(box: Box) -> bool:
            around, origin = box.padded(2 * min(box[2:])), self.pointer
            places = (box.right + 2, box.bottom + 2), (box.x, box.bottom + 2), (around.x, box.y), (box.x, around.y)
            if not (origin and (beside := next(filter(self._is_on_screen, places), None))):
                return False
            try:
                self._hover_unrecorded(beside)
            except UnsupportedError:
                return False
            way_back.append(origin)
            return True

        try:
            yield step_aside
        finally:
            if way_back and self._is_on_screen(way_back[0]):
                self._hover_unrecorded(way_back[0])

    def _hover_unrecorded(self, point: Pixel) -> None:
        self.method("hover")(*self._converted([point]))

    def _is_on_screen(self, point: Pixel) -> bool:
        return 0 <= point[0] < self._viewer.bounds.width and 0 <= point[1] < self._viewer.bounds.height

    def _in_driver_units(self, *points: Pixel) -> list[Point]:
        for point in points:
            if not self._is_on_screen(point):
                _, _, width, height = self._viewer.bounds
                raise D2FasterError(f"the target {point} is outside the screen's {width}x{height} pixels")
        self.pointer = points[-1]
        if step := running_step():
            step.points = list(points)
        return self._converted(list(points))

    def _converted(self, points: list[Pixel]) -> list[Point]:
        ratio = self._units_per_pixel or self._viewer.driver.units_per_pixel(self._viewer.bounds.width)
        return [(x * ratio, y * ratio) for x, y in points]
