"""An adbutils device.

Android numbers a display twice. `input` takes the logical id, which is 0 for the one in use. `screencap` takes
SurfaceFlinger's id for the panel, and without one it captures the first, even if that is folded away.
"""

import base64
import math
import re
import shlex
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from d2faster.automation.drivers import screencap
from d2faster.automation.drivers.gestures import Button
from d2faster.automation.drivers.keys import KEYBOARD_SECONDS, KEYS, TYPED_KEYS, runs
from d2faster.automation.drivers.protocol import UnsupportedError, check_touchable, without_mouse
from d2faster.errors import CaptureError, D2FasterError
from d2faster.geometry import Array, Point

SLOW_CAPTURE, CAPTURE_TIMEOUT = 0.7, 60  # seconds
TAP_PERIOD = 0.15  # seconds from one tap of a double tap to the next
SWIPE_MILLISECONDS = 800  # slow enough to fling the content only a little
DRAG_MILLISECONDS = 1500  # with the long press that draganddrop begins with
REFUSAL = re.compile(r"^(Error:|Unknown command:|java\.\S+Exception:).*", re.MULTILINE)
# Up to 200 characters for one command. `input text` turns %s into a space, so a piece never holds one.
TEXT_PIECE = re.compile("(?:[^%]|%(?!s)){1,200}%?|%")
KEYBOARD_APP = "com.android.adbkeyboard"
KEYBOARD = f"{KEYBOARD_APP}/.AdbIME"
# In `dumpsys display`, since Android 10, which has the id inside the name's quotes.
LOGICAL_DISPLAY = re.compile(
    r'mBaseDisplayInfo=DisplayInfo\{"(?P<name>.*?)"?, displayId (?P<id>\d+).*?uniqueId "(?:local:(?P<panel>\d+))?'
)
PANEL = re.compile(r"^Display \d+ \(HWC", re.MULTILINE)
VIRTUAL_DISPLAY = re.compile(r'^Display (\d+) \(Virtual display\): displayName="(.*?)"', re.MULTILINE)


@dataclass
class Android:
    device: Any
    display: int = 0  # logical
    focus_seconds: float = field(default=KEYBOARD_SECONDS, init=False)
    _raw_seconds: float = field(default=0, init=False)  # infinite if raw captures are of no use
    _png_seconds: float = field(default=0, init=False)

    def capture(self) -> Array | bytes:
        """Raw pixels spare the device from compressing. Over a slow link PNG is tried too, and the quicker is kept."""
        chosen = ["-d", self._capture_id()] if self.display or self._has_several_panels else []
        if self._raw_seconds <= max(SLOW_CAPTURE, self._png_seconds):
            output, self._raw_seconds = self._screencap(chosen)
            if (pixels := screencap.from_raw(output)) is not None:
                return pixels
            if len(output) > screencap.MAX_WARNING:  # a picture, and no passing failure
                self._raw_seconds = math.inf
        output, self._png_seconds = self._screencap(["-p", *chosen])
        if not (picture := screencap.from_png(output)):
            raise CaptureError(f"screencap gave no picture, but {output[:200]!r}; the app may forbid screenshots")
        return picture

    def units_per_pixel(self, width: int) -> float:
        return 1

    def tap(self, x: float, y: float) -> None:
        self._input("tap", x, y)

    def click(self, point: Point, count: int, button: Button, hold: float) -> None:
        check_touchable(button)
        if hold:
            for _ in range(count):
                self._input("swipe", *point, *point, 1000 * hold)
        else:  # side by side, since `input` can take longer to start than a double tap may last
            self._run("tap", f" & sleep {TAP_PERIOD}; ".join([self._command("tap", *point)] * count) + "; wait")

    def hover(self, point: Point) -> None:
        raise without_mouse("hovering")

    def drag(self, start: Point, end: Point, hold: float) -> None:
        self._input("draganddrop" if hold else "swipe", *start, *end, DRAG_MILLISECONDS)

    def swipe(self, start: Point, end: Point) -> None:
        self._input("swipe", *start, *end, SWIPE_MILLISECONDS)

    def type(self, text: str) -> None:
        """`input text` knows only the keys of a US keyboard. Other text takes a keyboard app that listens to adb."""
        if not text.isascii() and self.device.shell("settings get secure default_input_method") != KEYBOARD:
            raise UnsupportedError(
                "adb alone types only ASCII; for other text, install the ADBKeyBoard app and run: "
                f"adb shell ime enable {KEYBOARD} && adb shell ime set {KEYBOARD}"
            )
        for piece in (piece for run in runs(text) for piece in TEXT_PIECE.findall(run)):
            if piece in TYPED_KEYS:
                self.press(TYPED_KEYS[piece], [])
            elif text.isascii():
                self._input("text", piece)
            else:
                encoded = base64.b64encode(piece.encode()).decode()
                self._run("text", f"am broadcast -p {KEYBOARD_APP} -a ADB_INPUT_B64 --es msg {encoded}")

    def press(self, key: str, modifiers: list[str]) -> None:
        self._input("keycombination" if modifiers else "keyevent", *(KEYS[name].android for name in (*modifiers, key)))

    def _screencap(self, arguments: list[str]) -> tuple[bytes, float]:
        """The output, and the seconds it took. adbutils' own reading copies all that it has for every 4 KB."""
        start = time.monotonic()
        with self.device.shell(["screencap", *arguments], stream=True) as connection:
            connection.conn.settimeout(CAPTURE_TIMEOUT)
            with connection.conn.makefile("rb") as stream:
                return stream.read(), time.monotonic() - start

    def _input(self, action: str, *arguments: str | float) -> None:
        self._run(action, self._command(action, *arguments))

    def _command(self, action: str, *arguments: str | float) -> str:
        chosen = ["-d", str(self.display)] if self.display else []
        words = (one if isinstance(one, str) else str(round(one)) for one in arguments)
        return shlex.join(["input", *chosen, action, *words])

    def _run(self, action: str, command: str) -> None:
        if refusal := REFUSAL.search(self.device.shell(command)):
            if "Unknown command" in refusal[0]:
                raise UnsupportedError(f"this version of Android has no `input {action}`")
            raise D2FasterError(f"the device refused the {action}: {refusal[0].strip()}")

    @cached_property
    def _has_several_panels(self) -> bool:
        return len(PANEL.findall(self._surfaces())) > 1

    def _surfaces(self) -> str:
        return str(self.device.shell(["dumpsys", "SurfaceFlinger", "--display-id"]))

    def _capture_id(self) -> str:
        """Asked for each capture, as folding moves a logical display to another panel."""
        report = self.device.shell(["dumpsys", "display"])
        displays = {int(found["id"]): found for found in LOGICAL_DISPLAY.finditer(report)}
        if self.display not in displays:
            known = ", ".join(f"{number} ({found['name']})" for number, found in displays.items())
            raise CaptureError(f"display {self.display}: the device has {known or 'no list of its displays'}")
        if panel := displays[self.display]["panel"]:
            return panel
        name = displays[self.display]["name"]
        namesakes = [number for number, other in VIRTUAL_DISPLAY.findall(self._surfaces()) if other == name]
        if len(namesakes) != 1:
            raise CaptureError(f"display {self.display}: is virtual, and this device's screencap cannot single it out")
        return str(namesakes[0])
