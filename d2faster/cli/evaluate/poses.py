"""Relative pose errors between all pairs of a scene's photos."""

from argparse import ArgumentParser, Namespace
from math import comb
from pathlib import Path

from d2faster.cli.evaluate.tables import print_table
from d2faster.cli.options import add_extractor, extractor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="images/NAME.jpg and calibration/calibration_NAME.h5")
    add_extractor(parser)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import poses

    cameras = poses.read_cameras(options.folder)
    errors = tqdm(
        poses.pose_errors(cameras, extractor(options)), total=comb(len(cameras), 2), unit="pair", disable=None
    )
    print_table({"overall": poses.summarize(list(errors))}, options.json)
