"""Tells the things in a frame from its empty, noisy background."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds

BLURS = 2.0, 6.0, 12.0  # deviations in pixels; things show between the first two, and speckle mostly does not
MIN_BROAD_SHARE = 0.43  # of that band, in the next: 0.3 to 0.4 for speckle, and near 1 for a landscape
RIM = 28  # pixels along the edge of a sonar's fan, which is no thing
QUIET = 0.3  # grey levels
PRESENT = 2.2, 3.0  # times the background's energy
MIN_SHARE_OF_MAIN = 0.15
PADDING = 12


def presence(grey: Array) -> Array:
    """From 0 where there is only background to 1 on and around things."""
    levels = grey.astype(np.float32)
    fine, coarse, broad = (cv2.GaussianBlur(levels, (0, 0), deviation) for deviation in BLURS)
    energy, floor = np.sqrt(cv2.GaussianBlur((fine - coarse) ** 2, (0, 0), BLURS[1])), QUIET
    live = cv2.blur(np.abs(levels - fine), (9, 9)) > QUIET  # the black around a fan says nothing of its noise
    if live.any() and np.median(abs(coarse - broad)[live]) < MIN_BROAD_SHARE * np.median(abs(fine - coarse)[live]):
        floor += np.median(energy[live])
        energy[_near_outside(live)] = 0
    return cv2.GaussianBlur(np.interp(energy / floor, PRESENT, (0, 1)).astype(np.float32), (0, 0), 2)


def _near_outside(live: Array) -> Array:
    """The flat parts that reach the frame's border, and their rim. A flat shadow within the fan is not one."""
    parts = cv2.connectedComponents((~live).view(np.uint8))[1]
    outside = np.isin(parts, np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])) & ~live
    return cv2.dilate(outside.view(np.uint8), np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8)) > 0


def find_target(present: Array) -> Box:
    """The box around the main things, or the whole frame if it has none."""
    parts = cv2.connectedComponentsWithStats((present > 0.5).astype(np.uint8))[2][1:]
    if not len(parts):
        return bounds(present)
    main = parts[parts[:, 4] >= MIN_SHARE_OF_MAIN * parts[:, 4].max()]
    corners = np.concatenate([Box(*part[:4]).corners for part in main])
    return Box.around(corners).padded(PADDING).intersection(bounds(present))
