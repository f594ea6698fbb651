"""One capture in the making: a painted page, its controls' states, and what lies on top."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds
from d2faster.images import to_grey
from d2faster.synthetic import overlays, states
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.fonts import MASTER_SIZE
from d2faster.synthetic.page import Bar, Icon, Page, Panel, Picture, Shape, Sprite, Text, Widget
from d2faster.synthetic.painting import paint_shapes, union
from d2faster.synthetic.richer_layouts import any_page

PAGE_SIZE = 340, 420  # dp
MIN_CONTRAST = 36  # grey levels; a fainter label could not be cropped or seen
MIN_TRACK_CONTRAST = 12
HIDING, TOUCHING = 0.6, 0.2  # opacities of something on top
STATE_SHARES = {"disable": 2, "fade": 1, "shade": 1, "select": 3.5, "ring": 2.5, "underline": 1}


class Shot:
    def __init__(self, page: Page, device: Device, assets: Assets) -> None:
        self.page, self.device, self.assets = page, device, assets
        pixels, self.boxes, self.scenery = paint_shapes(page, device, assets)
        self.pixels, self.bounds = pixels.copy(), bounds(pixels)
        self.opacity = np.zeros(pixels.shape[:2], np.float32)  # of all that lies on top
        self.states: dict[int, str] = {}  # for each shape that is not in its plain one
        self.carets: list[Box] = []
        self.selection_colors: list[tuple[int, ...]] = []

    def box(self, widget: Widget) -> Box:
        return union([self.boxes[index] for index in widget.shapes])

    def span(self, index: int, start: int, stop: int) -> Box:
        """Where some characters of a label are."""
        text, box = self.page.shapes[index], self.boxes[index]
        assert isinstance(text, Text)
        left, right, whole = (
            text.font.centers(text.label[:end], MASTER_SIZE)[1] + text.tracking * end
            for end in (start, stop, len(text.label))
        )
        return Box.from_edges(box.x + box.width * left / whole, box.y, box.x + box.width * right / whole, box.bottom)

    def digits(self, widget: Widget) -> list[Box]:
        """Where each digit of its labels is."""
        return [
            self.span(index, at, at + 1).padded(-self.boxes[index].height // 8)
            for index in widget.shapes
            if isinstance(shape := self.page.shapes[index], Text)
            for at, character in enumerate(shape.label)
            if character.isdigit()
        ]

    def hidden(self, box: Box, opacity: float = HIDING) -> float:
        """The share of a box that lies under something."""
        part = box.intersection(self.bounds).crop(self.opacity)
        return float(np.count_nonzero(part > opacity) / max(1, part.size))

    def is_legible(self, widget: Widget) -> bool:
        theme, shapes = self.device.theme, (self.page.shapes[index] for index in widget.shapes)
        tracks = (theme[shape.border or shape.track] for shape in shapes if isinstance(shape, Bar))
        if any(np.abs(np.subtract(track, theme["background"])).max() < MIN_TRACK_CONTRAST for track in tracks):
            return False
        inked = (index for index in widget.shapes if isinstance(self.page.shapes[index], Text | Icon))
        boxes = (self.boxes[index].intersection(self.bounds) for index in inked)
        return all(box.area <= 1 or np.ptp(to_grey(box.crop(self.pixels))) >= MIN_CONTRAST for box in boxes)

    def change_state(self, rng: Random, widget: Widget, kind: str | None = None) -> None:
        box, shapes = self.box(widget), [self.page.shapes[index] for index in widget.shapes]
        if box.intersection(self.bounds) == box and not any(isinstance(shape, Bar) for shape in shapes):
            kind = kind or rng.choices(list(STATE_SHARES), list(STATE_SHARES.values()))[0]
            if state := self._draw_state(rng, kind, widget, shapes):
                self.states.update(dict.fromkeys(widget.shapes, state))

    def _draw_state(self, rng: Random, kind: str, widget: Widget, shapes: list[Shape]) -> str | None:
        box, density, theme, plain = self.box(widget), self.device.density, self.device.theme, not self.page.scenery
        framed, pictured = isinstance(shapes[0], Panel), any(isinstance(one, Picture | Sprite) for one in shapes)
        area = box if framed else box.padded(round(rng.uniform(3, 9) * density))
        if kind == "fade" and plain and framed and len(shapes) > 1:
            label = union([self.boxes[index] for index in widget.shapes[1:]])
            states.fade_ink(rng, self.pixels, label.padded(round(density)))
            return "dimmed"
        if kind in ("disable", "fade") and plain:
            states.disable(rng, self.pixels, box)
            return "dimmed"
        if kind == "shade" and (framed or plain):
            states.shade(rng, self.pixels, area)
            return "shaded"
        if kind == "select" and plain and not pictured:
            bar = Box(area.x - 20, area.y, area.width + 40, area.height) if not framed and rng.random() < 0.4 else area
            self.selection_colors.append(states.select(rng, self.pixels, bar, theme["accent0"]))
            return "selected"
        if kind == "underline" and len(shapes) == 1 and isinstance(shapes[0], Text):
            states.underline(self.pixels, box, density, theme[shapes[0].color])
            return "underlined"
        if kind == "ring":
            color = theme[rng.choice(["link", "text"])]
            if framed and min(box[2:]) > 20 * density and rng.random() < 0.45:
                states.dotted_ring(rng, self.pixels, box, density, theme["text"])
                return "unclear"  # it is too faint to count as a state for certain
            states.ring(rng, self.pixels, box if framed else box.padded(round(3 * density)), density, color)
            return "ringed" if framed else "unclear"  # a crop may or may not reach a ring around bare text
        return None

    def cover(self, rng: Random, widget: Widget) -> None:
        makers: list[overlays.OverlayMaker] = [overlays.pointer, overlays.pointer, overlays.badge, overlays.blot]
        if self.page.scenery or rng.random() < 0.15:
            makers += [overlays.particles, overlays.glow, overlays.passing_sprite] * 2
        if self.page.scenery and rng.random() < 0.15:
            self.lay(overlays.halo(rng, self.box(widget), ~self.scenery), most=0.5)  # it hides only scenery
        elif (digits := self.digits(widget)) and rng.random() < 0.4:  # by chance alone, it would seldom hide one
            tip = (digit := rng.choice(digits)).moved(-digit.width // 2, -digit.height)
            self.lay(overlays.pointer(rng, tip, rng.uniform(1, 1.8) * self.device.density, self.assets))
        else:
            self.lay(rng.choice(makers)(rng, self.box(widget), self.device.density, self.assets))

    def lay(self, overlay: overlays.Overlay, most: float = 1) -> None:
        box, opacity = overlay.lay(self.pixels)
        np.maximum(box.crop(self.opacity), np.minimum(opacity, most), out=box.crop(self.opacity))

    def show_caret(self, rng: Random, widget: Widget) -> None:
        caret = overlays.caret(rng, self.boxes[widget.shapes[1]], self.device.density, self.device.theme["text"])
        self.carets.append(caret.lay(self.pixels)[0])

    def on_transparency(self, shape: Shape) -> Array:
        """One shape in RGBA, at the capture's size. Painting it on black and on white tells its opacity."""
        themes = (self.device.theme | {"background": (level, level, level)} for level in (0, 255))
        page = Page(self.page.height, [shape])
        dark, light = (paint_shapes(page, replace(self.device, theme=theme), self.assets).pixels for theme in themes)
        opacity = 255 - to_grey(cv2.subtract(light, dark))
        return np.dstack([cv2.divide(dark, cv2.merge([opacity] * 3), scale=255), opacity])


