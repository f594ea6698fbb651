"""A HOG detector's miss rate against its false positives per window."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.hog import add_examples


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path)
    add_examples(parser)
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="save the curve")


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import hog
    from d2faster.hog.detector import HogDetector
    from d2faster.image_lists import image_paths

    negatives = tqdm(image_paths(options.negatives), unit="image", disable=None)
    curve = hog.miss_rates(HogDetector.load(options.model), image_paths(options.positives), negatives, options.margin)
    if options.json:
        print(json.dumps(curve))
    else:
        print(f"{curve['positives']} positives, {curve['windows']} negative windows\n   FPPW  missed %")
        for rate, missed in zip(curve["fppw"], curve["miss_rate"], strict=True):
            print(f"{rate:7.1e} {100 * missed:9.1f}")
    if options.plot:
        hog.plot(curve, options.model.name, options.plot)
