"""The truth about each widget of a scene. Where careful people could disagree, an answer is None."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d2faster.geometry import Array, Box, translation
from d2faster.models.header import State
from d2faster.synthetic.edits import sprite_difference
from d2faster.synthetic.page import Bar, Icon, Panel, Picture, Shape, Sprite, Text, Widget
from d2faster.synthetic.painting import union
from d2faster.synthetic.scenes import Scene
from d2faster.synthetic.shots import TOUCHING

MAX_HIDDEN, MAX_HIDDEN_PART = 0.22, 0.28  # shares of a widget, and of a label, icon or digit, that leave no doubt
LOST_DIGIT = 0.62
MAX_HIDDEN_CHANGE = 0.12


class Truth(NamedTuple):
    same: bool | None
    alike: bool | None = None  # in overall shape and colour
    state: State | None = None
    covered: bool | None = None
    recolored: bool | None = None
    alone: bool | None = None


DISPUTED = Truth(None)


@dataclass(frozen=True, eq=False)
class Sighting:
    """The place on the screen where a widget or its successor is."""

    widget: Widget
    box: Box
    to_screen: Array  # 3 x 3, from its template: about as a proposer would lay it, by one of its parts
    truth: Truth
    changed: Box | None  # where the difference lies, if it is not the same


def sightings(scene: Scene) -> Iterator[Sighting]:
    for widget, (crop, pixels) in scene.source.crops.items():
        seen = _Seen(scene, widget)
        if widget not in scene.legible or not seen.box.area or seen.box.intersection(scene.shot.bounds) != seen.box:
            continue
        truth, changed = seen.truth()
        if pixels.shape[2] == 4:  # its ground is unknown, and a change to one of several parts may lie in a hole
            truth = truth._replace(recolored=None, state=None) if truth.same or seen.single else DISPUTED
        if truth != DISPUTED:
            to_screen = scene.to_screen @ seen.placement() @ translation(crop.x, crop.y)
            yield Sighting(widget, scene.on_screen(seen.box), to_screen, truth, changed and scene.on_screen(changed))


def may_show(scene: Scene, widget: Widget, box: Box) -> bool:
    """Whether a place other than a widget's own may hold something that people would call that widget."""
    drawn = zip(scene.shot.page.shapes, scene.shot.boxes, strict=True)
    there = [shape for shape, place in drawn if scene.on_screen(place).intersection(box).area]
    own = [shape for index in widget.shapes if not isinstance(shape := scene.source.page.shapes[index], Panel)]
    return all(any(_may_be(part, other, scene) for other in there) for part in own)


def _may_be(part: Shape, other: Shape, scene: Scene) -> bool:
    match part, other:
        case Text() as text, Text() as longer:
            return len(text.label) == 1 or text.label.lower() in longer.label.lower()
        case Icon() as icon, Icon() as variant:
            return icon.icons is not variant.icons or icon.icons.interchangeable(icon.index, variant.index)
        case Sprite() as sprite, Sprite() as relative:
            return sprite_difference(sprite.look, relative.look, scene.source.assets) < 0.3
        case Picture() as picture, Picture() as another:
            return picture.seed == another.seed
    return isinstance(part, Bar) and isinstance(other, Bar)


def _laid(before: Box, after: Box, share: float, across: float, down: float) -> Array:
    """Scales, and brings together the points at this share of two boxes' widths."""
    start, end = (np.array([box.x + share * box.width, box.y + box.height / 2]) - 0.5 for box in (before, after))
    return translation(*end) @ np.diag([across, down, 1]) @ translation(*-start)


