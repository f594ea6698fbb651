"""Tells the things in a frame from its empty, noisy background."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds

BAND = 2.0, 6.0  # deviations of two blurs, in pixels; things show between them, and speckle mostly does not
WHITE_NOISE_GAIN = 0.12  # what that band keeps of a deviation
MOST_GRAIN = 3.0  # times that much, for speckle that is a pixel or two wide
QUIET = 0.3  # grey levels
PRESENT = 2.2, 3.0  # times the background's energy
LEAST_SHARE_OF_MAIN = 0.15
PADDING = 12


def presence(grey: Array) -> Array:
    """From 0 where there is only background to 1 on and around things."""
    levels = grey.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), deviation) for deviation in BAND)
    energy = np.sqrt(cv2.GaussianBlur((fine - coarse) ** 2, (0, 0), BAND[1]))
    grain = np.abs(levels - fine)
    live = cv2.blur(grain, (9, 9)) > QUIET  # the black around a sonar's fan says nothing of its noise
    floor = QUIET
    if live.any():
        floor += min(np.median(energy[live]), MOST_GRAIN * WHITE_NOISE_GAIN * 1.5 * np.median(grain[live]))
    return cv2.GaussianBlur(np.interp(energy / floor, PRESENT, (0, 1)).astype(np.float32), (0, 0), 2)


def find_target(present: Array) -> Box:
    """The box around the main things, or the whole frame if it has none."""
    parts = cv2.connectedComponentsWithStats((present > 0.5).astype(np.uint8))[2][1:]
    if not len(parts):
        return bounds(present)
    main = parts[parts[:, 4] >= LEAST_SHARE_OF_MAIN * parts[:, 4].max()]
    corners = np.concatenate([Box(*part[:4]).corners for part in main])
    return Box.around(corners).padded(PADDING).intersection(bounds(present))
