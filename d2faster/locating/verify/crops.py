"""What the colour verifier is shown of an aligned candidate."""

from typing import NamedTuple

import cv2
import numpy as np

from d2faster.geometry import Array, Box, translation
from d2faster.images import to_grey, to_rgb
from d2faster.locating.align.bending import Alignment
from d2faster.locating.prepare.frame import Frame
from d2faster.models.header import (
    COMPARED_ROLE,
    CONTEXT_ROLE,
    IGNORED_ROLE,
    ROLE,
    SLIP,
    VERIFIER_STRIDE,
)
from d2faster.resampling import isolate

MARGIN = 16, 8  # pixels of screen beside and above the template's place, in which its text may run on
BLANK_COLUMNS = 16  # that the verifier needs beside ink
MIN_STEP = 5  # levels between columns, for them to show something


class Crops(NamedTuple):
    planes: Array  # H x W x CROP_PLANES bytes, in the order that `models.header` gives
    columns: Array  # W: for each, its x on the aligned crops
    inner: Box  # the template's place in the planes

    def on_own_ground(self) -> "Crops":
        """As if the template had been cut from a screen that shows through it just as this one does."""
        planes = self.planes.copy()
        clear = planes[..., ROLE] != COMPARED_ROLE
        planes[clear, :3] = planes[clear, 3:6]
        self.inner.crop(planes)[..., ROLE] = COMPARED_ROLE
        planes[..., :3] = isolate(planes[..., :3], self.inner)
        return self._replace(planes=planes)

    @property
    def grounds(self) -> Array:
        """The usual colour of the template and of the screen: 2 x 3."""
        inner = self.inner.crop(self.planes)[::3, ::3, :6].reshape(-1, 6)
        return np.sort(inner.T, kind="stable")[:, len(inner) // 2].reshape(2, 3).astype(float)

    @property
    def surrounded_size(self) -> tuple[int, int]:
        """Width and height before blank columns were left out."""
        return int(self.columns[-1] - self.columns[0]) + 1, len(self.planes)


def verifier_crops(aligned: Alignment, frame: Frame) -> Crops:
    """The bent template and the screen in colour, each pixel's role, and how the template was bent.

    Blank columns are mostly left out, so it is the *slip* from an even stretch that tells a bar's amount.
    """
    (height, width), (left, top) = aligned.template.shape, MARGIN
    right, bottom = left + -width % VERIFIER_STRIDE, top + -height % VERIFIER_STRIDE  # whole cells
    size = left + width + right, top + height + bottom
    screen = frame.rectified(aligned.from_crop @ translation(-left, -top), size, "RGB")
    columns = telling_columns([aligned.layers, screen[top:-bottom, left:-right]], margins=(left, right))
    own, borders = columns[left:-right] - left, (top, bottom, left, right)
    layers = aligned.layers.take(own, axis=1)
    colors = [cv2.copyMakeBorder(layers, *borders, cv2.BORDER_REPLICATE), screen.take(columns, axis=1)]
    colors[0] = cv2.cvtColor(colors[0], cv2.COLOR_RGBA2RGB)
    if aligned.candidate.subject.template.is_grey or frame.screen.is_grey:
        colors = [to_rgb(to_grey(one)) for one in colors]
    roles = np.where(layers[..., 3] > 200, np.uint8(COMPARED_ROLE), np.uint8(IGNORED_ROLE))
    notes = cv2.merge([roles, *_bending_planes(aligned, own)])
    notes = cv2.copyMakeBorder(notes, *borders, cv2.BORDER_CONSTANT, value=(CONTEXT_ROLE, 128, 128))
    return Crops(cv2.merge([*colors, notes]), columns - left, Box(left, top, len(own), height))


def _bending_planes(aligned: Alignment, columns: Array) -> list[Array]:
    """The slip and the stretch in these columns, as bytes."""
    map_x = aligned.bending[0]
    even = (columns.astype(np.float32) + 0.5) / map_x.shape[1]
    slip = (map_x.take(columns, axis=1) + 0.5) / aligned.layout.pixels.shape[1] - even
    slope = cv2.Sobel(map_x, -1, 1, 0, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE).take(columns, axis=1)
    squeeze = np.log(np.maximum(slope, 0.05))
    squeeze[:, [0, -1]] = 0
    return [plane.clip(0, 255).astype(np.uint8) for plane in (128 + 512 * slip, 128 - 64 * squeeze)]


def mirrored(planes: Array) -> Array:
    """Planes (... x H x W x C) as the mirror images of both crops would have given them."""
    planes = planes[..., ::-1, :].copy()
    planes[..., SLIP] = 255 - planes[..., SLIP]
    return planes


def telling_columns(images: list[Array], margins: tuple[int, int] = (0, 0)) -> Array:
    """All but the middle of stretches where no image changes along x. Most of a row is such.

    Margins are kept whole, and counted in. Whole cells are left out.
    """
    steps = (cv2.absdiff(image[:, 2:], image[:, :-2]).max(axis=0) for image in images)
    inked = np.maximum.reduce([step if step.ndim == 1 else step[:, :3].max(axis=1) for step in steps]) > MIN_STEP
    inked = np.concatenate([np.ones(margins[0] + 1), inked, np.ones(margins[1] + 1)])
    kept = np.convolve(inked, np.ones(2 * BLANK_COLUMNS + 1))[BLANK_COLUMNS:-BLANK_COLUMNS] > 0
    blank = np.flatnonzero(~kept)
    kept[blank[: len(blank) % VERIFIER_STRIDE]] = True
    return np.flatnonzero(kept)
