"""The requests of the crop page."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from d2faster.authoring.folder import TemplateFolder
from d2faster.authoring.screens import Screens
from d2faster.errors import D2FasterError
from d2faster.geometry import Array
from d2faster.images import DecodedImage, encode_image
from d2faster.locating.locator import Locator
from d2faster.locating.query.template import Template, is_flat
from d2faster.web.schema import Rectangle
from d2faster.web.server import Body, printable

MAX_DELAY = 10  # seconds
MAX_OUTLINES = 500
Capture = Callable[[], DecodedImage]


class Crop(Body):
    screen: int
    box: Rectangle


class Trial(Crop):
    on: int
    """The screen to look on."""


class NewTemplate(Crop):
    name: str
    replace: bool = False


class NewCapture(Body):
    delay: Annotated[float, Field(ge=0, le=MAX_DELAY)] = 0


def add_capture(screens: Screens, capture: Capture) -> int:
    return screens.add(f"Capture at {time.strftime('%X')}", encode_image(capture().pixels("RGB"), "PNG"))


def as_png(pixels: Array) -> Response:
    """The browser shows the very pixels that are searched, whatever the file's format, profile and orientation."""
    return Response(encode_image(pixels, "PNG"), media_type="image/png")


def saved(path: Path, kept: Path | None) -> dict[str, str]:
    return {"message": printable(f"Saved {path}." + (f" The old file is kept as {kept}." if kept else ""))}


def crop_routes(screens: Screens, folder: TemplateFolder, locator: Locator, capture: Capture | None) -> APIRouter:
    routes = APIRouter()

    @routes.get("/screens")
    def describe() -> dict[str, Any]:
        return {"names": list(map(printable, screens.names)), "live": bool(capture), "folder": printable(folder.root)}

    @routes.get("/screens/{number}")
    def picture(number: int, box: Annotated[list[int] | None, Query()] = None) -> Response:
        return as_png(screens.crop(number, box or screens.image(number).bounds))

    @routes.post("/capture")
    def capture_again(request: NewCapture) -> dict[str, int]:
        if capture is None:
            raise D2FasterError("these screens are files, so there is nothing to capture")
        time.sleep(request.delay)
        return {"screen": add_capture(screens, capture)}

    @routes.post("/try")
    def try_crop(request: Trial) -> dict[str, Any]:
        """Every match counts. Here identical pixels would win over a twin, but on another device they tie."""
        if is_flat(pixels := screens.crop(request.screen, request.box)):
            return {"flat": True, "count": 0, "boxes": []}
        matches = locator.locate_all(Template(pixels), screens.image(request.on))
        return {"flat": False, "count": len(matches), "boxes": [match.box for match in matches[:MAX_OUTLINES]]}

    @routes.post("/save")
    def save(request: NewTemplate) -> dict[str, str]:
        path = folder.path_for(request.name)
        return saved(path, folder.save(path, screens.crop(request.screen, request.box), replace=request.replace))

    return routes
