"""What to look for: pixels, where to tap, and what must be seen beside them."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError, ImageError
from d2faster.geometry import Array
from d2faster.images import ImageSource, Picture, load_picture, name_of
from d2faster.locating.needles import read_needle
from d2faster.locating.transparency import Reading, readings

LEAST_CONTRAST = 6  # grey levels
LEAST_SIDE = 6  # pixels


class Companion(NamedTuple):
    """A needle's other match area."""

    template: "Template"
    offset: Array  # of its centre from the main area's


class Template:
    """A crop, or an openQA needle's .json file, read once for many look-ups.

    Args:
        image: Its transparent pixels are ignored.
        offset: Where to tap, from the centre, in the template's own pixels. It replaces a needle's click point.
        name: What messages and reports call it.
        click_point: The id of a needle's click point, if it has several.
    """

    def __init__(
        self,
        image: ImageSource,
        *,
        offset: Sequence[float] | None = None,
        name: str | None = None,
        click_point: str | None = None,
    ) -> None:
        self.name = name or name_of(image, "template")
        self.offset = (0.0, 0.0)
        self.companions: list[Companion] = []
        if isinstance(image, str | os.PathLike) and Path(image).suffix.lower() == ".json":
            (main, *others), self.offset = read_needle(Path(image), click_point)
            self.companions = [
                Companion(Template(area.pixels, name=area.name), area.center - main.center) for area in others
            ]
            image = main.pixels
        picture = load_picture(image, "template")
        self.picture = Picture(picture.pixels("RGB"), picture.opacity)  # a copy, whatever the caller does with theirs
        self.grey = picture.pixels("L")
        if offset is not None:
            self.offset = checked_offset(offset)
        if np.ptp(self.grey) < LEAST_CONTRAST:
            raise ImageError(f"{self.name}: is one flat colour or brightness, so there is nothing to recognise")
        if min(self.grey.shape) < LEAST_SIDE:
            raise ImageError(f"{self.name}: is too small to recognise; crop at least {LEAST_SIDE} pixels each way")

    def __repr__(self) -> str:
        return f"Template({self.name!r})"

    @property
    def pixels(self) -> Array:
        """RGB."""
        return np.asarray(self.picture.data)

    @cached_property
    def readings(self) -> list[Reading]:
        return readings(self.pixels, self.grey, self.picture.opacity)


TemplateSource = ImageSource | Template
Templates = TemplateSource | Sequence[TemplateSource]


def as_templates(given: Templates) -> list[Template]:
    sources: Any = given if isinstance(given, list | tuple) else [given]
    if not sources:
        raise D2FasterError("the list of templates is empty")
    return [source if isinstance(source, Template) else Template(source) for source in sources]


def checked_offset(offset: Sequence[float]) -> tuple[float, float]:
    try:
        x, y = offset
        if math.isfinite(x) and math.isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise D2FasterError(f"offset {offset!r}: expected two numbers, x and y")
