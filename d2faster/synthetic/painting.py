"""Draws a page as a device would."""

import math
from functools import lru_cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from d2faster.geometry import Array, Box
from d2faster.images import to_grey
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.chance import array_rng
from d2faster.synthetic.devices import Color, Device
from d2faster.synthetic.fonts import BASELINE, MASTER_SIZE, Font
from d2faster.synthetic.icons import ICON_SIZE
from d2faster.synthetic.page import Bar, Icon, Page, Panel, Picture, Sprite, Text
from d2faster.synthetic.scenery import draw_scenery
from d2faster.synthetic.sprites import bent, draw_sprite

LARGEST_HINTED = 20  # pixels to the em
MIDLINE = 0.34  # ems above the baseline
MAX_ROUNDING = 0.14  # the share of an icon's ink that rounding its corners may move


class Screenshot(NamedTuple):
    pixels: Array  # RGB
    boxes: list[Box]  # one for each of the page's widgets, tight around it


class Painting(NamedTuple):
    pixels: Array  # RGB
    boxes: list[Box]  # one for each of the page's shapes
    scenery: Array  # H x W: whether scenery shows there


def paint(page: Page, device: Device, assets: Assets) -> Screenshot:
    pixels, drawn, _ = paint_shapes(page, device, assets)
    return Screenshot(pixels, [union([drawn[index] for index in widget.shapes]) for widget in page.widgets])


def union(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*((box.x, box.y, box.right, box.bottom) for box in boxes), strict=True)
    return Box.from_edges(min(lefts), min(tops), max(rights), max(bottoms))


def paint_shapes(page: Page, device: Device, assets: Assets) -> Painting:
    painter = _Painter(page, device, assets)
    backdrop = np.asarray(painter.canvas) if page.scenery else None
    drawn = []
    for index, shape in enumerate(page.shapes):
        # A generator for each shape, so that editing one leaves the others exactly as they were.
        rng = Random(device.seed * 4099 + index)
        match shape:
            case Text():
                drawn.append(painter.text(shape, rng))
            case Icon():
                drawn.append(painter.icon(shape, rng))
            case Picture():
                drawn.append(painter.picture(shape))
            case Panel():
                drawn.append(painter.panel(shape, rng))
            case Sprite():
                drawn.append(painter.sprite(shape))
            case Bar():
                drawn.append(painter.bar(shape))
    pixels = np.asarray(painter.canvas)
    bare = np.zeros(pixels.shape[:2], bool) if backdrop is None else to_grey(cv2.absdiff(pixels, backdrop)) == 0
    return Painting(pixels, drawn, bare)


