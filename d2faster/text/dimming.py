"""Whether words are greyed out or veiled. Words have no crop to compare with, so contrast has to tell.

A colour's level is its strongest channel, from 0 to 255.
"""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds
from d2faster.text.detection import grown
from d2faster.text.recognition import distances_from_ground

MIN_CONTRAST = 105  # disabled labels have 60 to 100, and secondary ones 120 or more
VEIL = 0.72  # of the screen's white; the lightest usual veil, a third of black, leaves less
VEILED_INK = 0.55  # of its lightest colour, for light text; a dark theme's secondary text is lighter
VEILED_PLACEHOLDER = 0.35
MAX_VEIL_TINT = 24
GROUND_TOLERANCE = 4
FIELD_REACH, FIELD_ROOM = 1.5, 1.5  # line heights: to its top and bottom at most, and to spare on the right at least
SAMPLED_SIDE = 400


def is_dimmed(screen: Array, box: Box) -> bool:
    """Of the words in a box of an RGB screen."""
    colors, distances = box.crop(screen).reshape(-1, 3), distances_from_ground(box.crop(screen))
    # Only the middle of a thin stroke reaches the ink's colour.
    ground, ink = colors[distances.argmin()], colors[distances.argmax()]
    if (faint := distances.max() < MIN_CONTRAST) and not _is_in_field(screen, box, ground):
        return True
    levels = screen[:: 1 + len(screen) // SAMPLED_SIDE, :: 1 + screen.shape[1] // SAMPLED_SIDE].max(axis=2)
    usual, white = np.percentile(levels, [50, 99])
    if usual > VEIL * white:
        return False
    if ink.sum() > ground.sum():
        return bool(ink.max() <= (VEILED_PLACEHOLDER if faint else VEILED_INK) * levels.max())
    return bool(ground.max() <= VEIL * white and np.ptp(ground) <= MAX_VEIL_TINT)


def _is_in_field(screen: Array, box: Box, ground: Array) -> bool:
    """Whether words stand at the left of a low, closed area. There, faint ones are a placeholder."""
    window = grown(box, screen.shape[1], round(FIELD_REACH * box.height)).intersection(bounds(screen))
    plain = np.abs(window.crop(screen) - ground.astype(np.int16)).max(axis=2) <= GROUND_TOLERANCE
    _, labels, stats, _ = cv2.connectedComponentsWithStats(plain.astype(np.uint8), connectivity=4)
    own = box.moved(-window.x, -window.y)
    field = Box(*stats[np.bincount(own.crop(labels)[own.crop(plain)]).argmax(), :4].tolist())
    closed = field.y > 0 and field.bottom < window.height
    return closed and (field.right - own.right) - (own.x - field.x) > FIELD_ROOM * box.height
