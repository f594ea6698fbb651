"""Whether words are greyed out or veiled. Words have no crop to compare with, so contrast has to tell.

A colour's level is its strongest channel, from 0 to 255.
"""

import numpy as np

from d2faster.geometry import Array, Box

MIN_CONTRAST = 105  # disabled labels have 60 to 100, and secondary ones 120 or more
VEIL = 0.72  # of the screen's white; the lightest usual veil, a third of black, leaves less
VEILED_INK = 0.55  # likewise, for light text; a dark theme's secondary text is lighter
MAX_VEIL_TINT = 24
SAMPLED_SIDE = 200


def is_dimmed(screen: Array, box: Box) -> bool:
    """Of the words in a box of an RGB screen."""
    colors = box.crop(screen).reshape(-1, 3).astype(np.int16)
    ground = np.median(colors, axis=0)
    distances = np.abs(colors - ground).max(axis=1)
    if distances.max() < MIN_CONTRAST:  # only the middle of a thin stroke reaches the ink's colour
        return True
    ink = colors[distances.argmax()]
    levels = screen[:: 1 + len(screen) // SAMPLED_SIDE, :: 1 + screen.shape[1] // SAMPLED_SIDE].max(axis=2)
    usual, white = np.percentile(levels, [50, 99])
    if usual > VEIL * white:
        return False
    if ink.sum() > ground.sum():
        return bool(ink.max() <= VEILED_INK * white)
    return bool(ground.max() <= VEIL * white and np.ptp(ground) <= MAX_VEIL_TINT)
