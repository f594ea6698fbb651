"""This computer's desktop: mss captures it, with open menus and tooltips, and PyAutoGUI clicks."""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageGrab

from d2faster.automation.drivers.desktop_typing import type_characters
from d2faster.automation.drivers.gestures import Button, Down, Gesture, Move, Pause, Up, clicking, difference, dragging
from d2faster.automation.drivers.keys import TYPED_KEYS, codes, runs
from d2faster.errors import CaptureError, needs_extra
from d2faster.geometry import Array, Box, Point

with needs_extra("desktop", "Capturing the desktop"):
    import mss

PER_MONITOR_DPI_AWARE = -3  # Windows' DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE
UNITS_PER_NOTCH = 120  # the most that programs usually scroll
AMOUNTS_PER_NOTCH = {"win32": 120, "darwin": 3}  # PyAutoGUI passes on Windows' fractions of a notch, and macOS's lines
BUTTONS = {"left": "primary", "middle": "middle", "right": "secondary"}  # these follow a left-handed mouse


class Desktop:
    """Without a `display`, what PyAutoGUI calls the screen: the main monitor, but on X11 all of them."""

    def __init__(self, display: int | None = None) -> None:
        self.display = display
        self._area: Box | None = None  # of the last capture, in the pointer's units
        self._ratio: float | None = None  # of those units to its pixels, if mss took it

    def capture(self) -> Array | Image.Image:
        try:
            return self._grab()
        except mss.ScreenShotError as error:
            if sys.platform == "linux" and self.display is None:
                return self._grab_with_pillow()
            raise CaptureError(f"the desktop cannot be captured: {error}") from error

    def capture_part(self, box: Box) -> tuple[Array, Box] | None:
        if not (self._area and (ratio := self._ratio)):
            return None
        part = box.scaled(ratio)
        try:
            with _connection() as connection:
                pixels = _pixels(connection, part.moved(self._area.x, self._area.y))
        except mss.ScreenShotError:  # the monitors have changed
            return None
        return pixels, part.scaled(1 / ratio)

    def units_per_pixel(self, width: int) -> float:
        return self._captured_area().width / width  # a half on a Retina display

    def tap(self, x: float, y: float) -> None:
        self.click((x, y), 1, "left", 0)

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        self._play(clicking("mouse", point, count, button, hold))

    def hover(self, point: Point) -> None:
        self._play([Move(*point)])

    def drag(self, start: Point, end: Point, hold: float) -> None:
        self._play(dragging(start, end, hold))

    def swipe(self, start: Point, end: Point) -> None:
        right, down = difference(start, end)
        notches = max(1, round(abs(right or down) / UNITS_PER_NOTCH)) * (1 if (right or down) > 0 else -1)
        amount, pyautogui = notches * AMOUNTS_PER_NOTCH.get(sys.platform, 1), _pyautogui()
        self.hover(start)
        with _unscaled():
            if not right:
                pyautogui.scroll(amount, _pause=False)
            elif sys.platform == "win32":  # where PyAutoGUI's hscroll turns the ordinary wheel
                with pyautogui.hold("shift"):
                    pyautogui.scroll(amount)
            else:
                pyautogui.hscroll(amount if sys.platform == "darwin" else -amount, _pause=False)

    def type(self, text: str) -> None:
        for run in runs(text):
            if run in TYPED_KEYS:
                self.press(TYPED_KEYS[run], [])
            else:
                _pyautogui().failSafeCheck()
                type_characters(run)

    def press(self, key: str, modifiers: list[str]) -> None:
        names = codes("pyautogui", [*modifiers, key])
        if sys.platform == "darwin":
            names = ["command" if name == "win" else name for name in names]
        _pyautogui().hotkey(*names, _pause=False)

    def _play(self, gesture: Gesture) -> None:
        """Without the tenth of a second that PyAutoGUI would sleep after each step."""
        pyautogui, area, held = _pyautogui(), self._captured_area(), None
        with _unscaled():
            try:
                for step in gesture:
                    match step:
                        case Move(x, y, seconds):
                            place = area.x + round(x), area.y + round(y)
                            if held:  # macOS tells a drag from a move
                                pyautogui.dragTo(*place, button=held, mouseDownUp=False, _pause=False)
                            else:
                                pyautogui.moveTo(*place, _pause=False)
                            time.sleep(seconds)
                        case Down(button, nth) | Up(button, nth) if nth > 1 and sys.platform == "darwin":
                            _click_again_on_macos(place, button, nth, isinstance(step, Down))
                        case Down(button):
                            pyautogui.mouseDown(*place, held := BUTTONS[button], _pause=False)
                        case Up():
                            pyautogui.mouseUp(*place, held, _pause=False)
                            held = None
                        case Pause(seconds):
                            time.sleep(seconds)
            finally:
                if held:  # an interrupted test must not leave the user's mouse pressed
                    pyautogui.mouseUp(button=held)

    def _captured_area(self) -> Box:
        if self._area is None:
            self.capture()
        assert self._area is not None
        return self._area

    def _grab(self) -> Array:
        with _connection() as connection:
            area = self._choose(connection.monitors)
            pixels = _pixels(connection, area)
        self._area, self._ratio = area, area.width / pixels.shape[1]
        return pixels

    def _grab_with_pillow(self) -> Image.Image:
        """On Wayland, which mss does not know, Pillow asks the desktop's own screenshot program."""
        try:
            image = ImageGrab.grab()
        except OSError as error:
            raise CaptureError(f"the desktop cannot be captured: {error}") from error
        self._area, self._ratio = Box(0, 0, *image.size), None
        return image

    def _choose(self, monitors: list[dict[str, Any]]) -> Box:
        everything, *each = monitors
        if self.display is None and sys.platform == "linux":
            return _box(everything)
        areas = [_box(monitor) for monitor in sorted(each or [everything], key=_main_then_from_the_left)]
        if (display := self.display or 0) >= len(areas):
            known = ", ".join(f"{number} ({area.width}x{area.height})" for number, area in enumerate(areas))
            raise CaptureError(f"display {display}: this computer has {known}")
        return areas[display]


