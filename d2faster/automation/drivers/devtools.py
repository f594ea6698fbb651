"""Chromium's DevTools protocol, which Playwright and Selenium both reach."""

import base64
from collections.abc import Callable
from typing import Any

Send = Callable[[str, dict[str, Any]], Any]


def screenshot(send: Send) -> bytes:
    """A PNG that is hardly compressed. It takes no `clip`, which would end the device emulation of another session."""
    return base64.b64decode(send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])
