"""What the tools share: errors as JSON, limits on requests, and listening."""

import socket
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from d2faster import __version__
from d2faster.errors import D2FasterError, MissingExtraError
from d2faster.locating.failures import AmbiguousError
from d2faster.web.guard import SameOriginOnly

STATUSES = {D2FasterError: 400, AmbiguousError: 409, FileExistsError: 409, MissingExtraError: 501}


class Body(BaseModel):
    """A misspelt option is refused."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


def new_app(**settings: Any) -> FastAPI:
    # FastAPI's documentation pages would load their scripts from another site.
    app = FastAPI(title="d2faster", version=__version__, docs=None, **settings)
    for kind in (*STATUSES, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _as_response)
    return app


def printable(text: object) -> str:
    """A file's name may hold bytes that JSON cannot."""
    return str(text).encode(errors="replace").decode()


def _as_response(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):  # its own text would repeat whole images
        status, message = 400, "; ".join(map(_described, error.errors()[:3]))
    else:
        status, message = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), str(error)
    return JSONResponse({"error": printable(message)}, status)


def _described(fault: dict[str, Any]) -> str:
    if fault["loc"] == ("body",) and not isinstance(fault["input"], dict):
        return "expected a JSON object, with Content-Type: application/json"
    return f"{'.'.join(map(str, fault['loc'][1:])) or 'body'}: {fault['msg'].removeprefix('Value error, ')}"


class Server:
    """It listens once it is made, so a client that has seen `url` need not wait."""

    def __init__(self, app: FastAPI, host: str, port: int, names: Collection[str], max_bytes: int) -> None:
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", None) or error
            raise D2FasterError(f"cannot listen on {host}, port {port}: {cause}; try another --port") from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        guarded = SameOriginOnly(RequestBodyLimitMiddleware(app, max_bytes), [host, *names])
        # Java's client offers HTTP/2 with each request. That is no cause for a warning, and h11 still reads the body.
        config = uvicorn.Config(guarded, http="h11", ws="none", lifespan="off", log_level="error")
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl+C."""
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])
