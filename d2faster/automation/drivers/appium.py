"""An Appium driver. What it captures, and in which units it taps, depends on the platform and the context."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from appium.webdriver.webdriver import WebDriver
from selenium.common.exceptions import WebDriverException

from d2faster.automation.drivers.pointer import Pointer, click
from d2faster.automation.drivers.protocol import Driver
from d2faster.automation.drivers.selenium import Selenium

NATIVE_CONTEXT = "NATIVE_APP"
WEB_CONTEXTS = ("WEBVIEW", "CHROMIUM")  # how their names begin
NO_CONTEXTS = re.compile("implemented|not supported")  # in the answer of a driver that has none
BROWSER_AUTOMATIONS = ("chromium", "gecko", "safari")  # these hand everything to the browser's own WebDriver


def appium_driver(driver: WebDriver) -> Driver:
    platform = str(_capability(driver, "platformName")).lower()
    if str(_capability(driver, "automationName")).lower() in BROWSER_AUTOMATIONS:
        return Selenium(driver, "touch" if platform in ("android", "ios") else "mouse")
    if platform == "android":
        return AppiumAndroid(driver)
    if platform == "ios":
        return AppiumIos(driver)
    return Appium(driver, "mouse" if platform == "mac" else "touch")  # Mac2 takes only a mouse, Windows no mouse


@dataclass
class Appium:
    """A native app whose taps are in its window's units."""

    driver: WebDriver
    pointer: Pointer = "touch"

    def capture(self) -> bytes:
        return self.driver.get_screenshot_as_png()

    def units_per_pixel(self, width: int) -> float:
        return float(self.driver.get_window_size()["width"] / width)

    def tap(self, x: float, y: float) -> None:
        click(self.driver, self.pointer, x, y)

    def _web_context(self) -> str | None:
        try:
            context = str(self.driver.current_context)
        except WebDriverException as error:
            if not NO_CONTEXTS.search(str(error.msg)):
                raise
            return None
        return context if context.startswith(WEB_CONTEXTS) else None


class AppiumAndroid(Appium):
    """The context is never switched: that is slow, and can restart the user's chromedriver."""

    def units_per_pixel(self, width: int) -> float:
        if self._captures_natively() or not self._web_context():
            return 1  # its window leaves out the system bars, and its taps do not
        return Selenium(self.driver).units_per_pixel(width)

    def tap(self, x: float, y: float) -> None:
        if self._captures_natively() and self._web_context():
            # Actions would go to chromedriver, which does not know where its page is on the screen.
            self.driver.execute_script("mobile: clickGesture", {"x": round(x), "y": round(y)})
        else:
            super().tap(x, y)

    def _captures_natively(self) -> bool:
        return bool(_capability(self.driver, "nativeWebScreenshot"))


class AppiumIos(Appium):
    """Works natively. In a web context, the window is the page's, and what a capture shows is a setting."""

    def capture(self) -> bytes:
        with self._natively():
            return super().capture()

    def units_per_pixel(self, width: int) -> float:
        with self._natively():
            return super().units_per_pixel(width)

    def tap(self, x: float, y: float) -> None:
        if self._web_context():
            # A native tap that needs no way back to the page, which the tap may close or block with an alert.
            self.driver.execute_script("mobile: tap", {"x": x, "y": y})
        else:
            super().tap(x, y)

    @contextmanager
    def _natively(self) -> Iterator[None]:
        if context := self._web_context():
            self.driver.switch_to.context(NATIVE_CONTEXT)
        try:
            yield
        finally:
            if context:
                self._return_to(context)

    def _return_to(self, context: str) -> None:
        try:
            self.driver.switch_to.context(context)
        except WebDriverException:
            if context in self.driver.contexts:  # or else the app has closed that web view
                raise


def _capability(driver: WebDriver, name: str) -> Any:
    """Servers report these with or without their prefix, and some clouds only under "desired"."""
    known = {**driver.capabilities.get("desired", {}), **driver.capabilities}
    return known.get(name, known.get(f"appium:{name}"))
