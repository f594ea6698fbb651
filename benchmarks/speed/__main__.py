"""Print a Markdown table of times. Run it from the checkout, with nothing else running."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path
from random import Random

from benchmarks.speed.rows import HEADING, Bench

PARTS = {
    "lookups": "locating",
    "live": "live",
    **dict.fromkeys(["features", "index", "hog", "restyle"], "methods"),
    **dict.fromkeys(["vgg", "export", "training"], "networks"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
parser.add_argument("--seed", type=int, default=0, help="another gives other inputs")
parser.add_argument("--assets", type=Path, default=Path("data/assets"))
parser.add_argument("--detector", type=Path, help="a HOG detector for 64x128 pedestrians, as OpenCV's is")
options = parser.parse_args()
print(HEADING)
for part in options.only:
    with tempfile.TemporaryDirectory() as folder:
        run = getattr(import_module(f"benchmarks.speed.{PARTS[part]}"), part)
        run(Bench(Path(folder), options.assets, Random(options.seed), options.detector))
