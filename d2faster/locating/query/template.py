"""What to look for: pixels, where to tap, and what must be seen beside them."""

import hashlib
import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError, ImageError
from d2faster.geometry import Array, Box, Point
from d2faster.images import DecodedImage, ImageSource, decode_image, name_of
from d2faster.locating.query.needles import read_needle

TOLERANCE = 2  # levels by which identical pixels may differ, as they do after a colour conversion


class Companion(NamedTuple):
    """A needle's other match area."""

    template: "Template"
    offset: Array  # of its centre from the main area's


class Recording(NamedTuple):
    """Where a needle's main area was on its own screenshot."""

    box: Box
    screen: Box

    def center_on(self, screen: Box) -> Point:
        factor = screen.width / self.screen.width
        return self.box.center[0] * factor, self.box.center[1] * factor


class Template:
    """A crop, or an openQA needle's .json file, read once for many look-ups.

    Args:
        image: Its transparent pixels are ignored.
        offset: Where to tap, from the centre, in the template's own pixels. It replaces a needle's click point.
        name: What messages and reports call it.
        click_point: The id of a needle's click point, if it has several.
        allow_flat: Accept a crop of one colour, which is then found wherever that very colour is.
    """

    def __init__(
        self,
        image: ImageSource,
        *,
        offset: Sequence[float] | None = None,
        name: str | None = None,
        click_point: str | None = None,
        allow_flat: bool = False,
    ) -> None:
        self.name = name or name_of(image, "template")
        self.offset: Point = (0.0, 0.0)
        self.companions: list[Companion] = []
        self.recording: Recording | None = None
        if isinstance(image, str | os.PathLike) and Path(image).suffix.lower() == ".json":
            (main, *others), self.offset, screen = read_needle(Path(image), click_point)
            image, self.recording = main.pixels, Recording(main.box, screen)
            self.companions = [
                Companion(Template(area.pixels, name=area.name), np.subtract(area.box.center, main.box.center))
                for area in others
            ]
        self.image = _copied(decode_image(image, "template"))
        if offset is not None:
            self.offset = checked_offset(offset)
        if not allow_flat and is_flat(self.pixels):
            raise ImageError(f"{self.name}: is one flat colour, so there is nothing to recognise")

    def __repr__(self) -> str:
        return f"Template({self.name!r})"

    @property
    def pixels(self) -> Array:
        """RGB."""
        return self.image.pixels("RGB")

    @cached_property
    def digest(self) -> bytes:
        """Equal for templates that show the same."""
        layers = [np.asarray(layer) for layer in (self.image.data, self.image.opacity) if layer is not None]
        digest = hashlib.sha256(repr([layer.shape for layer in layers]).encode())
        for layer in layers:
            digest.update(layer.tobytes())
        return digest.digest()


TemplateSource = ImageSource | Template
Templates = TemplateSource | Sequence[TemplateSource]


def as_templates(given: Templates) -> list[Template]:
    sources: Any = given if isinstance(given, list | tuple) else [given]
    if not sources:
        raise D2FasterError("the list of templates is empty")
    return [source if isinstance(source, Template) else Template(source) for source in sources]


def checked_offset(offset: Sequence[float]) -> Point:
    try:
        x, y = offset
        if math.isfinite(x) and math.isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise D2FasterError(f"offset {offset!r}: expected two numbers, x and y")


def is_flat(colors: Array) -> bool:
    """Whether colours (... x 3) are all one, to within the tolerance."""
    sample = colors.reshape(-1, 3)[:: max(1, colors.size // 3000)]  # it settles nearly every case
    return all(np.ptp(some[..., channel]) <= TOLERANCE for some in (sample, colors) for channel in range(3))


def _copied(image: DecodedImage) -> DecodedImage:
    """As arrays of its own, whatever the caller does with theirs."""
    opacity = None if image.opacity is None else image.opacity.copy()
    pixels = image.pixels("L" if image.is_grey else "RGB").copy()
    return DecodedImage(pixels, opacity, image.unconverted and _copied(image.unconverted))
