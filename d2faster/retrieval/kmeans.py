"""K-means and nearest centres, as matrix products.

FAISS and scikit-learn would each bring an OpenMP runtime, which hangs after a fork and clashes with PyTorch's on macOS.
"""

import numpy as np
from scipy import sparse

from d2faster.geometry import Array

ITERATIONS = 8
MAX_SAMPLES_PER_CENTER = 256
BLOCK = 1 << 20  # pairs of a vector and a centre that are scored at once


class Centers:
    def __init__(self, centers: Array) -> None:
        centers = centers.astype(np.float32)
        self._columns, self._offsets = np.ascontiguousarray(centers.T), np.einsum("ij,ij->i", centers, centers) / 2

    def __len__(self) -> int:
        return len(self._offsets)

    def closeness(self, vectors: Array) -> Array:
        """N x centres. For one vector, it falls as the Euclidean distance rises."""
        products: Array = vectors @ self._columns
        products -= self._offsets
        return products

    def nearest(self, vectors: Array, count: int = 1) -> Array:
        """N x count indices, as `highest` gives them."""
        blocks = in_blocks(vectors, len(self))
        return np.concatenate([highest(self.closeness(block), count) for block in blocks])


def in_blocks(vectors: Array, centers: int) -> list[Array]:
    rows = max(64, BLOCK // centers)
    return np.split(vectors, range(rows, len(vectors), rows))


def highest(scores: Array, count: int) -> Array:
    """Each row's best columns, best first, and -1 where too few are finite. It overwrites the scores."""
    rows, columns = np.arange(len(scores)), np.empty((len(scores), count), np.intp)
    for rank in range(count):
        best = scores.argmax(axis=1)
        columns[:, rank] = np.where(scores[rows, best] > -np.inf, best, -1)
        scores[rows, best] = -np.inf
    return columns


def kmeans(vectors: Array, count: int) -> Array:
    """Lloyd's algorithm from random members, of which there must be `count` or more."""
    rng = np.random.default_rng(0)
    vectors = vectors[rng.permutation(len(vectors))[: MAX_SAMPLES_PER_CENTER * count]]
    centers, each = vectors[:count], np.arange(len(vectors) + 1)
    for _ in range(ITERATIONS):
        nearest = Centers(centers).nearest(vectors)[:, 0]
        members = sparse.csc_array((np.ones(len(vectors), np.float32), nearest, each), (count, len(vectors)))
        sizes = np.bincount(nearest, minlength=count)
        centers = members @ vectors / np.maximum(sizes, 1)[:, None].astype(np.float32)
        centers[sizes == 0] = vectors[rng.integers(len(vectors), size=np.count_nonzero(sizes == 0))]
    return centers