class _Seen:
    """One widget, in the two shots' own pixels."""

    def __init__(self, scene: Scene, widget: Widget) -> None:
        self.scene, self.widget, self.first, self.second = scene, widget, scene.source.shot, scene.shot
        self.single, self.ratio = len(widget.shapes) == 1, self.second.device.density / self.first.device.density
        self.crop, before = scene.source.crops[widget][0], self.first.box(widget)
        after = union([scene.successor(index) for index in widget.shapes])
        crop, old, new = (np.array([box.x, box.y, box.right, box.bottom]) for box in (self.crop, before, after))
        self.box = Box.from_edges(*(new + self.ratio * (crop - old)))

    def placement(self) -> Array:
        """From the first shot to the second, by the left end, the middle or the right end of one part."""
        rng, shapes = self.scene.rng, self.first.page.shapes
        parts = [index for index in self.widget.shapes if not isinstance(shapes[index], Panel)]
        (index,) = rng.choices(parts, [self.first.boxes[part].width ** 0.5 for part in parts])
        before, after, share = self.first.boxes[index], self.scene.successor(index), rng.choice([0, 0.5, 1])
        widening = 1.0
        if self.single and isinstance(shapes[index], Text):
            widening = np.clip(after.width / (self.ratio * max(1, before.width)), 0.85, 1.18) ** rng.random()
        old, new = shapes[index], self.second.page.shapes[index]
        if self.single and isinstance(old, Bar) and isinstance(new, Bar) and old.amount == 1 and new.amount > 0.35:
            after = after._replace(width=round(after.width * new.amount))  # the fill alone looks like a full bar
            return _laid(before, after, 0.5, after.width / before.width, self.ratio)
        return _laid(before, after, share, self.ratio * widening, self.ratio * widening**0.5)

    def truth(self) -> tuple[Truth, Box | None]:
        """And where it differs."""
        scene, inner = self.scene, self.box.padded(-round(1.5 * self.second.device.density))
        others = (self.second.boxes[index] for index in scene.edits if index not in self.widget.shapes)
        if not self.first.page.scenery and any(other.intersection(inner).area for other in others):
            return DISPUTED, None
        unedited, edited = self._if_unedited(), [index for index in self.widget.shapes if index in scene.edits]
        if self.widget in scene.source.cut:
            return DISPUTED if edited or not unedited.same else unedited._replace(alone=None), None
        if not edited:
            return unedited, self.box
        changed = scene.changed_part(edited[0])
        if max(self.second.hidden(changed), self.first.hidden(self.first.boxes[edited[0]])) > MAX_HIDDEN_CHANGE:
            return DISPUTED, None
        return self._if_edited(edited[0], changed, unedited), changed

    def _if_edited(self, index: int, changed: Box, unedited: Truth) -> Truth:
        (new, meaning), old = self.scene.edits[index], self.first.page.shapes[index]
        reach = changed.intersection(self.box).width / self.second.device.density  # into the crop, in dp
        match meaning:
            case "ink":
                return unedited._replace(recolored=True if self.single else None, state=None)
            case "pose":
                return Truth(None, alike=True)
            case "phrase" if reach < 1 and self.single and not self._meets_a_sibling(index):
                return unedited._replace(alone=False)
            case "phrase" if reach < 4:
                return DISPUTED
            case "unlike":
                return Truth(False, alike=False if self.single else None)
        if isinstance(old, Text) and isinstance(new, Text) and old.label in new.label and meaning != "phrase":
            # A mark beside the crop, or a character of a script without spaces, need not belong to its words.
            added = new.label.replace(old.label, "", 1)
            runs_on = new.script == "latin" and (meaning == "run-on" or added.isalnum() or added == "-")
            if not runs_on and (self.single or reach < 2):
                return DISPUTED
        wordy = isinstance(old, Text) and len(old.label) > 4
        return Truth(False, alike=True if wordy or (not self.single and meaning != "gone") else None)

    def _meets_a_sibling(self, index: int) -> bool:
        """Whether a label has grown into another shape."""
        drawn = enumerate(zip(self.second.page.shapes, self.second.boxes, strict=True))
        others = (box for other, (shape, box) in drawn if other != index and not isinstance(shape, Panel))
        return any(box.intersection(self.second.boxes[index]).area for box in others)

    def _if_unedited(self) -> Truth:
        if (badge := self.first.hidden(self.crop)) > 0:  # the screen shows less than the template
            return Truth(False, alike=True) if badge > 0.035 and not self.second.hidden(self.box) else DISPUTED
        if (same := self._leaves_no_doubt()) is not True:
            return Truth(same)
        touched = self.second.hidden(self.box, TOUCHING)
        caret = any(one.intersection(self.box).area for one in self.second.carets)
        covered = True if touched > 0.015 else None if touched or caret else False
        state = self._state()
        state = None if covered is not False and state == "changed" else state
        return Truth(True, True, state, covered, self._recolored(state), None if self._has_neighbour() else True)

    def _leaves_no_doubt(self) -> bool | None:
        """Whether enough shows from under what lies on top."""
        shot = self.second
        if not (hidden := shot.hidden(shot.box(self.widget))):
            return True
        parts = [
            (shape, index) for index in self.widget.shapes if not isinstance(shape := shot.page.shapes[index], Panel)
        ]
        digits = [shot.hidden(digit) for digit in shot.digits(self.widget)]
        if max(digits, default=0) > LOST_DIGIT or hidden > 2 * MAX_HIDDEN:
            return False
        # A symbol of thin lines is lost under less than a sprite is.
        thin = (isinstance(shape, Icon) or (isinstance(shape, Text) and len(shape.label) < 3) for shape, _ in parts)
        shares = (shot.hidden(shot.boxes[index]) * (1 + 0.8 * own) for (_, index), own in zip(parts, thin, strict=True))
        return None if hidden > MAX_HIDDEN or max(0, *digits, *shares) > MAX_HIDDEN_PART else True

    def _has_neighbour(self) -> bool:
        """Whether other words stand so near that they may be read as one phrase with its own."""
        x, y, width, height = self.second.box(self.widget)
        beside = Box(x - height, y + height // 3, width + 2 * height, height // 3)
        return self.single and any(
            index not in self.widget.shapes and isinstance(shape, Text) and box.intersection(beside).area
            for index, (shape, box) in enumerate(zip(self.second.page.shapes, self.second.boxes, strict=True))
        )

    def _state(self) -> State | None:
        before, after = (shot.states.get(self.widget.shapes[0]) for shot in (self.first, self.second))
        same_theme, dialog = self.scene.theme == "same", self.scene.dialog
        if dialog and (shared := self.box.intersection(dialog)) != self.box:
            return "dimmed" if not shared.area and before != "dimmed" else None
        if before is after is None:  # restyling marks a few labels as selected
            return None if self.second.device.restyled and same_theme and self.single else "same"
        if before and after:
            return None
        if after == "dimmed":
            return "dimmed"
        state = before or after
        if state == "unclear" or (state == "ringed" and self.widget not in self.scene.source.controls):
            return None
        return "changed" if same_theme or state in ("ringed", "underlined") else None

    def _recolored(self, state: State | None) -> bool | None:
        marks = {shot.states.get(self.widget.shapes[0]) for shot in (self.first, self.second)} - {None}
        if self.scene.photo or state is None:
            return None
        if state == "dimmed" or marks & {"selected", "dimmed"}:
            return True
        if self.scene.theme == "same":
            return None if marks or self.second.device.restyled else False
        shape = self.first.page.shapes[self.widget.shapes[0]]
        role = (shape.fill or "background") if isinstance(shape, Panel) else getattr(shape, "color", "white")
        before, after = (shot.device.theme[role] for shot in (self.first, self.second))
        return True if np.abs(np.subtract(before, after)).max() > 50 else None
