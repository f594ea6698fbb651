"""For each visual word, the images that have it and their codes, in memory."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from d2faster.geometry import Array
from d2faster.retrieval.vocabulary import Vocabulary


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
        self._lists = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(vocabulary.bits), vocabulary.bits, len(vocabulary))
        self._lists.is_trained = True  # words are always given
        lists = self._lists.invlists
        for word, length in enumerate(lengths.tolist()):  # room for exactly this many, where growing would double it
            lists.resize(word, length)
            lists.resize(word, 0)
        for number, words, codes in images():
            used, counts = np.unique(words, return_counts=True)
            self.norms[number] = np.linalg.norm(counts * self.rarity[used])
            owners = np.full(len(words), number, np.int64)  # named, as FAISS keeps only a pointer during the call
            add_preassigned(self._lists, codes, words.astype(np.int64), owners)

    def hits(self, vectors: Array, choices: int, distance: int) -> Hits:
        """Under each vector's nearest `choices` words, the stored features whose codes lie within `distance`."""
        words, codes = self.vocabulary.encode(vectors, choices)
        words, codes = words.reshape(-1, 1), codes.reshape(words.size, -1)
        ends, distances, images = self._lists.range_search_preassigned(codes, distance + 1, words, None)
        asked = np.repeat(np.arange(len(words)), np.diff(ends).astype(np.intp))
        return Hits(asked // choices, words[asked, 0], images, distances)
