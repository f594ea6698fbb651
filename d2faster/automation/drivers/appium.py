"""An Appium driver. What it captures, and in which units it taps, depends on the platform and the context."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from appium.webdriver.webdriver import WebDriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from d2faster.automation.drivers.gestures import Button, Pointer, difference
from d2faster.automation.drivers.keys import KEYBOARD_SECONDS, KEYS, TYPED_KEYS, codes, runs
from d2faster.automation.drivers.protocol import Driver, UnsupportedError, check_touchable
from d2faster.automation.drivers.selenium import Selenium
from d2faster.automation.drivers.webdriver_actions import WebDriverActions, as_key_values
from d2faster.geometry import Point

NATIVE_CONTEXT = "NATIVE_APP"
WEB_CONTEXTS = ("WEBVIEW", "CHROMIUM")  # how their names begin
NO_CONTEXTS = re.compile("implemented|not supported")  # in the answer of a driver that has none
BROWSER_AUTOMATIONS = ("chromium", "gecko", "safari")  # these hand everything to the browser's own WebDriver
ANDROID_META_STATES = {"Shift": 0x1, "Alt": 0x2, "Control": 0x1000, "Meta": 0x10000}
MAC_MODIFIER_FLAGS = {"Shift": 1 << 1, "Control": 1 << 2, "Alt": 1 << 3, "Meta": 1 << 4}
IOS_KEYS = "Enter", "Tab", "Space", "Escape", "Backspace", "Delete"  # WebDriverAgent types each as a character


def appium_driver(driver: WebDriver) -> Driver:
    platform = str(_capability(driver, "platformName")).lower()
    if str(_capability(driver, "automationName")).lower() in BROWSER_AUTOMATIONS:
        return Selenium(driver, "touch" if platform in ("android", "ios") else "mouse")
    if platform == "android":
        return AppiumAndroid(driver)
    if platform == "ios":
        return AppiumIos(driver)
    if platform == "mac":
        return AppiumMac(driver, "mouse")  # Mac2 takes only a mouse, and Windows no mouse
    return AppiumWindows(driver) if platform == "windows" else Appium(driver)


class Appium(WebDriverActions):
    """A native app whose taps are in its window's units."""

    driver: WebDriver
    focus_seconds = KEYBOARD_SECONDS

    def __init__(self, driver: WebDriver, pointer: Pointer = "touch") -> None:
        super().__init__(driver, pointer)

    def capture(self) -> bytes:
        return self.driver.get_screenshot_as_png()

    def units_per_pixel(self, width: int) -> float:
        return float(self.driver.get_window_size()["width"] / width)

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

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        if not self._needs_gestures():
            super().click(point, count, button, hold)
            return
        check_touchable(button)
        x, y = map(round, point)
        if count == 2 and not hold:
            self._gesture("doubleClick", x=x, y=y)
            return
        for _ in range(count):
            if hold:
                self._gesture("longClick", x=x, y=y, duration=round(1000 * hold))
            else:
                self._gesture("click", x=x, y=y)

    def drag(self, start: Point, end: Point, hold: float) -> None:
        if self._needs_gestures():
            ends = map(round, (*start, *end))
            self._gesture("drag", **dict(zip(("startX", "startY", "endX", "endY"), ends, strict=True)))
        else:
            super().drag(start, end, hold)

    def swipe(self, start: Point, end: Point) -> None:
        if not self._needs_gestures():
            super().swipe(start, end)
            return
        right, down = difference(start, end)
        self._gesture(
            "swipe",
            left=round(min(start[0], end[0])),
            top=round(min(start[1], end[1])),
            width=max(1, round(abs(right))),
            height=max(1, round(abs(down))),
            direction=("right" if right > 0 else "left") if right else "down" if down > 0 else "up",
            percent=1.0,
            speed=math.ceil(math.dist(start, end)),  # pixels a second, slow enough to fling only a little
        )

    def type(self, text: str) -> None:
        """Key actions know only a US keyboard. `mobile: type` knows the rest, but trips over the shell's marks."""
        if self._web_context():
            super().type(text)
            return
        for piece in (piece for run in runs(text) for piece in re.findall("[\0-\x7f]+|[^\0-\x7f]+", run)):
            if piece in TYPED_KEYS:
                self.press(TYPED_KEYS[piece], [])
            elif piece.isascii():
                super().type(piece)
            else:
                self.driver.execute_script("mobile: type", {"text": piece})

    def press(self, key: str, modifiers: list[str]) -> None:
        state = sum(ANDROID_META_STATES[name] for name in modifiers)
        self.driver.execute_script("mobile: pressKey", {"keycode": KEYS[key].android, "metastate": state})

    def _needs_gestures(self) -> bool:
        """Actions would go to chromedriver, which does not know where its page is on the screen."""
        return self._captures_natively() and bool(self._web_context())

    def _gesture(self, name: str, **arguments: object) -> None:
        self.driver.execute_script(f"mobile: {name}Gesture", arguments)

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

    def press(self, key: str, modifiers: list[str]) -> None:
        if key == "HomeScreen" and not modifiers:
            self.driver.execute_script("mobile: pressButton", {"name": "home"})
        elif modifiers or not (len(key) == 1 or key in IOS_KEYS):
            known = ", ".join(IOS_KEYS)
            raise UnsupportedError(f"iOS has no {[*modifiers, key][0]} key, only characters, {known} and HomeScreen")
        else:
            super().press(key, modifiers)

    def _perform(self, actions: ActionBuilder) -> None:
        with self._natively():
            super()._perform(actions)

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


class AppiumMac(Appium):
    def type(self, text: str) -> None:
        names = (TYPED_KEYS.get(character, character) for character in text)
        self.driver.execute_script("macos: keys", {"keys": list(map(self._key, names))})

    def press(self, key: str, modifiers: list[str]) -> None:
        flags = sum(MAC_MODIFIER_FLAGS[name] for name in modifiers)
        self.driver.execute_script("macos: keys", {"keys": [{"key": self._key(key), "modifierFlags": flags}]})

    def _turn_wheel(self, point: Point, distance: Point) -> None:
        (x, y), (right, down) = point, distance
        self.driver.execute_script("macos: scroll", {"x": x, "y": y, "deltaX": -right, "deltaY": -down})

    def _key(self, name: str) -> str:
        return name if len(name) == 1 else f"XCUIKeyboardKey{codes('mac', [name])[0]}"


class AppiumWindows(Appium):
    """WinAppDriver has no key actions, so keys go to the focused element."""

    def type(self, text: str) -> None:
        self.driver.switch_to.active_element.send_keys(as_key_values(text))

    def press(self, key: str, modifiers: list[str]) -> None:
        values = codes("webdriver", [*modifiers, key])
        self.driver.switch_to.active_element.send_keys(*values, *values[:-1])  # a modifier is held until it recurs


def _capability(driver: WebDriver, name: str) -> Any:
    """Servers report these with or without their prefix, and some clouds only under "desired"."""
    known = {**driver.capabilities.get("desired", {}), **driver.capabilities}
    return known.get(name, known.get(f"appium:{name}"))
