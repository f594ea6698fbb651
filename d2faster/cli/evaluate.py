"""Score a model: matching accuracy on HPatches, or locating accuracy on labelled cases."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.cli.options import add_extractor, extractor
from d2faster.errors import D2FasterError, needs_extra

if TYPE_CHECKING:
    from d2faster.evaluation.locating import Method


def add_arguments(parser: ArgumentParser) -> None:
    protocols = parser.add_subparsers(required=True, dest="protocol", metavar="PROTOCOL")
    hpatches = protocols.add_parser("hpatches", help="mean matching accuracy on image sequences")
    hpatches.add_argument("folder", metavar="DIR", type=Path, help="sequences with images 1 to 6 and H_1_2 to H_1_6")
    hpatches.add_argument("--plot", type=Path, metavar="OUT.png", help="save accuracy against threshold")

    locate = protocols.add_parser("locate", help="right, missed and wrong answers on labelled cases")
    locate.add_argument("folder", metavar="DIR", type=Path, help="a folder with a cases.jsonl")
    locate.add_argument(
        "--method",
        choices=["locator", "keypoints", "template"],
        default="locator",
        help="ours (the default), the paper's mutual matches and one fit, or multi-scale template matching",
    )
    locate.add_argument("--estimator", choices=["magsac", "degensac"], default="magsac", help="for keypoints")
    locate.add_argument("--present", action="store_true", help="only the cases whose template is on the screen")
    locate.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth case")
    for protocol in (hpatches, locate):
        protocol.add_argument("--json", action="store_true", help="print one JSON object")
        add_extractor(protocol)


def run(options: Namespace) -> int:
    (_hpatches if options.protocol == "hpatches" else _locate)(options)
    return 0


def _hpatches(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import hpatches

    pairs = hpatches.read_pairs(options.folder)
    results = tqdm(hpatches.match_pairs(pairs, extractor(options)), total=len(pairs), unit="pair", disable=None)
    summary = hpatches.summarize(list(results))
    if options.json:
        print(json.dumps({"thresholds": hpatches.THRESHOLDS.tolist(), **summary}))
    else:
        print(f"{'MMA, %':12} pairs keypoints matches", *(f"{threshold:2} px" for threshold in hpatches.THRESHOLDS))
        for name, group in summary.items():
            counts = f"{group['pairs']:5} {group['keypoints']:9} {group['matches']:7}"
            print(f"{name:12}", counts, *(f"{100 * share:5.1f}" for share in group["mma"]))
    if options.plot:
        with needs_extra("torch", "Plotting"):
            hpatches.plot(summary, options.model, options.plot)


def _locate(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import locating

    cases = [case for case in locating.read_cases(options.folder) if case.expected or not options.present]
    if options.every < 1 or not cases:
        raise D2FasterError("--every and --present leave no cases")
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
        shares = (f"{group[verdict]:8.1f}" for verdict in locating.VERDICTS)
        print(f"{name:12} {group['cases']:5}", *shares, f"{group['median_ms']:9.1f}")


def _method(options: Namespace) -> "Method":
    from d2faster.evaluation import methods
    from d2faster.locating.locator import Locator

    if options.method == "locator":
        return methods.by_locator(Locator(options.model, options.device))
    if options.method == "keypoints":
        return methods.by_keypoints(extractor(options), options.estimator)
    return methods.by_correlation
