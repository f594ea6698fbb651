"""What differs between two captures. No model takes part."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds
from d2faster.images import to_grey
from d2faster.resampling import rescale

NOISE = 8  # levels, as from dithering or a streamed screen
GAP = 1 / 60  # of the shorter side; changes that are closer belong to one thing
CARET_SLENDERNESS, MAX_CARET_WIDTH = 5, 6  # its height to its width; pixels
SHIFT_SIDE = 600  # pixels of the longer side, at which a shift is measured
MIN_SHIFT_RESPONSE = 0.2  # of phase correlation, which is 1 if everything has shifted alike


def changes(before: Array, after: Array) -> Array:
    """A mask of the pixels that differ between two RGB pictures. If the size has changed, that is all of them."""
    if before.shape != after.shape:
        return np.full(after.shape[:2], 255, np.uint8)
    return cv2.bitwise_not(cv2.inRange(cv2.absdiff(before, after), np.zeros(3), np.full(3, float(NOISE))))


def patches(mask: Array) -> list[Box]:
    """The boxes of the things in a mask, the largest first. A blinking caret is none."""
    if not (whole := Box(*cv2.boundingRect(mask))).area:
        return []
    gap, part = max(3, round(GAP * min(mask.shape))), whole.crop(mask)
    outlines, _ = cv2.findContours(cv2.dilate(part, np.ones((gap, gap))), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    loose = (Box(*cv2.boundingRect(outline)) for outline in outlines)
    boxes = (Box(*cv2.boundingRect(box.crop(part))).moved(whole.x + box.x, whole.y + box.y) for box in loose)
    return sorted((box for box in boxes if not _is_caret(box, mask)), key=lambda box: -box.area)


def has_shifted(before: Array, after: Array, mask: Array, axis: int) -> bool:
    """Whether what changed has moved along x (0) or y (1), as scrolling does and a spinner or a clock does not."""
    if before.shape != after.shape:
        return True
    if not mask.any():
        return False
    factor = min(1, SHIFT_SIDE / max(mask.shape))
    changed = cv2.dilate(rescale(mask, factor)[0], np.ones((5, 5))) > 0
    greys = (rescale(to_grey(picture), factor)[0] for picture in (before, after))
    first, second = (cv2.Laplacian(grey, cv2.CV_32F) * changed for grey in greys)
    shift, response = cv2.phaseCorrelate(first, second)
    return response > MIN_SHIFT_RESPONSE and abs(shift[axis]) > max(0.3, 4 * abs(shift[1 - axis]))


def _is_caret(box: Box, mask: Array) -> bool:
    slender = box.width <= MAX_CARET_WIDTH and box.height >= CARET_SLENDERNESS * box.width
    return slender and box.height < max(bounds(mask).height / 8, 20 * box.width)
