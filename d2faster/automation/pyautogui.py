"""Makes PyAutoGUI and PyScreeze match with d2faster."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from d2faster.automation.opencv_arrays import from_bgr
from d2faster.errors import D2FasterError, needs_extra
from d2faster.images import DecodedImage, decode_image, name_of
from d2faster.locating.locator import Locator, default_locator
from d2faster.locating.query.template import Template


def install(locator: Locator | None = None) -> None:
    """Replace `pyscreeze.locateAll`, which every other locate function of both packages calls.

    `confidence` and `step` are ignored, since they tune a correlation. `grayscale=False` means `strict_colors`.
    """
    with needs_extra("desktop", "The PyAutoGUI adapter"):
        import pyscreeze
    chosen = locator or default_locator()

    def locateAll(
        needleImage: Any,
        haystackImage: Any,
        grayscale: bool | None = None,
        limit: int | None = 10000,
        region: Sequence[float] | None = None,
        step: int = 1,
        confidence: float | None = None,
    ) -> Iterator[Any]:
        strict = not (pyscreeze.GRAYSCALE_DEFAULT if grayscale is None else grayscale)
        area = [int(value) for value in region] if region else None
        needle, haystack = _read(needleImage, "template"), _read(haystackImage, "screen")
        try:
            template = Template(needle, name=name_of(needleImage, "template"), allow_flat=True)
            result = chosen.explain(template, haystack, every=limit != 1, region=area, strict_colors=strict)
        except D2FasterError as error:
            raise ValueError(str(error)) from error
        if not result.matches and pyscreeze.USE_IMAGE_NOT_FOUND_EXCEPTION:
            raise pyscreeze.ImageNotFoundException(f"Could not locate the image: {result.reason}")
        yield from (pyscreeze.Box(*match.box) for match in result.matches[:limit])

    pyscreeze.locateAll = locateAll


def _read(image: Any, role: str) -> DecodedImage:
    """With the errors that PyScreeze's callers catch."""
    try:
        return decode_image(from_bgr(image), role)
    except D2FasterError as error:
        raise (OSError if isinstance(image, str | os.PathLike) else TypeError)(str(error)) from error
