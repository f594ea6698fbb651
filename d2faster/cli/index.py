"""Build and search an image library: near-duplicates, and which known screen a capture shows."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from d2faster.cli.each_image import add_drawing, answer_each
from d2faster.cli.options import given_settings
from d2faster.cli.status import FAILED, report
from d2faster.retrieval.settings import Code, Method, Ranking, Settings, Tree

if TYPE_CHECKING:
    from d2faster.retrieval.index import ImageIndex, Result


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, purpose: str, epilog: str | None = None) -> ArgumentParser:
        command = actions.add_parser(name, help=purpose, description=purpose, epilog=epilog)
        command.add_argument("index", metavar="INDEX", type=Path, help="the index's file")
        return command

    add = action("add", "add images, creating the index", "An unreadable image is skipped, with exit status 2.")
    add.add_argument("paths", metavar="PATH", nargs="+", help="images, folders, or .txt lists of images")
    add.add_argument("--labels", action="store_true", help="take each image's class from its folder's name")
    new = add.add_argument_group("for a new index")
    new.add_argument("--features", help="sift (the default), plain-sift, or a model such as screen")
    new.add_argument("--vocabulary", choices=get_args(Tree), help="default: hierarchical")
    new.add_argument("--words", type=int, metavar="N", help="default: it grows with the library")
    new.add_argument("--code", choices=get_args(Code), help="Hamming embedding (the default), or mean thresholds")

    remove = action("remove", "forget images; their files are left alone")
    remove.add_argument("paths", metavar="PATH", nargs="+", help="images or folders")

    query = action("query", "find images", "Exit status: 0 if each has a match, 1 if any has none, 2 after an error.")
    query.add_argument("images", metavar="IMAGE", nargs="+")
    query.add_argument("--top", type=int, default=5, metavar="K", help="default: %(default)s")
    query.add_argument("--nearest", action="store_true", help="list the nearest images even if none matches")
    add_drawing(query)
    query.add_argument("--method", choices=get_args(Method), help="default: fused")
    query.add_argument("--distance", type=int, metavar="BITS", help="the most by which two codes may differ")
    query.add_argument("--penalty", type=float, help=f"on class weights (default: {Ranking.penalty})")
    query.add_argument("--classes", type=int, metavar="K", help=f"to rank again (default: {Ranking.classes})")
    query.add_argument("--histogram-only", action="store_true", help="no colours in the joined vector")
    duplicates = action("duplicates", "group files that are copies of one picture")
    duplicates.add_argument("--similar", action="store_true", help="also other views, and other states of a screen")
    for command in (query, action("info", "count what it holds"), duplicates):
        command.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(options: Namespace) -> int:
    from d2faster.retrieval.index import ImageIndex

    given = given_settings(options, Settings) if options.action == "add" else {}
    with ImageIndex(options.index, Settings(**given) if given else None) as index:
        return ACTIONS[options.action](index, options)


def _add(index: "ImageIndex", options: Namespace) -> int:
    outcome = index.add(options.paths, labels=options.labels, progress=True)
    for error in outcome.unreadable:
        report(error)
    moved = f", moved {outcome.moved}" if outcome.moved else ""
    print(f"added {outcome.added}, unchanged {outcome.unchanged}, unreadable {len(outcome.unreadable)}{moved}")
    return FAILED if outcome.unreadable else 0


def _remove(index: "ImageIndex", options: Namespace) -> int:
    print(f"removed {index.remove(options.paths)}")
    return 0


def _info(index: "ImageIndex", options: Namespace) -> int:
    info = index.info()
    print(json.dumps(info) if options.json else "\n".join(f"{name}: {value}" for name, value in info.items()))
    return 0


def _duplicates(index: "ImageIndex", options: Namespace) -> int:
    groups = [[str(path) for path in group] for group in index.duplicates(similar=options.similar, progress=True)]
    for paths in groups:
        print(json.dumps({"paths": paths}) if options.json else "\n".join(paths) + "\n")
    if not options.json:
        print(f"{len(groups)} groups")
    return 0


def _query(index: "ImageIndex", options: Namespace) -> int:
    from d2faster.drawing import draw_matches, side_by_side
    from d2faster.images import load_image, save_image

    ranking = Ranking(**given_settings(options, Ranking))

    def answer(image: str, picture: Path | None) -> bool:
        pixels = load_image(image, "RGB")
        results = index.query(pixels, top=options.top, nearest=options.nearest, ranking=ranking)
        as_json = json.dumps({"query": image, "results": [result.as_dict() for result in results]})
        print(as_json if options.json else _describe(image, results), flush=True)
        if picture:
            marked = draw_matches(pixels, [result.corners for result in results[:1] if result.corners])
            save_image(picture, side_by_side([marked, *(index.preview(result.path) for result in results)], 400))
        return any(result.verified for result in results)

    return answer_each(options.images, options.draw, [index.path], answer)


def _describe(image: str, results: list["Result"]) -> str:
    lines = [
        f"{'match' if result.verified else 'similar'} {result.score:.3f} {result.path}"
        + (f" ({result.label})" if result.label else "")
        for result in results
    ]
    return "\n".join(f"{image}: {line}" for line in lines or ["no match"])


ACTIONS = {"add": _add, "remove": _remove, "info": _info, "duplicates": _duplicates, "query": _query}
