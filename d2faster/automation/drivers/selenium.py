"""A Selenium driver. Captures show the top page, whichever frame the driver is in."""

from contextlib import nullcontext
from dataclasses import dataclass

from selenium.webdriver.remote.webdriver import WebDriver

from d2faster.automation.drivers.frames import top_page
from d2faster.automation.drivers.pointer import Pointer, click
from d2faster.automation.drivers.viewport import CAPTURE_WIDTH

CHROMIUM_CAPABILITIES = {"chrome", "msedge", "opera"}  # each driver reports its own version under its name


@dataclass
class Selenium:
    driver: WebDriver
    pointer: Pointer = "mouse"

    def capture(self) -> bytes:
        return self.driver.get_screenshot_as_png()

    def units_per_pixel(self, width: int) -> float:
        with top_page(self.driver):
            return float(self.driver.execute_script(f"return {CAPTURE_WIDTH}") / width)

    def tap(self, x: float, y: float) -> None:
        # The standard counts from the current frame's corner, and chromedriver from the top page's. Staying is
        # better where it is possible, as there is no way back into the frame while the tap's alert is open.
        with nullcontext() if self._is_chromium() else top_page(self.driver):
            click(self.driver, self.pointer, x, y)

    def _is_chromium(self) -> bool:
        return not CHROMIUM_CAPABILITIES.isdisjoint(self.driver.capabilities)
