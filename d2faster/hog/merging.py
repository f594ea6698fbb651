"""Turns the many windows around an instance into one box."""

from collections.abc import Iterator

import numpy as np

from d2faster.geometry import Array, Box, box_ious, distinct_boxes

SAME_PLACE, VOTING = 0.3, 0.5  # IoU
VOTERS = 3  # an instance excites neighbouring windows too, and clutter seldom does
MAX_DROP = 0.8  # below the best window; a voter that is worse or missing counts as this
SHARPNESS = 3  # of the weights that average their boxes
# Of the smaller box. One of another size that reaches into an instance is mostly its limb, or its surroundings.
INSIDE, INSIDE_OTHER_SIZE, LIKE_SIZE = 0.45, 0.25, 0.7


def merged(boxes: Array, scores: Array, threshold: float) -> list[tuple[Box, float]]:
    """Best first. The windows (N x 4) are those within MAX_DROP of the threshold, or above it."""
    kept: list[tuple[Box, float]] = []
    for box, score in sorted(_voted(boxes, scores, threshold), key=lambda one: -one[1]):
        if score > threshold and not any(_belongs_to(box, better) for better, _ in kept):
            kept.append((box, score))
    return kept


def _voted(boxes: Array, scores: Array, threshold: float) -> Iterator[tuple[Box, float]]:
    if not len(above := np.flatnonzero(scores > threshold)):
        return
    merits = scores[above] - scores[above].min() + 1
    for peak in above[distinct_boxes([Box(*row) for row in boxes[above].tolist()], merits.tolist(), SAME_PLACE)]:
        near = box_ious(boxes[peak, None], boxes) > VOTING
        best = np.sort(np.append(scores[near], [scores[peak] - MAX_DROP] * (VOTERS - 1)))[-VOTERS:]
        x, y, width, height = np.average(boxes[near], 0, np.exp(SHARPNESS * (scores[near] - best[-1]))).tolist()
        yield Box.from_edges(x, y, x + width, y + height), float(best.mean())


def _belongs_to(box: Box, better: Box) -> bool:
    smaller, larger = sorted((box.area, better.area))
    return box.intersection(better).area >= smaller * (INSIDE if smaller >= LIKE_SIZE * larger else INSIDE_OTHER_SIZE)
