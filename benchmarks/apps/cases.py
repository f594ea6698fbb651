"""Turns captures of one screen, with their widgets, into cases whose answers nobody would dispute."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np

from d2faster.geometry import Array, Box, bounds
from d2faster.images import to_grey

FRAMED = ("button", "row", "input")
MIN_CONTRAST = 40


class Widget(NamedTuple):
    key: str  # the same on every capture of its screen
    kind: str
    content: tuple[str, ...]  # its labels and icons; an icon's name starts with a null character
    box: Box
    whole: bool  # nothing covers it, and its labels are on one line each


@dataclass(frozen=True)
class Capture:
    name: str
    pixels: Array
    density: float
    widgets: list[Widget]

    @property
    def file(self) -> str:
        return f"images/{self.name}.png"

    def crop_box(self, widget: Widget) -> Box:
        return widget.box.padded(0 if widget.kind == "row" else round(3 * self.density))

    def shows(self, widget: Widget) -> bool:
        box = self.crop_box(widget)
        if not widget.whole or box.intersection(bounds(self.pixels)) != box or min(box[2:]) < 14 * self.density:
            return False
        inside = widget.box.padded(-round(2 * self.density) * (widget.kind in FRAMED)).crop(self.pixels)
        return bool(inside.size and np.ptp(to_grey(inside)) >= MIN_CONTRAST)


def cases(rng: Random, source: Capture, screen: Capture, group: str, count: int) -> Iterator[dict[str, Any]]:
    """Up to `count` of them, spread over the kinds of widget."""
    on_screen = {widget.key: widget for widget in screen.widgets}
    usable = []
    for widget in filter(source.shows, source.widgets):
        own = on_screen.get(widget.key)
        twins = [other for other in screen.widgets if (other.kind, other.content) == (widget.kind, widget.content)]
        if group == "absent":
            suits = not twins
        elif group == "lookalike":
            suits = own is not None and screen.shows(own) and not twins
        else:
            suits = own in twins and screen.shows(own) and _same_height(source, widget, screen, own)
        if widget.kind == "text" and sum(map(str.isalnum, widget.content[0])) < 2:
            continue  # a scrap of punctuation, which nobody would crop
        if suits and _occurrences(widget, screen) <= len(twins) and widget.box.height < 200 * source.density:
            usable.append((widget, twins))
    kinds = [widget.kind for widget, _ in usable]
    usable.sort(key=lambda entry: rng.random() * kinds.count(entry[0].kind) ** 0.7)
    for widget, twins in usable[:count]:
        yield {
            "id": f"{screen.name}-{group}-{widget.key}",
            "group": group,
            "kind": widget.kind,
            "source": source.file,
            "box": source.crop_box(widget),
            "screen": screen.file,
            "expect": [screen.crop_box(twin) for twin in twins],
        }


def _same_height(source: Capture, widget: Widget, screen: Capture, own: Widget) -> bool:
    """False where a layout stacks what stood side by side, or crops a picture otherwise."""
    if widget.kind == "image":
        return bool(0.95 < own.box.width * widget.box.height / (own.box.height * widget.box.width) < 1.05)
    return bool(0.7 < own.box.height * source.density / (widget.box.height * screen.density) < 1.4)


def _occurrences(widget: Widget, screen: Capture) -> int:
    """In how many places the screen may show all that the widget shows, in whatever frame."""
    parts = [other.content[0] for other in screen.widgets if other.kind not in ("button", "row")]

    def count(wanted: str) -> int:
        return sum(wanted.lower() in part.lower() for part in parts)

    if widget.kind == "button":  # its frame tells "Save" from "Save as"
        labels = [part for other in screen.widgets if other.kind == "button" for part in other.content]
        return min(count(wanted) - sum(wanted in one and wanted != one for one in labels) for wanted in widget.content)
    return min(map(count, widget.content))
