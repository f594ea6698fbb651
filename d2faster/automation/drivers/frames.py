"""Moves a Selenium driver between frames, and back. WebDriver cannot say which frame it is in."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from selenium.common.exceptions import (
    NoSuchElementException,
    NoSuchFrameException,
    NoSuchWindowException,
    StaleElementReferenceException,
)
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.expected_conditions import alert_is_present

ROOT = "return document.documentElement"
# Works across origins, unlike frameElement. Frames in a shadow tree have no index.
INDEX_IN_PARENT = "for (let index = 0; index < parent?.length; index++) if (parent[index] === window) return index"
FRAMES_AT_INDEX = """
const [index] = arguments;
const within = root => [...root.querySelectorAll("*")].flatMap(
    element => element.shadowRoot ? within(element.shadowRoot) : element.contentWindow ? [element] : []);
return within(document).filter(frame => index === null || frame.contentWindow === window[index]);
"""
# The frame at a point, and the point within it, if it is or leads to one of another origin.
FOREIGN_FRAME_AT = """
function at(root, x, y) {
    const element = root.elementFromPoint(x, y);
    if (element?.shadowRoot && element.shadowRoot !== root) return at(element.shadowRoot, x, y);
    if (!element?.contentWindow) return null;
    const box = element.getBoundingClientRect(), style = getComputedStyle(element);
    const inner = [
        (x - box.left) * element.offsetWidth / box.width - element.clientLeft - parseFloat(style.paddingLeft),
        (y - box.top) * element.offsetHeight / box.height - element.clientTop - parseFloat(style.paddingTop)];
    return !element.contentDocument || at(element.contentDocument, ...inner) ? [element, ...inner] : null;
}
return at(document, ...arguments);
"""


@contextmanager
def top_page(driver: WebDriver) -> Iterator[None]:
    """If the frame has gone meanwhile, the driver ends in the nearest one that is left."""
    way_back: list[WebElement] = []
    try:
        while _in_frame(driver):
            way_back.insert(0, _leave_frame(driver))
        yield
    finally:
        if way_back and _may_switch(driver):
            with suppress(NoSuchElementException, NoSuchFrameException, StaleElementReferenceException):
                for frame in way_back:
                    driver.switch_to.frame(frame)


@contextmanager
def frame_at(driver: WebDriver, x: float, y: float) -> Iterator[tuple[float, float]]:
    """From the top page, enter the innermost frame of another origin at a point, and give the point there."""
    entered = False
    try:
        while found := driver.execute_script(FOREIGN_FRAME_AT, x, y):
            frame, x, y = found
            driver.switch_to.frame(frame)
            entered = True
        yield x, y
    finally:
        if entered and _may_switch(driver):
            driver.switch_to.default_content()


def _may_switch(driver: WebDriver) -> bool:
    """Switching frames would dismiss an open alert."""
    return not alert_is_present()(driver)


def _in_frame(driver: WebDriver) -> bool:
    try:
        return bool(driver.execute_script("return window !== window.top"))
    except NoSuchWindowException:  # Firefox's word for a frame that has closed; a closed window raises again
        driver.switch_to.default_content()
        return False


def _leave_frame(driver: WebDriver) -> WebElement:
    """Go up one level, and return the element that leads down again."""
    index, root = driver.execute_script(INDEX_IN_PARENT), driver.execute_script(ROOT)
    driver.switch_to.parent_frame()
    frames: list[WebElement] = driver.execute_script(FRAMES_AT_INDEX, index)
    for frame in frames:
        if len(frames) == 1 or _root_of(driver, frame) == root:
            return frame
    raise NoSuchFrameException("the driver's frame is no longer in its page")


def _root_of(driver: WebDriver, frame: WebElement) -> WebElement:
    driver.switch_to.frame(frame)
    root: WebElement = driver.execute_script(ROOT)
    driver.switch_to.parent_frame()
    return root
