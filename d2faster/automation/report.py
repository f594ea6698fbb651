"""One self-contained HTML page of look-ups."""

import base64
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TypedDict

from d2faster.files import write_atomically
from d2faster.geometry import Array
from d2faster.images import encode_image
from d2faster.locating.results import Explanation
from d2faster.resampling import rescale

MAX_PIXELS = 800_000  # in a picture
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 76rem; padding: 0 1rem }
summary { cursor: pointer; padding: .5rem 0; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid #8886; padding: .5rem; text-align: left; vertical-align: top }
img { display: block; max-width: 16rem; max-height: 14rem; outline: 1px solid #8886; cursor: zoom-in }
img:focus { position: fixed; inset: 0; margin: auto; max-width: 96vw; max-height: 96vh; outline: 100vmax solid #000b }
small { overflow-wrap: anywhere }
.failed, .missed { color: #e03131 } .passed, .found { color: #2f9e44 }
"""


class ReportRow(TypedDict):
    """Plain values, so that it can cross processes. Pictures are base64 JPEG."""

    name: str
    template: str
    screen: str
    close_up: str
    found: bool
    boxes: str
    score: str
    reason: str
    polls: int


@dataclass
class Section:
    """One test."""

    title: str
    outcome: str = "passed"
    entries: list[ReportRow] = field(default_factory=list)


def describe(result: Explanation, polls: int = 1) -> ReportRow:
    screen, nearest = result.marked_screen(), result.nearest
    return ReportRow(
        name=result.template.name,
        template=_encoded(result.template.pixels),
        screen=_encoded(screen),
        close_up=_encoded(result.close_up(screen)) if nearest else "",
        found=bool(result.matches),
        boxes=" ".join(str(tuple(one.box)) for one in result.matches or filter(None, [nearest])),
        score=f"{nearest.score:.3f}" if nearest else "",
        reason=result.reason,
        polls=polls,
    )


def write_report(path: Path, sections: list[Section]) -> None:
    """Failed tests come first, unfolded."""
    failed = sum(section.outcome == "failed" for section in sections)
    lookups = sum(entry["polls"] for section in sections for entry in section.entries)
    page = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>d2faster look-ups</title><style>{STYLE}</style><h1>d2faster look-ups</h1>"
        f"<p>Look-ups: {lookups}. Tests: {len(sections)}. Failed: {failed}. Click a picture to enlarge it.</p>"
        + "".join(map(_section, sorted(sections, key=lambda section: section.outcome != "failed")))
    )
    write_atomically(path, page.encode(errors="replace"))


def _section(section: Section) -> str:
    outcome = escape(section.outcome)
    headings = "".join(f"<th>{name}" for name in ("Template", "Close-up", "Screen", "Box", "Score", "Reason"))
    return (
        f"<details{' open' * (outcome == 'failed')}><summary><b class='{outcome}'>{outcome}</b> {escape(section.title)}"
        f"</summary><table><tr>{headings}{''.join(map(_row, section.entries))}</table></details>"
    )


def _row(entry: ReportRow) -> str:
    verdict = "found" if entry["found"] else "missed"
    polls = f" ({entry['polls']} polls)" * (entry["polls"] > 1)
    return (
        f"<tr><td>{_image(entry['template'], 'template')}<small>{escape(entry['name'])}</small>"
        f"<td>{_image(entry['close_up'], 'close-up')}<td>{_image(entry['screen'], 'screen')}"
        f"<td>{entry['boxes']}<td>{entry['score']}<td class='{verdict}'>{escape(entry['reason'])}{polls}"
    )


def _image(data: str, description: str) -> str:
    return f'<img tabindex="0" alt="{description}" src="data:image/jpeg;base64,{data}">' if data else ""


def _encoded(pixels: Array) -> str:
    factor = min(1, (MAX_PIXELS / pixels[..., 0].size) ** 0.5, 16_000 / max(pixels.shape))
    return base64.b64encode(encode_image(rescale(pixels, factor)[0], "JPEG")).decode()
