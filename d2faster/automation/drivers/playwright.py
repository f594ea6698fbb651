"""A page of Playwright's synchronous API."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from playwright.sync_api import CDPSession, Error, FloatRect, Page

from d2faster.automation.drivers import devtools
from d2faster.automation.drivers.gestures import Button, Down, Gesture, Move, Pause, Up, clicking, difference, dragging
from d2faster.automation.drivers.keys import TYPED_KEYS, codes, runs
from d2faster.automation.drivers.protocol import UnsupportedError, check_touchable, without_mouse
from d2faster.automation.drivers.viewport import CAPTURE_WIDTH, IS_BLOCKED, PLAIN_PIXEL_RATIO
from d2faster.errors import CaptureError
from d2faster.geometry import Box, Point

NAVIGATING = re.compile("Unable to capture screenshot|Not attached to an active page|context was destroyed")


class Playwright:
    def __init__(self, page: Page) -> None:
        self.page = page

    def capture(self) -> bytes:
        with _while_navigating():
            return self.page.screenshot()

    def glance(self) -> tuple[bytes, Box] | None:
        """A DevTools session of our own knows nothing of the emulated density, so it gives the window's pixels."""
        with _while_navigating():
            if not ((size := self.page.viewport_size) and (ratio := self._pixel_ratio())):
                return None
            picture = devtools.screenshot(self._devtools.send) if self._devtools else self.page.screenshot(scale="css")
        return picture, Box(0, 0, size["width"], size["height"]).scaled(ratio)

    def capture_part(self, box: Box) -> tuple[bytes, Box] | None:
        with _while_navigating():
            if not (self.page.viewport_size and (ratio := self._pixel_ratio())):
                return None
            left, top = math.floor(box.x / ratio), math.floor(box.y / ratio)
            part = Box.from_edges(left, top, math.ceil(box.right / ratio), math.ceil(box.bottom / ratio))
            clip = FloatRect(x=part.x, y=part.y, width=part.width, height=part.height)
            return self.page.screenshot(clip=clip), part.scaled(ratio)

    def is_blocked(self, point: Point) -> bool:
        with _while_navigating():
            return bool(self.page.evaluate(IS_BLOCKED, list(point)))

    def units_per_pixel(self, width: int) -> float:
        return float(self.page.evaluate(CAPTURE_WIDTH) / width)

    def tap(self, x: float, y: float) -> None:
        if self._has_touch:
            self.page.touchscreen.tap(x, y)
        else:
            self.page.mouse.click(x, y)

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        if not self._has_touch:
            self._play_with_mouse(clicking("mouse", point, count, button, hold))
            return
        check_touchable(button)
        if hold or self._devtools:
            self._play_with_finger(clicking("touch", point, count, button, hold))
        else:
            for _ in range(count):
                self.tap(*point)

    def hover(self, point: Point) -> None:
        if self._has_touch:
            raise without_mouse("hovering")
        self.page.mouse.move(*point)

    def drag(self, start: Point, end: Point, hold: float) -> None:
        (self._play_with_finger if self._has_touch else self._play_with_mouse)(dragging(start, end, hold))

    def swipe(self, start: Point, end: Point) -> None:
        if self._has_touch:
            self._play_with_finger(dragging(start, end))
        else:
            self.page.mouse.move(*start)
            self.page.mouse.wheel(*difference(end, start))

    def type(self, text: str) -> None:
        for run in runs(text):
            if run in TYPED_KEYS:
                self.page.keyboard.press(TYPED_KEYS[run])
            else:
                self.page.keyboard.type(run)

    def press(self, key: str, modifiers: list[str]) -> None:
        codes("webdriver", [key])  # a browser has the keys that WebDriver has
        if len(key) == 1 and key.isalnum():  # only by these names does Playwright apply Shift
            key = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
        self.page.keyboard.press("+".join([*modifiers, key]))

    def _pixel_ratio(self) -> float:
        """0 if it is not plain. Unlike `evaluate`, this outlasts a navigation, and gives up on a page that hangs."""
        return max(0, self.page.wait_for_function(f"({PLAIN_PIXEL_RATIO}) ?? -1").json_value())

    def _play_with_mouse(self, gesture: Gesture) -> None:
        for step in gesture:
            match step:
                case Move(x, y):  # each takes a frame
                    self.page.mouse.move(x, y)
                case Down(button, nth):
                    self.page.mouse.down(button=button, click_count=nth)
                case Up(button, nth):
                    self.page.mouse.up(button=button, click_count=nth)
                case Pause(seconds):
                    self.page.wait_for_timeout(1000 * seconds)

    def _play_with_finger(self, gesture: Gesture) -> None:
        if not (session := self._devtools):
            raise UnsupportedError("Playwright can hold and move a finger only in Chromium; leave out has_touch")
        place: dict[str, float] = {}
        touching = False

        def send(kind: str) -> None:
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [place] if touching else []})

        for step in gesture:
            match step:
                case Move(x, y):
                    place = {"x": x, "y": y}
                    if touching:
                        send("touchMove")
                case Down() | Up():
                    touching = isinstance(step, Down)
                    send("touchStart" if touching else "touchEnd")
                case Pause(seconds):
                    self.page.wait_for_timeout(1000 * seconds)

    @cached_property
    def _devtools(self) -> CDPSession | None:
        try:
            return self.page.context.new_cdp_session(self.page)
        except Error as error:
            if "only available in Chromium" not in error.message:
                raise
            return None

    @cached_property
    def _has_touch(self) -> bool:
        """The context's has_touch. The page also sees the computer's own touchscreen, so it cannot tell."""
        if not self.page.evaluate("navigator.maxTouchPoints"):
            return False
        try:
            # Playwright refuses a context without touch before it refuses this selector, so nothing is tapped.
            self.page.locator("(").tap(trial=True)
        except Error as error:
            return "hasTouch" not in error.message
        return True


@contextmanager
def _while_navigating() -> Iterator[None]:
    """Between two pages there is nothing to capture, and a wait goes on."""
    try:
        yield
    except Error as error:
        if not NAVIGATING.search(error.message):
            raise
        raise CaptureError(
            f"the page gave no picture, as while it navigates: {error.message.splitlines()[0]}"
        ) from error
