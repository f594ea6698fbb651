"""An adbutils device.

Android numbers a display twice. `input` takes the logical id, which is 0 for the one in use. `screencap` takes
SurfaceFlinger's id for the panel, and without one it captures the first, even if that is folded away.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from d2faster.errors import CaptureError, D2FasterError

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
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

    def capture(self) -> bytes:
        chosen = ["-d", self._capture_id()] if self.display or self._has_several_panels else []
        output: bytes = self.device.shell(["screencap", "-p", *chosen], encoding=None, rstrip=False)
        # A warning may come before the picture, which adbutils' own screenshot() turns into a black frame.
        if (start := output.find(PNG_SIGNATURE)) < 0:
            raise CaptureError(f"screencap gave no picture, but {output[:200]!r}; the app may forbid screenshots")
        return output[start:]

    def units_per_pixel(self, width: int) -> float:
        return 1

    def tap(self, x: float, y: float) -> None:
        self._input("tap", str(round(x)), str(round(y)))

    def _input(self, *arguments: str) -> None:
        chosen = ["-d", str(self.display)] if self.display else []
        output = self.device.shell(["input", *chosen, *arguments])
        if refusal := re.search(r"^(Error:|java\.\S+Exception:).*", output, re.MULTILINE):
            raise D2FasterError(f"the device refused the {arguments[0]}: {refusal[0].strip()}")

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
