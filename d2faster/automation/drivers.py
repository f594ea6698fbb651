"""Captures and taps through each automation library, in that library's own units."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from PIL import ImageGrab

from d2faster.errors import CaptureError, D2FasterError, needs_extra
from d2faster.images import ImageSource

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@runtime_checkable
class Driver(Protocol):
    """What a `Screen` needs. Any object with these three methods will do."""

    def capture(self) -> ImageSource: ...

    def units_per_pixel(self, width: int) -> float:
        """Tap units for each pixel of a capture that is this wide."""

    def tap(self, x: float, y: float) -> None: ...


@dataclass
class Android:
    """An adbutils device."""

    device: Any

    def capture(self) -> bytes:
        # Foldables print a warning before the picture, which adbutils' own screenshot() turns into a black frame.
        output: bytes = self.device.shell(["screencap", "-p"], encoding=None, rstrip=False)
        if (start := output.find(PNG_SIGNATURE)) < 0:
            raise CaptureError(f"screencap gave no picture, but {output[:200]!r}; the app may forbid screenshots")
        return output[start:]

    def units_per_pixel(self, width: int) -> float:
        return 1

    def tap(self, x: float, y: float) -> None:
        self.device.click(round(x), round(y))  # it would take a small float for a share of the screen


@dataclass
class Appium:
    driver: Any

    def capture(self) -> bytes:
        return bytes(self.driver.get_screenshot_as_png())

    def units_per_pixel(self, width: int) -> float:
        if str(self.driver.capabilities.get("platformName")).lower() == "android":
            return 1  # its window leaves out the system bars, and its taps do not
        return float(self.driver.get_window_size()["width"] / width)

    def tap(self, x: float, y: float) -> None:
        self.driver.tap([(round(x), round(y))])


@dataclass
class Selenium:
    driver: Any

    def capture(self) -> bytes:
        return bytes(self.driver.get_screenshot_as_png())

    def units_per_pixel(self, width: int) -> float:
        return float(self.driver.execute_script(f"return {VIEWPORT_WIDTH}") / width)

    def tap(self, x: float, y: float) -> None:
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()


@dataclass
class Playwright:
    """A page of the synchronous API."""

    page: Any

    def capture(self) -> bytes:
        return bytes(self.page.screenshot())

    def units_per_pixel(self, width: int) -> float:
        return float(self.page.evaluate(VIEWPORT_WIDTH) / width)

    def tap(self, x: float, y: float) -> None:
        touch = self.page.evaluate("navigator.maxTouchPoints > 0") and self.page.viewport_size is not None
        (self.page.touchscreen.tap if touch else self.page.mouse.click)(x, y)


class Desktop:
    """The main display."""

    def capture(self) -> ImageSource:
        try:
            return ImageGrab.grab()
        except OSError as error:
            raise CaptureError(f"the desktop cannot be captured: {error}") from error

    def units_per_pixel(self, width: int) -> float:
        return float(_pyautogui().size().width / width)  # a half on a Retina display

    def tap(self, x: float, y: float) -> None:
        _pyautogui().click(round(x), round(y))


# In CSS pixels, scroll bar included. A phone zooms out of a page that is too wide for it.
VIEWPORT_WIDTH = "window.visualViewport.scale === 1 ? window.innerWidth : window.visualViewport.width"
# Appium's class extends Selenium's, so the nearest ancestor decides.
DRIVERS: dict[str, Any] = {"adbutils": Android, "appium": Appium, "selenium": Selenium, "playwright": Playwright}


def driver_for(target: object) -> Driver:
    if target is None:
        return Desktop()
    if isinstance(target, Driver):
        return target
    for ancestor in type(target).__mro__:
        package, _, module = ancestor.__module__.partition(".")
        if package in DRIVERS and not module.startswith("async_api"):
            driver: Driver = DRIVERS[package](target)
            return driver
    raise D2FasterError(
        "Screen takes an adbutils device, an Appium or Selenium driver, a synchronous Playwright page, "
        f"or nothing for the desktop; not {type(target).__name__}"
    )


def _pyautogui() -> Any:
    with needs_extra("desktop", "Clicking on the desktop"):
        import pyautogui
    return pyautogui
