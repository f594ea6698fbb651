"""One state of an index, loaded for searching. Its methods run inside one of the database's transactions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from d2faster.geometry import Array
from d2faster.retrieval.classes import ClassRanker, joined_vectors
from d2faster.retrieval.database import Database
from d2faster.retrieval.description import Description
from d2faster.retrieval.inverted_file import InvertedFile
from d2faster.retrieval.overlap import Overlap, overlap
from d2faster.retrieval.settings import Ranking
from d2faster.retrieval.vocabulary import Vocabulary

SHORTLIST = 30
CHOICES = 3  # nearest words that each of a query's features is looked up under
DISTANCE_SHARES = {"hamming": 0.3, "mean": 0.2}  # of a code's bits
MAX_RIVALS, RIVAL_SHARE = 8, 0.35  # of the best vote; these are verified whatever their colours
COLOR_WEIGHT, COLOR_DOUBT = 2.0, 0.05


class Found(NamedTuple):
    scores: Array  # of every image
    overlaps: dict[int, Overlap]  # with the best ones


class Searcher:
    """Images go by their number in `records`."""

    def __init__(self, database: Database, vocabulary: Vocabulary | None) -> None:
        self.database, self.vocabulary, self.revision, self.settings = (
            database,
            vocabulary,
            database.revision,
            database.settings,
        )
        self.records = database.records()
        self.numbers = {record.id: number for number, record in enumerate(self.records)}
        self.sizes = np.array([record.features for record in self.records])
        self._rankers: dict[Ranking, ClassRanker] = {}

    def search(self, query: Description, ranking: Ranking, top: int) -> Found:
        if ranking.method == "fused":
            return self._fused(query, ranking, top)
        scores = self.unverified_scores(query, ranking)
        return Found(scores, {number: self.overlap(query, number) for number in best_of(scores, top)})

    def unverified_scores(self, query: Description, ranking: Ranking, left_out: int | None = None) -> Array:
        """By one of the papers' methods. `left_out` is an image that must not help to learn class weights."""
        if ranking.method in ("words", "codes"):
            return self._by_words(query, ranking)
        words = self.vocabulary.encode(query.vectors)[0] if self.vocabulary else np.zeros(0, np.intp)
        vector = joined_vectors([words], query.thumbnail, len(self.vocabulary or [0]), ranking.histogram_only)
        return self.class_ranker(ranking).scores(vector, left_out)

    def overlap(self, query: Description, number: int) -> Overlap:
        return overlap(query, self.database.description(self.records[number].id))

    def votes(self, query: Description, ranking: Ranking) -> Array:
        """Close codes of rare words count most. Repeated letters and textures are damped on both sides."""
        if not (self.vocabulary and len(query.descriptors)):
            return np.zeros(len(self.records))
        limit = self._distance(ranking)
        hits = self._inverted.hits(query.vectors, CHOICES, limit)
        closeness = np.exp(-((2 * hits.distances / max(limit, 1)) ** 2)) * self._inverted.rarity[hits.words]
        pairs, pair_of_hit = np.unique(hits.features * len(self.records) + hits.images, return_inverse=True)
        strength = np.bincount(pair_of_hit, closeness**2) ** 0.5
        features, images = np.divmod(pairs, len(self.records))
        strength *= np.sqrt(strength / np.bincount(features, strength)[features])
        return np.bincount(images, strength, len(self.records)) / np.sqrt(self.sizes + 50)

    def class_ranker(self, ranking: Ranking) -> ClassRanker:
        if ranking not in self._rankers:
            stored = {key: words for key, words, _ in self.database.codes()}
            words = (stored.get(record.id, np.zeros(0, np.int32)) for record in self.records)
            vectors = joined_vectors(
                words, self.database.looks("thumbnail"), len(self.vocabulary or [0]), ranking.histogram_only
            )
            self._rankers = {ranking: ClassRanker(vectors, [record.label for record in self.records], ranking)}
        return self._rankers[ranking]

    def _fused(self, query: Description, ranking: Ranking, top: int) -> Found:
        """Verified images get the upper half, where colours hardly count: they may be in another theme."""
        votes = self.votes(query, ranking)
        evidence = np.log(votes + votes[best_of(votes, SHORTLIST)[-1]] / 2 + 1e-6)
        colors = -np.log(
            COLOR_DOUBT + np.maximum(1 - np.einsum("ij,j->i", self._colors, query.colors, dtype=np.int32) / 255**2, 0)
        )
        merits = evidence + COLOR_WEIGHT * colors
        rivals = [number for number in best_of(votes, MAX_RIVALS) if votes[number] > RIVAL_SHARE * votes.max()]
        overlaps = {number: self.overlap(query, number) for number in {*rivals, *best_of(merits, top)}}
        scores = expit(merits / 4) / 2
        for number, found in overlaps.items():
            if found.verified:
                scores[number] = 0.5 + expit((evidence[number] + np.log(found.places) + colors[number] / 20) / 4) / 2
        return Found(scores, overlaps)

    def _by_words(self, query: Description, ranking: Ranking) -> Array:
        """The cosine of word histograms, against the best image's. With codes, the shortlist gets the upper half."""
        if not (self.vocabulary and len(query.descriptors)):
            return np.zeros(len(self.records))
        hits = self._inverted.hits(query.vectors, 1, self.vocabulary.bits)
        weights = self._inverted.rarity[hits.words] ** 2
        scores = np.bincount(hits.images, weights, len(self.records)) / self._inverted.norms
        scores /= scores.max() + 1e-9
        if ranking.method == "codes":
            shortlist = best_of(scores, SHORTLIST)
            counts = np.bincount(hits.images[hits.distances <= self._distance(ranking)], minlength=len(scores))
            close = counts[shortlist] + scores[shortlist] / 2  # ties keep their order
            scores /= 2
            scores[shortlist] = 0.5 + 0.5 * close / (close.max() + 1e-9)
        return scores

    def _distance(self, ranking: Ranking) -> int:
        assert self.vocabulary
        usual = round(DISTANCE_SHARES[self.settings.code] * self.vocabulary.bits)
        return usual if ranking.distance is None else min(ranking.distance, self.vocabulary.bits)

    @cached_property
    def _inverted(self) -> InvertedFile:
        assert self.vocabulary
        return InvertedFile(
            self.vocabulary,
            len(self.records),
            lambda: ((self.numbers[key], words, codes) for key, words, codes in self.database.codes()),
        )

    @cached_property
    def _colors(self) -> Array:
        return self.database.looks("colors")


def best_of(scores: Array, count: int) -> list[int]:
    """The indices of the highest, best first."""
    front = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return [int(number) for number in front[np.lexsort((front, -scores[front]))]]
