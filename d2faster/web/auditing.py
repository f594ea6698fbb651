"""The requests of the audit page."""

import threading
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response

from d2faster.authoring.audit import Finding, audit
from d2faster.authoring.folder import TemplateFolder
from d2faster.authoring.screens import Screens
from d2faster.errors import D2FasterError
from d2faster.locating.locator import Locator
from d2faster.web.cropping import Crop, as_png, saved
from d2faster.web.server import printable

MAX_SHOWN = 3  # sightings of a template


def audit_routes(findings: list[Finding], screens: Screens, folder: TemplateFolder, locator: Locator) -> APIRouter:
    routes, lock = APIRouter(), threading.Lock()
    versions = [_version(finding.path) for finding in findings]

    def current(number: int) -> Finding:
        """Looked for again if its file has changed, here or on the crop page."""
        if not 0 <= number < len(findings):
            raise D2FasterError(f"there is no template {number}")
        with lock:
            if (version := _version(findings[number].path)) != versions[number]:
                (findings[number],), versions[number] = audit([findings[number].path], screens, locator), version
            return findings[number]

    def row(number: int) -> dict[str, Any]:
        finding, names = current(number), screens.names
        shown = [one for one in finding.sightings if (one.status == "lost") == (finding.status == "lost")]
        return {
            "name": printable(finding.path.relative_to(folder.root).as_posix()),
            "picture": finding.template and f"templates/{number}?version={finding.template.digest.hex()}",
            "status": finding.status,
            "summary": printable(finding.summary(names)),
            "needle": finding.path.suffix == ".json",
            "transparent": bool(finding.template and finding.template.image.opacity is not None),
            "sightings": [one._asdict() | {"name": printable(names[one.screen])} for one in shown[:MAX_SHOWN]],
        }

    @routes.get("/templates")
    def rows() -> list[dict[str, Any]]:
        return [row(number) for number in range(len(findings))]

    @routes.get("/templates/{number}")
    def picture(number: int) -> Response:
        if (finding := current(number)).template is None:
            raise D2FasterError(finding.error)
        return as_png(finding.template.pixels)

    @routes.post("/templates/{number}")
    def accept(number: int, crop: Crop) -> dict[str, str]:
        path = current(number).path
        return saved(path, folder.save(path, screens.crop(crop.screen, crop.box), replace=True))

    return routes


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
