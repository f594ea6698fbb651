"""Finding, waiting and acting on a live screen."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Unpack, overload

from d2faster.automation.drivers import Driver, driver_for
from d2faster.automation.drivers.gestures import Button
from d2faster.automation.drivers.keys import checked_text, parse_keys
from d2faster.automation.failures import NotFoundError
from d2faster.automation.hands import Hands, Pixel
from d2faster.automation.mistakes import check_count, check_keywords, checked_seconds
from d2faster.automation.polling import Polling
from d2faster.automation.request import Request, searched_area
from d2faster.automation.scrolling import Direction, Scrolling, swipe_end
from d2faster.automation.steps import Step, recording
from d2faster.automation.stillness import wait_still
from d2faster.automation.targets import Target, Targets, What
from d2faster.automation.vanishing import wait_gone
from d2faster.automation.viewer import Viewer, refuse_black
from d2faster.errors import D2FasterError, ImageError, check_choice
from d2faster.geometry import Point, visible_part
from d2faster.images import DecodedImage, save_image
from d2faster.locating.locator import Locator, default_locator
from d2faster.locating.query.options import HasBox, Options
from d2faster.locating.query.template import Templates, is_flat
from d2faster.locating.results import Explanation, Match
from d2faster.text.reading import read


class Screen:
    """A live screen. Its methods take `locate`'s options, and all boxes and points are in the capture's pixels.

    Args:
        target: An adbutils device, an Appium or Selenium driver, a Playwright page, or None for the desktop.
        display: Which display of the desktop or of an adbutils device. The main one is 0.
        timeout: Seconds that waits and actions go on trying, unless they are given their own.
        interval: Seconds between captures, on average.
        steady: Seconds for which a thing must stay away to be gone. It must outlast the dark phase of a blinking.
        artifacts: A folder in which each failure leaves its capture, and the command that replays it.
        units_per_pixel: Replaces the measured ratio of the driver's tap units to the capture's pixels.
        locator: By default, one with the shipped model.
    """

    def __init__(
        self,
        target: object = None,
        *,
        display: int | None = None,
        timeout: float = 10,
        interval: float = 0.1,
        steady: float = 1.2,
        artifacts: str | Path | None = None,
        units_per_pixel: float | None = None,
        locator: Locator | None = None,
    ) -> None:
        self.timeout = checked_seconds("timeout", timeout, may_be_endless=True)
        self.interval, self.steady = checked_seconds("interval", interval), checked_seconds("steady", steady)
        self.artifacts = None if artifacts is None else Path(artifacts).absolute()
        self._viewer = Viewer(driver_for(target, display), locator or default_locator())
        self._hands, self._targets = Hands(self._viewer, units_per_pixel), Targets(self._viewer)

    @property
    def driver(self) -> Driver:
        return self._viewer.driver

    def capture(self) -> DecodedImage:
        return self._viewer.capture()

    def record(self, path: str | Path, box: Sequence[int] | None = None) -> None:
        """Save the screen, or one box of it as a template. A blank one is refused."""
        refuse_black(picture := self.capture())
        area = picture.bounds if box is None else visible_part(box, picture.bounds, "box")
        if is_flat(pixels := picture.pixels("RGB", area)):
            size = f"{picture.bounds.width}x{picture.bounds.height}"
            raise ImageError(f"{path}: not saved, as {tuple(area)} is blank; a box is in the capture's {size} pixels")
        save_image(Path(path), pixels)

    def read(self, box: HasBox | Sequence[int] | None = None) -> str:
        """The text in a box or a match, or on the whole screen, with a line for each row."""
        with self._step("read") as step:
            if not (text := read(picture := self.capture(), box)):
                refuse_black(picture)
            step.detail = repr(text)
            return text

    def explain(self, template: Templates, *, every: bool = False, **options: Unpack[Options]) -> Explanation:
        """One look-up on a fresh capture. A miss on a black capture raises `CaptureError`."""
        return self._look("explain", Request.of(template, options, every))

    def find(self, template: Templates, **options: Unpack[Options]) -> Match | None:
        return next(iter(self._look("find", Request.of(template, options)).matches), None)

    def find_all(self, template: Templates, **options: Unpack[Options]) -> list[Match]:
        return self._look("find_all", Request.of(template, options, every=True)).matches

    def exists(self, template: Templates, **options: Unpack[Options]) -> bool:
        return bool(self._look("exists", Request.of(template, options)).matches)

    def wait(self, template: Templates, *, timeout: float | None = None, **options: Unpack[Options]) -> Match:
        """The first match to appear. Raises `NotFoundError`, with the reason, if none does."""
        request, polling = Request.of(template, options), self._polling(timeout)
        with self._step("wait"):
            while not ((result := polling.attempt(partial(self._look, "wait", request))) and result.matches):
                if result and polling.is_late:
                    raise NotFoundError(result)
                polling.pause()
            return result.matches[0]

    def wait_gone(
        self,
        template: Templates,
        *,
        timeout: float | None = None,
        steady: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Wait until there has been no sign of it for `steady` seconds. Raises `StillVisibleError` if it stays."""
        request, polling = Request.of(template, options), self._polling(timeout)
        steady = checked_seconds("steady", self.steady if steady is None else steady)
        with self._step("wait_gone"):
            wait_gone(self._viewer, self._hands, request, polling, steady)

    def wait_still(
        self, *, region: Sequence[int] | None = None, timeout: float | None = None, steady: float = 0.5
    ) -> None:
        """Wait until nothing but a caret has changed for `steady` seconds. Raises `StillMovingError` otherwise."""
        with self._step("wait_still"):
            wait_still(self._viewer, region, self._polling(timeout), checked_seconds("steady", steady))

    @overload
    def tap(
        self,
        what: Templates | Match,
        *,
        count: int = ...,
        button: Button = ...,
        hold: float = ...,
        force: bool = ...,
        index: int | None = ...,
        timeout: float | None = ...,
        **options: Unpack[Options],
    ) -> Match: ...

    @overload
    def tap(self, what: Point, *, count: int = ..., button: Button = ..., hold: float = ...) -> None: ...

    def tap(
        self,
        what: What,
        *misplaced: object,
        count: int = 1,
        button: Button = "left",
        hold: float = 0,
        force: bool = False,
        index: int | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Match | None:
        """Wait until a template is there, is not dimmed and holds still, and tap it. A match or point does not wait.

        Args:
            count: 2 for a double tap.
            hold: Seconds to stay down.
            force: Tap it even if it is dimmed.
            index: Picks one of equally good matches, in reading order. Without it, they raise `AmbiguousError`.
        """
        if misplaced:
            raise TypeError("tap takes one target; write a point as tap((x, y)), and other arguments by name")
        check_count("count", count)
        check_choice("button", button, Button)
        manner = {f"{count} times": count > 1, f"{button} button": button != "left", f"held {hold} s": hold}
        checked_seconds("hold", hold)
        with self._step("tap", ", ".join(filter(manner.get, manner))):
            target = self._target(what, timeout, index, not force, options)
            self._hands.tap(target.point, count, button, hold)
            return target.match

    def hover(
        self, what: What, *, index: int | None = None, timeout: float | None = None, **options: Unpack[Options]
    ) -> Match | None:
        """Move the mouse onto it, also if it is dimmed."""
        self._hands.method("hover")
        with self._step("hover"):
            target = self._target(what, timeout, index, False, options)
            self._hands.hover(target.point)
            return target.match

    def drag(
        self,
        what: What,
        to: What,
        *,
        hold: float = 0,
        force: bool = False,
        index: int | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Match | None:
        """Press on one thing, stay for `hold` seconds, and let go on another. `index` and the options are `what`'s."""
        self._hands.method("drag")
        checked_seconds("hold", hold)
        with self._step("drag"):
            start = self._target(what, timeout, index, not force, options)
            self._hands.drag(start.point, self._target(to, timeout, None, False, {}).point, hold)
            return start.match

    def swipe(self, direction: Direction, *, at: What | None = None, distance: float = 0.4) -> None:
        """Move the content as a finger going this way would: "up" shows what is below. A mouse turns its wheel.

        Args:
            at: Where to start. By default, in the middle.
            distance: A share of the screen's height or width. The swipe ends at the screen's edge.
        """
        check_choice("direction", direction, Direction)
        if not (isinstance(distance, Real) and 0 < distance <= 1):
            raise D2FasterError(f"distance {distance!r}: expected a share of the screen, above 0 and up to 1")
        self._hands.method("swipe")
        with self._step("swipe", direction):
            self._swipe(self._swipe_start(at, None), None, direction, distance)

    def scroll_to(
        self,
        template: Templates,
        direction: Direction = "down",
        *,
        at: What | None = None,
        swipes: int = 100,
        **options: Unpack[Options],
    ) -> Match:
        """Go through the content until it shows the template. Raises `NotFoundError` at the content's end.

        Args:
            at: Something in the list that is to scroll. By default, the middle of the screen or of `region`.
            swipes: The most to try, since some content never ends.
        """
        check_choice("direction", direction, Direction)
        check_count("swipes", swipes)
        request, region = Request.of(template, options), options.get("region")
        self._hands.method("swipe")
        with self._step("scroll_to", direction):
            swipe = partial(self._swipe, self._swipe_start(at, region), region)
            match = Scrolling(self._viewer, request, direction, swipe, self.interval).to_match(swipes)
            self._targets.remember([match], request.templates)
            return match

    def type(
        self,
        text: str,
        *,
        into: What | None = None,
        force: bool = False,
        index: int | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Match | None:
        """Type where the focus is, after tapping `into` if that is given. A line feed is Enter, and a tab is Tab."""
        text, type_text = checked_text(text), self._hands.method("type")
        check_keywords(options)
        if into is None and (given := [*options, *["index"] * (index is not None)]):
            raise D2FasterError(f"{given[0]} is for finding a field; write type(text, into=..., {given[0]}=...)")
        with self._step("type", f"{len(text)} characters"):
            target = None if into is None else self._target(into, timeout, index, not force, options)
            if target:
                self._hands.tap(target.point)
                self._hands.wait_for_focus()
            if text:
                type_text(text)
            return target.match if target else None

    def press(self, key: str) -> None:
        """A key by its name on the web, with any modifiers: "Enter", "ArrowDown", "Control+a"."""
        parsed = parse_keys(key)
        with self._step("press", key):
            self._hands.method("press")(*parsed)

    def _step(self, action: str, detail: str = "") -> AbstractContextManager[Step]:
        return recording(Step(action, detail, artifacts=self.artifacts))

    def _polling(self, timeout: float | None) -> Polling:
        seconds = checked_seconds("timeout", self.timeout if timeout is None else timeout, may_be_endless=True)
        return Polling(seconds, self.interval)

    def _look(self, action: str, request: Request) -> Explanation:
        with self._step(action):
            result = self._viewer.look(request)
        self._targets.remember(result.matches, result.templates)
        return result

    def _target(self, what: What, timeout: float | None, index: int | None, live: bool, options: Options) -> Target:
        return self._targets.resolve(what, self._polling(timeout), index, live, options)

    def _swipe_start(self, at: What | None, region: Sequence[int] | None) -> Pixel:
        if at is not None:
            return self._target(at, None, None, False, {}).point
        self._viewer.measure()
        return searched_area(region, self._viewer.bounds).center

    def _swipe(self, start: Pixel, region: Sequence[int] | None, direction: Direction, distance: float) -> None:
        if (end := swipe_end(start, direction, distance, searched_area(region, self._viewer.bounds))) == start:
            raise D2FasterError(f"there is no room to swipe {direction} from {start}")
        self._hands.swipe(start, end)
