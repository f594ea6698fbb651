"""For each visual word, the images that have it and their codes, in memory."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from d2faster.geometry import Array
from d2faster.retrieval.vocabulary import Vocabulary

ROW = 32  # postings; lists are padded to whole rows, since NumPy gathers rows far faster than single items
ROWS_AT_ONCE = 2048  # so that they stay in the processor's cache


class Hits(NamedTuple):
    """Pairs of a query's feature and a stored one that share a word."""

    features: Array  # of the query, rising
    words: Array
    images: Array
    distances: Array  # in bits


class InvertedFile:
    def __init__(
        self, vocabulary: Vocabulary, count: int, images: Callable[[], Iterable[tuple[int, Array, Array]]]
    ) -> None:
        """`images` gives each one's number, words and codes. They are read twice, so as never to be held twice."""
        lengths, having = np.zeros((2, len(vocabulary)), np.int64)
        for _, words, _ in images():
            np.add.at(lengths, words, 1)
            having[words] += 1
        self.vocabulary, self.rarity = vocabulary, np.log(1 + count / np.maximum(having, 1))
        self.norms = np.ones(count)  # of each image's histogram, weighted by rarity
        self._row_counts = -(-lengths // ROW)
        self._first_rows = np.cumsum(self._row_counts) - self._row_counts
        size, ends = ROW * self._row_counts.sum(), ROW * self._first_rows
        self._images = np.full(size, -1, np.int32)
        self._codes = np.zeros((-(-vocabulary.bits // 64), size), np.uint64)
        for number, words, codes in images():
            order = np.argsort(words, kind="stable")
            used, starts, counts = np.unique(words[order], return_index=True, return_counts=True)
            self.norms[number] = np.linalg.norm(counts * self.rarity[used])
            places = np.repeat(ends[used] - starts, counts) + np.arange(len(words))
            self._images[places], self._codes[:, places] = number, _as_integers(codes[order])
            ends[used] += counts

    def hits(self, vectors: Array, choices: int, distance: int) -> Hits:
        """Under each vector's nearest `choices` words, the stored features whose codes lie within `distance`."""
        words, codes = self.vocabulary.encode(vectors, choices)
        words, codes = words.ravel(), _as_integers(codes.reshape(words.size, -1))
        counts = np.where(words < 0, 0, self._row_counts[words])
        asking = np.repeat(np.arange(len(words)), counts)
        rows = (self._first_rows[words] - np.cumsum(counts) + counts)[asking] + np.arange(len(asking))
        distances = np.zeros((len(rows), ROW), np.min_scalar_type(self.vocabulary.bits))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            for stored, asked in zip(self._codes, codes, strict=True):
                differing = stored.reshape(-1, ROW).take(rows[block], axis=0)
                differing ^= asked[asking[block], None]
                distances[block] += bit_counts(differing)
        close = np.flatnonzero(distances <= distance)
        images = self._images[rows[close // ROW] * ROW + close % ROW]
        close, images = close[images >= 0], images[images >= 0]
        asking = asking[close // ROW]
        return Hits(asking // choices, words[asking], images, distances.ravel()[close].astype(np.float32))


def _as_integers(codes: Array) -> Array:
    """N packed codes as parts x N 64-bit integers."""
    padded = np.zeros((len(codes), -(-codes.shape[1] // 8) * 8), np.uint8)
    padded[:, : codes.shape[1]] = codes
    return padded.view(np.uint64).T


def portable_bit_counts(values: Array) -> Array:
    """NumPy 1 has no `bitwise_count`. This adds bits up in pairs, nibbles and bytes."""
    ones = np.uint64(0x0101010101010101)
    values = values - ((values >> np.uint64(1)) & np.uint64(0x55) * ones)
    values = (values & np.uint64(0x33) * ones) + ((values >> np.uint64(2)) & np.uint64(0x33) * ones)
    values = (values + (values >> np.uint64(4))) & np.uint64(0x0F) * ones
    return (values * ones >> np.uint64(56)).astype(np.uint8)


bit_counts: Callable[[Array], Array] = getattr(np, "bitwise_count", portable_bit_counts)
