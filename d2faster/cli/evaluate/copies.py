"""Top-1 for an index's images, cropped, rotated or scaled onto other backgrounds."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.evaluate.tables import print_table
from d2faster.cli.options import add_every
from d2faster.retrieval.settings import Ranking


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX", type=Path, help="its images' files must still exist")
    parser.add_argument("--backgrounds", required=True, metavar="DIR")
    parser.add_argument("--side", type=float, help="of a background, in sides of the copy (default: 1.5)")
    parser.add_argument("--strangers", metavar="DIR", help="originals that the index lacks, which must get no match")
    parser.add_argument("--distances", type=int, nargs="+", default=[None], metavar="BITS", help="to try for codes")
    add_every(parser)


def run(options: Namespace) -> None:
    from d2faster.evaluation.retrieval import BACKGROUND_SIDE, score_copies
    from d2faster.image_lists import image_paths
    from d2faster.retrieval.index import ImageIndex

    codes = {"codes" if bits is None else f"codes {bits}": Ranking("codes", bits) for bits in options.distances}
    rankings = {"fused": Ranking(), "words": Ranking("words"), **codes}
    strangers = image_paths(options.strangers) if options.strangers else []
    side = BACKGROUND_SIDE if options.side is None else options.side
    with ImageIndex(options.index) as index:
        scores = score_copies(index, image_paths(options.backgrounds), strangers, rankings, options.every, side)
    print_table(scores, options.json)
