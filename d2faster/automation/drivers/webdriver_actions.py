"""WebDriver's actions, for Selenium and Appium."""

from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.mouse_button import MouseButton
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.remote.webdriver import WebDriver

from d2faster.automation.drivers.gestures import (
    Button,
    Down,
    Gesture,
    Move,
    Pause,
    Pointer,
    Up,
    clicking,
    difference,
    dragging,
)
from d2faster.automation.drivers.keys import KEYS, TYPED_KEYS, codes
from d2faster.automation.drivers.protocol import check_touchable, without_mouse
from d2faster.geometry import Point

MIN_MOVE_MILLISECONDS = 1  # Appium's Mac2 driver refuses 0
BUTTONS = {"left": MouseButton.LEFT, "middle": MouseButton.MIDDLE, "right": MouseButton.RIGHT}


class WebDriverActions:
    def __init__(self, driver: WebDriver, pointer: Pointer) -> None:
        self.driver, self.pointer = driver, pointer

    def tap(self, x: float, y: float) -> None:
        self.click((x, y), 1, "left", 0)

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        if self.pointer == "touch":
            check_touchable(button)
        self._play(clicking(self.pointer, point, count, button, hold))

    def hover(self, point: Point) -> None:
        if self.pointer == "touch":
            raise without_mouse("hovering")
        self._play([Move(*point)])

    def drag(self, start: Point, end: Point, hold: float) -> None:
        self._play(dragging(start, end, hold))

    def swipe(self, start: Point, end: Point) -> None:
        if self.pointer == "touch":
            self._play(dragging(start, end))
        else:
            self._turn_wheel(start, difference(end, start))

    def type(self, text: str) -> None:
        actions = ActionBuilder(self.driver)
        actions.key_action.send_keys(as_key_values(text))
        self._perform(actions)

    def press(self, key: str, modifiers: list[str]) -> None:
        actions, values = ActionBuilder(self.driver), codes("webdriver", [*modifiers, key])
        for value in values:
            actions.key_action.key_down(value)
        for value in reversed(values):
            actions.key_action.key_up(value)
        self._perform(actions)

    def _turn_wheel(self, point: Point, distance: Point) -> None:
        actions = ActionBuilder(self.driver)
        actions.wheel_action.scroll(*map(round, (*point, *distance)))
        self._perform(actions)

    def _play(self, gesture: Gesture) -> None:
        source = PointerInput(self.pointer, self.pointer)
        for step in gesture:
            match step:
                case Move(x, y, seconds):
                    duration = max(MIN_MOVE_MILLISECONDS, round(1000 * seconds))
                    source.create_pointer_move(duration, round(x), round(y), origin="viewport")
                case Down(button):
                    source.create_pointer_down(button=BUTTONS[button])
                case Up(button):
                    source.create_pointer_up(BUTTONS[button])
                case Pause(seconds):
                    source.create_pause(seconds)
        self._perform(ActionBuilder(self.driver, mouse=source))

    def _perform(self, actions: ActionBuilder) -> None:
        actions.perform()


def as_key_values(text: str) -> str:
    return text.translate({ord(character): KEYS[name].webdriver for character, name in TYPED_KEYS.items()})
