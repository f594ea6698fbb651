"""Find a template in screenshots."""

import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.cli.each_image import add_drawing, answer_each
from d2faster.cli.options import add_model
from d2faster.errors import D2FasterError
from d2faster.prefixes import BOX_PREFIX, TEXT_PREFIX

if TYPE_CHECKING:
    from d2faster.geometry import Box
    from d2faster.locating.query.template import Template
    from d2faster.locating.results import Explanation


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if it is on every screen, 1 if it is missing from any, 2 after an error."
    parser.add_argument(
        "template", metavar="TEMPLATE", help="a crop from any device, an openQA needle's .json, or text:WORDS"
    )
    parser.add_argument("screens", metavar="SCREEN", nargs="+", help="the screenshots to search")
    parser.add_argument("--all", action="store_true", help="every instance, in reading order")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each screen")
    parser.add_argument(
        "--or",
        dest="alternatives",
        action="append",
        default=[],
        metavar="TEMPLATE",
        help="or this one; may be repeated",
    )
    for name, purpose in (("--region", "search only here"), ("--hint", "where it was last seen")):
        parser.add_argument(name, type=int, nargs=4, metavar=("X", "Y", "W", "H"), help=purpose)
    relations = parser.add_argument_group("relations", "ANCHOR is a TEMPLATE or box:X,Y,W,H. Repeat for alternatives.")
    for name in ("right-of", "left-of", "above", "below"):
        line = "row" if name.endswith("-of") else "column"
        relations.add_argument(f"--{name}", action="append", metavar="ANCHOR", help=f"the nearest in its {line}")
    relations.add_argument("--inside", action="append", metavar="ANCHOR", help="only within it")
    parser.add_argument("--strict-colors", action="store_true", help="refuse a match in other colours")
    parser.add_argument(
        "--same-state",
        action=BooleanOptionalAction,
        help="refuse a highlighted or dimmed match of a plain template, and the reverse (the default for needles)",
    )
    parser.add_argument("--loose", action="store_true", help="ask only for an overall likeness, for things that move")
    parser.add_argument("--offset", type=float, nargs=2, metavar=("DX", "DY"), help="of the tap, in template pixels")
    parser.add_argument("--click-point", metavar="ID", help="which of a needle's click points to tap")
    parser.add_argument("--explain", action="store_true", help="add a miss's nearest candidate to --json and --draw")
    add_drawing(parser)
    add_model(parser)


def run(options: Namespace) -> int:
    from d2faster.images import save_image
    from d2faster.locating.locator import Locator
    from d2faster.locating.query.options import Options
    from d2faster.locating.query.relations import RELATIONS

    names = [options.template, *options.alternatives]
    templates = [_template(name, options.click_point) for name in names]
    settings = {name: getattr(options, name) for name in Options.__annotations__}
    for relation in filter(settings.get, RELATIONS):
        names += settings[relation]
        settings[relation] = _anchor(settings[relation])
    files = [name for name in names if not name.startswith((TEXT_PREFIX, BOX_PREFIX))]
    needles = [Path(name).with_suffix(".png") for name in files if name.lower().endswith(".json")]
    locator = Locator(options.model, options.device)

    def answer(screen: str, picture: Path | None) -> bool:
        result = locator.explain(templates, screen, every=options.all, **settings)
        print(_as_json(screen, result, options.explain) if options.json else describe(screen, result), flush=True)
        if picture:
            plain = replace(result, rejected=None, missing_anchor=None)
            save_image(picture, result.picture() if options.explain else plain.marked_screen())
        return bool(result.matches)

    # A region can miss one screen and suit the others.
    return answer_each(options.screens, options.draw, [*files, *needles], answer, D2FasterError)


def _template(argument: str, click_point: str | None = None) -> "Template":
    from d2faster.locating.query.template import Template
    from d2faster.locating.query.text import Text

    if argument.startswith(TEXT_PREFIX):
        return Text(argument.removeprefix(TEXT_PREFIX))
    return Template(argument, click_point=click_point)


def _anchor(arguments: list[str]) -> "Box | list[Template]":
    from d2faster.geometry import Box

    if not any(argument.startswith(BOX_PREFIX) for argument in arguments):
        return [_template(argument) for argument in arguments]
    try:
        (only,) = arguments
        return Box(*map(int, only.removeprefix(BOX_PREFIX).split(",")))
    except (TypeError, ValueError) as error:
        raise D2FasterError(f"{' '.join(arguments)}: expected one box:X,Y,W,H, in whole numbers") from error


def describe(screen: str, result: "Explanation") -> str:
    lines = []
    for match in result.matches:
        notes = {
            f"tap {match.target}": match.target != match.center,
            "recolored": match.recolored,
            match.state: match.state != "same",
            "covered": match.covered,
            "ambiguous": match.ambiguous and len(result.matches) == 1,
            f"matched {result.templates[match.template_index].name}": len(result.templates) > 1,
        }
        figures = f"center {match.center}, box {tuple(match.box)}, scale {match.scale:.2f}, score {match.score:.3f}"
        lines.append(", ".join([figures, *filter(notes.get, notes)]))
    return "\n".join(f"{screen}: {line}" for line in lines or [f"not found: {result.reason}"])


def _as_json(screen: str, result: "Explanation", explain: bool) -> str:
    why = {"reason": result.reason, "rejected": result.rejected and asdict(result.rejected)} if explain else {}
    return json.dumps({"screen": screen, "matches": [match.as_dict() for match in result.matches], **why})
