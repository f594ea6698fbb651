"""Cut the originals, backgrounds and strangers that `d2faster evaluate copies` needs, and screens to name."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from random import Random

import cv2
import numpy as np
from tqdm import tqdm

from d2faster.geometry import Array
from d2faster.images import image_files, load_image, save_image
from d2faster.synthetic.assets import Assets, load_assets
from d2faster.synthetic.cases import PHONES
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.layout import random_page
from d2faster.synthetic.painting import paint

BACKGROUNDS = 76


def cutout(rng: Random, pixels: Array) -> Array:
    """The middle of an image, with a rounded, uneven outline on transparency."""
    height, width = pixels.shape[:2]
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = np.array([rng.uniform(0.42, 0.58) for _ in angles])[:, None]
    outline = (0.5 + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)) * (width, height)
    return np.dstack([pixels, cv2.fillPoly(np.zeros((height, width), np.uint8), [outline.astype(np.int32)], 255)])


def screen_parts(rng: Random, assets: Assets, count: int) -> Iterator[Array]:
    for _ in range(count):
        device = Device(320, rng.uniform(1, 1.5), random_theme(rng, rng.random() < 0.3))
        yield paint(random_page(rng, assets, 320, 240), device, assets).pixels


def write_copies(photos: list[Path], assets: Assets, count: int, out: Path) -> None:
    """The photos are split in their order, so that views of one object stay on one side."""
    rng, strangers = Random(0), len(photos) // 40 * 4
    own, others = photos[: -BACKGROUNDS - strangers][: count // 2], photos[-BACKGROUNDS - strangers : -BACKGROUNDS]
    for folder, chosen, screens in (("originals", own, count - len(own)), ("strangers", others, len(others))):
        for number, path in enumerate(tqdm(chosen, folder)):
            save_image(out / folder / f"photo-{number}.png", cutout(rng, load_image(path, "RGB")))
        for number, pixels in enumerate(screen_parts(rng, assets, screens)):
            save_image(out / folder / f"screen-{number}.png", cutout(rng, pixels))
    (out / "backgrounds").mkdir(exist_ok=True)
    for path in photos[-BACKGROUNDS:]:
        shutil.copyfile(path, out / "backgrounds" / path.name)


def write_screens(assets: Assets, count: int, out: Path) -> None:
    """Each page on one phone for the library, and on another, in the opposite theme, as the query."""
    for number in tqdm(range(count), "screens"):
        rng = Random(number)
        page, dark = random_page(rng, assets, 360, 720), rng.random() < 0.3
        for folder, (width, density) in zip(("known", "captures"), rng.sample(PHONES[:7], 2), strict=True):
            pixels = paint(page, Device(width, density, random_theme(rng, dark := not dark)), assets).pixels
            save_image(out / folder / f"screen-{number}" / "screen.jpg", pixels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of a few hundred or more")
    parser.add_argument("out", type=Path)
    parser.add_argument("--originals", type=int, default=1500)
    parser.add_argument("--screens", type=int, default=500)
    parser.add_argument("--assets", type=Path, default=Path("data/assets"))
    options = parser.parse_args()
    write_copies(image_files(options.photos), load_assets(options.assets), options.originals, options.out)
    write_screens(load_assets(options.assets), options.screens, options.out)
