"""Chooses the driver for a user's object. A driver's library is imported only once its object has been seen."""

from importlib import import_module
from numbers import Integral
from typing import Any

from d2faster.automation.drivers.protocol import Driver
from d2faster.errors import CaptureError, D2FasterError, MissingExtraError

TARGETS = "an adbutils device, an Appium or Selenium driver, a synchronous Playwright page, or nothing for the desktop"
# These belong to a supported library, but are no screen. Taking their whole page would tap outside them.
INSTEAD = {
    "playwright.Locator": "locator.page, and narrow a look-up with region",
    "playwright.Frame": "frame.page, whose captures and taps include its frames",
    "playwright.FrameLocator": "the page, whose captures and taps include its frames",
    "playwright.ElementHandle": "the element's page, and narrow a look-up with region",
    "playwright.BrowserContext": "context.new_page()",
    "playwright.Browser": "browser.new_page()",
    "selenium.WebElement": "element.parent, which is its driver, and narrow a look-up with region",
    "adbutils.AdbClient": "adb.device()",
}


def driver_for(target: Any, display: int | None = None) -> Driver:
    if display is not None and (isinstance(display, bool) or not isinstance(display, Integral) or display < 0):
        raise D2FasterError(f"display {display!r}: expected a whole number, 0 for the main one")
    if target is None:
        from d2faster.automation.drivers.desktop import Desktop

        return Desktop(display)
    kinds = _kinds(target)
    if "adbutils.AdbDevice" in kinds and not isinstance(target, Driver):
        from d2faster.automation.drivers.android import Android

        return Android(target, display or 0)
    driver = _single_display_driver(target, kinds)
    if display is not None:
        raise D2FasterError(f"display is for the desktop and adbutils devices, not for a {type(target).__name__}")
    return driver


def adb_device(serial: str | None) -> Any:
    """The serial may be left out if only one is connected."""
    try:
        adbutils = import_module("adbutils")
    except ModuleNotFoundError as error:
        raise MissingExtraError("Working through adb needs adbutils: run pip install adbutils") from error
    try:
        return adbutils.adb.device(serial)
    except (adbutils.AdbError, OSError, RuntimeError) as error:
        raise CaptureError(f"adb: {error}") from error


def _single_display_driver(target: Any, kinds: set[str]) -> Driver:
    if isinstance(target, Driver):
        return target
    if "selenium.EventFiringWebDriver" in kinds:
        return driver_for(target.wrapped_driver)
    if "appium.WebDriver" in kinds:  # before Selenium's class, which it extends
        from d2faster.automation.drivers.appium import appium_driver

        return appium_driver(target)
    if "selenium.WebDriver" in kinds:
        from d2faster.automation.drivers.selenium import Selenium

        return Selenium(target)
    if "playwright.Page" in kinds:
        from d2faster.automation.drivers.playwright import Playwright

        return Playwright(target)
    advice = next((f"; pass {instead}" for kind, instead in INSTEAD.items() if kind in kinds), "")
    asynchronous = "an asynchronous " * ("playwright.AsyncBase" in kinds)
    raise D2FasterError(f"Screen takes {TARGETS}; not {asynchronous}{type(target).__name__}{advice}")


def _kinds(target: object) -> set[str]:
    """Its class and their ancestors, each as "package.Class". Playwright's asynchronous twins are left out."""
    return {
        f"{ancestor.__module__.partition('.')[0]}.{ancestor.__name__}"
        for ancestor in type(target).__mro__
        if not ancestor.__module__.startswith("playwright.async_api")
    }
