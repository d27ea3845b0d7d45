import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn.search.forest import NO_TREE, Effort, build_trees, clear, new_nearest, search
from spacy_sknn.search.scan import scan

EXACT = Effort()


@numba.njit
def compiled_search(forest, root, queries, t, nearest):
    search(forest, root, queries, t, EXACT, nearest)


def nearest_in(forest, root, queries, t, k):
    nearest = new_nearest(k)
    clear(nearest, np.inf)
    compiled_search(forest, root, queries, t, nearest)
    return nearest


@given(
    sizes=st.lists(st.sampled_from([0, 1, 15, 16, 17, 255, 256, 257, 700, 4200]), min_size=1, max_size=3),
    width=st.integers(1, 20),
    k=st.integers(1, 5),
    spread=st.sampled_from([1, 3, 127]),
    dtype=st.sampled_from([np.int8, np.float32]),
    seed=st.integers(0, 99),
)
def test_trees_find_the_nearest_living_elements(sizes, width, k, spread, dtype, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.integers(-spread, spread, (sum(sizes), width)).astype(dtype)
    alive, members = rng.random(len(vectors)) < 0.8, rng.permutation(len(vectors))
    forest, roots = build_trees(vectors, members, np.array(sizes), alive, 1000)
    queries = rng.integers(-spread, spread, (3, width)).astype(np.float32)
    for root, rows in zip(roots, np.split(members, np.cumsum(sizes)[:-1]), strict=True):
        for t, query in enumerate(queries):
            squares = ((vectors - query) ** 2).sum(axis=1)
            found = nearest_in(forest, root, queries, t, k)
            owners = found.owners[found.owners >= 0] - 1000
            assert list(squares[owners]) == sorted(squares[rows[alive[rows]]])[:k]
            assert len(set(owners)) == len(owners) and set(owners) <= set(rows[alive[rows]])


def test_equal_points_make_a_balanced_tree():
    n = 16**4
    forest, [root] = build_trees(np.ones((n, 4), np.int8), np.arange(n), np.array([n]), np.ones(n, bool), 0)

    def depth(node):
        return 0 if node < 0 else 1 + max(depth(child) for child in forest.children[node] if child != NO_TREE)

    assert depth(root) == 3


@pytest.mark.parametrize("offset", [0, 1000])  # Far from the origin, the matrix product loses digits.
def test_scanning_agrees_with_the_trees(offset):
    rng = np.random.default_rng(0)
    vectors, queries = ((rng.normal(size=(n, 70)) + offset).astype(np.float32) for n in (5000, 20))
    alive, halves = rng.random(5000) < 0.9, np.arange(5000) // 2500
    squares, owners = np.full((20, 3, 2), np.inf, np.float32), np.full((20, 3, 2), -1, np.int32)
    scan(vectors, np.stack([halves, np.full(5000, 2)], axis=1), alive, 0, queries, squares, owners)
    forest, roots = build_trees(vectors, np.arange(10_000) % 5000, np.array([2500, 2500, 5000]), alive, 0)
    for t in range(20):
        for store, root in enumerate(roots):
            found = nearest_in(forest, root, queries, t, 2)
            assert list(owners[t, store]) == list(found.owners)
            assert squares[t, store] == pytest.approx(found.squares, rel=1e-5)
