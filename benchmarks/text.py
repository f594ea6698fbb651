"""How well `read` and `Text` do on a folder of locating cases whose templates show words.

Each template is read, and its words are looked for on the case's screen, so an error of either counts. A match is right
if its target is inside an expected box, since the words may be a small part of a button.
"""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path

from tqdm import tqdm

from d2faster import Box, Text, locate, read
from d2faster.cases import OUTCOMES, Case
from d2faster.evaluation.locating import read_cases
from d2faster.geometry import Array
from d2faster.text import reading


def outcome(case: Case, words: str) -> str:
    if not words:
        return "unread"
    if (match := locate(Text(words), case.screen)) is None:
        return case.judge(None)
    return "right" if any(box.intersection(Box(*match.target, 1, 1)).area for box in case.expected) else "wrong"


def look_up_seconds(screen: Array) -> dict[str, float]:
    def seconds(pixels: Array) -> float:
        start = time.perf_counter()
        locate(Text("Remove"), pixels)
        return time.perf_counter() - start

    reading.lines_of.clear()
    reading.glyphs_of.clear()
    changed = screen.copy()
    changed[0, 0] = ~changed[0, 0]
    return {"a new screen": seconds(screen), "the same again": seconds(screen), "one pixel changed": seconds(changed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skip", nargs="+", default=[], metavar="GROUP", help="where more than the words counts")
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    times: dict[str, list[float]] = defaultdict(list)
    timed_screens = set()
    for listed in tqdm([one for one in read_cases(options.folder) if one.group not in options.skip], disable=None):
        case, start = listed.load(), time.perf_counter()
        words = read(case.template)
        times["reading a template"].append(time.perf_counter() - start)
        if listed.screen not in timed_screens:
            timed_screens.add(listed.screen)
            for name, seconds in look_up_seconds(case.screen).items():
                times[name].append(seconds)
        counts[case.group][outcome(case, words)] += 1
    for group, count in [*sorted(counts.items()), ("all", sum(counts.values(), Counter[str]()))]:
        print(f"{group:12} {count.total():5} cases", *(f"{count[name]:5} {name}" for name in (*OUTCOMES, "unread")))
    for name, values in times.items():
        print(f"{name:20} median {1000 * statistics.median(values):6.0f} ms, longest {1000 * max(values):6.0f} ms")


if __name__ == "__main__":
    main()
