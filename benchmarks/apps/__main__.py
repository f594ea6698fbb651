"""Write labelled locating cases from real programs, for `d2faster evaluate locate`."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image
from tqdm import tqdm

from benchmarks.apps.cases import Capture, cases
from benchmarks.apps.desktop import desktop_screens
from benchmarks.apps.web import APPS, web_screens
from d2faster.evaluation.locating import CASES_FILE
from d2faster.files import write_atomically
from d2faster.geometry import Box
from d2faster.resampling import rescale
from d2faster.synthetic.capture import Capture as Losses

COUNTS = {"device": 14, "theme": 10, "degraded": 6, "font": 8, "state": 4, "lookalike": 16, "absent": 8}
TIMES = {"training": 4, "unseen": 1}


def streamed(rng: Random, capture: Capture) -> Capture:
    """As a device farm's video shows it."""
    factor = max(rng.uniform(0.45, 0.8), 1 / capture.density)
    pixels = Losses(jpeg_quality=rng.randint(35, 70)).apply(rescale(capture.pixels, factor)[0])
    widgets = [one._replace(box=Box(*(round(factor * value) for value in one.box))) for one in capture.widgets]
    return replace(
        capture, name=f"{capture.name}-jpeg", pixels=pixels, density=capture.density * factor, widgets=widgets
    )


def all_cases(split: str, out: Path) -> Iterator[dict[str, Any]]:
    previous: dict[str, Capture] = {}
    for app, captures in tqdm(chain(web_screens(split, out / "packages"), desktop_screens(split)), unit="screen"):
        rng = Random(captures["source"].name)
        captures["degraded"] = streamed(rng, captures["device"])
        for capture in captures.values():
            Image.fromarray(capture.pixels).save(out / capture.file, compress_level=1)
        source = captures.pop("source")
        if app in previous:
            captures["absent"] = previous[app]
        previous[app] = captures["device"]
        if app == "desktop":  # a button's name does not say which icon it shows, so only words are known to be absent
            words = replace(source, widgets=[widget for widget in source.widgets if widget.kind == "text"])
            if other := captures.pop("absent", None):
                yield from cases(rng, words, other, "absent", TIMES[split] * COUNTS["absent"])
        for group, screen in captures.items():
            count = TIMES[split] * COUNTS[group] * (2 if app == "desktop" else 1)
            yield from cases(rng, source, screen, group, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=list(APPS), help="the shipped model learns from the training apps only")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    (options.out / "images").mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(case) + "\n" for case in all_cases(options.split, options.out)]
    write_atomically(options.out / CASES_FILE, "".join(lines).encode())
    print(f"{len(lines)} cases in {options.out}")


main()
