"""Reads openQA needles: NAME.json marks areas of the screenshot NAME.png."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.files import read_text
from d2faster.geometry import Array, Box, Point, bounds
from d2faster.images import load_image


class MatchArea(NamedTuple):
    name: str
    pixels: Array  # RGBA, transparent where it is excluded
    box: Box  # on the screenshot


class Needle(NamedTuple):
    areas: list[MatchArea]  # the one to click comes first
    offset: Point  # of the click, from that area's centre
    screen: Box


def read_needle(path: Path, click_point: str | None) -> Needle:
    text = read_text(path)
    screenshot = load_image(path.with_suffix(".png"), "RGB")
    pixels = np.dstack([screenshot, np.full(screenshot.shape[:2], 255, np.uint8)])
    try:
        areas = json.loads(text)["area"]
        matched = [area for area in areas if area.get("type", "match") == "match"]
        if not matched or any(area.get("type", "match") not in ("match", "exclude") for area in areas):
            raise D2FasterError(f"{path}: needs a match area, and can have only match and exclude areas (no ocr)")
        clicked, offset = _click(matched, click_point, path)
        for area in areas:
            if area.get("type") == "exclude":
                _box(area).intersection(bounds(pixels)).crop(pixels)[..., 3] = 0
        boxes = [_box(clicked), *(_box(area) for area in matched if area is not clicked)]
    except KeyError as error:
        raise D2FasterError(f"{path}: not an openQA needle: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise D2FasterError(f"{path}: not an openQA needle ({error})") from error
    for box in boxes:
        if box.intersection(bounds(pixels)) != box or not box.crop(pixels)[..., 3].any():
            raise D2FasterError(f"{path}: the match area {tuple(box)} is empty, excluded or outside the screenshot")
    match_areas = [MatchArea(f"{path}, area {tuple(box)}", box.crop(pixels), box) for box in boxes]
    return Needle(match_areas, offset, bounds(pixels))


def _box(area: dict[str, Any]) -> Box:
    return Box(*(round(float(area[key])) for key in ("xpos", "ypos", "width", "height")))


def _click(areas: list[dict[str, Any]], wanted: str | None, path: Path) -> tuple[dict[str, Any], Point]:
    """As in openQA, a needle without a click point is clicked in the middle of its last area."""
    points = [
        (area, {} if area["click_point"] == "center" else area["click_point"])
        for area in areas
        if area.get("click_point")
    ]
    chosen = [(area, point) for area, point in points or [(areas[-1], {})] if wanted in (None, point.get("id"))]
    if len(chosen) != 1:
        names = [point.get("id") for _, point in points]
        raise D2FasterError(f"{path}: choose one of its click points {names} with click_point")
    area, point = chosen[0]
    _, _, width, height = _box(area)
    x, y = float(point.get("xpos", width / 2)), float(point.get("ypos", height / 2))
    if not math.isfinite(x + y):
        raise D2FasterError(f"{path}: its click point ({x}, {y}) is not a pair of numbers")
    return area, (x - width / 2, y - height / 2)
