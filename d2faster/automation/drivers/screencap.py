"""What Android's screencap prints. A warning may come before the picture."""

import re
import struct

import cv2
import numpy as np

from d2faster.geometry import Array

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_WARNING = 2000  # bytes
CONVERSIONS = {1: cv2.COLOR_RGBA2RGB, 2: cv2.COLOR_RGBA2RGB, 5: cv2.COLOR_BGRA2RGB}  # RGBA, RGBX and BGRA
SRGB = 1  # 0 is an unknown colour space, and 2 Display P3


def from_png(output: bytes) -> bytes | None:
    return output[start:] if (start := output.find(PNG_SIGNATURE)) >= 0 else None


def from_raw(output: bytes) -> Array | None:
    """RGB. None for anything but four bytes a pixel in sRGB, as a PNG carries its own profile.

    The header is the width, height and format, and on newer devices the colour space. Only the length tells which.
    """
    for start in (0, *(found.end() for found in re.finditer(b"\n", output[:MAX_WARNING]))):
        if len(output) < start + 16:
            break
        width, height, layout, space = struct.unpack_from("<4I", output, start)
        header = len(output) - start - 4 * width * height
        if width and height and layout in CONVERSIONS and (header == 12 or (header == 16 and space <= SRGB)):
            pixels = np.frombuffer(output, np.uint8, offset=start + header).reshape(height, width, 4)
            return cv2.cvtColor(pixels, CONVERSIONS[layout])
    return None
