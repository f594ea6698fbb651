"""Hand-laid pages for tests. A widget's index is its position in `page_of`."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
import pytest

from d2faster.synthetic.assets import load_assets
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.page import Guide, Icon, Page, Panel, Text, Widget
from d2faster.synthetic.painting import paint

ASSETS = load_assets()
FONT = ASSETS.fonts["latin"][0]
ICONS = ASSETS.icon_sets[0]
LEFT, MIDDLE, RIGHT = Guide(0, 16), Guide(0.5), Guide(1, -16)


def label(text, y, x=16, size=15):
    return [Text(text, FONT, size, Guide(0, x), y)]


def icon(index, x, y, size=24, icons=ICONS):
    return [Icon(icons, index, size, Guide(0, x), y)]


def button(text, y, left=LEFT, right=RIGHT):
    caption = Text(text, FONT, 15, left.towards(right, 0.5), y, "on_accent0", 0.5)
    return [Panel(left, right, y - 20, y + 20, "accent0", None, 6), caption]


def row(text, y, value="On"):
    panel = Panel(LEFT, RIGHT, y - 22, y + 22, "surface", "line", 3)
    return [panel, *icon(7, 38, y, 20), *label(text, y, 64), Text(value, FONT, 15, RIGHT.moved(-12), y, align=1)]


def page_of(*widgets, height=640):
    page = Page(height)
    for shapes in widgets:
        page.widgets.append(Widget("any", range(len(page.shapes), len(page.shapes) + len(shapes))))
        page.shapes.extend(shapes)
    return page


@dataclass
class Shot:
    pixels: np.ndarray
    boxes: list
    density: float

    def box(self, index):
        return self.boxes[index].padded(round(3 * self.density))

    def crop(self, index):
        return self.box(index).crop(self.pixels).copy()


def shoot(page, density=2, width=360, dark=False, **options):
    device = Device(width, density, random_theme(Random(5 + dark), dark), **options)
    return Shot(*paint(page, device, ASSETS), density)


def as_tensor(pixels):
    return pytest.importorskip("torch").tensor(pixels).permute(2, 0, 1)[None].contiguous() / 255


def painting(seed, height=240, width=320):
    """Overlapping shapes with no blank areas, and so no ties."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((height, width, 3), np.uint8)
    for _ in range(height * width // 150):
        corners = rng.integers(0, (width, height)) + rng.integers(-18, 18, (4, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], rng.integers(0, 250, 3).tolist(), cv2.LINE_AA)
    return picture + rng.integers(0, 5, picture.shape, np.uint8)


def assert_at(match, box, least_iou=0.8):
    assert match is not None
    assert match.box.iou(box) >= least_iou, (match.box, box)
