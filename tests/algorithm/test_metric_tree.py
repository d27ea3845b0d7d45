import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn import StructuredKNN
from spacy_sknn.algorithm.lattice import Lattice
from spacy_sknn.algorithm.metric_tree import MetricTree, NearestFirst


class Counted:
    def __init__(self, function):
        self.function, self.n_calls = function, 0

    def __call__(self, a, b):
        self.n_calls += 1
        return self.function(a, b)


def gap(a, b):
    return abs(a - b)


def differing_bits(a, b):
    return (a ^ b).bit_count()


def clustered_points(n_clusters, width):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_clusters, width)) * 10
    return math.dist, lambda cluster: (centres[cluster] + rng.normal(size=width)).tolist()


def clustered_bits(n_clusters, width):
    """Every cluster is about as far from every other, which is the hard case for a tree."""
    rng = random.Random(0)
    centres = [rng.getrandbits(width) for _ in range(n_clusters)]
    return differing_bits, lambda cluster: centres[cluster] ^ sum(1 << i for i in rng.sample(range(width), 4))


@pytest.mark.parametrize(
    ("make", "n_clusters", "width", "n_labels", "k"),
    [
        (clustered_points, 20, 2, 5, 1),
        (clustered_points, 20, 16, 20, 1),
        (clustered_points, 50, 16, 1, 3),
        (clustered_bits, 100, 64, 10, 3),
    ],
)
def test_a_fifth_of_a_scans_distances_on_10000_clustered_elements(make, n_clusters, width, n_labels, k):
    function, draw = make(n_clusters, width)
    clusters = np.random.default_rng(1).integers(n_clusters, size=(1003, 10))
    sequences = [[draw(cluster) for cluster in row] for row in clusters]
    paths, n_calls = {}, {}
    for declared in (True, False):
        metric = Counted(function)
        model = StructuredKNN(metric, k, true_metric=declared).fit(
            sequences[:1000], clusters[:1000] % n_labels
        )
        n_fitting = metric.n_calls
        paths[declared] = [model.decode(sequence) for sequence in sequences[1000:]]
        n_calls[declared] = metric.n_calls - n_fitting
        print(f"true_metric={declared}: {n_fitting} calls to fit, {n_calls[declared] / 30:.0f} an element")
    assert paths[True] == paths[False]
    assert n_calls[False] == 3 * (1000 + 9 * 9000)  # A first element meets only first elements.
    assert n_calls[True] <= n_calls[False] / 5


@given(st.lists(st.integers(0, 2**12), min_size=1, max_size=80), st.integers(0, 2**12), st.integers(1, 9))
def test_elements_come_nearest_first_and_never_inside_the_horizon(values, query, budget):
    metric = Counted(differing_bits)
    search = NearestFirst(MetricTree(np.array(values, dtype=object), metric), query)
    metric.n_calls, found = 0, []
    while (horizon := search.horizon) < math.inf:
        batch = list(search.advance(budget, lambda index: True))
        assert all(distance >= horizon for _, distance in batch)
        found += batch
    assert sorted(found) == [(index, differing_bits(query, value)) for index, value in enumerate(values)]
    assert [distance for _, distance in found] == sorted(distance for _, distance in found)
    assert metric.n_calls <= len(set(values))


def test_elements_without_structure_are_not_measured_pair_by_pair():
    metric = Counted(lambda a, b: float(a != b))
    MetricTree(np.array(range(2500), dtype=object), metric)
    assert metric.n_calls < 2500 * 6.5 * math.sqrt(2500)


def test_a_deep_tree_is_built_and_pickled():
    values = [2.1**power for power in range(600)]
    model = StructuredKNN(gap, true_metric=True).fit([[value] for value in values], [[i] for i in range(600)])
    assert pickle.loads(pickle.dumps(model)).predict([[values[3]], [values[500] * 1.1]]) == [[3], [500]]


def test_viterbi_passes_do_not_grow_with_the_sequence(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 4, size=(100, 20))
    model = StructuredKNN(gap, true_metric=True).fit(values.tolist(), values.astype(int))
    passes, cheapest = [], Lattice.cheapest
    monkeypatch.setattr(Lattice, "cheapest", lambda *args: passes.append(1) or cheapest(*args))
    query = rng.uniform(0, 4, size=400)
    assert model.decode(query.tolist(), 5)[0].cost < 400 * 0.01
    assert len(passes) < 40
