"""The locator's peak memory at 1440x2880, and its growth over many polls of changing screens. Linux only."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from d2faster import locate
from d2faster.geometry import Box
from d2faster.images import save_image
from d2faster.resampling import cut
from d2faster.synthetic.assets import load_assets
from d2faster.synthetic.cases import random_cases
from d2faster.synthetic.sample import sample_screens

WARM_UP = 500
COMMAND = "from d2faster.cli import main; from benchmarks.memory import megabytes; main(); print(megabytes('VmHWM'))"


def megabytes(field: str = "VmRSS") -> float:
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return round(int(line.split()[1]) / 1024, 1)


def peak() -> str:
    light, dark, widget = sample_screens()
    with tempfile.TemporaryDirectory() as folder:
        save_image(template := Path(folder, "template.png"), light.boxes[widget].crop(light.pixels))
        save_image(screen := Path(folder, "screen.png"), cut(dark.pixels, Box(0, 0, 1440, 2880)))
        return subprocess.check_output([sys.executable, "-c", COMMAND, "locate", template, screen], text=True).split()[
            -1
        ]


def growth(polls: int) -> float:
    rng, start = Random(0), 0.0
    cases = [case for _ in range(12) for case in random_cases(rng, load_assets())]
    for number in range(WARM_UP + polls):
        case = rng.choice(cases)
        locate(case.template, case.screen[rng.randrange(60) :, rng.randrange(20) :])
        start = megabytes() if number == WARM_UP else start
    return megabytes() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polls", type=int, default=10_000)
    print(f"peak of the locate command: {peak()} MB")
    print(f"growth: {growth(parser.parse_args().polls):.1f} MB")
