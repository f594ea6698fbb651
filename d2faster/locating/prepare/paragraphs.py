"""Finds lines of text, and the paragraphs that they form, in grey pixels at the verifying resolution."""

import cv2
import numpy as np

from d2faster.geometry import Array, Box

WORD_REACH = 27  # verified pixels; nearer ink is on one line
LINE_HEIGHTS = range(7, 40)
MIN_LINE_LENGTH = 6  # times its height
MIN_FILL = 0.6  # a line that wrapped is nearly as long as the longest
MIN_RULE = 41
SLACK = 4  # pixels


def find_paragraphs(pixels: Array) -> list[list[Box]]:
    """Runs of two or more text lines that look wrapped."""
    paragraphs: list[list[Box]] = []
    for line in text_lines(pixels):
        above = next((paragraph for paragraph in paragraphs if _continues(paragraph, line)), None)
        if above:
            above.append(line)
        else:
            paragraphs.append([line])
    return [paragraph for paragraph in paragraphs if len(paragraph) > 1]


def letter_ink(pixels: Array) -> Array:
    """Strokes of letters: edges that are not part of a long rule or frame."""
    ink = np.zeros(pixels.shape, np.uint8)
    for across, along in (((1, 3), (MIN_RULE, 1)), ((3, 1), (1, 2 * MIN_RULE + 1))):
        change = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones(across, np.uint8))
        edges = (change > max(12, 0.12 * float(change.max()))).astype(np.uint8)
        ink[cv2.morphologyEx(edges, cv2.MORPH_TOPHAT, np.ones(along, np.uint8)) > 0] = 1
    return ink


def text_lines(pixels: Array) -> list[Box]:
    padded = np.pad(letter_ink(pixels), ((0, 0), (WORD_REACH, WORD_REACH)))
    joined = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((1, WORD_REACH), np.uint8))
    boxes = [Box(x - WORD_REACH, y, w, h) for x, y, w, h, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist()]
    return sorted((box for box in boxes if box.height in LINE_HEIGHTS), key=lambda box: box.y)


def _continues(paragraph: list[Box], line: Box) -> bool:
    last = paragraph[-1]
    longest = max(other.width for other in (*paragraph, line))
    return (
        0 <= line.y - last.bottom < 1.3 * last.height
        and last.width >= max(MIN_LINE_LENGTH * last.height, MIN_FILL * longest)
        and min(abs(line.x - last.x), abs(line.center[0] - last.center[0])) <= 1.5 * SLACK
    )
