"""Counts the right, missed and wrong homographies of `match` at its default settings."""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

import cv2

from d2faster import match
from d2faster.evaluation.hpatches import corner_error, read_pairs
from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.images import image_files, load_image

RIGHT_WITHIN = 5  # pixels, at the corners
Case = tuple[str, Array, Array, Array | None]  # a name, two images and the true homography


def sequences(folder: Path) -> Iterator[Case]:
    for first, second, truth in read_pairs(folder):
        yield f"{second.parent.name}/{second.name}", load_image(first, "RGB"), load_image(second, "RGB"), truth


def turned(files: list[Path]) -> Iterator[Case]:
    for path, degrees in zip(files, cycle([180, 45, 90])):
        image = load_image(path, "RGB")
        area = Box.around(transform_points(rotation(degrees), bounds(image).corners))
        truth = translation(-area.x, -area.y) @ rotation(degrees)
        yield f"{path.name} at {degrees}", image, cv2.warpPerspective(image, truth, area[2:]), truth


def mirrored(files: list[Path]) -> Iterator[Case]:
    """No camera sees one so, but rows and symmetric letters still agree."""
    for path in files:
        image = load_image(path, "RGB")
        yield f"{path.name} mirrored", image, cv2.flip(image, 1), None


def unrelated(files: list[Path], others: list[Path]) -> Iterator[Case]:
    for path, other in zip(files, others, strict=False):
        yield f"{path.name} and {other.name}", load_image(path, "RGB"), load_image(other, "RGB"), None


def report(title: str, cases: Iterator[Case]) -> None:
    counts = Counter(right=0, missed=0, wrong=0)
    for name, first, second, truth in cases:
        matrix = match(first, second).matrix
        if matrix is None:
            counts["right" if truth is None else "missed"] += 1
        elif truth is None:
            counts["wrong"] += 1
            print(f"wrong: {name}")
        else:
            error = corner_error(matrix, truth, bounds(first)[2:])
            counts["right" if error <= RIGHT_WITHIN else "wrong"] += 1
            if error > RIGHT_WITHIN:
                print(f"wrong: {name}, by {error:.1f} px")
    print(f"{title}:", ", ".join(f"{count} {verdict}" for verdict, count in counts.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=Path, metavar="DIR", help="in HPatches' layout")
    parser.add_argument("--turned", type=Path, nargs="+", default=[], metavar="DIR", help="images to turn")
    parser.add_argument("--mirrored", type=Path, metavar="DIR", help="screenshots to mirror")
    parser.add_argument("--unrelated", type=Path, nargs=2, metavar="DIR", help="folders that share nothing")
    parser.add_argument("--count", type=int, default=30, help="images from each folder (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def sample(folder: Path) -> list[Path]:
        files = image_files(folder)
        return Random(options.seed).sample(files, min(options.count, len(files)))

    if options.sequences:
        report("sequences", sequences(options.sequences))
    for folder in options.turned:
        report(f"{folder}, turned", turned(sample(folder)))
    if options.mirrored:
        report("mirrored", mirrored(sample(options.mirrored)))
    if options.unrelated:
        report("unrelated", unrelated(*map(sample, options.unrelated)))


if __name__ == "__main__":
    main()
