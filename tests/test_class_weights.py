from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from d2faster.retrieval.class_weights import ClassWeights, _Cost
from d2faster.retrieval.classes import joined_vectors


def distance(first, second, arc):
    if arc:
        return np.arccos(first @ second / np.linalg.norm(first) / np.linalg.norm(second))
    return np.linalg.norm(first - second)


@given(st.integers(0, 10**6), st.booleans())
def test_the_cost_is_the_papers_and_its_gradient_is_right(seed, arc):
    rng = np.random.default_rng(seed)
    vectors, logs = rng.random((4, 9)), rng.normal(0, 0.5, 9)
    cost, weights = _Cost(vectors, np.ones(9), arc, 2), np.exp(logs) / np.exp(logs).sum()
    pairs = [distance(9 * weights * a, 9 * weights * b, arc) for a, b in combinations(vectors, 2)]
    assert cost(logs)[0] == pytest.approx(np.mean(pairs) + 2 * (3 * np.linalg.norm(weights) - 1))
    np.testing.assert_allclose(cost(logs)[1], optimize.approx_fprime(logs, lambda at: cost(at)[0]), atol=1e-5)


@pytest.mark.parametrize("arc", [False, True])
def test_what_varies_within_a_class_loses_weight_and_the_penalty_restrains_that(arc):
    vectors = np.zeros((4, 50))
    vectors[:, :6] = 0.3
    vectors[:, 0] = 0.01, 0.2, 0.5, 0.7
    loose, firm = (ClassWeights.learn(sparse.csr_array(vectors), arc, penalty) for penalty in (1, 1000))
    assert loose.weights[0] < loose.weights[1:].min() / 2
    assert loose.weights.sum() + 44 * loose.others == pytest.approx(1)
    np.testing.assert_allclose(firm.weights, 1 / 50, rtol=0.05)


def test_each_part_of_the_joined_vector_counts_alike():
    thumbnail = np.random.default_rng(0).integers(1, 255, (1, 8, 8, 3))
    (vector,) = joined_vectors([np.array([1, 1, 4])], thumbnail, 500, histogram_only=False).toarray()
    assert len(vector) == 500 + 192 + 3
    np.testing.assert_allclose([part @ part for part in np.split(vector, [500, 692])], 1 / 3, rtol=1e-5)
    assert vector[1] == pytest.approx(2 * vector[4])