def _click_again_on_macos(place: tuple[int, int], button: Button, nth: int, down: bool) -> None:
    """macOS counts no clicks itself: each event says which it is, and PyAutoGUI's all say the first."""
    quartz = import_module("Quartz")
    name, number = {"left": ("Left", 0), "right": ("Right", 1), "middle": ("Other", 2)}[button]
    kind = getattr(quartz, f"kCGEvent{name}Mouse{'Down' if down else 'Up'}")
    event = quartz.CGEventCreateMouseEvent(None, kind, place, number)
    quartz.CGEventSetIntegerValueField(event, quartz.kCGMouseEventClickState, nth)
    quartz.CGEventPost(quartz.kCGHIDEventTap, event)


def _pyautogui() -> Any:
    with needs_extra("desktop", "The desktop's mouse and keyboard"):
        import pyautogui
    return pyautogui


@contextmanager
def _connection() -> Iterator[Any]:
    """A new one each time, as one would remember monitors that have since changed."""
    with _unscaled(), _retina_pixels(), (getattr(mss, "MSS", None) or mss.mss)() as connection:  # MSS since 10.2
        yield connection


def _pixels(connection: Any, area: Box) -> Array:
    shot = connection.grab((area.x, area.y, area.right, area.bottom))
    return cv2.cvtColor(np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4), cv2.COLOR_BGRA2RGB)


def _box(monitor: dict[str, Any]) -> Box:
    return Box(monitor["left"], monitor["top"], monitor["width"], monitor["height"])


def _main_then_from_the_left(monitor: dict[str, Any]) -> tuple[bool, bool, int, int]:
    """Where mss does not name the main monitor, it is the one at the origin."""
    corner = monitor["left"], monitor["top"]
    return not monitor.get("is_primary"), corner != (0, 0) or "is_primary" in monitor, *corner


@contextmanager
def _unscaled() -> Iterator[None]:
    """Windows rescales the coordinates of a monitor with another DPI, once PyAutoGUI has set the process's mode."""
    set_awareness: Any = None
    if sys.platform == "win32":
        set_awareness = getattr(ctypes.windll.user32, "SetThreadDpiAwarenessContext", None)  # since Windows 10
    if not set_awareness:
        yield
        return
    set_awareness.argtypes, set_awareness.restype = [ctypes.c_void_p], ctypes.c_void_p
    previous = set_awareness(PER_MONITOR_DPI_AWARE)
    try:
        yield
    finally:
        set_awareness(previous)


@contextmanager
def _retina_pixels() -> Iterator[None]:
    """Recent mss halves a Retina display's resolution, unless this documented setting is cleared."""
    if sys.platform != "darwin":
        yield
        return
    from mss import darwin

    previous, darwin.IMAGE_OPTIONS = getattr(darwin, "IMAGE_OPTIONS", 0), 0
    try:
        yield
    finally:
        darwin.IMAGE_OPTIONS = previous
