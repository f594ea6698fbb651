"""D2-Net's formulas, one cell at a time, to check the vectorised code against. Maps are D x h x w arrays."""

from itertools import product

import numpy as np


def soft_scores(features):
    features = np.maximum(features, 0)
    exponentials = np.pad(np.exp(features / features.max()), ((0, 0), (1, 1), (1, 1)), constant_values=1)
    scores = np.zeros(features.shape[1:])
    for i, j in np.ndindex(scores.shape):
        alpha = exponentials[:, i + 1, j + 1] / exponentials[:, i : i + 3, j : j + 3].sum(axis=(1, 2))
        scores[i, j] = (alpha * features[:, i, j] / features[:, i, j].max()).max()
    return scores / scores.sum()


def bilinear(maps, row, column):
    row, column = np.clip(row, 0, maps.shape[1] - 1), np.clip(column, 0, maps.shape[2] - 1)
    corners = product({int(np.floor(row)), int(np.ceil(row))}, {int(np.floor(column)), int(np.ceil(column))})
    return sum((1 - abs(row - i)) * (1 - abs(column - j)) * maps[:, i, j] for i, j in corners)


def detections(maps):
    """Each detection's cell, and its refined place, score and descriptor, or None if refinement discards it."""
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1)))
    for k, i, j in np.argwhere(maps == maps.max(axis=0)):
        if maps[k, i, j] < maps[k, max(0, i - 1) : i + 2, max(0, j - 1) : j + 2].max():
            continue
        w = padded[k, i : i + 3, j : j + 3]
        mixed = (w[2, 2] + w[0, 0] - w[2, 0] - w[0, 2]) / 4
        hessian = np.array([[w[2, 1] - 2 * w[1, 1] + w[0, 1], mixed], [mixed, w[1, 2] - 2 * w[1, 1] + w[1, 0]]])
        if np.linalg.det(hessian) <= 0 or np.trace(hessian) ** 2 / np.linalg.det(hessian) > 7.2:
            continue
        step = -np.linalg.solve(hessian, [(w[2, 1] - w[0, 1]) / 2, (w[1, 2] - w[1, 0]) / 2])
        place = np.array([i, j]) + step
        if (np.abs(step) < 0.5).all() and (place >= 0).all() and (place <= np.array(maps.shape[1:]) - 1).all():
            descriptor = bilinear(maps, *place)
            yield (i, j), (place, maps[k, i, j], descriptor / np.linalg.norm(descriptor))
        else:
            yield (i, j), None


def pyramid(levels, scales, stride, offset):
    """Rows of x, y, 1 / scale and score, best first, from each level's own maps."""
    rows, fused, taken = [], None, None
    for number, (maps, scale) in enumerate(zip(levels, scales, strict=True)):
        maps, banned = maps.copy(), np.zeros(maps.shape[1:], bool)
        for cell in np.ndindex(banned.shape if number else 0):
            pixel = (np.array(cell) * stride + offset + 0.5) * scales[number - 1] / scale - 0.5
            coarse = (pixel - offset) / stride
            maps[:, cell[0], cell[1]] += bilinear(fused, *coarse)
            banned[cell] = taken[tuple(np.clip(np.rint(coarse), 0, np.array(taken.shape) - 1).astype(int))]
        fused, taken = maps, banned.copy()
        for cell, keypoint in detections(maps):
            taken[cell] = True
            if keypoint and not banned[cell]:
                y, x = (keypoint[0] * stride + offset + 0.5) / scale - 0.5
                rows.append([x, y, 1 / scale, keypoint[1] / (number + 1)])
    return np.array(sorted(rows, key=lambda row: -row[3]))


def pair_loss(first, second, correspondences, radius):
    """`correspondences` are pairs of (row, column) cells."""
    scores = soft_scores(first), soft_scores(second)
    first, second = (maps / np.linalg.norm(maps, axis=0) for maps in (first, second))

    def nearest(descriptor, maps, safe):
        cells = np.ndindex(maps.shape[1:])
        return min(
            ((descriptor - maps[:, i, j]) ** 2).sum() + 10 * (max(abs(i - safe[0]), abs(j - safe[1])) <= radius)
            for i, j in cells
        )

    total = weights = 0
    for one, other in correspondences:
        a, b = first[:, one[0], one[1]], second[:, other[0], other[1]]
        margin = max(0, 1 + ((a - b) ** 2).sum() - min(nearest(a, second, other), nearest(b, first, one)))
        weight = scores[0][one] * scores[1][other]
        total, weights = total + weight * margin, weights + weight
    return total / weights
