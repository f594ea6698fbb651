"""WebDriver's pointer actions, for Selenium and Appium."""

from typing import Literal

from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.remote.webdriver import WebDriver

Pointer = Literal["mouse", "touch"]

MOVE_MILLISECONDS = 1  # Appium's Mac2 driver refuses 0
TOUCH_SECONDS = 0.1  # as in Appium's own tap


def click(driver: WebDriver, pointer: Pointer, x: float, y: float) -> None:
    actions = ActionBuilder(driver, mouse=PointerInput(pointer, pointer), duration=MOVE_MILLISECONDS)
    actions.pointer_action.move_to_location(round(x), round(y)).pointer_down()
    if pointer == "touch":
        actions.pointer_action.pause(TOUCH_SECONDS)
    actions.pointer_action.pointer_up()
    actions.perform()
