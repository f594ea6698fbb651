"""Whole look-ups with known answers: a template from one device, and a screen from another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from random import Random

from d2faster.cases import Case
from d2faster.geometry import Array, Box, bounds, scaling, transform_points
from d2faster.resampling import rescale
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.capture import Capture, photograph
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.layout import random_page
from d2faster.synthetic.page import Icon, Page, Panel, Text, Widget
from d2faster.synthetic.painting import paint

CHANGES = {"device": 4, "theme": 3, "stream": 2, "fonts": 3, "photo": 1}
PHONES = [(360, 2), (360, 3), (360, 4), (393, 2.75), (411, 2.625), (411, 3.5), (430, 3), (445, 1), (540, 2)]
DESKTOPS = [(1024, 1), (1024, 1), (1024, 1), (1280, 1), (1280, 1.5), (960, 2), (1100, 1.25)]


def random_cases(rng: Random, assets: Assets, count: int = 8) -> Iterator[Case]:
    """About `count` look-ups on one screen, on which some widgets are look-alikes and some are missing."""
    change = rng.choices(list(CHANGES), list(CHANGES.values()))[0]
    source, target = _devices(rng, change)
    width = min(source.width, target.width)
    page = random_page(rng, assets, width, width * (1.9 if width < 600 else 0.68))
    shown = page.with_look_alikes(rng, 0.18)
    screen, boxes = paint(shown, target, assets)
    visible = bounds(screen)
    screen, to_capture = _capture(rng, screen, change, target.density)
    elsewhere = random_page(rng, assets, width, 300)
    for origin, wanted in ((page, count - count // 4), (elsewhere, count // 4)):
        pixels, origin_boxes = paint(origin, source, assets)
        for index in rng.sample(range(len(origin.widgets)), min(wanted, len(origin.widgets))):
            widget = origin.widgets[index]
            margin = 0 if widget.kind in ("row", "card") else rng.uniform(1.5, 5)
            crop = origin_boxes[index].padded(round(margin * source.density))
            twins = [i for i, other in enumerate(shown.widgets) if shown.content(other) == origin.content(widget)]
            present = origin is page and index in twins
            if crop.intersection(bounds(pixels)) != crop or _disputable(origin, widget, shown):
                continue
            found = [boxes[i].padded(round(margin * target.density)) for i in sorted(twins, key=lambda i: i != index)]
            if present and found[0].intersection(visible) != found[0]:
                continue
            expected = [Box.around(transform_points(to_capture, box.corners)) for box in found]
            group = change if present else "look-alike" if origin is page else "absent"
            yield Case(crop.crop(pixels).copy(), screen, expected, group)


def _devices(rng: Random, change: str) -> tuple[Device, Device]:
    family = PHONES if rng.random() < (0.3 if change == "fonts" else 0.7) else DESKTOPS
    dark = rng.random() < 0.3
    theme = random_theme(rng, dark)
    source, target = (
        Device(*rng.choice(family), theme, hinting=rng.random() < 0.6, seed=rng.getrandbits(32)) for _ in range(2)
    )
    if change == "theme" or rng.random() < 0.2:
        target = replace(target, theme=random_theme(rng, dark != (rng.random() < 0.75)))
    if change == "fonts":
        target = replace(target, other_fonts=True, restyled=rng.random() < 0.6)
    if change in ("stream", "photo"):
        target = replace(target, density=max(target.density, 2 if family is PHONES else 1.5))
    return source, target


def _capture(rng: Random, screen: Array, change: str, density: float) -> tuple[Array, Array]:
    if change == "stream":
        screen, matrix = rescale(screen, rng.uniform(max(0.45, 1 / density), 0.8))
        return Capture(jpeg_quality=rng.randint(30, 70)).apply(screen), matrix
    if change == "photo":
        screen, matrix = rescale(screen, min(1, 2.2 / density))
        photo, view = photograph(rng, screen, rng.uniform(-15, 15), rng.uniform(0, 25))
        return photo, view @ matrix
    return screen, scaling(1, 1)


def _disputable(origin: Page, widget: Widget, shown: Page) -> bool:
    """Whether the screen holds something that people might or might not call this widget."""
    framed = any(isinstance(origin.shapes[index], Panel) for index in widget.shapes)
    for part, other in product((origin.shapes[index] for index in widget.shapes), shown.shapes):
        match part, other:
            case Text() as label, Text() as longer if label.label != longer.label:
                if not framed and label.label in longer.label:
                    return True
            case Icon() as icon, Icon() as variant if icon.icons is variant.icons and icon.index != variant.index:
                if len(origin.content(widget)) == 1 and icon.icons.interchangeable(icon.index, variant.index):
                    return True
    return False
