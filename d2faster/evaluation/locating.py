"""Locating accuracy on a folder of labelled cases. docs/evaluation.md gives the format."""

import json
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.cases import OUTCOMES, Case, Outcome
from d2faster.errors import D2FasterError
from d2faster.files import read_text
from d2faster.geometry import Box
from d2faster.images import decode_image, load_image

CASES_FILE = "cases.jsonl"
OPTIONS = ("strict_colors", "same_state", "loose")
Method = Callable[[Case], Box | None]


@dataclass(frozen=True)
class ListedCase:
    """A line of the cases file. Its images are read when they are needed."""

    name: str
    group: str
    source: Path
    box: Box | None  # the template's place in the source; None if it is the whole file
    screen: Path
    expected: list[Box]
    options: dict[str, bool]

    def load(self) -> Case:
        source = decode_image(self.source)
        if self.box and self.box.intersection(source.bounds) != self.box:
            raise D2FasterError(f"case {self.name}: its box reaches outside {self.source}")
        template = source.pixels("RGB", self.box)
        if source.opacity is not None:
            template = np.dstack([template, (self.box or source.bounds).crop(source.opacity)])
        return Case(template, load_image(self.screen, "RGB"), self.expected, self.group, self.options)


class Result(NamedTuple):
    case: ListedCase
    found: Box | None
    verdict: Outcome
    seconds: float


def read_cases(folder: Path) -> list[ListedCase]:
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


def _case(fields: dict[str, Any], folder: Path, default_name: str) -> ListedCase:
    cropped = "template" not in fields
    source, screen = (
        folder / fields[key].replace("\\", "/") for key in ("source" if cropped else "template", "screen")
    )
    name, group = str(fields.get("id", default_name)), str(fields.get("group", ""))
    options = {option: fields[option] for option in OPTIONS if option in fields}
    if not all(isinstance(value, bool) for value in options.values()):
        raise ValueError(f"{', '.join(options)} must be true or false")
    box = _box(fields["box"]) if cropped else None
    return ListedCase(name, group, source, box, screen, [*map(_box, fields["expect"])], options)


def _box(values: Any) -> Box:
    if not (isinstance(values, list) and len(values) == 4 and all(map(math.isfinite, values)) and min(values[2:]) >= 1):
        raise ValueError(f"a box is [x, y, width, height], and expect is a list of boxes; got {values!r}")
    return Box(*map(round, values))


def run_case(method: Method, listed: ListedCase) -> Result:
    """Reading the files is not timed."""
    case = listed.load()
    start = time.perf_counter()
    try:
        found = method(case)
    except D2FasterError as error:
        raise D2FasterError(f"case {listed.name}: {error}") from error
    return Result(listed, found, case.judge(found), time.perf_counter() - start)


def summarize(results: list[Result]) -> dict[str, Any]:
    """Percentages and the median time, over all cases and for each group, and the cases that failed."""
    groups = defaultdict(list)
    for result in results:
        groups[result.case.group].append(result)
    return {
        **_figures(results),
        "groups": {name: _figures(members) for name, members in sorted(groups.items()) if name},
        "failures": [
            {"id": result.case.name, "verdict": result.verdict, "found": result.found}
            for result in results
            if result.verdict != "right"
        ],
    }


def _figures(results: list[Result]) -> dict[str, float]:
    verdicts = [result.verdict for result in results]
    return {
        "cases": len(results),
        **{verdict: round(100 * verdicts.count(verdict) / len(results), 1) for verdict in OUTCOMES},
        "median_ms": round(1000 * statistics.median(result.seconds for result in results), 1),
    }
