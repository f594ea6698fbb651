"""Right, missed and wrong answers on labelled locating cases."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.cli.options import add_every, add_extractor, extractor
from d2faster.errors import D2FasterError
from d2faster.models.header import DEFAULT_MODEL

if TYPE_CHECKING:
    from d2faster.evaluation.locating import Method


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a folder with a cases.jsonl")
    parser.add_argument(
        "--method",
        choices=["locator", "keypoints", "template"],
        default="locator",
        help="ours (the default), the paper's mutual matches and one fit, or multi-scale template matching",
    )
    parser.add_argument("--estimator", choices=["magsac", "degensac"], default="magsac", help="for keypoints")
    parser.add_argument("--present", action="store_true", help="only the cases whose template is on the screen")
    add_every(parser)
    add_extractor(parser, DEFAULT_MODEL)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.cases import OUTCOMES
    from d2faster.evaluation import locating

    cases = [case for case in locating.read_cases(options.folder) if case.expected or not options.present]
    if not cases:
        raise D2FasterError("--present leaves no cases")
    method = _method(options)
    outcomes = [locating.run_case(method, case) for case in tqdm(cases[:: options.every], unit="case", disable=None)]
    summary = locating.summarize(outcomes)
    if options.json:
        print(json.dumps(summary))
        return
    for failure in summary["failures"]:
        print(f"{failure['verdict']}: {failure['id']}", f"at {tuple(failure['found'])}" if failure["found"] else "")
    print(f"{'':12} cases  right % missed %  wrong % median ms")
    for name, group in [*summary["groups"].items(), ("all", summary)]:
        shares = (f"{group[verdict]:8.1f}" for verdict in OUTCOMES)
        print(f"{name:12} {group['cases']:5}", *shares, f"{group['median_ms']:9.1f}")


def _method(options: Namespace) -> "Method":
    from d2faster.evaluation import methods
    from d2faster.locating.locator import Locator

    if options.method == "locator":
        return methods.by_locator(Locator(options.model, options.device))
    if options.method == "keypoints":
        return methods.by_keypoints(extractor(options), options.estimator)
    return methods.by_correlation
