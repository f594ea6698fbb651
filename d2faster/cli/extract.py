"""Write the keypoints and descriptors of images to feature files."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from d2faster.cli.options import add_extractor, extractor
from d2faster.cli.status import FAILED, report


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Run it again to go on after an interruption. An unreadable image is skipped, with exit status 2."
    parser.add_argument("inputs", metavar="PATH", nargs="+", type=Path, help="images, folders, or .txt lists of images")
    parser.add_argument("--format", choices=["npz", "mat", "hloc"], help="default: npz, or hloc for --out FILE.h5")
    parser.add_argument("--out", type=Path, help="a folder, or hloc's file (default: IMAGE.d2-net beside each image)")
    parser.add_argument("--root", type=Path, metavar="DIR", help="where the lists' paths and the images' names start")
    parser.add_argument("--overwrite", action="store_true", help="replace features from other settings or images")
    add_extractor(parser)


def run(options: Namespace) -> int:
    from tqdm import tqdm

    from d2faster.features.extraction import extract_to_files
    from d2faster.image_lists import named_images

    images = named_images(options.inputs, options.root)
    file_format = options.format or (
        "hloc" if options.out and options.out.suffix.lower() in (".h5", ".hdf5") else "npz"
    )
    outcomes = extract_to_files(images, extractor(options), file_format, options.out, options.overwrite)
    counts: Counter[bool | None] = Counter()
    for outcome in tqdm(outcomes, total=len(images), unit="image", disable=None):
        if isinstance(outcome, Exception):
            with tqdm.external_write_mode():
                report(outcome)
        counts[outcome if isinstance(outcome, bool) else None] += 1
    print(f"extracted {counts[True]}, already done {counts[False]}, unreadable {counts[None]}")
    return FAILED if counts[None] else 0
