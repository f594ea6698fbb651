"""The colours of a whole screen, which tell a theme from a state."""

import cv2
import numpy as np

from d2faster.geometry import Array

SAME_COLOR = 12  # levels in each channel
STEPS = 16  # in each unit of an answer, so that a ticking clock seldom changes one


class Palette:
    def __init__(self, sample: Array) -> None:
        """`sample` holds RGB pixels from all over the screen, row after row."""
        self._sample = np.ascontiguousarray(sample).reshape(1, -1, 3)
        levels = np.sort(cv2.cvtColor(self._sample, cv2.COLOR_RGB2GRAY).ravel(), kind="stable")
        self._lightness = levels[[len(levels) // 200, len(levels) // 2, -1 - len(levels) // 200]] / 128 - 1

    def surroundings(self, grounds: Array) -> Array:
        """How common two grounds (2 x 3) are, and the screen's darkest, usual and lightest level."""
        shown = (cv2.inRange(self._sample, one - SAME_COLOR, one + SAME_COLOR)[0] for one in grounds)
        # Only in runs, since the letters of one theme have the colour of another's ground.
        shares = [np.count_nonzero(marks[2:] & marks[1:-1] & marks[:-2]) / len(marks) for marks in shown]
        values = np.array([*(np.log(np.add(shares, 0.002)) / 3 + 1), *self._lightness], np.float32)
        return np.rint(STEPS * values) / STEPS
