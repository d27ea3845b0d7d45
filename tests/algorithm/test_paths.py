"""StructuredKNN against the enumeration of all paths."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance

from spacy_sknn import StructuredKNN


def enumerate_paths(training, query, metric, k):
    """The cost of every labelling that the definition allows."""
    stores = {}
    for pairs in training:
        for (_, before), (element, label) in pairwise([(None, "start"), *pairs]):
            stores.setdefault((before, label), []).append(element)
    last_labels = {pairs[-1][1] for pairs in training}

    def cost(element, edge):
        distances = sorted(metric(element, stored) for stored in stores[edge])
        return sum((distances + distances[-1:] * k)[:k]) / k

    paths = {}
    for labels in product({label for _, label in stores}, repeat=len(query)):
        edges = list(pairwise(["start", *labels]))
        if labels[-1] in last_labels and all(edge in stores for edge in edges):
            paths[labels] = sum(map(cost, query, edges))
    return {labels: cost for labels, cost in paths.items() if cost < math.inf}


def fit(training, *settings, **options):
    sequences, labels = ([[pair[side] for pair in pairs] for pairs in training] for side in (0, 1))
    return StructuredKNN(*settings, **options).fit(sequences, labels)


def check(model, expected, query, n):
    if not expected:
        with pytest.raises(ValueError, match="no path"):
            model.decode(query, n)
        with pytest.raises(ValueError, match="no path"):
            model.predict([query])
        return
    paths = model.decode(query, n)
    costs = pytest.approx([path.cost for path in paths], abs=1e-6)
    assert sorted(expected.values())[:n] == costs
    assert [expected[tuple(path.labels)] for path in paths] == costs
    assert len({tuple(path.labels) for path in paths}) == len(paths)
    assert model.predict([query]) == [paths[0].labels]


def problems(elements):
    pairs = st.tuples(elements, st.sampled_from(["START", None, (1, 2)]))
    return given(
        training=st.lists(st.lists(pairs, min_size=1, max_size=6), min_size=1, max_size=8),
        query=st.lists(elements, min_size=1, max_size=5),
        k=st.integers(1, 4),
        n=st.sampled_from([1, 2, 3, 7, 10**12]),
    )


COORDINATE = st.integers(1, 40).map(lambda value: value / 4)
SCIPY_METRICS = "euclidean minkowski sqeuclidean cityblock chebyshev cosine canberra hamming".split()  # noqa: SIM905


@pytest.mark.parametrize("name", SCIPY_METRICS)
@problems(st.tuples(COORDINATE, COORDINATE))
def test_named_metrics(name, training, query, k, n):
    check(fit(training, name, k), enumerate_paths(training, query, getattr(distance, name), k), query, n)


def lopsided(query, stored):
    return math.inf if query - stored == 5 else (query - stored) ** 2 + (query > stored)


@problems(st.integers(0, 9))
def test_a_function_that_is_no_metric(training, query, k, n):
    check(fit(training, lopsided, k), enumerate_paths(training, query, lopsided, k), query, n)


def unshared(a, b):
    return len(a ^ b) / 3


@problems(st.frozensets(st.integers(0, 7)))
def test_a_true_metric_gives_the_scans_paths_even_among_ties(training, query, k, n):
    model, expected = (
        fit(training, unshared, k, true_metric=True),
        enumerate_paths(training, query, unshared, k),
    )
    check(model, expected, query, n)
    if expected:
        assert model.decode(query, n) == fit(training, unshared, k).decode(query, n)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 6), st.booleans())
def test_a_tree_too_large_to_search_at_once_gives_the_scans_paths(seed, k, n, with_ties):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(61, 6, 2)) * 3
    labels = (points[..., 0] + rng.normal(size=(61, 6))) // 3
    query, *sequences = (points.round() if with_ties else points).tolist()
    tree, scan = (
        StructuredKNN(math.dist, k, true_metric=declared).fit(sequences, labels[1:])
        for declared in (True, False)
    )
    assert tree.decode(query, n) == scan.decode(query, n)


@pytest.mark.parametrize("name", ["seuclidean", "SE", "mahalanobis", "mahal"])
def test_estimated_parameters_come_from_all_training_vectors_and_no_others(name):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5, 4, 2)) @ [[1, 30], [0, 20]]
    training = [list(zip(rows, rng.integers(3, size=4).tolist(), strict=True)) for rows in vectors]
    covariance = np.cov(vectors.reshape(-1, 2).T)
    inverse = np.linalg.inv(covariance if name.startswith("m") else np.diag(covariance.diagonal()))
    query = rng.normal(size=(3, 2)) * 100
    expected = enumerate_paths(training, query, lambda a, b: math.sqrt((a - b) @ inverse @ (a - b)), 2)
    assert len(expected) > 3
    check(fit(training, name, 2), expected, query, 3)
