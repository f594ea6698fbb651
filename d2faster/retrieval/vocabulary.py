"""Turns descriptors into visual words and binary codes."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import faiss
import numpy as np
import safetensors.numpy
from faiss.contrib.ivf_tools import add_preassigned

from d2faster.geometry import Array
from d2faster.retrieval.description import unit_vectors
from d2faster.retrieval.settings import Settings

FEATURES_PER_WORD = 128  # so that a word's list, and with it a query's time, stays the same as a library grows
SAMPLES_PER_WORD = 32
HAMMING_BITS = 64
ITERATIONS = 8
BLOCK = 1 << 16  # descriptors held as floats at once


def word_count(settings: Settings, features: int) -> int:
    return max(1, min(features, settings.words or features // FEATURES_PER_WORD))


@dataclass(frozen=True)
class Vocabulary:
    """A tree of two levels. A flat one has a single branch."""

    branches: Array  # B x D
    centers: Array  # W x D, float16
    parents: Array  # W: the branch of each word
    projection: Array  # D x bits
    thresholds: Array  # W x bits, or one row for all words

    @classmethod
    def learn(cls, sample: Array, words: int, settings: Settings) -> "Vocabulary":
        """From at least `words` stored descriptors. There may come out a few words more or fewer."""
        count = 1 if settings.vocabulary == "flat" else round(math.sqrt(words))
        branches = _cluster(sample[:: max(1, len(sample) // (256 * count))], count)
        blocks = (unit_vectors(sample[start : start + BLOCK]) for start in range(0, len(sample), BLOCK))
        nearest = np.concatenate([faiss.knn(block, branches, 1)[1][:, 0] for block in blocks])
        used, groups = _grouped(nearest)
        depth, hamming = sample.shape[1], settings.code == "hamming"
        projection = _random_rotation(depth)[:, :HAMMING_BITS] if hamming else np.eye(depth, dtype=np.float32)
        centers, thresholds, total = [], [], np.zeros(depth)
        for members in groups:
            centers.append(_cluster(sample[members], max(1, round(words * len(members) / len(sample)))))
            vectors = unit_vectors(sample[members])
            total += vectors.sum(axis=0)
            if hamming:
                thresholds.append(_medians(vectors, centers[-1], projection))
        return cls(
            branches[used],
            np.concatenate(centers).astype(np.float16),
            np.repeat(np.arange(len(centers)), [len(own) for own in centers]),
            projection,
            np.concatenate(thresholds or [total[None] / len(sample)]).astype(np.float16),
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        return cls(**safetensors.numpy.load(data))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({f.name: np.ascontiguousarray(getattr(self, f.name)) for f in fields(self)})

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def bits(self) -> int:
        return int(self.projection.shape[1])

    def encode(self, vectors: Array, choices: int = 1) -> tuple[Array, Array]:
        """Each unit vector's nearest words (N x choices, -1 where there are fewer) and its code under each."""
        words = self._nearest.search(vectors, choices)[1]
        thresholds = self.thresholds.take(words, axis=0, mode="clip").astype(np.float32)
        return words, np.packbits((vectors @ self.projection)[:, None] < thresholds, axis=2)

    @cached_property
    def _nearest(self) -> Any:
        coarse, centers = faiss.IndexFlatL2(self.centers.shape[1]), self.centers.astype(np.float32)
        if len(self.branches) == 1:
            coarse.add(centers)
            return coarse
        coarse.add(self.branches)
        tree = faiss.IndexIVFFlat(coarse, coarse.d, len(self.branches))
        add_preassigned(tree, centers, self.parents)
        tree.nprobe = 2
        return tree


def _cluster(descriptors: Array, count: int) -> Array:
    means = faiss.Kmeans(descriptors.shape[1], count, niter=ITERATIONS, seed=0, min_points_per_centroid=1)
    means.train(unit_vectors(descriptors))
    return np.asarray(means.centroids)


def _grouped(labels: Array) -> tuple[Array, list[Array]]:
    """The labels that occur, and the indices of each."""
    order = np.argsort(labels, kind="stable")
    used, starts = np.unique(labels[order], return_index=True)
    return used, np.split(order, starts[1:])


def _medians(vectors: Array, centers: Array, projection: Array) -> Array:
    medians, projected = centers @ projection, vectors @ projection
    for word, members in zip(*_grouped(faiss.knn(vectors, centers, 1)[1][:, 0]), strict=True):
        ordered = np.sort(projected[members], axis=0)
        medians[word] = (ordered[len(members) // 2] + ordered[(len(members) - 1) // 2]) / 2
    return medians


def _random_rotation(depth: int) -> Array:
    """Orthonormal columns. Short descriptors get several sets of them."""
    rng = np.random.default_rng(0)
    sets = [np.linalg.qr(rng.standard_normal((depth, depth)))[0] for _ in range(math.ceil(HAMMING_BITS / depth))]
    return np.hstack(sets).astype(np.float32)
