"""Pastes crops into photos at random sizes, and counts what a HOG detector finds and what it invents."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random

from d2faster import HogDetector
from d2faster.geometry import Array, Box, bounds
from d2faster.hog.examples import load_positive
from d2faster.image_lists import image_paths
from d2faster.images import load_image
from d2faster.resampling import resize

SIZE = 640, 480
MAX_ZOOM = 2.5
MIN_IOU = 0.5


def scenes(positives: list[Path], photos: list[Path], margin: int, seed: int) -> Iterator[tuple[Array, list[Box]]]:
    """Each photo gets one crop in its left half and one in its right."""
    rng = Random(seed)
    crops = rng.sample(positives, len(positives))
    for pair in zip(crops[::2], crops[1::2], strict=False):
        photo, boxes = resize(load_image(rng.choice(photos), "RGB"), SIZE).copy(), []
        half = photo.shape[1] // 2
        for left, path in zip((0, half), pair, strict=True):
            crop = load_positive(path, 0)
            zoom = min(MAX_ZOOM ** rng.random(), half / crop.shape[1], len(photo) / len(crop))
            width, height = (int(zoom * side) for side in bounds(crop)[2:])
            box = Box(left + rng.randint(0, half - width), rng.randint(0, len(photo) - height), width, height)
            box.crop(photo)[:] = resize(crop, (width, height))
            boxes.append(box.padded(-round(zoom * margin)))
        yield photo, boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("--positives", type=Path, nargs="+", required=True)
    parser.add_argument("--photos", type=Path, nargs="+", required=True, help="without the thing, and not trained on")
    parser.add_argument("--margin", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    detector, found, wanted, false, count = HogDetector.load(options.detector), 0, 0, 0, 0
    for photo, boxes in scenes(
        image_paths(options.positives), image_paths(options.photos), options.margin, options.seed
    ):
        detections = detector.detect(photo)
        hits = sum(any(one.box.iou(box) >= MIN_IOU for one in detections) for box in boxes)
        found, wanted, false, count = found + hits, wanted + len(boxes), false + len(detections) - hits, count + 1
    print(f"found {found / wanted:.1%} of {wanted}, with {false / count:.2f} false boxes an image")


if __name__ == "__main__":
    main()