class Source:
    """The capture that templates are cut from."""

    def __init__(self, rng: Random, assets: Assets) -> None:
        self.assets, self.page, self.dark = assets, any_page(rng, assets, *PAGE_SIZE), rng.random() < 0.3
        self.shot = shot = Shot(self.page, random_device(rng, self.page, self.dark), assets)
        children = {index for widget in self.page.widgets if len(widget.shapes) > 1 for index in widget.shapes}
        self.controls = [one for one in self.page.widgets if len(one.shapes) > 1 or one.shapes[0] not in children]
        for widget in self.controls:
            kind = rng.random()
            if widget.kind == "input" and kind < 0.45:
                shot.show_caret(rng, widget)
            elif kind < 0.14:
                shot.change_state(rng, widget)
            elif kind > 0.93 and widget.kind in ("text", "row"):
                shot.change_state(rng, widget, "select")
            elif kind < 0.17 and widget.kind in ("sprite", "tile", "icon", "picture", "button"):
                shot.lay(overlays.badge(rng, shot.box(widget), shot.device.density, assets))
        self.pixels = captured(rng, shot.pixels, shot.device.density, clean=0.55)
        self.cut: set[Widget] = set()  # whose crop leaves out a part of its label
        self.crops = {widget: crop for widget in self.page.widgets if (crop := self._crop(rng, widget))}

    def _crop(self, rng: Random, widget: Widget) -> tuple[Box, Array] | None:
        """With the uneven margins that a hand leaves. A few are on transparency, or have a hole."""
        shot, density = self.shot, self.shot.device.density
        box, shape = shot.box(widget), self.page.shapes[widget.shapes[0]] if len(widget.shapes) == 1 else None
        reach = rng.choice([0, 0, 4]) if widget.kind in ("row", "card", "cell") else rng.choice([2, 3.5, 3.5, 5, 9])
        margins = [density * reach * rng.uniform(0.4, 1) for _ in range(4)]
        if isinstance(shape, Sprite | Picture) and rng.random() < 0.1:
            margins = [-rng.uniform(0, 0.12) * min(box[2:]) for _ in range(4)]
        crop = Box.from_edges(box.x - margins[0], box.y - margins[1], box.right + margins[2], box.bottom + margins[3])
        if crop.intersection(shot.bounds) != crop or min(crop[2:]) < 9 or not shot.is_legible(widget):
            return None
        if isinstance(shape, Text) and len(shape.label) > 5 and rng.random() < 0.06:
            crop = _cut_through_a_letter(rng, crop, self.pixels)
            self.cut.add(widget)
        pixels = crop.crop(self.pixels)
        plain = widget.shapes[0] not in shot.states and not shot.hidden(crop)
        if isinstance(shape, Sprite | Icon) and plain and rng.random() < 0.1:
            pixels = crop.crop(shot.on_transparency(shape))
        elif min(crop[2:]) > 24 * density and rng.random() < 0.04:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
            x, y = rng.uniform(0.1, 0.6) * crop.width, rng.uniform(0.1, 0.4) * crop.height
            Box.from_edges(x, y, x + 0.3 * crop.width, y + rng.uniform(0.3, 0.5) * crop.height).crop(pixels)[..., 3] = 0
        return crop, np.ascontiguousarray(pixels)


