"""A row's pictures as SVG. Marks are drawn over them and around the content, so one picture serves many rows."""

from collections.abc import Callable

from d2faster.automation.report_rows import Row
from d2faster.geometry import Box

COLORS = {"match": "#2f9e44", "candidate": "#f08c00", "anchor": "#1c7ed6", "point": "#ae3ec9"}  # red is for failures
STROKES_ACROSS = 130  # strokes that would fill a figure's longer side
WIDTH, HEIGHT = 240, 220  # the most CSS pixels that a figure takes

Source = Callable[[str], str]
"""Gives the SVG element for a picture's key, one unit square."""


def unit_image(url: str, attributes: str = "") -> str:
    return f'<image {attributes} href="{url}" width="1" height="1" preserveAspectRatio="none"/>'


def figure(row: Row, kind: str, source: Source, zoom: float = 1) -> str:
    if kind not in row["figures"]:
        return ""
    x, y, width, height = area = Box(*row["figures"][kind]["area"])
    size = min(zoom * WIDTH / width, zoom * HEIGHT / height, 2)
    marks = "" if kind == "template" else _marks(row, max(area[2:]) / STROKES_ACROSS / zoom)
    return (
        f'<svg class="{kind}" role="img" aria-label="{kind}" tabindex="0" viewBox="{x} {y} {width} {height}" '
        f'width="{max(1, size * width):.0f}" height="{max(1, size * height):.0f}">'
        f'<g transform="translate({x} {y}) scale({width} {height})">{source(row["figures"][kind]["picture"])}</g>'
        f"{marks}</svg>"
    )


def _marks(row: Row, stroke: float) -> str:
    gap = round(stroke) + 1
    outlines = [(kind, Box(*box).padded(gap)) for kind, box in row["outlines"]]
    paths = [(kind, f"M{box.x} {box.y}H{box.right}V{box.bottom}H{box.x}Z") for kind, box in outlines]
    if row["difference"] and outlines:  # as bars beside the candidate
        part, beside = Box(*row["difference"]), outlines[0][1].padded(2 * gap)
        paths.append(("candidate", f"M{part.x} {beside.bottom}H{part.right}M{beside.right} {part.y}V{part.bottom}"))
    for x, y in row["points"]:  # as four ticks that point at it
        spot = Box(x, y, 1, 1)
        box = next((box for kind, box in outlines if kind == "match" and box.intersection(spot).area), None)
        box, tick = box or spot.padded(4 * gap), 4 * gap
        ticks = f"M{x} {box.y}v{-tick}M{x} {box.bottom}v{tick}M{box.x} {y}h{-tick}M{box.right} {y}h{tick}"
        paths.append(("point", ticks))
    drawn = "".join(f'<path class="{kind}" stroke="{COLORS[kind]}" d="{path}"/>' for kind, path in paths)
    return f'<g fill="none" stroke-width="{stroke:.2f}">{drawn}</g>'
