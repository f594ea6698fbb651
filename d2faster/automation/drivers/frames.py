"""Leaves the frame that a Selenium driver is in, and finds the way back. WebDriver cannot say which it is."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from selenium.common.exceptions import NoSuchElementException, NoSuchFrameException, StaleElementReferenceException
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


@contextmanager
def top_page(driver: WebDriver) -> Iterator[None]:
    """If the frame has gone meanwhile, the driver ends in the nearest one that is left."""
    way_back: list[WebElement] = []
    try:
        while driver.execute_script("return window !== window.top"):
            way_back.insert(0, _leave_frame(driver))
        yield
    finally:
        if way_back and not alert_is_present()(driver):  # switching frames would dismiss it
            with suppress(NoSuchElementException, NoSuchFrameException, StaleElementReferenceException):
                for frame in way_back:
                    driver.switch_to.frame(frame)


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
