"""A step as plain values and pictures, which can cross processes."""

import base64
import hashlib
import io
from collections.abc import Callable
from typing import TypedDict

import numpy as np
from PIL import Image

from d2faster.automation.steps import Step
from d2faster.geometry import Array, Box
from d2faster.locating.results import Explanation
from d2faster.resampling import rescale

MAX_PIXELS, MAX_SIDE = 800_000, 16_000  # of a picture; the second is WebP's limit
MAX_OUTLINES = 500


class Figure(TypedDict):
    picture: str  # its key
    area: list[int]  # the box that it shows, in the capture's pixels


class Row(TypedDict):
    action: str
    name: str
    started: float
    seconds: float
    polls: int
    figures: dict[str, Figure]  # any of template, close-up and screen
    outlines: list[tuple[str, list[int]]]  # each a match, a candidate or an anchor
    difference: list[int] | None
    points: list[tuple[int, int]]
    result: str
    message: str
    error: str


class Pictures:
    """Encodes each picture once. `store` gets its key and its WebP file."""

    def __init__(self, store: Callable[[str, bytes], None]) -> None:
        self._store = store
        self._known: set[str] = set()

    def figure(self, pixels: Array, area: Box) -> Figure:
        key = hashlib.sha256(repr(pixels.shape).encode() + np.ascontiguousarray(pixels).data).hexdigest()[:20]
        if key not in self._known:
            factor = min(1, (MAX_PIXELS / pixels[..., 0].size) ** 0.5, MAX_SIDE / max(pixels.shape))
            Image.fromarray(rescale(pixels, factor)[0]).save(file := io.BytesIO(), "WEBP", quality=75, method=1)
            self._store(key, file.getvalue())
            self._known.add(key)
        return Figure(picture=key, area=list(area))


def data_url(picture: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(picture).decode()}"


def describe(step: Step, pictures: Pictures) -> Row:
    look = step.look and (step.look.missing_anchor or step.look)
    row = Row(
        action=f"{step.action} {step.detail}".strip(),
        name=step.look.name if step.look else "",
        started=step.started,
        seconds=step.seconds,
        polls=step.polls,
        figures={},
        outlines=_outlines(look) if look else [("match", list(step.match.box))] if step.match else [],
        difference=list(look.rejected.difference) if look and look.rejected and look.rejected.difference else None,
        points=step.points,
        result=_result(step.look) if step.look else "",
        message=step.message,
        error=step.error,
    )
    if look:
        row["figures"]["template"] = pictures.figure(look.template.pixels, look.template.image.bounds)
    if step.picture and step.bounds:
        if nearest := step.match or (look and look.nearest):
            factor = step.picture.bounds.width / step.bounds.width
            near = nearest.box.padded(max(nearest.box[2:]) // 8 + 12).scaled(factor).intersection(step.picture.bounds)
            if near.area:
                row["figures"]["close-up"] = pictures.figure(step.picture.pixels("RGB", near), near.scaled(1 / factor))
        row["figures"]["screen"] = pictures.figure(step.picture.pixels("RGB"), step.bounds)
    return row


def _outlines(look: Explanation) -> list[tuple[str, list[int]]]:
    boxes = [("match", match.box) for match in look.matches[:MAX_OUTLINES]]
    boxes += [("candidate", look.rejected.box)] if look.rejected else []
    boxes += [("anchor", anchor.box) for anchor in look.anchors]
    return [(kind, list(box)) for kind, box in boxes]


def _result(look: Explanation) -> str:
    reason = look.reason if look.matches else f"absent: {look.reason}"
    return f"{reason}; score {look.nearest.score:.3f}" if look.nearest else reason
