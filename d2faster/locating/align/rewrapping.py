"""Breaks a template's paragraphs where the screen breaks them, since text wraps anew at another width.

This only moves words. The result is aligned and verified like any other template.
"""

import cv2
import numpy as np

from d2faster.geometry import Array, Box
from d2faster.locating.prepare.paragraphs import SLACK, letter_ink, text_lines


def rewrap(layers: Array, paragraphs: list[list[Box]], strip: Array, area: Box) -> tuple[Array, int] | None:
    """A layout's layers wrapped as in the strip, which covers `area` of its frame, and how far to move it along x.

    None if every line already ends where the strip's does.
    """
    on_screen = [Box(line.x + area.x, line.y + area.y, *line[2:]) for line in text_lines(strip)]
    shift = None
    for lines in paragraphs:
        targets = [max(on_screen, key=line.padded(SLACK).iou, default=line) for line in lines]
        lengths, wanted = (np.array([line.width for line in group]) for group in (lines, targets))
        same_text = len(set(targets)) == len(lines) and abs(wanted.sum() / lengths.sum() - 1) < 0.08
        if same_text and np.abs(wanted - lengths).max() > 2 * SLACK:
            # The same words are as long in all, so an error of the candidate's scale moves no break.
            widths = np.rint(wanted * lengths.sum() / wanted.sum()).astype(int).tolist()
            layers = _typeset(layers, lines, [one._replace(width=w) for one, w in zip(targets, widths, strict=True)])
            shift = min(target.x for target in targets) - min(line.x for line in lines)
    return None if shift is None else (layers, shift)


def _typeset(layers: Array, lines: list[Box], targets: list[Box]) -> Array:
    pixels = cv2.cvtColor(layers, cv2.COLOR_RGBA2GRAY)
    tops, height = _line_slots(pixels, lines)
    slabs = [layers[top : top + height, line.x : line.right] for top, line in zip(tops, lines, strict=True)]
    paper = np.median(slabs[0], axis=(0, 1)).astype(np.uint8)
    space = np.tile(paper, (height, _space_width(_inked_columns(slabs[0], paper)), 1))
    text = np.hstack([part for slab in slabs for part in (slab, space)][:-1])
    inked = _inked_columns(text, paper)

    left, right = min(line.x for line in lines), max(line.right for line in lines)
    starts = [left + target.x - min(other.x for other in targets) for target in targets]
    pieces, start = [], 0
    for target in targets[:-1]:
        columns = np.arange(start + 1, len(inked))
        if not len(columns):
            return layers
        end = int(columns[(np.abs(columns - start - target.width) + 3 * SLACK * inked[columns]).argmin()])
        pieces.append(text[:, start:end])
        start = max(end, end + int(inked[end:].argmax()) - 1)
    pieces.append(text[:, start:])

    extra = max(0, *(x + piece.shape[1] - right for x, piece in zip(starts, pieces, strict=True)))
    blank = np.flatnonzero(~letter_ink(pixels)[:, right:].any(axis=0))
    widened = right + int(blank[0]) if len(blank) else pixels.shape[1] - 1
    result = np.insert(layers, [widened] * extra, layers[:, widened, None], axis=1) if extra else layers.copy()
    for top, x, piece in zip(tops, starts, pieces, strict=True):
        result[top : top + height, left : right + extra] = paper
        result[top : top + height, x : x + piece.shape[1]] = piece
    return result


def _line_slots(pixels: Array, lines: list[Box]) -> tuple[list[int], int]:
    """Equally tall stretches of rows that hold the lines at one height above their bottoms."""
    ink = letter_ink(pixels)
    baselines = []
    for line in lines:
        density = line.crop(ink).sum(axis=1)
        baselines.append(line.y + int(np.flatnonzero(density >= 0.4 * density.max())[-1]))
    pitch = (baselines[-1] - baselines[0]) / (len(lines) - 1)
    above = min(baselines[0], max(base - line.y for base, line in zip(baselines, lines, strict=True)) + 2)
    tops = [round(baselines[0] + index * pitch) - above for index in range(len(lines))]
    return tops, min(int(pitch), len(pixels) - tops[-1])


def _inked_columns(slab: Array, paper: Array) -> Array:
    darkness = np.abs(slab - paper.astype(np.int16)).sum(axis=2).max(axis=0)
    return darkness > 0.25 * darkness.max()


def _space_width(inked: Array) -> int:
    """What a line break stood for: a word space, or next to nothing in a script without them."""
    gaps = np.diff(np.flatnonzero(inked)) - 1
    return max(0, int(np.percentile(gaps[gaps > 0], 85)) - 2) if gaps.any() else 0
