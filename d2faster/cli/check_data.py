"""List what a MegaDepth download lacks for training."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if it is complete, 1 if files are missing or nothing can be trained on."
    parser.add_argument("root", metavar="DIR", type=Path)
    parser.add_argument("--index", type=Path, metavar="DIR", help="the scene indexes, if not in their usual place")
    parser.add_argument(
        "--overlap", type=float, nargs=2, default=(0.3, 1), metavar=("MIN", "MAX"), help="default: 0.3 1"
    )


def run(options: Namespace) -> int:
    from d2faster.training.megadepth.scenes import HELD_OUT_SCENES, survey

    found = survey(options.root, options.index, options.overlap)
    for line in (*found.missing, *(f"{path}: no pair has such an overlap" for path in found.without_pairs)):
        print(line)
    training = [scene for scene in found.scenes if scene.name not in HELD_OUT_SCENES]
    held_out = [scene for scene in found.scenes if scene.name in HELD_OUT_SCENES]
    for purpose, scenes in (("to train on", training), ("held out", held_out)):
        pairs = sum(len(scene.pairs) for scene in scenes)
        print(f"{purpose}: {len({scene.name for scene in scenes})} scenes, {pairs} pairs")
    print(f"missing or unreadable: {len(found.missing)} files")
    return int(bool(found.missing or not training))
