"""Breaks a template's paragraphs where the screen breaks them, since text wraps anew at another width.

This only moves words. The result is aligned and verified like any other template.
"""

import cv2
import numpy as np

from d2faster.geometry import Array, Box

WORD_REACH = 27  # verified pixels; nearer ink is on one line
LINE_HEIGHTS = range(7, 40)
LEAST_LINE_LENGTH = 6  # times its height
LEAST_FILL = 0.6  # a line that wrapped is nearly as long as the longest
LEAST_RULE = 41
SLACK = 4  # pixels


def find_paragraphs(pixels: Array) -> list[list[Box]]:
    """Runs of two or more text lines that look wrapped."""
    paragraphs: list[list[Box]] = []
    for line in _text_lines(pixels):
        above = next((paragraph for paragraph in paragraphs if _continues(paragraph, line)), None)
        if above:
            above.append(line)
        else:
            paragraphs.append([line])
    return [paragraph for paragraph in paragraphs if len(paragraph) > 1]


def rewrap(pixels: Array, paragraphs: list[list[Box]], strip: Array, area: Box) -> tuple[Array, int] | None:
    """The template wrapped as in the strip, which covers `area` of its frame, and how far to move it along x.

    None if every line already ends where the strip's does.
    """
    on_screen = [Box(line.x + area.x, line.y + area.y, *line[2:]) for line in _text_lines(strip)]
    shift = None
    for lines in paragraphs:
        targets = [max(on_screen, key=line.padded(SLACK).iou, default=line) for line in lines]
        lengths, wanted = (np.array([line.width for line in group]) for group in (lines, targets))
        same_text = len(set(targets)) == len(lines) and abs(wanted.sum() / lengths.sum() - 1) < 0.08
        if same_text and np.abs(wanted - lengths).max() > 2 * SLACK:
            pixels = _typeset(pixels, lines, targets)
            shift = min(target.x for target in targets) - min(line.x for line in lines)
    return None if shift is None else (pixels, shift)


def _ink(pixels: Array) -> Array:
    """Strokes of letters: edges that are not part of a long rule or frame."""
    ink = np.zeros(pixels.shape, np.uint8)
    for across, along in (((1, 3), (LEAST_RULE, 1)), ((3, 1), (1, 2 * LEAST_RULE + 1))):
        change = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones(across, np.uint8))
        edges = (change > max(12, 0.12 * float(change.max()))).astype(np.uint8)
        ink[cv2.morphologyEx(edges, cv2.MORPH_TOPHAT, np.ones(along, np.uint8)) > 0] = 1
    return ink


def _text_lines(pixels: Array) -> list[Box]:
    padded = np.pad(_ink(pixels), ((0, 0), (WORD_REACH, WORD_REACH)))
    joined = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((1, WORD_REACH), np.uint8))
    boxes = [Box(x - WORD_REACH, y, w, h) for x, y, w, h, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist()]
    return sorted((box for box in boxes if box.height in LINE_HEIGHTS), key=lambda box: box.y)


def _continues(paragraph: list[Box], line: Box) -> bool:
    last = paragraph[-1]
    longest = max(other.width for other in (*paragraph, line))
    return (
        0 <= line.y - last.bottom < 1.3 * last.height
        and last.width >= max(LEAST_LINE_LENGTH * last.height, LEAST_FILL * longest)
        and min(abs(line.x - last.x), abs(line.center[0] - last.center[0])) <= 1.5 * SLACK
    )


def _typeset(pixels: Array, lines: list[Box], targets: list[Box]) -> Array:
    tops, height = _line_slots(pixels, lines)
    slabs = [pixels[top : top + height, line.x : line.right] for top, line in zip(tops, lines, strict=True)]
    paper = np.full((height, 1), np.median(slabs[0]), np.uint8)
    space = np.tile(paper, _space_width(slabs[0], paper))
    text = np.hstack([part for slab in slabs for part in (slab, space)][:-1])
    darkness = np.abs(text - paper.astype(np.int16)).max(axis=0)
    inked = darkness > 0.25 * darkness.max()

    left, right = min(line.x for line in lines), max(line.right for line in lines)
    starts = [left + target.x - min(other.x for other in targets) for target in targets]
    pieces, start = [], 0
    for target in targets[:-1]:
        columns = np.arange(start + 1, len(inked))
        if not len(columns):
            return pixels
        end = int(columns[(np.abs(columns - start - target.width) + 3 * SLACK * inked[columns]).argmin()])
        pieces.append(text[:, start:end])
        start = max(end, end + int(inked[end:].argmax()) - 1)
    pieces.append(text[:, start:])

    extra = max(0, *(x + piece.shape[1] - right for x, piece in zip(starts, pieces, strict=True)))
    blank = np.flatnonzero(~_ink(pixels)[:, right:].any(axis=0))
    widened = right + int(blank[0]) if len(blank) else pixels.shape[1] - 1
    result = np.insert(pixels, [widened] * extra, pixels[:, widened, None], axis=1) if extra else pixels.copy()
    for top, x, piece in zip(tops, starts, pieces, strict=True):
        result[top : top + height, left : right + extra] = paper
        result[top : top + height, x : x + piece.shape[1]] = piece
    return result


def _line_slots(pixels: Array, lines: list[Box]) -> tuple[list[int], int]:
    """Equally tall stretches of rows that hold the lines at one height above their bottoms."""
    ink = _ink(pixels)
    baselines = []
    for line in lines:
        density = line.crop(ink).sum(axis=1)
        baselines.append(line.y + int(np.flatnonzero(density >= 0.4 * density.max())[-1]))
    pitch = (baselines[-1] - baselines[0]) / (len(lines) - 1)
    above = min(baselines[0], max(base - line.y for base, line in zip(baselines, lines, strict=True)) + 2)
    tops = [round(baselines[0] + index * pitch) - above for index in range(len(lines))]
    return tops, min(int(pitch), len(pixels) - tops[-1])


def _space_width(slab: Array, paper: Array) -> int:
    """What a line break stood for: a word space, or next to nothing in a script without them."""
    darkness = np.abs(slab - paper.astype(np.int16)).max(axis=0)
    gaps = np.diff(np.flatnonzero(darkness > 0.25 * darkness.max())) - 1
    return max(0, int(np.percentile(gaps[gaps > 0], 85)) - 2) if gaps.any() else 0
