"""Captures of a live screen, whole, small or in part, and look-ups on them."""

import numpy as np

from d2faster.automation.drivers.protocol import Driver, Glancing, Inspecting, PartCapturing
from d2faster.automation.request import Request
from d2faster.automation.steps import running_step
from d2faster.errors import CaptureError, ImageError
from d2faster.geometry import Box
from d2faster.images import DecodedImage, ImageSource, decode_image
from d2faster.locating.locator import Locator
from d2faster.locating.results import Explanation

BLACK = 3  # grey levels
MIN_SIDE = 16  # pixels
SYSTEM_BARS = 0.1  # of the height, above and below; they stay visible over an app that forbids screenshots
ROUNDING = 2  # pixels by which a driver's picture may differ from the size that it should have


class Viewer:
    def __init__(self, driver: Driver, locator: Locator) -> None:
        self.driver, self.locator = driver, locator
        self._bounds: Box | None = None
        self.last_found: Explanation | None = None

    @property
    def bounds(self) -> Box:
        """Of the last capture, or of the one that the last glance stood for."""
        return self._bounds or self.capture().bounds

    def capture(self) -> DecodedImage:
        picture = _decoded(self.driver.capture())
        _, _, width, height = picture.bounds
        if min(width, height) < MIN_SIDE:
            raise CaptureError(f"the capture: is only {width}x{height} pixels; the window may be minimised")
        return self._seen(picture, picture.bounds)

    def glance(self) -> DecodedImage | None:
        """The screen in fewer pixels, if the driver has a quick way to that."""
        if not (isinstance(self.driver, Glancing) and (glanced := self.driver.glance())):
            return None
        picture, bounds = _decoded(glanced[0]), glanced[1]
        _, _, width, height = picture.bounds
        in_proportion = abs(height - bounds.height * width / bounds.width) <= ROUNDING
        return self._seen(picture, bounds) if in_proportion and min(width, height) >= MIN_SIDE else None

    def overview(self) -> DecodedImage:
        """The quickest picture of the whole screen."""
        picture = self.glance() or self.capture()
        refuse_black(picture)
        return picture

    def measure(self) -> None:
        """Bring `bounds` up to date. A screen that gives no picture can still be acted on, if its size is known."""
        try:
            _ = self.glance() or self.capture()
        except CaptureError:
            if not self._bounds:
                raise

    def part(self, box: Box) -> tuple[DecodedImage, Box] | None:
        """A picture of the screen's size that is black around a fresh capture of at least this box, and that area."""
        if not (isinstance(self.driver, PartCapturing) and (captured := self.driver.capture_part(box))):
            return None
        pixels, area = _decoded(captured[0]).pixels("RGB"), captured[1]
        if max(abs(len(pixels) - area.height), abs(pixels.shape[1] - area.width)) > ROUNDING:
            return None
        area = Box(area.x, area.y, pixels.shape[1], len(pixels)).intersection(self.bounds)
        canvas = np.zeros((self.bounds.height, self.bounds.width, 3), np.uint8)  # untouched memory costs nothing
        area.crop(canvas)[:] = pixels[: area.height, : area.width]
        return DecodedImage(canvas), area

    def is_blocked(self, point: tuple[int, int]) -> bool:
        """A faint veil, or a disabled field, can look just like a live one."""
        width = self.bounds.width
        return isinstance(self.driver, Inspecting) and self.driver.is_blocked((point[0] / width, point[1] / width))

    def look(self, request: Request, picture: DecodedImage | None = None) -> Explanation:
        """The look-up that a step reports, by default on a fresh capture. A miss on a black one is an error."""
        if step := running_step():
            step.request = request
        result = self.probe(request, picture or self.capture())
        if step:
            step.looked(request, result)
        if result.matches:
            self.last_found = result
        else:
            refuse_black(result.screen)
        return result

    def probe(self, request: Request, picture: DecodedImage) -> Explanation:
        return self.locator.explain(request.templates, picture, every=request.every, **request.options)

    def _seen(self, picture: DecodedImage, bounds: Box) -> DecodedImage:
        self._bounds = bounds
        if step := running_step():
            step.saw(picture, bounds)
        return picture


def refuse_black(picture: DecodedImage) -> None:
    _, _, width, height = picture.bounds
    bar = round(SYSTEM_BARS * height)
    middle = Box(0, bar, width, height - 2 * bar)
    if picture.sample(middle, MIN_SIDE).max() <= 10 * BLACK and picture.pixels("L", middle).max() <= BLACK:
        raise CaptureError("the capture: is black; the screen may be off or locked, or forbid screenshots")


def _decoded(capture: ImageSource) -> DecodedImage:
    try:
        return decode_image(capture, "capture")
    except ImageError as error:
        raise CaptureError(str(error)) from error
