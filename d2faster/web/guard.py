"""Keeps other web pages out. Any page in the user's browser can send requests to their own computer."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class SameOriginOnly:
    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app, self.names = app, {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reason = self._reason_to_refuse(Headers(scope=scope))
        await (JSONResponse({"error": reason}, 403) if reason else self.app)(scope, receive, send)

    def _reason_to_refuse(self, headers: Headers) -> str | None:
        if not self._is_own(host := headers.get("host", "")):
            return f"the host {host!r} is not this server's; if it should be, start it with --allow-host"
        own_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
        # A picture or a frame on another page sends no Origin.
        if not own_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return "requests from other web pages are refused"
        return None

    def _is_own(self, host: str) -> bool:
        """A page can point its own name at this computer, and then counts as the same origin. An address it cannot."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self.names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
