"""What the networks are blind to by design: a match's colours, and whether it is part of a longer text."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, transform_points, translation
from d2faster.images import Picture
from d2faster.locating.alignment import Alignment
from d2faster.locating.resolution import stroke_period
from d2faster.locating.transparency import Reading
from d2faster.locating.verification import Finding
from d2faster.resampling import rectify

WINDOW = 13  # verified pixels: about a letter, so that weight and hinting average out
LEAST_SHARE = 0.12  # of the places that show something, or of all
ICON_TOLERANCE = 48
MOST_TEXT_HEIGHT = 4.5  # stroke periods; anything taller has a frame or is no text
WORD_SPACE = 1.1  # of the text's height, with a monospaced font's in mind


def is_recolored(reading: Reading, finding: Finding, screen: Picture, area: Box) -> bool:
    """`area` is the part of the screen that the finding's coordinates refer to."""
    if reading.key is not None:  # it was found by its colours
        return False
    aligned = finding.aligned
    wanted = aligned.bent(reading.pixels)
    from_crop = translation(area.x, area.y) @ aligned.from_crop
    box = Box.around(transform_points(from_crop, Box(0, 0, *wanted.shape[1::-1]).corners)).intersection(screen.bounds)
    shown = rectify(screen.pixels("RGB", box), translation(-box.x, -box.y) @ from_crop, wanted.shape[1::-1])
    if reading.solid is not None:  # only the cores of an icon's strokes are free of the background
        cover = aligned.bent(reading.solid)
        distances = cv2.absdiff(wanted, shown).max(axis=2)[cover >= cover.max()]
        return bool(np.percentile(distances, 40) > ICON_TOLERANCE)
    if reading.ignored is not None:
        shown = np.where(aligned.bent(reading.ignored)[..., None], wanted, shown)
    blur = 0.9 * max(1, aligned.zoom / min(1, finding.scale))  # down to the detail that both images have
    return _looks_differ(_local_looks(aligned.template, wanted, blur), _local_looks(aligned.screen, shown, blur))


def _local_looks(grey: Array, colors: Array, blur: float) -> Array:
    """Each place's brightness, contrast and two chroma components, as 4 x N."""
    smooth = cv2.GaussianBlur(grey, (0, 0), blur).astype(np.float32)
    planes = smooth, smooth * smooth, *cv2.split(cv2.cvtColor(colors, cv2.COLOR_RGB2YCrCb))[1:]
    looks = np.stack([cv2.boxFilter(plane, cv2.CV_32F, (WINDOW, WINDOW))[::4, ::4].ravel() for plane in planes])
    looks[1] = np.sqrt(np.maximum(looks[1] - looks[0] ** 2, 0))
    return looks


def _looks_differ(first: Array, second: Array) -> bool:
    """Tolerances grow with what a place shows, since another font or JPEG changes that in proportion."""
    change, contrast = np.abs(first - second), np.maximum(first[1], second[1])
    tints = [np.hypot(*(looks[2:] - np.median(looks[2:], axis=1, keepdims=True))) for looks in (first, second)]
    tint = np.maximum(*tints)
    differs = (
        (change[0] > 16 + 0.7 * contrast)
        | (change[1] > 4 + 0.35 * contrast)
        | (np.hypot(*change[2:]) > 5 + 0.05 * contrast + 0.4 * tint)
    )
    showing = (contrast > 0.4 * contrast.max()) | differs
    return bool(differs.sum() > 2.5 * LEAST_SHARE * showing.sum())


def stands_alone(aligned: Alignment, screen: Array) -> bool:
    """False for words that run on into others, as "Save" does in "Save as"."""
    steps = cv2.absdiff(aligned.screen[:, 2:], aligned.screen[:, :-2])
    least = 0.35 * float(steps.max())
    rows, columns = (np.flatnonzero(steps.max(axis=axis) > least) for axis in (1, 0))
    if not len(rows) or (height := int(rows[-1] - rows[0]) + 1) > MOST_TEXT_HEIGHT * min(
        stroke_period(aligned.screen), height
    ):
        return True
    reach = round(WORD_SPACE * height)
    for x in (columns[0] - 2 - reach, columns[-1] + 4):
        beside = rectify(screen, aligned.from_crop @ translation(x, rows[0] - height // 2), (reach + 2, 2 * height))
        inked = cv2.absdiff(beside[:, 2:], beside[:, :-2]).max(axis=1) > least
        if inked.sum() > 0.4 * height and not inked[[0, -1]].any():  # a frame or a divider is taller than the text
            return False
    return True
