"""Ranking by the joined image vector, and again under the weights of the nearest classes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from d2faster.geometry import Array
from d2faster.retrieval.class_weights import ClassWeights
from d2faster.retrieval.settings import Ranking


def joined_vectors(words: Iterable[Array], thumbnails: Array, size: int, histogram_only: bool) -> sparse.csr_array:
    """Each image's histogram of `size` words, thumbnail and mean colour: each of unit length, and then the whole."""
    counted = [np.unique(own, return_counts=True) for own in words]
    starts = np.cumsum([0] + [len(used) for used, _ in counted])
    columns, counts = (np.concatenate(part) for part in zip(*counted, strict=True))
    parts = [sparse.csr_array((counts.astype(np.float32), columns, starts), (len(counted), size))]
    if not histogram_only:
        pixels = thumbnails.reshape(len(counted), -1, 3).astype(np.float32)
        parts += [sparse.csr_array(pixels.reshape(len(counted), -1)), sparse.csr_array(pixels.mean(axis=1))]
    return _unit_rows(sparse.hstack([_unit_rows(part) for part in parts], "csr"))


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows


class ClassRanker:
    """Weights are learned when a class first comes up, so they are never stale."""

    def __init__(self, vectors: sparse.csr_array, labels: list[str | None], ranking: Ranking) -> None:
        self.vectors, self.ranking, self.arc = vectors, ranking, ranking.method == "arc"
        self.classes = [number if label is None else label for number, label in enumerate(labels)]
        self.members: dict[str | int, list[int]] = defaultdict(list)
        for number, name in enumerate(self.classes):
            self.members[name].append(number)
        self._learned: dict[str | int, ClassWeights] = {}

    def weights(self, name: str | int, left_out: int | None = None) -> ClassWeights:
        if left_out is not None and self.classes[left_out] == name:
            return self._learn([number for number in self.members[name] if number != left_out])
        if name not in self._learned:
            self._learned[name] = self._learn(self.members[name])
        return self._learned[name]

    def scores(self, query: sparse.csr_array, left_out: int | None = None) -> Array:
        """From 0 to 1. The images of the nearest classes get the upper half."""
        cosines = self.vectors @ query.toarray()[0]
        if self.ranking.method == "cosine":
            return np.asarray(cosines)
        nearest = list(dict.fromkeys(self.classes[number] for number in np.argsort(-cosines).tolist()))
        scores = cosines / 2
        for name in nearest[: self.ranking.classes]:
            members = self.members[name]
            distances = self.weights(name, left_out).distances(query, self.vectors[members], self.arc)
            scores[members] = 0.5 + 0.5 / (1 + distances)
        return np.asarray(scores)

    def _learn(self, members: list[int]) -> ClassWeights:
        return ClassWeights.learn(self.vectors[members], self.arc, self.ranking.penalty)
