"""This computer's desktop: mss captures it, with open menus and tooltips, and PyAutoGUI clicks."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image, ImageGrab

from d2faster.errors import CaptureError, needs_extra
from d2faster.geometry import Box

with needs_extra("desktop", "Capturing the desktop"):
    import mss

PER_MONITOR_DPI_AWARE = -3  # Windows' DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE


class Desktop:
    """Without a `display`, what PyAutoGUI calls the screen: the main monitor, but on X11 all of them."""

    def __init__(self, display: int | None = None) -> None:
        self.display = display
        self._area: Box | None = None  # of the last capture, in the pointer's units

    def capture(self) -> Image.Image:
        try:
            return self._grab()
        except mss.ScreenShotError as error:
            if sys.platform == "linux" and self.display is None:
                return self._grab_with_pillow()
            raise CaptureError(f"the desktop cannot be captured: {error}") from error

    def units_per_pixel(self, width: int) -> float:
        return self._captured_area().width / width  # a half on a Retina display

    def tap(self, x: float, y: float) -> None:
        with needs_extra("desktop", "Clicking on the desktop"):
            import pyautogui
        area = self._captured_area()
        with _unscaled():
            pyautogui.click(area.x + round(x), area.y + round(y))

    def _captured_area(self) -> Box:
        if self._area is None:
            self.capture()
        assert self._area is not None
        return self._area

    def _grab(self) -> Image.Image:
        # A new connection each time, as one would remember monitors that have since changed.
        with _unscaled(), _retina_pixels(), (getattr(mss, "MSS", None) or mss.mss)() as connection:  # MSS since 10.2
            area = self._choose(connection.monitors)
            shot = connection.grab((area.x, area.y, area.right, area.bottom))
        self._area = area
        return Image.frombytes("RGB", shot.size, shot.raw, "raw", "BGRX")

    def _grab_with_pillow(self) -> Image.Image:
        """On Wayland, which mss does not know, Pillow asks the desktop's own screenshot program."""
        try:
            image = ImageGrab.grab()
        except OSError as error:
            raise CaptureError(f"the desktop cannot be captured: {error}") from error
        self._area = Box(0, 0, *image.size)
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
