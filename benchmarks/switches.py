"""Train a HOG detector for any toggle switch on drawn screens, and report its average precision on others."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from tqdm import tqdm

from d2faster import HogDetector, train_hog
from d2faster.geometry import Array, Box, bounds
from d2faster.hog.settings import HogSettings
from d2faster.images import save_image
from d2faster.synthetic.assets import Assets, load_assets
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.layout import random_page
from d2faster.synthetic.page import Icon, Page
from d2faster.synthetic.painting import paint

MARGIN = 0.3  # of a switch's height, around it
MIN_IOU = 0.5


def is_switch(assets: Assets, shape: object) -> bool:
    return isinstance(shape, Icon) and shape.icons is assets.controls and shape.index % 6 >= 4


def screen(seed: str, assets: Assets, switches: int) -> tuple[Array, list[Box]]:
    """A random page on which up to this many icons that have room around them have become switches."""
    rng = Random(seed)
    page = random_page(rng, assets, 360, 640)
    device = Device(360, rng.uniform(1.5, 2.5), random_theme(rng, dark=rng.random() < 0.4))
    page.shapes = [replace(s, index=0) if isinstance(s, Icon) and is_switch(assets, s) else s for s in page.shapes]
    pixels, boxes = paint(page, device, assets)
    parts = {n: boxes[n] for n, widget in enumerate(page.widgets) if len(widget.shapes) == 1}
    changed: list[int] = []
    for number in rng.sample(list(parts), len(parts)):
        size, (x, y) = rng.uniform(30, 52), parts[number].center
        room = Box(x, y, 0, 0).padded(round(0.55 * size * device.density))
        crowded = any(room.intersection(box).area for other, box in parts.items() if other != number)
        fits = not crowded and room.intersection(bounds(pixels)) == room
        if len(changed) < switches and fits and _make_switch(rng, assets, page, number, size):
            parts[number] = room
            changed.append(number)
    pixels, boxes = paint(page, device, assets)
    return pixels, [_around_switch(boxes[number]).intersection(bounds(pixels)) for number in changed]


def _make_switch(rng: Random, assets: Assets, page: Page, widget: int, size: float) -> bool:
    (index,) = page.widgets[widget].shapes
    if isinstance(icon := page.shapes[index], Icon):
        style = 6 * rng.randrange(len(assets.controls) // 6) + rng.choice([4, 5])
        page.shapes[index] = replace(icon, icons=assets.controls, index=style, size=size)
    return isinstance(icon, Icon)


def _around_switch(box: Box) -> Box:
    height = round(box.width * 4 / 7)
    return Box(box.x, box.center[1] - height // 2, box.width, height).padded(round(MARGIN * height))


def trained(assets: Assets, screens: int, settings: HogSettings) -> HogDetector:
    with tempfile.TemporaryDirectory() as folder:
        for number in tqdm(range(screens), "Drawing", disable=None):
            pixels, boxes = screen(f"training {number}", assets, 4 * (number % 3 > 0))
            for index, box in enumerate(boxes):
                save_image(Path(folder, "positives", f"{number}-{index}.png"), box.crop(pixels))
            if not boxes:
                save_image(Path(folder, "negatives", f"{number}.png"), pixels)
        return train_hog(Path(folder, "positives"), Path(folder, "negatives"), settings=settings, progress=True)


def report(detector: HogDetector, assets: Assets, screens: int) -> str:
    found, total = [], 0
    for number in tqdm(range(screens), "Detecting", disable=None):
        pixels, boxes = screen(f"unseen {number}", assets, 4)
        total += len(boxes)
        for detection in detector.detect(pixels, threshold=-1):
            hit = next((box for box in boxes if box.iou(detection.box) >= MIN_IOU), None)
            boxes = [box for box in boxes if box is not hit]
            found.append((detection.score, hit is not None))
    scores, hits = np.array(sorted(found, reverse=True)).T
    average = (hits * np.cumsum(hits) / np.arange(1, len(hits) + 1)).sum() / total
    shown = hits[scores > 0]
    at_zero = f"precision {shown.mean():.3f}, recall {shown.sum() / total:.3f}"
    return f"{total} switches: average precision {average:.3f}; at the default threshold, {at_zero}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screens", type=int, default=90, help="for training, and as many again for testing")
    parser.add_argument("--no-texture", dest="texture", action="store_false")
    parser.add_argument("--assets", type=Path, default=Path("data/assets"))
    options = parser.parse_args()
    loaded = load_assets(options.assets)
    print(report(trained(loaded, options.screens, HogSettings(texture=options.texture)), loaded, options.screens))
