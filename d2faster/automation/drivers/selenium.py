"""A Selenium driver. Captures show the top page, whichever frame the driver is in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from selenium.webdriver.chromium.webdriver import ChromiumDriver
from selenium.webdriver.remote.webdriver import WebDriver

from d2faster.automation.drivers import devtools
from d2faster.automation.drivers.frames import frame_at, top_page
from d2faster.automation.drivers.gestures import Gesture, Move, Pointer, difference
from d2faster.automation.drivers.viewport import CAPTURE_WIDTH, IS_BLOCKED
from d2faster.automation.drivers.webdriver_actions import WebDriverActions
from d2faster.geometry import Point

CHROMIUM_CAPABILITIES = {"chrome", "msedge", "opera"}  # each driver reports its own version under its name


class Selenium(WebDriverActions):
    def __init__(self, driver: WebDriver, pointer: Pointer = "mouse") -> None:
        super().__init__(driver, pointer)

    def capture(self) -> bytes:
        with self._whole_page():
            if isinstance(self.driver, ChromiumDriver):  # a grid may not pass DevTools commands on
                self.driver.execute_cdp_cmd("Page.bringToFront", {})  # as chromedriver does: a hidden tab is not drawn
                return devtools.screenshot(self.driver.execute_cdp_cmd)
            return self.driver.get_screenshot_as_png()

    def is_blocked(self, point: Point) -> bool:
        with top_page(self.driver):
            return bool(self.driver.execute_script(f"return ({IS_BLOCKED})(arguments)", *point))

    def units_per_pixel(self, width: int) -> float:
        with top_page(self.driver):
            return float(self.driver.execute_script(f"return {CAPTURE_WIDTH}") / width)

    def _play(self, gesture: Gesture) -> None:
        start = next(step for step in gesture if isinstance(step, Move))
        with self._reaching(start[:2]) as point:
            right, down = difference(start[:2], point)
            super()._play(
                [one._replace(x=one.x + right, y=one.y + down) if isinstance(one, Move) else one for one in gesture]
            )

    def _turn_wheel(self, point: Point, distance: Point) -> None:
        with self._reaching(point) as reached:
            super()._turn_wheel(reached, distance)

    @contextmanager
    def _reaching(self, point: Point) -> Iterator[Point]:
        """Firefox does not pass a click on to another site's frame."""
        firefox = str(self.driver.capabilities.get("browserName")).lower() == "firefox"
        with self._whole_page(), frame_at(self.driver, *point) if firefox else nullcontext(point) as reached:
            yield reached

    def _whole_page(self) -> AbstractContextManager[None]:
        """Inside a frame, Firefox counts taps from the frame's corner, and cannot capture if that is another site's.

        chromedriver does both for the top page. It stays, as there is no way back while a tap's alert is open.
        """
        return top_page(self.driver) if CHROMIUM_CAPABILITIES.isdisjoint(self.driver.capabilities) else nullcontext()
