"""A page of Playwright's synchronous API."""

from playwright.sync_api import Error, Page

from d2faster.automation.drivers.viewport import CAPTURE_WIDTH


class Playwright:
    def __init__(self, page: Page) -> None:
        self.page = page
        self._touch_refused = False

    def capture(self) -> bytes:
        return self.page.screenshot()

    def units_per_pixel(self, width: int) -> float:
        return float(self.page.evaluate(CAPTURE_WIDTH) / width)

    def tap(self, x: float, y: float) -> None:
        if not self._touch(x, y):
            self.page.mouse.click(x, y)

    def _touch(self, x: float, y: float) -> bool:
        """False if the page is worked with a mouse."""
        if self._touch_refused or not self.page.evaluate("navigator.maxTouchPoints"):
            return False
        try:
            self.page.touchscreen.tap(x, y)
        except Error as error:
            # The page also sees the computer's own touchscreen, and only this refusal tells that from has_touch.
            if "hasTouch" not in error.message:
                raise
            self._touch_refused = True
        return not self._touch_refused
