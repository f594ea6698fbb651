"""Finding, waiting and tapping on a live screen."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from weakref import WeakKeyDictionary

from typing_extensions import Unpack

from d2faster.automation.drivers import driver_for
from d2faster.automation.failures import AmbiguousError, NotFoundError, StillVisibleError
from d2faster.errors import CaptureError, D2FasterError, ImageError
from d2faster.geometry import Box, visible_part
from d2faster.images import DecodedImage, decode_image, save_image
from d2faster.locating.locator import Locator, default_locator
from d2faster.locating.query.options import Options
from d2faster.locating.query.template import Template, Templates, as_templates, checked_offset
from d2faster.locating.results import Explanation, Match

BLACK = 3  # grey levels
MIN_SIDE = 16  # pixels
SYSTEM_BARS = 0.1  # of the height, above and below; they stay visible over an app that forbids screenshots
SAME_PLACE = 0.9  # IoU


class Screen:
    """A live screen. Its methods take `locate`'s options, and all boxes are in the capture's pixels.

    Args:
        target: An adbutils device, an Appium or Selenium driver, a Playwright page, or None for the desktop.
        display: Which display of the desktop or of an adbutils device. The main one is 0.
        timeout: Seconds that `wait`, `wait_gone` and `tap` go on trying, unless they are given their own.
        interval: Seconds between captures.
        units_per_pixel: Replaces the measured ratio of the driver's tap units to the capture's pixels.
        locator: By default, one with the shipped model.
    """

    def __init__(
        self,
        target: object = None,
        *,
        display: int | None = None,
        timeout: float = 10,
        interval: float = 0.1,
        units_per_pixel: float | None = None,
        locator: Locator | None = None,
    ) -> None:
        if units_per_pixel is not None and not (isinstance(units_per_pixel, Real) and 0 < units_per_pixel < math.inf):
            raise D2FasterError(f"units_per_pixel {units_per_pixel!r}: expected a number above 0")
        self.driver, self.locator = driver_for(target, display), locator or default_locator()
        self.timeout, self.interval, self.units_per_pixel = timeout, interval, units_per_pixel
        self._bounds: Box | None = None  # of the last capture
        self._template_of: WeakKeyDictionary[Match, Template] = WeakKeyDictionary()

    def capture(self) -> DecodedImage:
        try:
            picture = decode_image(self.driver.capture(), "capture")
        except ImageError as error:
            raise CaptureError(str(error)) from error
        _, _, width, height = picture.bounds
        if min(width, height) < MIN_SIDE:
            raise CaptureError(f"the capture: is only {width}x{height} pixels; the window may be minimised")
        self._bounds = picture.bounds
        return picture

    def record(self, path: str | Path, box: Sequence[int] | None = None) -> None:
        """Save the screen, or one box of it as a template."""
        picture = self.capture()
        area = picture.bounds if box is None else visible_part(box, picture.bounds, "box")
        save_image(Path(path), picture.pixels("RGB", area))

    def explain(self, template: Templates, *, every: bool = False, **options: Unpack[Options]) -> Explanation:
        """One look-up on a fresh capture. A miss on a black capture raises `CaptureError`."""
        check_keywords(options)
        result = self.locator.explain(template, self.capture(), every=every, **options)
        self._template_of.update({match: result.templates[match.template_index] for match in result.matches})
        if not result.matches:
            refuse_black(result.screen)
        return result

    def find(self, template: Templates, **options: Unpack[Options]) -> Match | None:
        check_keywords(options)
        return next(iter(self.explain(template, **options).matches), None)

    def find_all(self, template: Templates, **options: Unpack[Options]) -> list[Match]:
        check_keywords(options)
        return self.explain(template, every=True, **options).matches

    def exists(self, template: Templates, **options: Unpack[Options]) -> bool:
        return self.find(template, **options) is not None

    def wait(self, template: Templates, *, timeout: float | None = None, **options: Unpack[Options]) -> Match:
        """The first match to appear. Raises `NotFoundError`, with the reason, if none does."""
        for result in self._polls(template, timeout, False, options):
            if result.matches:
                return result.matches[0]
        raise NotFoundError(result)

    def wait_gone(self, template: Templates, *, timeout: float | None = None, **options: Unpack[Options]) -> None:
        """Raises `StillVisibleError` if it stays."""
        for result in self._polls(template, timeout, False, options):
            if not result.matches:
                return
            options["hint"] = result.matches[0]
        raise StillVisibleError(result)

    def tap(
        self,
        what: Templates | Match,
        *,
        index: int | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Match:
        """Wait until a template is there and holds still, and tap its target. A match is tapped at once.

        Equally good matches raise `AmbiguousError`, unless `index` picks one in reading order.
        """
        match = self._aim(what, index, timeout, options)
        self.driver.tap(*self._in_driver_units(match.target))
        return match

    def _aim(self, what: Templates | Match, index: int | None, timeout: float | None, options: Options) -> Match:
        """The match whose target an action goes to."""
        check_keywords(options)
        if not isinstance(what, Match):
            return self._settled(what, index, timeout, options)
        given = {"index": index, **options, "offset": None}
        if unused := [name for name, value in given.items() if value is not None and value is not False]:
            raise D2FasterError(f"a Match is already found, so {' and '.join(unused)} cannot apply; pass its template")
        offset = options.get("offset")
        return what if offset is None else self._retargeted(what, checked_offset(offset))

    def _retargeted(self, match: Match, offset: tuple[float, float]) -> Match:
        """Only a look-up knows where a point of the template went in a stretched layout, so one is tried first."""
        template = self._template_of.get(match)
        for again in self.find_all(template, offset=offset) if template else []:
            if again.box.iou(match.box) > SAME_PLACE:
                return replace(match, target=again.target)
        top_left, top_right = (complex(*corner) for corner in match.corners[:2])
        turn = (top_right - top_left) / abs(top_right - top_left)
        target = complex(*match.center) + match.scale * turn * complex(*offset)
        return replace(match, target=(round(target.real), round(target.imag)))

    def _in_driver_units(self, point: tuple[int, int]) -> tuple[float, float]:
        (x, y), (_, _, width, height) = point, self._bounds or self.capture().bounds
        if not (0 <= x < width and 0 <= y < height):
            raise D2FasterError(f"the target {point} is outside the screen's {width}x{height} pixels")
        ratio = self.units_per_pixel or self.driver.units_per_pixel(width)
        return x * ratio, y * ratio

    def _settled(self, template: Templates, index: int | None, timeout: float | None, options: Options) -> Match:
        """A match in the same place on two captures in a row. In an animation, it would be gone before the tap."""
        previous = None
        for result in self._polls(template, timeout, index is not None, options, least=2):
            count = len(result.matches)
            match = result.matches[index or 0] if -count <= (index or 0) < count else None
            ambiguous = match and match.ambiguous and index is None and options.get("hint") is None
            if match and previous and not ambiguous and previous.box.iou(match.box) > SAME_PLACE:
                return match
            previous = match
        if ambiguous:
            raise AmbiguousError(result, "choose one with index, region or hint")
        raise NotFoundError(
            result, "but it keeps moving" if match else f"but index is {index}" if result.matches else ""
        )

    def _polls(
        self, template: Templates, timeout: float | None, every: bool, options: Options, least: int = 1
    ) -> Iterator[Explanation]:
        """Look-ups until time is up. Captures may fail on the way, as they do between apps, but not at the end."""
        check_keywords(options)
        templates, deadline = as_templates(template), time.monotonic() + (self.timeout if timeout is None else timeout)
        while time.monotonic() < deadline:
            with suppress(CaptureError):
                yield self.explain(templates, every=every, **options)
            time.sleep(self.interval)
        for _ in range(least):
            yield self.explain(templates, every=every, **options)


def check_keywords(options: Mapping[str, object]) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__):
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; a look-up's options are {known}")


def refuse_black(picture: DecodedImage) -> None:
    _, _, width, height = picture.bounds
    bar = round(SYSTEM_BARS * height)
    if picture.pixels("L", Box(0, bar, width, height - 2 * bar)).max() <= BLACK:
        raise CaptureError("the capture: is black; the screen may be off or locked, or forbid screenshots")
