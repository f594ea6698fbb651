"""How many of the top four are in the query's class, for each image of a labelled index."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.evaluate.tables import print_table
from d2faster.cli.options import add_every
from d2faster.retrieval.settings import Method, Ranking

UNWEIGHTED: tuple[Method, ...] = "fused", "words", "codes", "cosine"
WEIGHTED: tuple[Method, ...] = "euclidean", "arc"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX", type=Path)
    parser.add_argument("--penalties", type=float, nargs="+", default=[0.3, 1, 3, 10], help="default: 0.3 1 3 10")
    parser.add_argument("--histogram-only", action="store_true", help="no colours in the joined vector")
    add_every(parser)


def run(options: Namespace) -> None:
    from d2faster.evaluation.retrieval import score_classes
    from d2faster.retrieval.index import ImageIndex

    rankings: dict[str, Ranking] = {
        method: Ranking(method, histogram_only=options.histogram_only) for method in UNWEIGHTED
    }
    for method in WEIGHTED:
        for penalty in options.penalties:
            rankings[f"{method} {penalty:g}"] = Ranking(method, penalty=penalty, histogram_only=options.histogram_only)
    with ImageIndex(options.index) as index:
        print_table(score_classes(index, rankings, options.every), options.json)
