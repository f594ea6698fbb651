"""One self-contained HTML page of steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from d2faster.automation.figures import figure, unit_image
from d2faster.automation.report_rows import Row
from d2faster.files import write_atomically

STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 84rem; padding: 0 1rem }
summary { cursor: pointer; padding: .5rem 0; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid #8886; padding: .5rem; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap }
td svg { display: block; outline: 1px solid #8886; cursor: zoom-in }
td svg:focus { position: fixed; inset: 0; z-index: 1; width: 100vw; height: 100vh; background: #000c; cursor: default }
small, pre { overflow-wrap: anywhere; white-space: pre-wrap }
p { margin: 0 0 .4rem }
.failed { color: #e03131 } .passed { color: #2f9e44 }
"""
HEADINGS = "Time", "Action", "Template", "Close-up", "Screen", "Result"


@dataclass
class Section:
    """One test."""

    title: str
    outcome: str = "passed"
    failure: str = ""
    rows: list[Row] = field(default_factory=list)


def write_report(path: Path, sections: list[Section], pictures: Mapping[str, str]) -> None:
    """Failed tests come first, unfolded. `pictures` has the data URL of each key."""
    failed, steps = sum(one.outcome == "failed" for one in sections), sum(len(one.rows) for one in sections)
    stored = "".join(unit_image(url, f'id="p{key}"') for key, url in pictures.items())
    page = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>d2faster look-ups</title><style>{STYLE}</style><h1>d2faster look-ups</h1>"
        f"<p>Tests: {len(sections)}. Failed: {failed}. Steps: {steps}. Click a picture to enlarge it, and Tab to go on."
        "<p>Green is a match, orange the nearest candidate with bars beside what differs, and blue an anchor. "
        "Purple ticks point at where an action went.</p>"
        + "".join(map(_section, sorted(sections, key=lambda section: section.outcome != "failed")))
        + f'<svg width="0" height="0" aria-hidden="true"><defs>{stored}</defs></svg>'
    )
    write_atomically(path, page.encode(errors="replace"))


def is_cause(error: str, failure: str) -> bool:
    """Whether a step's error is what failed its test. One that the test expected and caught is not."""
    return bool(error) and error in failure


def _section(section: Section) -> str:
    outcome, failed = escape(section.outcome), section.outcome == "failed"
    start = section.rows[0]["started"]
    rows = "".join(_row(row, start, is_cause(row["error"], section.failure)) for row in section.rows)
    failure = f"<pre class='failed'>{escape(section.failure)}</pre>" if section.failure else ""
    return (
        f"<details{' open' * failed}><summary><b class='{outcome}'>{outcome}</b> {escape(section.title)}</summary>"
        f"{failure}<table><tr>{''.join(f'<th>{name}' for name in HEADINGS)}{rows}</table></details>"
    )


def _row(row: Row, start: float, failed: bool) -> str:
    template, close_up, screen = (figure(row, kind, _stored) for kind in ("template", "close-up", "screen"))
    looks = f", {row['polls']} looks" * (row["polls"] > 1)
    points = " to ".join(str(tuple(point)) for point in row["points"])
    lines = [row["error"]] if row["error"] else [row["message"], row["result"]]
    return (
        f"<tr><td>{row['started'] - start:.1f} s<br><small>took {row['seconds']:.2f} s{looks}</small>"
        f"<td><b>{escape(row['action'])}</b>{f'<br>at {points}' * bool(points)}"
        f"<td>{template}<small>{escape(row['name'])}</small><td>{close_up}<td>{screen}"
        f"<td class='{'failed' if failed else 'result'}'>{''.join(f'<p>{escape(line)}' for line in lines if line)}"
    )


def _stored(key: str) -> str:
    return f'<use href="#p{key}"/>'
