"""A failure's raw capture, with the templates and the command that repeat its look-up on any computer."""

import logging
import shlex
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from d2faster.automation.request import Request
from d2faster.errors import D2FasterError
from d2faster.files import write_atomically
from d2faster.geometry import Box
from d2faster.images import DecodedImage, encode_image
from d2faster.locating.query.options import hinted_box
from d2faster.locating.query.relations import RELATIONS
from d2faster.locating.query.template import Template
from d2faster.locating.query.text import Text
from d2faster.prefixes import BOX_PREFIX, TEXT_PREFIX

SCREEN = "screen.png"

logger = logging.getLogger(__name__)


def save_evidence(
    artifacts: Path, action: str, capture: DecodedImage, request: Request | None, error: str
) -> Path | None:
    """A new folder in `artifacts`. If it cannot be written, that is logged, so as not to hide the failure."""
    folder = artifacts / f"{time.strftime('%Y%m%d-%H%M%S')}-{action}-{uuid.uuid4().hex[:6]}"
    files = {SCREEN: encode_image(capture.pixels("RGB"), "PNG")}
    if request:
        replay = Replay()
        script = f'#!/bin/sh\ncd "$(dirname "$0")" || exit\n{shlex.join(replay.command(request))} "$@"\n'
        files |= {**replay.files, "replay.sh": script.encode(errors="replace")}
    if error:
        files["failure.txt"] = f"{error}\n".encode(errors="replace")
    try:
        for name, data in files.items():
            write_atomically(folder / name, data)
    except D2FasterError as failure:
        logger.warning("no evidence was saved: %s", failure)
        return None
    return folder


@dataclass
class Replay:
    """Spells a request as a command, and collects the files that the command names."""

    files: dict[str, bytes] = field(default_factory=dict)

    def command(self, request: Request) -> list[str]:
        first, *others = map(self._argument, request.templates)
        words = [
            "d2faster",
            "locate",
            first,
            SCREEN,
            *(f"--or={other}" for other in others),
            *["--all"] * request.every,
        ]
        options: dict[str, Any] = dict(request.options)
        if not request.templates[0].recording and any(request.templates[0].offset):
            options.setdefault("offset", request.templates[0].offset)
        for name, value in options.items():
            words += self._option(name, value)
        return [*words, "--explain", "--draw", "why.png"]

    def _option(self, name: str, value: Any) -> list[str]:
        flag = name.replace("_", "-")
        if name in RELATIONS:
            anchors = [BOX_PREFIX + ",".join(map(str, value))] if isinstance(value, Box) else map(self._argument, value)
            return [f"--{flag}={anchor}" for anchor in anchors]
        if name in ("region", "hint", "offset"):
            return [f"--{flag}", *map(str, hinted_box(value) if name == "hint" else value)]
        return [f"--{flag}"] if value else ["--no-same-state"] * (name == "same_state")

    def _argument(self, template: Template) -> str:
        if isinstance(template, Text):
            return TEXT_PREFIX + template.words
        stem, path = f"template-{len(self.files) + 1}", Path(template.name)
        sources = [path, path.with_suffix(".png")] if template.recording else [path]
        with suppress(D2FasterError, OSError):  # its name is no file, or no longer that of these pixels
            if template.recording or Template(path, allow_flat=True).digest == template.digest:
                self.files |= {stem + source.suffix: source.read_bytes() for source in sources}
                return stem + path.suffix
        opacity = [] if template.image.opacity is None else [template.image.opacity]
        self.files[f"{stem}.png"] = encode_image(np.dstack([template.pixels, *opacity]), "PNG")
        return f"{stem}.png"
