"""A Selenium driver. Captures show the top page, whichever frame the driver is in."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from selenium.webdriver.remote.webdriver import WebDriver

from d2faster.automation.drivers.frames import frame_at, top_page
from d2faster.automation.drivers.pointer import Pointer, click
from d2faster.automation.drivers.viewport import CAPTURE_WIDTH

CHROMIUM_CAPABILITIES = {"chrome", "msedge", "opera"}  # each driver reports its own version under its name


@dataclass
class Selenium:
    driver: WebDriver
    pointer: Pointer = "mouse"

    def capture(self) -> bytes:
        with self._whole_page():
            return self.driver.get_screenshot_as_png()

    def units_per_pixel(self, width: int) -> float:
        with top_page(self.driver):
            return float(self.driver.execute_script(f"return {CAPTURE_WIDTH}") / width)

    def tap(self, x: float, y: float) -> None:
        with self._whole_page(), self._reaching(x, y) as point:
            click(self.driver, self.pointer, *point)

    def _reaching(self, x: float, y: float) -> AbstractContextManager[tuple[float, float]]:
        """Firefox does not pass a click on to another site's frame."""
        firefox = str(self.driver.capabilities.get("browserName")).lower() == "firefox"
        return frame_at(self.driver, x, y) if firefox else nullcontext((x, y))

    def _whole_page(self) -> AbstractContextManager[None]:
        """Inside a frame, Firefox counts taps from the frame's corner, and cannot capture if that is another site's.

        chromedriver does both for the top page. It stays, as there is no way back while a tap's alert is open.
        """
        return top_page(self.driver) if CHROMIUM_CAPABILITIES.isdisjoint(self.driver.capabilities) else nullcontext()
