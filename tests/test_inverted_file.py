import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from d2faster.retrieval.description import unit_vectors
from d2faster.retrieval.inverted_file import InvertedFile, portable_bit_counts
from d2faster.retrieval.kmeans import Centers, kmeans
from d2faster.retrieval.settings import Settings
from d2faster.retrieval.vocabulary import Vocabulary

SEEDS = st.integers(0, 10**6)


@given(st.lists(st.integers(0, 2**64 - 1)))
def test_bits_are_counted_without_numpy_2(values):
    assert portable_bit_counts(np.array(values, np.uint64)).tolist() == [value.bit_count() for value in values]


@given(SEEDS, st.integers(1, 6))
def test_nearest_centres_are_the_euclidean_ones(seed, count):
    vectors, centers = np.split(np.random.default_rng(seed).random((20 + count, 5), np.float32), [20])
    expected = np.linalg.norm(vectors[:, None] - centers, axis=2).argsort(axis=1)[:, :3]
    padded = np.pad(expected, ((0, 0), (0, 3 - expected.shape[1])), constant_values=-1)
    np.testing.assert_array_equal(Centers(centers).nearest(vectors, 3), padded)


def test_kmeans_gives_a_rare_value_its_own_centre():
    vectors = np.repeat(np.array([[0, 1], [1, 0]], np.float32), [90, 10], axis=0)
    assert sorted(kmeans(vectors, 2).tolist()) == [[0, 1], [1, 0]]


@given(
    SEEDS,
    st.sampled_from([1, 2, 9, 40]),
    st.sampled_from([12, 64, 128, 512]),
    st.builds(
        Settings, vocabulary=st.sampled_from(["flat", "hierarchical"]), code=st.sampled_from(["hamming", "mean"])
    ),
)
def test_hits_are_those_of_an_exhaustive_search(seed, size, depth, settings):
    stored, asked = np.split(np.random.default_rng(seed).integers(-127, 127, (160, depth), np.int8), [150])
    vocabulary = Vocabulary.learn(stored, size, settings)
    words, codes = (part[:, 0] for part in vocabulary.encode(unit_vectors(stored)))
    inverted = InvertedFile(vocabulary, 3, lambda: zip(range(3), np.split(words, 3), np.split(codes, 3), strict=True))
    hits = inverted.hits(unit_vectors(asked), 3, limit := vocabulary.bits // 2)

    asked_words, asked_codes = vocabulary.encode(unit_vectors(asked), 3)
    distances = np.unpackbits(asked_codes[:, :, None] ^ codes, axis=3).sum(axis=3)
    close = np.argwhere((asked_words[..., None] == words) & (distances <= limit))
    expected = [(feature, words[own], own // 50, distances[feature, choice, own]) for feature, choice, own in close]
    assert sorted(zip(*hits, strict=True)) == sorted(expected)


def test_an_index_loads_no_openmp_runtime():
    """Beside PyTorch's, a second one crashes on macOS."""
    script = (
        "import d2faster.retrieval.index, threadpoolctl\n"
        "print([one['filepath'] for one in threadpoolctl.threadpool_info() if one['user_api'] == 'openmp'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
