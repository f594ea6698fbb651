"""A class's weights on the joined image vector: those under which its own images lie closest together."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import optimize, sparse

from d2faster.geometry import Array

MAX_IMAGES = 16  # of a class, since its pairs grow with the square
ITERATIONS = 12
MAX_LOG_WEIGHT = 12.0


@dataclass(frozen=True)
class ClassWeights:
    """They sum to 1. Words that the class never shows share one weight, so a large vocabulary costs nothing."""

    columns: Array
    weights: Array  # of those
    others: float

    @classmethod
    def learn(cls, vectors: sparse.csr_array, arc: bool, penalty: float) -> "ClassWeights":
        """Minimise the mean distance between the class's weighted vectors, plus `penalty` times the weights' norm.

        Both are in units of their value under uniform weights, so one penalty suits any vocabulary.
        """
        vectors, size = vectors[:MAX_IMAGES], vectors.shape[1]
        columns, places = np.unique(vectors.indices, return_inverse=True)
        # The last column is all zero, and stands for the other words.
        dense = sparse.csr_array((vectors.data, places, vectors.indptr), (vectors.shape[0], len(columns) + 1)).toarray()
        counts = np.append(np.ones(len(columns)), size - len(columns))
        logs = np.zeros(len(counts))
        if len(dense) > 1:
            cost, step = _Cost(dense.astype(float), counts, arc, penalty), np.sqrt(size / np.maximum(counts, 1))

            def scaled(values: Array) -> tuple[float, Array]:
                value, gradient = cost(step * values)
                return value, step * gradient

            logs = (
                step
                * optimize.minimize(
                    scaled,
                    logs,
                    jac=True,
                    method="L-BFGS-B",
                    options={"maxiter": ITERATIONS, "maxcor": 4, "ftol": 1e-6},
                ).x
            )
        weights = _normalized(logs, counts)
        return cls(columns, weights[:-1], float(weights[-1]))

    def distances(self, query: sparse.csr_array, images: sparse.csr_array, arc: bool) -> Array:
        """From one vector to several, under these weights."""
        weights = np.full(query.shape[1], self.others)
        weights[self.columns] = self.weights
        query, images = (
            sparse.csr_array((part.data * weights[part.indices] * len(weights), part.indices, part.indptr), part.shape)
            for part in (query, images)
        )
        products = images @ query.toarray()[0]
        own, theirs = (part.power(2).sum(axis=1) for part in (query, images))
        if arc:
            return np.arccos(np.clip(products / np.sqrt(own * theirs + 1e-30), -1, 1))
        return np.sqrt(np.maximum(own + theirs - 2 * products, 0))


class _Cost:
    """The cost and its gradient, by the logarithms of the weights. Those keep them positive."""

    def __init__(self, vectors: Array, counts: Array, arc: bool, penalty: float) -> None:
        self.first, self.second = np.array(list(combinations(range(len(vectors)), 2))).T
        self.products, self.squares = vectors[self.first] * vectors[self.second], vectors**2
        self.counts, self.arc, self.penalty = counts, arc, penalty

    def __call__(self, logs: Array) -> tuple[float, Array]:
        size = self.counts.sum()
        weights = size * _normalized(logs, self.counts)
        squared = weights**2
        products, norms = self.products @ squared, self.squares @ squared + 1e-12
        first, second = norms[self.first], norms[self.second]
        if self.arc:
            cosines = np.minimum(products / np.sqrt(first * second), 1 - 1e-9)
            distances, slopes = np.arccos(cosines), -1 / np.sqrt(1 - cosines**2)
            by_product, by_first, by_second = (
                slopes / np.sqrt(first * second),
                *(-slopes * cosines / (2 * norm) for norm in (first, second)),
            )
        else:
            distances = np.sqrt(np.maximum(first + second - 2 * products, 1e-12))
            by_product, by_first, by_second = -1 / distances, 0.5 / distances, 0.5 / distances
        by_norm = np.bincount(self.first, by_first, len(norms)) + np.bincount(self.second, by_second, len(norms))
        length = np.sqrt(self.counts @ squared / size)
        by_squared = (by_product @ self.products + by_norm @ self.squares) / len(distances)
        by_log = 2 * squared * (by_squared + self.penalty * self.counts / (2 * size * length))
        return float(
            distances.mean() + self.penalty * (length - 1)
        ), by_log - by_log.sum() * self.counts * weights / size


def _normalized(logs: Array, counts: Array) -> Array:
    weights = np.exp(np.clip(logs - logs.max(), -2 * MAX_LOG_WEIGHT, 0))
    return weights / (counts @ weights)
