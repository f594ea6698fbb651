"""Find a template in screenshots."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.cli.options import add_model
from d2faster.cli.status import FAILED, FOUND, NOT_FOUND, report
from d2faster.errors import D2FasterError
from d2faster.files import refuse_overwriting

if TYPE_CHECKING:
    from d2faster.locating.match import Match


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if it is on every screen, 1 if it is missing from any, 2 after an error."
    parser.add_argument("template", metavar="TEMPLATE", help="a crop of the region, from any device")
    parser.add_argument("screens", metavar="SCREEN", nargs="+", help="the screenshots to search")
    parser.add_argument("--all", action="store_true", help="every instance, in reading order")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each screen")
    parser.add_argument("--region", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="search only here")
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="save a picture; several are numbered from 1")
    add_model(parser)


def run(options: Namespace) -> int:
    from d2faster.drawing import draw_matches
    from d2faster.images import load_image, save_image
    from d2faster.locating.locator import Locator, load_template

    pictures = _picture_paths(options.draw, options.screens, [options.template, *options.screens])
    template = load_template(options.template, "RGB")
    locator = Locator(options.model, options.device)
    status = FOUND
    for screen, picture in zip(options.screens, pictures, strict=True):
        try:
            if options.all:
                matches = locator.locate_all(template, screen, region=options.region)
            else:
                matches = list(filter(None, [locator.locate(template, screen, region=options.region)]))
            print(_as_json(screen, matches) if options.json else describe(screen, matches), flush=True)
            if picture:
                save_image(picture, draw_matches(load_image(screen, "RGB"), [match.corners for match in matches]))
            status = max(status, FOUND if matches else NOT_FOUND)
        except D2FasterError as error:  # one bad file does not cost the answers for the rest
            report(error)
            status = FAILED
    return status


def describe(screen: str, matches: "list[Match]") -> str:
    lines = [f"center {m.center}, box {tuple(m.box)}, scale {m.scale:.2f}, score {m.score:.3f}" for m in matches]
    return "\n".join(f"{screen}: {line}" for line in lines or ["not found"])


def _as_json(screen: str, matches: "list[Match]") -> str:
    return json.dumps({"screen": screen, "matches": [match.as_dict() for match in matches]})


def _picture_paths(out: Path | None, screens: list[str], inputs: list[str]) -> list[Path] | list[None]:
    if out is None:
        return [None] * len(screens)
    paths = (
        [out] if len(screens) == 1 else [out.parent / f"{out.stem}-{n + 1}{out.suffix}" for n in range(len(screens))]
    )
    for path in paths:
        refuse_overwriting(path, inputs)
    return paths
