"""Airtest and PyScreeze pass arrays in OpenCV's order of channels."""

from typing import Any

import cv2
import numpy as np

CONVERSIONS: dict[tuple[int, ...], int] = {(3,): cv2.COLOR_BGR2RGB, (4,): cv2.COLOR_BGRA2RGBA}


def from_bgr(image: Any) -> Any:
    """A BGR or BGRA array as RGB or RGBA. Anything else passes through."""
    if isinstance(image, np.ndarray) and image.size and image.shape[2:] in CONVERSIONS:
        return cv2.cvtColor(image, CONVERSIONS[image.shape[2:]])
    return image