class _Painter:
    """Each shape's method draws it and returns its box."""

    def __init__(self, page: Page, device: Device, assets: Assets) -> None:
        self.device, self.assets, self.density = device, assets, device.density
        size = round(device.width * device.density), round(page.height * device.density)
        self.canvas = Image.new("RGB", size, device.theme["background"])
        if page.scenery:
            self.canvas = Image.fromarray(draw_scenery(page.scenery, size, device.density, assets))
        self.substitutes: dict[tuple[Font, str], Font] = {}

    def text(self, text: Text, rng: Random) -> Box:
        font = self._font(text)
        em = text.size * self.density * self.device.text_scale
        drawn_em = em * text.font.letter_height / font.letter_height
        hinted = self.device.hinting and drawn_em <= LARGEST_HINTED
        size = round(drawn_em) if hinted else MASTER_SIZE if drawn_em <= MASTER_SIZE else 3 * MASTER_SIZE
        if hinted:
            drawn_em = size
        aliased = self.device.aliased and hinted
        if self.device.keep_places:
            centers, width, squeeze = _kept_places(text, font)
            across = drawn_em if hinted and font is text.font else em * squeeze
            centers, width = [center * em / across for center in centers], width * em
        else:
            centers, width = _spaced(font, text.label, size, text.tracking, aliased)
            across, width = drawn_em, width * drawn_em
        like = (text.original or "") if self.device.keep_places else ""
        if aliased:  # strong hinting moves some letters by a whole pixel, and each in its own way
            slips = (Random(self.device.seed + ord(one)).choice([-1, 1, *[0] * 10]) for one in text.label)
            centers = [center + slip / size for center, slip in zip(centers, slips, strict=True)]
        mask = font.line(text.label, size, centers, like, aliased)
        baseline = round(BASELINE * size)
        if self.device.restyled and rng.random() < 0.05:  # the underline of a link or an access key
            length = size // 2 if rng.random() < 0.5 else round(width / across * size)
            mask[baseline + size // 8 : baseline + size // 8 + max(1, size // 14), size : size + length] = 255
        left = text.x.at(self.device.width) * self.density - text.align * width
        middle = text.y * self.density
        x, y = left - across, middle + MIDLINE * em - baseline * drawn_em / size
        box = Box.from_edges(left, middle - 0.58 * em, left + width, middle + 0.58 * em)
        color = self._mark_state(box, text.color, rng) if self.device.restyled else text.color
        if hinted:
            x, y = round(x), round(y)
        if text.outline:
            reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size // 7 | 1,) * 2)
            self._stamp(cv2.dilate(mask, reach), x, y, across / size, drawn_em / size, text.outline)
        self._stamp(mask, x, y, across / size, drawn_em / size, color)
        return box

    def icon(self, icon: Icon, rng: Random) -> Box:
        size, mask = icon.size * self.density, np.pad(icon.icons.masks[icon.index], 4)
        if size < 1:
            return Box(round(icon.x.at(self.device.width) * self.density), round(icon.y * self.density), 1, 1)
        if self.device.restyled and rng.random() < 0.5:
            kernel = np.ones((3, 3), np.uint8)
            reweighted = cv2.dilate(mask, kernel) if rng.random() < 0.6 else cv2.erode(mask, kernel)
            mask = cv2.addWeighted(reweighted, 0.7, mask, 0.3, 0)
        if self.device.redrawn:
            mask, size = _redrawn(mask, rng), size * rng.choice([1, rng.uniform(0.86, 1.16)])
        x, y = icon.x.at(self.device.width) * self.density, icon.y * self.density
        if self.device.restyled and rng.random() < 0.25:
            size, y = size * rng.uniform(0.92, 1.08), y + rng.uniform(-0.7, 0.7) * self.density
        x, y = x - size / 2, y - size / 2
        factor = size / ICON_SIZE
        self._stamp(mask, x - 4 * factor, y - 4 * factor, factor, factor, icon.color)
        return Box.from_edges(x, y, x + size, y + size)

    def picture(self, picture: Picture) -> Box:
        x, y = picture.x.at(self.device.width), picture.y
        box = self._box(x - picture.width / 2, y - picture.height / 2, x + picture.width / 2, y + picture.height / 2)
        image = self.assets.picture(picture.seed, (box.width, box.height), picture.sticker)
        outline = image if picture.sticker else Image.fromarray(_rounded(box, picture.radius * self.density))
        self.canvas.paste(image, box[:2], outline)
        return box

    def sprite(self, sprite: Sprite) -> Box:
        image = draw_sprite(sprite.look, self.assets.art, self.assets.icon_sets, self.assets.fonts["latin"])
        across, down = (side * sprite.size / max(image.size) / 2 for side in image.size)
        x = sprite.x.at(self.device.width)
        box = self._box(x - across, sprite.y - down, x + across, sprite.y + down)
        box = Box(box.x, box.y, max(1, box.width), max(1, box.height))
        method = Image.Resampling.NEAREST if self.device.aliased else Image.Resampling.BICUBIC
        image = image.resize(box[2:], method)
        self.canvas.paste(image, box[:2], image)
        return box

    def bar(self, bar: Bar) -> Box:
        left, right, theme = bar.left.at(self.device.width), bar.right.at(self.device.width), self.device.theme
        end, top, bottom = left + bar.amount * (right - left), bar.y - bar.height / 2, bar.y + bar.height / 2
        track, filled = self._box(left, top, right, bottom), self._box(left, top, end, bottom)
        if bar.border:
            track = track.padded(width := max(1, round(self.density)))
            self._fill(theme[bar.border], track, _rounded(track, bar.radius * self.density + width))
        for color, box in ((bar.track, self._box(left, top, right, bottom)), (bar.color, filled)):
            if box.area:
                self._fill(theme[color], box, _rounded(box, bar.radius * self.density))
        if not bar.knob:
            return track
        knob = self._box(end - 8, bar.y - 8, end + 8, bar.y + 8)
        self._fill(theme[bar.color], knob, _rounded(knob, knob.width))
        return union([track, knob])

    def panel(self, panel: Panel, rng: Random) -> Box:
        edges = [panel.left.at(self.device.width), panel.top, panel.right.at(self.device.width), panel.bottom]
        radius, border, theme = panel.radius, panel.border, self.device.theme
        if self.device.restyled and rng.random() < 0.6:
            edges = [edge + rng.uniform(-2, 2) for edge in edges]
            radius, border = radius * rng.uniform(0.3, 1.7), rng.choice([border, border, "line", None])
        box, radius = self._box(*edges), radius * self.density
        mask = _rounded(box, radius)
        if panel.shadow:
            reach = math.ceil(4 * self.density)
            shadow = cv2.blur(np.pad(mask // 4, reach), (2 * reach - 1, 2 * reach - 1))
            self.canvas.paste((0, 0, 0), (box.x - reach, box.y - reach // 2), Image.fromarray(shadow))
        if panel.fill:
            self._fill(theme[panel.fill], box, cv2.convertScaleAbs(mask, alpha=panel.opacity))
            if panel.bevel:
                depth = max(1, round(2.5 * self.density))
                for color, start in (((255, 255, 255), 0), ((0, 0, 0), 2 * depth)):
                    shifted = Box(start, start, *box[2:]).crop(np.pad(mask, depth))
                    self._fill(color, box, cv2.subtract(mask, shifted) // 2)
            if panel.gradient:
                ramp = np.linspace(0, 0.18, box.height, dtype=np.float32)[:, None]
                self._fill((0, 0, 0), box, (mask * ramp).astype(np.uint8))
        if border:
            width = max(1, round(self.density))
            inside = np.pad(_rounded(box.padded(-width), radius - width), width)
            self._fill(theme[border], box, cv2.subtract(mask, inside))
        return box

    def _mark_state(self, box: Box, color: str, rng: Random) -> str:
        """Now and then, show a label as selected or focused. Returns the colour that it then has."""
        state, area = rng.random(), box.padded(round(rng.uniform(1, 3) * self.density))
        if state < 0.04:
            self._fill(self.device.theme["accent0"], area, _rounded(area, 0))
            return "on_accent0"
        if state < 0.07:
            ImageDraw.Draw(self.canvas).rectangle(
                (*area[:2], area.right, area.bottom), outline=self.device.theme["muted"]
            )
        return color

    def _font(self, text: Text) -> Font:
        if not self.device.other_fonts:
            return text.font
        key = text.font, text.script
        if key not in self.substitutes:
            self.substitutes[key] = self.assets.substitute(Random(self.device.seed + len(self.substitutes)), *key)
        substitute = self.substitutes[key]
        return substitute if substitute.characters.issuperset(text.label) else text.font

    def _box(self, *edges: float) -> Box:
        return Box.from_edges(*(edge * self.density for edge in edges))

    def _fill(self, color: Color, box: Box, mask: Array) -> None:
        self.canvas.paste(color, box[:2], Image.fromarray(mask))

    def _stamp(self, mask: Array, x: float, y: float, across: float, down: float, color: str) -> None:
        """Paint through a scaled mask. Padding it before scaling places it between pixels."""
        left, top = math.floor(x), math.floor(y)
        mask = cv2.copyMakeBorder(mask, round((y - top) / down), 2, round((x - left) / across), 2, cv2.BORDER_CONSTANT)
        method = cv2.INTER_AREA if max(across, down) <= 1 else cv2.INTER_LINEAR
        mask = cv2.resize(mask, None, fx=across, fy=down, interpolation=method)
        self._fill(self.device.theme[color], Box(left, top, 0, 0), mask)


def _redrawn(mask: Array, rng: Random) -> Array:
    """An icon as its next release has it: bent a little, and perhaps with round corners."""
    rounded = cv2.GaussianBlur(mask, (0, 0), rng.uniform(1.5, 4))
    rounded = (4 * rounded.astype(int) - 384).clip(0, 255).astype(np.uint8)
    keeps_its_strokes = cv2.absdiff(mask, rounded).sum() < MAX_ROUNDING * mask.sum()
    return bent(rounded if keeps_its_strokes else mask, array_rng(rng).normal(0, 0.022, (3, 3, 2)))


def _spaced(font: Font, label: str, size: int, tracking: float, aliased: bool = False) -> tuple[list[float], float]:
    centers, width = font.centers(label, size, aliased)
    return [center + index * tracking for index, center in enumerate(centers)], width + tracking * len(label)


def _kept_places(text: Text, font: Font) -> tuple[list[float], float, float]:
    """Where the original label's characters lie, its width, and how much to squeeze `font` to fit it."""
    original = text.original or text.label
    centers, width = _spaced(text.font, original, MASTER_SIZE, text.tracking)
    squeeze = width / _spaced(font, original, MASTER_SIZE, text.tracking)[1]
    added = text.label[len(original) :]
    centers += [width + center for center in _spaced(text.font, added, MASTER_SIZE, text.tracking)[0]]
    return centers[: len(text.label)], width, squeeze


def _rounded(box: Box, radius: float) -> Array:
    mask = np.full((max(0, box.height), max(0, box.width)), 255, np.uint8)
    reach = min(round(radius), box.width // 2, box.height // 2)
    if reach > 0:
        disc = _disc(reach)
        for rows in (slice(reach), slice(-reach, None)):
            for columns in (slice(reach), slice(-reach, None)):
                mask[rows, columns] = disc[rows, columns]
    return mask


@lru_cache(maxsize=256)
def _disc(radius: int) -> Array:
    image = Image.new("L", (8 * radius, 8 * radius))
    ImageDraw.Draw(image).ellipse((0, 0, 8 * radius - 1, 8 * radius - 1), 255)
    return np.asarray(image.reduce(4))
