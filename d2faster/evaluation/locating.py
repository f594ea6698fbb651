"""Locating accuracy on a folder of labelled cases. docs/evaluation.md gives the format."""

import json
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from d2faster.errors import D2FasterError
from d2faster.files import read_text
from d2faster.geometry import Array, Box, bounds
from d2faster.images import load_image

CASES_FILE = "cases.jsonl"
LEAST_IOU = 0.5
Method = Callable[[Array, Array], Box | None]
"""From an RGB template and an RGB screen to a box."""
Verdict = Literal["right", "missed", "wrong"]
VERDICTS: tuple[Verdict, ...] = ("right", "missed", "wrong")


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    source: Path
    box: Box | None  # the template's place in the source; None if it is the whole file
    screen: Path
    expected: list[Box]

    def images(self) -> tuple[Array, Array]:
        source = load_image(self.source, "RGB")
        if self.box and self.box.intersection(bounds(source)) != self.box:
            raise D2FasterError(f"case {self.name}: its box reaches outside {self.source}")
        return (self.box.crop(source) if self.box else source), load_image(self.screen, "RGB")


class Outcome(NamedTuple):
    case: Case
    found: Box | None
    verdict: Verdict
    seconds: float


def read_cases(folder: Path) -> list[Case]:
    path = folder / CASES_FILE if folder.is_dir() else folder
    cases = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        try:
            if line.strip():
                cases.append(_case(json.loads(line), path.parent, f"line {number}"))
        except KeyError as error:
            raise D2FasterError(f"{path}, line {number}: lacks {error}") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise D2FasterError(f"{path}, line {number}: not a case on one line of JSON ({error})") from error
    if not cases:
        raise D2FasterError(f"{path}: has no cases")
    return cases


def _case(fields: dict[str, Any], folder: Path, default_name: str) -> Case:
    cropped = "template" not in fields
    source, screen = (
        folder / fields[key].replace("\\", "/") for key in ("source" if cropped else "template", "screen")
    )
    name, group = str(fields.get("id", default_name)), str(fields.get("group", ""))
    return Case(name, group, source, _box(fields["box"]) if cropped else None, screen, [*map(_box, fields["expect"])])


def _box(values: Any) -> Box:
    if not (isinstance(values, list) and len(values) == 4 and all(map(math.isfinite, values)) and min(values[2:]) >= 1):
        raise ValueError(f"a box is [x, y, width, height], and expect is a list of boxes; got {values!r}")
    return Box(*map(round, values))


def judge(found: Box | None, expected: list[Box]) -> Verdict:
    """At this IoU, a tap on the middle of the found box also lands inside the true one."""
    if found is None:
        return "missed" if expected else "right"
    return "right" if any(found.iou(truth) >= LEAST_IOU for truth in expected) else "wrong"


def run_case(method: Method, case: Case) -> Outcome:
    """Reading the files is not timed."""
    template, screen = case.images()
    start = time.perf_counter()
    try:
        found = method(template, screen)
    except D2FasterError as error:
        raise D2FasterError(f"case {case.name}: {error}") from error
    return Outcome(case, found, judge(found, case.expected), time.perf_counter() - start)


def summarize(outcomes: list[Outcome]) -> dict[str, Any]:
    """Percentages and the median time, over all cases and for each group, and the cases that failed."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.case.group].append(outcome)
    return {
        **_figures(outcomes),
        "groups": {name: _figures(members) for name, members in sorted(groups.items()) if name},
        "failures": [
            {"id": outcome.case.name, "verdict": outcome.verdict, "found": outcome.found}
            for outcome in outcomes
            if outcome.verdict != "right"
        ],
    }


def _figures(outcomes: list[Outcome]) -> dict[str, float]:
    verdicts = [outcome.verdict for outcome in outcomes]
    return {
        "cases": len(outcomes),
        **{verdict: round(100 * verdicts.count(verdict) / len(outcomes), 1) for verdict in VERDICTS},
        "median_ms": round(1000 * statistics.median(outcome.seconds for outcome in outcomes), 1),
    }
