"""Look-ups over HTTP, for test suites in other languages. It opens no file that a request names."""

import threading
from typing import Any

from fastapi import FastAPI, HTTPException

from d2faster.images import MAX_PIXELS, DecodedImage, decode_image
from d2faster.locating.locator import Locator
from d2faster.locating.query.options import Options
from d2faster.locating.query.relations import RELATIONS
from d2faster.locating.query.template import Template
from d2faster.locating.query.text import Text
from d2faster.text.reading import read
from d2faster.threads import worker_count
from d2faster.web.schema import Failure, LocateAnswer, LocateRequest, Pattern, ReadAnswer, ReadRequest
from d2faster.web.server import new_app, printable

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "400: bad input. 403: from a web page. 409: an ambiguous anchor."},
    413: {"description": "The request, or its images once decoded, are too large."},
    501: {"model": Failure, "description": "The server lacks the text extra."},
}


class Decoder:
    """Of one request's images. A few small files can hold gigabytes of pixels, so they share one limit."""

    def __init__(self) -> None:
        self._pixels = 0

    def image(self, data: bytes, role: str) -> DecodedImage:
        image = decode_image(data, role)
        self._pixels += image.bounds.area
        if self._pixels > MAX_PIXELS:
            raise HTTPException(413, f"the images have more than {MAX_PIXELS:,} pixels in all")
        return image

    def template(self, pattern: Pattern, role: str) -> Template:
        if pattern.image is None:
            return Text(pattern.text or "", name=pattern.name)
        return Template(self.image(pattern.image, role), name=pattern.name or f"the {role}")


def service_app(locator: Locator) -> FastAPI:
    app = new_app(summary="Find a UI region in another device's screenshot.", responses=FAILURES)
    turns = threading.Semaphore(worker_count())  # more at once would only take more memory

    @app.post("/locate", operation_id="locate")
    def locate(request: LocateRequest) -> LocateAnswer:
        """Find a template on a screen. Not finding it is no error."""
        with turns:
            decoder = Decoder()
            templates = [decoder.template(one, "template") for one in (request.template, *request.alternatives)]
            options = {name: getattr(request, name) for name in Options.__annotations__}
            for name in filter(options.get, RELATIONS):
                options[name] = options[name].box or decoder.template(options[name], f"{name} image")
            result = locator.explain(templates, decoder.image(request.screen, "screen"), every=request.all, **options)
        return LocateAnswer(matches=result.matches, reason=printable(result.reason), rejected=result.rejected)

    @app.post("/read", operation_id="read")
    def read_text(request: ReadRequest) -> ReadAnswer:
        """Read the text of an image, or of one box in it."""
        with turns:
            return ReadAnswer(text=read(request.image, request.box))

    _flatten_tuples(app.openapi())  # the app keeps this description
    return app


def _flatten_tuples(schema: Any) -> None:
    """Boxes and points become plain arrays of numbers, which any client generator knows."""
    if isinstance(schema, dict) and "prefixItems" in schema:
        schema["items"] = {"type": schema.pop("prefixItems")[0]["type"]}
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _flatten_tuples(part)
