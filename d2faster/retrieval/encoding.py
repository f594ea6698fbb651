"""Keeps a database's vocabulary and codes in step with its images. All of it runs inside one of its transactions."""

import secrets

import numpy as np
from tqdm import tqdm

from d2faster.retrieval.database import Database
from d2faster.retrieval.vocabulary import SAMPLES_PER_WORD, Vocabulary, word_count

MIN_SAMPLE = 50_000
IMAGES_PER_BLOCK = 64


class Encoder:
    def __init__(self, database: Database) -> None:
        self.database, self._generation = database, 0
        self._vocabulary: Vocabulary | None = None

    def vocabulary(self) -> Vocabulary | None:
        """None until an image with features has been added. Another process may have learned a new one."""
        if (generation := self.database.get("generation")) != self._generation:
            self._generation, self._vocabulary = generation, Vocabulary.from_bytes(self.database.get("vocabulary"))
        return self._vocabulary if generation else None

    def keep_up(self, fresh: list[int], growth: float, progress: bool) -> None:
        """Encode fresh images. A library that has grown by this factor gets a new vocabulary, and all new codes."""
        database, total = self.database, self.database.feature_count()
        if total and total >= growth * database.get("learned_from"):
            fresh = [record.id for record in database.records()]
            self._learn(fresh, total)
        if not (vocabulary := self.vocabulary()):
            return
        quiet = not progress or len(fresh) < 10 * IMAGES_PER_BLOCK
        for start in tqdm(range(0, len(fresh), IMAGES_PER_BLOCK), "Encoding", leave=False, disable=quiet or None):
            keys = fresh[start : start + IMAGES_PER_BLOCK]
            vectors = [database.description(key).vectors for key in keys]
            ends = np.cumsum([len(own) for own in vectors])[:-1]
            words, codes = (np.split(part, ends) for part in vocabulary.encode(np.concatenate(vectors)))
            for row in zip(keys, words, codes, strict=True):
                database.put_codes(*row)

    def _learn(self, keys: list[int], total: int) -> None:
        settings, rng = self.database.settings, np.random.default_rng(0)
        words = word_count(settings, total)
        share = max(MIN_SAMPLE, SAMPLES_PER_WORD * words) / total
        stored = (self.database.description(key).descriptors for key in keys)
        sample = np.concatenate([own[rng.random(len(own)) < share] for own in stored])
        data = Vocabulary.learn(sample, words, settings).to_bytes()
        # A random number, since a transaction that is rolled back would let a count come round again.
        self.database.put(vocabulary=data, learned_from=total, generation=1 + secrets.randbits(62))
