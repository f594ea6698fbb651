"""The peers at their usual settings. Run this in .peers, where it compares the locators on labelled cases."""

import argparse
import logging
import statistics
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from d2faster import Box, Locator
from d2faster.cases import Case
from d2faster.evaluation.locating import ListedCase, Method, read_cases, run_case, summarize
from d2faster.evaluation.methods import by_locator


def airtest(recorded_on: tuple[int, int], box: Box) -> Method:
    """Its default strategies, with what its recorder stores of the source screen."""
    from airtest.core.cv import Template

    logging.getLogger("airtest").setLevel(logging.ERROR)
    position = (np.array(box.center) - np.array(recorded_on) / 2) / recorded_on[0]

    def locate(case: Case) -> Box | None:
        recorded = Template("unused", record_pos=tuple(position), resolution=recorded_on)
        recorded._imread = lambda: cv2.cvtColor(case.template[..., :3], cv2.COLOR_RGB2BGR)
        found = recorded._cv_match(cv2.cvtColor(case.screen, cv2.COLOR_RGB2BGR))
        return Box.around(np.array(found["rectangle"]) - 0.5) if found else None

    return locate


def pyscreeze(case: Case) -> Box | None:
    import pyscreeze as peer

    try:
        return Box(*peer.locate(case.template[..., :3], case.screen, confidence=0.9))
    except (peer.ImageNotFoundException, ValueError):  # the second is for a template larger than the screen
        return None


def _airtest_for(case: ListedCase) -> Method:
    with Image.open(case.source) as source:
        return airtest(source.size, case.box or Box(0, 0, *source.size))


def _after_a_look(locator: Locator, listed: ListedCase) -> Method:
    """Ours, having seen the same screen with another digit on its clock."""
    case = listed.load()
    locator.forget()
    locator.locate(case.template, cv2.putText(case.screen.copy(), "8", (40, 30), cv2.FONT_HERSHEY_PLAIN, 1, (128,) * 3))
    return lambda case: match.box if (match := locator.locate(case.template, case.screen)) else None


def compare(cases: list[ListedCase], further: bool) -> None:
    locator = Locator()
    makers: dict[str, Callable[[ListedCase], Method]] = {
        "d2faster": lambda case: _after_a_look(locator, case) if further else by_locator(locator),
        "PyScreeze": lambda _: pyscreeze,
        "Airtest": _airtest_for,
    }
    # They take turns, so that a slow minute on the machine costs each alike.
    by_case = [[run_case(make(case), case) for make in makers.values()] for case in cases]
    for name, outcomes in zip(makers, map(list, zip(*by_case, strict=True)), strict=True):
        figures = summarize(outcomes)
        slow = 1000 * statistics.quantiles([outcome.seconds for outcome in outcomes], n=20)[-1]
        print(f"{name:10}", *(f"{key} {figures[key]}" for key in ("right", "wrong", "median_ms")), f"p95_ms {slow:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with a cases.jsonl")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--groups", nargs="+", help="by default, all")
    parser.add_argument("--further", action="store_true", help="time a second look, after a few pixels have changed")
    options = parser.parse_args()
    chosen = [case for case in read_cases(options.folder) if not options.groups or case.group in options.groups]
    compare(chosen[:: options.every], options.further)
