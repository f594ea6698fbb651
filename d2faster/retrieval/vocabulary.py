"""Turns descriptors into visual words and binary codes."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import safetensors.numpy

from d2faster.geometry import Array
from d2faster.retrieval.description import unit_vectors
from d2faster.retrieval.kmeans import Centers, highest, in_blocks, kmeans
from d2faster.retrieval.settings import Settings

FEATURES_PER_WORD = 128  # so that a word's list, and with it a query's time, stays the same as a library grows
SAMPLES_PER_WORD = 32
HAMMING_BITS = 64
PROBES = 2  # nearest branches whose words a descriptor is compared with
BLOCK = 1 << 16  # descriptors held as floats at once


def word_count(settings: Settings, features: int) -> int:
    return max(1, min(features, settings.words or features // FEATURES_PER_WORD))


@dataclass(frozen=True)
class Vocabulary:
    """A tree of two levels. A flat one has a single branch."""

    branches: Array  # B x D
    centers: Array  # W x D, float16
    parents: Array  # W, rising: the branch of each word
    projection: Array  # D x bits
    thresholds: Array  # W x bits, or one row for all words

    @classmethod
    def learn(cls, sample: Array, words: int, settings: Settings) -> "Vocabulary":
        """From at least `words` stored descriptors. There may come out a few words more or fewer."""
        count = 1 if settings.vocabulary == "flat" else round(math.sqrt(words))
        branches = kmeans(unit_vectors(sample[:: max(1, len(sample) // (256 * count))]), count)
        blocks = (unit_vectors(sample[start : start + BLOCK]) for start in range(0, len(sample), BLOCK))
        nearest = np.concatenate([Centers(branches).nearest(block)[:, 0] for block in blocks])
        used, groups = _grouped(nearest)
        depth, hamming = sample.shape[1], settings.code == "hamming"
        projection = _random_rotation(depth)[:, :HAMMING_BITS] if hamming else np.eye(depth, dtype=np.float32)
        centers, thresholds, total = [], [], np.zeros(depth)
        for members in groups:
            vectors = unit_vectors(sample[members])
            centers.append(kmeans(vectors, max(1, round(words * len(members) / len(sample)))))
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
        words = self._tree.nearest(vectors, choices)
        thresholds = self.thresholds.take(words, axis=0, mode="clip").astype(np.float32)
        return words, np.packbits((vectors @ self.projection)[:, None] < thresholds, axis=2)

    @cached_property
    def _tree(self) -> "Centers | _Tree":
        return Centers(self.centers) if len(self.branches) == 1 else _Tree(self.branches, self.centers, self.parents)


class _Tree:
    def __init__(self, branches: Array, centers: Array, parents: Array) -> None:
        self.branches, self.first_words = Centers(branches), np.searchsorted(parents, np.arange(len(branches)))
        self.leaves = [Centers(own) for own in np.split(centers, self.first_words[1:])]
        self.width = max(map(len, self.leaves))

    def nearest(self, vectors: Array, count: int) -> Array:
        return np.concatenate([self._nearest(block, count) for block in in_blocks(vectors, self.width)])

    def _nearest(self, vectors: Array, count: int) -> Array:
        probed = self.branches.nearest(vectors, PROBES)
        closeness = np.full((probed.size, self.width), -np.inf, np.float32)
        for branch, probes in zip(*_grouped(probed.ravel()), strict=False):
            leaves = self.leaves[branch]
            closeness[probes, : len(leaves)] = leaves.closeness(vectors[probes // PROBES])
        best = highest(closeness.reshape(len(vectors), PROBES * self.width), count)
        probe, leaf = np.divmod(best, self.width)
        return np.where(best < 0, -1, self.first_words[np.take_along_axis(probed, probe, axis=1)] + leaf)


def _grouped(labels: Array) -> tuple[Array, list[Array]]:
    """The labels that occur, and the indices of each."""
    order = np.argsort(labels, kind="stable")
    used, starts = np.unique(labels[order], return_index=True)
    return used, np.split(order, starts[1:])


def _medians(vectors: Array, centers: Array, projection: Array) -> Array:
    medians, projected = centers @ projection, vectors @ projection
    for word, members in zip(*_grouped(Centers(centers).nearest(vectors)[:, 0]), strict=True):
        ordered = np.sort(projected[members], axis=0)
        medians[word] = (ordered[len(members) // 2] + ordered[(len(members) - 1) // 2]) / 2
    return medians


def _random_rotation(depth: int) -> Array:
    """Orthonormal columns. Short descriptors get several sets of them."""
    rng = np.random.default_rng(0)
    sets = [np.linalg.qr(rng.standard_normal((depth, depth)))[0] for _ in range(math.ceil(HAMMING_BITS / depth))]
    return np.hstack(sets).astype(np.float32)
