"""Matches, inliers and VGG similarity between two sensors' images, before and after restyling."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli import restyle
from d2faster.cli.evaluate.tables import print_table
from d2faster.cli.options import add_device


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="docs/cross-modal.md gives its layout")
    parser.add_argument("--no-restyle", action="store_true", help="only the figures before")
    add_device(parser)
    restyle.add_restyler(parser)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import crossmodal

    pairs = tqdm(crossmodal.read_pairs(options.folder), unit="pair", disable=None)
    restyler = None if options.no_restyle else restyle.restyler(options)
    rows = [row for pair in pairs for row in crossmodal.score_pair(pair, restyler, restyle.target(options))]
    if options.json:
        print(json.dumps({"summary": crossmodal.summarize(rows), "pairs": [row._asdict() for row in rows]}))
    else:
        print_table(crossmodal.summarize(rows), as_json=False)