def random_device(rng: Random, page: Page, dark: bool) -> Device:
    densities = [log_uniform(rng, 0.8, 2.2)] if page.scenery else [1, 1, 2, log_uniform(rng, 1, 3), rng.uniform(1.4, 3)]
    theme, hinting = random_theme(rng, dark), rng.random() < 0.5
    width = PAGE_SIZE[0] * (1 if page.scenery or rng.random() < 0.4 else rng.uniform(1, 1.6))
    return Device(width, rng.choice(densities), theme, hinting=hinting, seed=rng.getrandbits(32))


def captured(rng: Random, pixels: Array, density: float, clean: float) -> Array:
    """`clean` is the share of captures that are sure to be lossless."""
    if rng.random() < 0.15:
        pixels = overlays.subpixel_fringes(pixels)
    if rng.random() < clean:
        return pixels
    losses = Capture(jpeg_quality=rng.randint(80, 95)) if rng.random() < 0.3 else Capture.random(rng, density)
    return losses.apply(pixels)


def _cut_through_a_letter(rng: Random, crop: Box, screen: Array) -> Box:
    grey, from_left = to_grey(crop.crop(screen)).astype(int), rng.random() < 0.5
    ink = np.abs(grey - np.median(grey)).max(axis=0)[:: 1 if from_left else -1]
    start = round(crop.width * rng.uniform(0.15, 0.35))
    cut = start + int(np.convolve(ink, np.ones(3), "same")[start : start + crop.height // 2].argmax())
    return Box(crop.x + cut * from_left, crop.y, crop.width - cut, crop.height)
