"""A Robot Framework library: `Library    d2faster.automation.robot.ScreenLibrary`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from d2faster import __version__
from d2faster.automation import assertions, steps
from d2faster.automation.drivers.choice import adb_device
from d2faster.automation.drivers.gestures import Button
from d2faster.automation.figures import figure, unit_image
from d2faster.automation.mistakes import may_be_file
from d2faster.automation.report_rows import Pictures, describe
from d2faster.automation.screen import Screen
from d2faster.automation.scrolling import Direction
from d2faster.errors import D2FasterError, needs_extra
from d2faster.files import write_atomically
from d2faster.locating.query.relations import RELATIONS
from d2faster.locating.query.text import Text
from d2faster.locating.results import Match
from d2faster.prefixes import TEXT_PREFIX

with needs_extra("robot", "The Robot Framework library"):
    from robot.api import TypeInfo, logger
    from robot.api.deco import keyword, library
    from robot.libraries.BuiltIn import BuiltIn

NUMBERS = re.compile(r"\s*[(\[]?\s*-?[\d.]+(\s*,\s*-?[\d.]+)+\s*[)\]]?\s*")  # such as 10, 20 or (10, 20)
ARGUMENT_TYPES = {"index": int, **dict.fromkeys(["force", "strict_colors", "same_state", "loose"], bool)}
FOLDER = "d2faster"  # in the output directory


@library(scope="GLOBAL", version=__version__)
class ScreenLibrary:
    """Finds crops and words on a live screen, and acts on them. Each step's pictures go into the log.

    A *target* is an image file, ``text:WORDS``, a point such as ``120, 480``, or a match that a keyword returned.
    Files are relative to ``templates``, which by default is the suite's folder.

    *Options* are those of ``d2faster.Screen``, such as ``index=1``, ``timeout=20 s``, ``region=0, 0, 400, 300``,
    ``same_state=True`` and ``right_of=text:Sencha``.
    """

    def __init__(
        self,
        templates: Path | None = None,
        timeout: timedelta = timedelta(seconds=10),
        steady: timedelta = timedelta(seconds=1.2),
    ) -> None:
        self._templates, self._timeout, self._steady = templates, timeout, steady
        self._screen: Screen | None = None

    @keyword
    def use_screen(self, target: Any = None, display: int | None = None, units_per_pixel: float | None = None) -> None:
        """Work on a Playwright page, a Selenium or Appium driver, an adbutils device, or by default the desktop."""
        self._screen = Screen(
            target,
            display=display,
            timeout=self._timeout.total_seconds(),
            steady=self._steady.total_seconds(),
            artifacts=_output_folder(),
            units_per_pixel=units_per_pixel,
        )

    @keyword
    def use_library(self, name: str = "SeleniumLibrary") -> None:
        """Work on the browser that SeleniumLibrary has open, or on AppiumLibrary's app."""
        other: Any = BuiltIn().get_library_instance(name)
        if not (hasattr(other, "_current_application") or hasattr(type(other), "driver")):
            raise D2FasterError(f"{name} has no Selenium or Appium driver; pass yours to Use Screen")
        self.use_screen(other._current_application() if hasattr(other, "_current_application") else other.driver)

    @keyword
    def use_android_device(self, serial: str | None = None, display: int | None = None) -> None:
        """Work through adb. The serial may be left out if one device is connected."""
        self.use_screen(adb_device(serial), display)

    @keyword
    def tap(
        self, target: Any, count: int = 1, button: Button = "left", hold: timedelta = timedelta(0), **options: Any
    ) -> Match | None:
        """Wait until the target is there, is not dimmed and holds still, and tap it."""
        return self._call("tap", self._target(target), count=count, button=button, hold=hold, **options)

    @keyword
    def hover(self, target: Any, **options: Any) -> Match | None:
        """Move the mouse onto the target."""
        return self._call("hover", self._target(target), **options)

    @keyword
    def drag(self, target: Any, to: Any, hold: timedelta = timedelta(0), **options: Any) -> Match | None:
        """Press on one target, stay for ``hold``, and let go on another."""
        return self._call("drag", self._target(target), self._target(to), hold=hold, **options)

    @keyword
    def swipe(self, direction: Direction, at: Any = None, distance: float = 0.4) -> None:
        """Move the content as a finger going this way would, by a share of the screen."""
        self._call("swipe", direction, at=self._target(at), distance=distance)

    @keyword
    def scroll_to(
        self, template: Any, direction: Direction = "down", at: Any = None, swipes: int = 100, **options: Any
    ) -> Match:
        """Go through the content until it shows the template, and fail at its end."""
        return self._call("scroll_to", self._target(template), direction, at=self._target(at), swipes=swipes, **options)

    @keyword
    def type_text(self, text: str, into: Any = None, **options: Any) -> None:
        """Type where the focus is, after tapping ``into`` if that is given. Escape an equals sign as ``\\=``."""
        self._call("type", text, into=self._target(into), **options)

    @keyword
    def press(self, key: str) -> None:
        """A key with any modifiers, such as ``Enter`` or ``Control+a``."""
        self._call("press", key)

    @keyword
    def should_be_visible(self, template: Any, message: str = "", **options: Any) -> Match:
        """Wait for the template to appear, and return its match."""
        with self._logging() as screen:
            return assertions.assert_visible(self._target(template), screen, message, **self._converted(options))

    @keyword
    def should_not_be_visible(self, template: Any, message: str = "", **options: Any) -> None:
        """Wait until there has been no sign of the template for ``steady``."""
        with self._logging() as screen:
            assertions.assert_not_visible(self._target(template), screen, message, **self._converted(options))

    @keyword
    def wait_until_still(self, **options: Any) -> None:
        """Wait until the screen, or its ``region``, has not changed for ``steady``."""
        self._call("wait_still", **options)

    @keyword
    def find(self, template: Any, **options: Any) -> Match | None:
        """The match on one fresh capture, or ``None``."""
        return self._call("find", self._target(template), **options)

    @keyword
    def find_all(self, template: Any, **options: Any) -> list[Match]:
        """Every match on one fresh capture, in reading order."""
        return self._call("find_all", self._target(template), **options)

    @keyword
    def read_text(self, box: Any = None) -> str:
        """The text in a match, in a box such as ``0, 0, 400, 80``, or on the whole screen."""
        return self._call("read", _numbers(box))

    @keyword
    def record_template(self, path: Path, box: Any = None) -> None:
        """Save a box of the screen, such as ``40, 600, 300, 90``, among the templates."""
        self._call("record", self._folder() / path, _numbers(box))

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with self._logging() as screen:
            return getattr(screen, method)(*arguments, **self._converted(options))

    def _converted(self, options: dict[str, Any]) -> dict[str, Any]:
        return {name: self._option(name, value) for name, value in options.items()}

    def _option(self, name: str, value: Any) -> Any:
        if value is None:
            return None
        if name in RELATIONS:
            return self._target(value)
        if name in ("timeout", "steady", "hold"):
            return TypeInfo.from_type_hint(timedelta).convert(value, name).total_seconds()
        if name in ARGUMENT_TYPES:
            converted = TypeInfo.from_type_hint(ARGUMENT_TYPES[name]).convert(value, name)
            if isinstance(converted, str):  # Robot passes on what is neither true nor false
                raise D2FasterError(f"{name}={value}: expected True or False")
            return converted
        return _numbers(value) if name in ("region", "hint", "offset") else value

    def _target(self, given: Any) -> Any:
        if isinstance(given, list) and all(isinstance(one, str) for one in given):
            return list(map(self._target, given))
        if not isinstance(given := _numbers(given), str):
            return given
        if given.startswith(TEXT_PREFIX):
            return Text(given.removeprefix(TEXT_PREFIX))
        if not may_be_file(path := str(self._folder() / given)):
            raise D2FasterError(f"{given}: no such file; to look for these words, write {TEXT_PREFIX}{given}")
        return path

    def _folder(self) -> Path:
        suite = Path(BuiltIn().get_variable_value("${SUITE SOURCE}") or ".")
        return (suite if suite.is_dir() else suite.parent) / (self._templates or "")

    @contextmanager
    def _logging(self) -> Iterator[Screen]:
        if not self._screen:
            raise D2FasterError("no screen is chosen; first call Use Screen, Use Library or Use Android Device")
        steps.observers.append(_log)
        try:
            yield self._screen
        finally:
            steps.observers.remove(_log)


def _numbers(given: Any) -> Any:
    if not (isinstance(given, str) and NUMBERS.fullmatch(given)):
        return given
    return tuple(float(one) if "." in one else int(one) for one in re.findall(r"-?[\d.]+", given))


def _output_folder() -> Path:
    return Path(BuiltIn().get_variable_value("${OUTPUT DIR}"), FOLDER)


def _log(step: steps.Step) -> None:
    """Pictures are files beside the log, named by their content, so each is stored once."""
    folder, log = _output_folder(), BuiltIn().get_variable_value("${LOG FILE}")
    link = quote(Path(os.path.relpath(folder, folder.parent if log == "NONE" else Path(log).parent)).as_posix())
    row = describe(step, Pictures(lambda key, picture: write_atomically(folder / f"{key}.webp", picture)))
    points = " to ".join(str(point) for point in row["points"])
    words = "; ".join(
        filter(None, [f"{row['action']} {row['name']}".strip(), row["result"], points and f"at {points}"])
    )
    figures = (figure(row, kind, lambda key: unit_image(f"{link}/{key}.webp"), zoom=2) for kind in row["figures"])
    logger.info(f"{escape(words)}<br>{' '.join(figures)}", html=True)
