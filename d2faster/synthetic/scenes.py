"""A second capture of a page, after much has happened.

Shapes are edited, controls change their state, things come to lie on top, and the device, theme and scenery change.
"""

from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from random import Random

import cv2
import numpy as np

from d2faster.geometry import Array, Box, transform_points
from d2faster.resampling import rescale
from d2faster.synthetic import states
from d2faster.synthetic.capture import Capture, photograph
from d2faster.synthetic.devices import Device, inverted
from d2faster.synthetic.edits import Edit, random_edit
from d2faster.synthetic.page import Bar, Icon, Panel, Scenery, Sprite, Text
from d2faster.synthetic.shots import TOUCHING, Shot, Source, captured, random_device

CONTENT, SCENERY, COVER = range(3)  # what a pixel of the screen shows
EDITED_SHARE = 0.55  # of the controls
UNCHANGED_DEVICE_SHARE = 0.3  # of scenes in the same theme. Tests mostly run where they were recorded.
THEME_SHARES = {"same": 11, "opposite": 6, "other": 3}
FORCED_DARK_SHARE = 0.25  # of the opposite themes


class Scene:
    def __init__(self, rng: Random, source: Source) -> None:
        self.rng, self.source, page = rng, source, source.page
        self.theme = "same" if page.scenery else rng.choices(list(THEME_SHARES), list(THEME_SHARES.values()))[0]
        self.same_device = self.theme == "same" and rng.random() < UNCHANGED_DEVICE_SHARE
        self.edits = self._edits()
        shapes = [self.edits[index].shape if index in self.edits else one for index, one in enumerate(page.shapes)]
        self.new_scenery = bool(page.scenery) and rng.random() < 0.7
        scenery = Scenery(rng.getrandbits(32), page.scenery.tile) if page.scenery and self.new_scenery else page.scenery
        self.shot = shot = Shot(replace(page, shapes=shapes, scenery=scenery), self._device(), source.assets)
        for widget in source.controls:
            kind = rng.random()
            if widget.kind == "input" and kind < 0.4:
                shot.show_caret(rng, widget)
            elif kind < 0.15:
                shot.change_state(rng, widget)
            if rng.random() < (0.3 if page.scenery else 0.12):
                shot.cover(rng, widget)
        self.legible = {widget for widget in source.crops if shot.is_legible(widget)}
        self.dialog: Box | None = None  # the one part that a scrim leaves bright
        if rng.random() < 0.07:
            _, _, width, height = shot.bounds
            self.dialog = Box.from_edges(0, (top := rng.uniform(0, 0.8) * height), width, top + 0.2 * height)
            states.scrim(rng, shot.pixels, self.dialog)
        self.photo = not self.same_device and shot.device.density > 1.5 and rng.random() < 0.05
        self.pixels, self.to_screen = self._capture()

    def _edits(self) -> dict[int, Edit]:
        """For at most one shape of each control."""
        rng, shapes, edits = self.rng, self.source.page.shapes, {}
        for widget in self.source.controls:
            indices = [index for index in widget.shapes if not isinstance(shapes[index], Panel)]
            if indices and rng.random() < EDITED_SHARE:
                (index,) = rng.choices(indices, [3 if isinstance(shapes[one], Sprite | Bar) else 1 for one in indices])
                if edit := random_edit(rng, shapes[index], self.source.assets):
                    edits[index] = edit
        return edits

    def _device(self) -> Device:
        rng, first, game = self.rng, self.source.shot.device, bool(self.source.page.scenery)
        if self.same_device:
            return replace(first, width=rng.choice([first.width, first.width + rng.uniform(0, 60)]))
        device = random_device(rng, self.source.page, self.source.dark != (self.theme == "opposite"))
        # Another theme may keep the brand's colours, or change nothing else.
        kept = {"same": first.theme}.get(self.theme, {})
        if self.theme == "opposite" and rng.random() < FORCED_DARK_SHARE:
            kept = inverted(first.theme, rng.uniform(0.75, 1))
        elif self.theme != "same" and rng.random() < 0.5:
            kept = {role: one for role, one in first.theme.items() if ("accent" in role) == (self.theme == "opposite")}
        if rng.random() < 0.15:
            device = replace(device, density=first.density, hinting=first.hinting)
        restyled = not game and rng.random() < 0.2
        if rng.random() < 0.11:
            device = replace(device, density=device.density if game else 1, hinting=True, aliased=True)
        return replace(
            device,
            theme=device.theme | kept,
            width=rng.choice([first.width, device.width, device.width]),
            other_fonts=rng.random() < 0.15,
            restyled=restyled,
            redrawn=restyled and rng.random() < 0.5,
            text_scale=rng.uniform(0.82, 1.08) if restyled and rng.random() < 0.3 else 1,
        )

    def _capture(self) -> tuple[Array, Array]:
        rng, pixels, density = self.rng, self.shot.pixels, self.shot.device.density
        if self.same_device:
            return pixels, np.eye(3)
        if self.photo:
            return photograph(rng, pixels, rng.uniform(-15, 15), rng.uniform(0, 25))
        if density > 1.5 and rng.random() < 0.1:
            pixels, to_screen = rescale(pixels, rng.uniform(1 / density, 0.8))
            return Capture(jpeg_quality=rng.randint(30, 70)).apply(pixels), to_screen
        return captured(rng, pixels, density, clean=0.4), np.eye(3)

    @cached_property
    def shown(self) -> Array:
        """For each pixel: CONTENT, SCENERY or COVER."""
        shown = np.where(self.shot.opacity > TOUCHING, COVER, SCENERY * (self.shot.scenery & self.new_scenery))
        size = self.pixels.shape[1::-1]
        return cv2.warpPerspective(shown.astype(np.uint8), self.to_screen, size, flags=cv2.INTER_NEAREST)

    @cached_property
    def colors(self) -> Array:
        """N x 3, from all over the screen. A selection that has left a template's entry is mostly on another."""
        sample, moved = self.pixels[::8, ::8].reshape(-1, 3), self.source.shot.selection_colors
        if self.theme != "same" or self.dialog or self.rng.random() < 0.15:
            return sample
        count = round(len(sample) * self.rng.uniform(0.003, 0.04))
        return np.concatenate([sample, np.array(moved, np.uint8).reshape(-1, 3).repeat(count, axis=0)])

    def on_screen(self, box: Box) -> Box:
        return Box.around(transform_points(self.to_screen, box.corners))

    def successor(self, index: int) -> Box:
        """Where a shape is in the shot. Of a label that has grown, where its old words are."""
        old, edit = self.source.page.shapes[index], self.edits.get(index)
        if edit and edit.meaning in ("run-on", "phrase"):
            assert isinstance(old, Text) and isinstance(edit.shape, Text)
            start = 0 if edit.shape.label.startswith(old.label) else len(edit.shape.label) - len(old.label)
            return self.shot.span(index, start, start + len(old.label))
        if edit and edit.meaning == "gone":
            assert isinstance(old, Icon | Sprite)
            return self.shot.boxes[index].padded(round(old.size * self.shot.device.density / 2))
        return self.shot.boxes[index]

    def changed_part(self, index: int) -> Box:
        """Where an edited shape differs."""
        old, new, box = self.source.page.shapes[index], self.shot.page.shapes[index], self.successor(index)
        if isinstance(old, Bar) and isinstance(new, Bar):
            left, right = sorted(box.x + box.width * bar.amount for bar in (old, new))
            return Box.from_edges(left, box.y, right, box.bottom).padded(box.height // 2)
        if not (isinstance(old, Text) and isinstance(new, Text)) or old.label == new.label:
            return box
        start = _shared_start(old.label, new.label)
        stop = len(new.label) - _shared_start(old.label[start:][::-1], new.label[start:][::-1])
        if self.edits[index].meaning == "phrase":  # without the space
            start, stop = (start + 1, stop) if start else (0, stop - 1)
        span = self.shot.span(index, start, max(start, stop))
        return span if span.width else span.padded(span.height // 3)


def _shared_start(first: str, second: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second))))
