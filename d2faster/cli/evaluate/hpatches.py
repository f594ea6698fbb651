"""Mean matching accuracy and homography errors on image sequences in HPatches' layout."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.options import add_extractor, extractor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="sequences with images 1 to 6 and H_1_2 to H_1_6")
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="save accuracy against threshold")
    add_extractor(parser)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from d2faster.evaluation import hpatches

    pairs = hpatches.read_pairs(options.folder)
    results = tqdm(hpatches.match_pairs(pairs, extractor(options)), total=len(pairs), unit="pair", disable=None)
    summary = hpatches.summarize(list(results))
    if options.json:
        print(json.dumps({"thresholds": hpatches.THRESHOLDS.tolist(), **summary}))
    else:
        limits = [f"{threshold:2} px" for threshold in hpatches.THRESHOLDS]
        for title, key in (("MMA, %", "mma"), ("Homographies, %", "homography")):
            print(f"{title:15} pairs keypoints matches", *limits)
            for name, group in summary.items():
                counts = f"{group['pairs']:5} {group['keypoints']:9} {group['matches']:7}"
                print(f"{name:15}", counts, *(f"{100 * share:5.1f}" for share in group[key]))
    if options.plot:
        hpatches.plot(summary, options.model, options.plot)
