"""Serves the pages, under an address that only the user who started them knows."""

import secrets
from pathlib import Path

from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import FileResponse

from d2faster.web.server import new_app

PAGES = Path(__file__).parent / "pages"
MAX_REQUEST_BYTES = 10_000  # the pages send boxes and names
# Stated here, since Windows' registry can give a script a type that browsers refuse.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"}


def site_app(*routers: APIRouter) -> tuple[FastAPI, str]:
    """Also returns the secret path. Other users of this computer can reach its ports, and must not see the screen."""
    app, secret = new_app(openapi_url=None), f"/{secrets.token_urlsafe(12)}"
    files = {path.name: path for path in PAGES.iterdir() if path.suffix in MEDIA_TYPES}
    for router in routers:
        app.include_router(router, prefix=secret)

    @app.get(secret + "/{name}")
    def file(name: str) -> FileResponse:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], headers=HEADERS, media_type=MEDIA_TYPES[files[name].suffix])

    return app, secret
