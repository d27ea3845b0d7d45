"""Nearest elements by blocked matrix products, for vectors too wide for a KD-tree to prune."""

import numpy as np

from ..jit.compile import kernel, step
from ..jit.simd import LANES, load, multiply_add, splat, total

# Queries and elements are compared in blocks of this size, which bounds the memory for their products.
_N_QUERIES = 512
_N_ELEMENTS = 4096


def scan(
    vectors: np.ndarray,
    stores: np.ndarray,
    alive: np.ndarray,
    first: int,
    queries: np.ndarray,
    squares: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Merge the `vectors` that `alive` marks into each query's k nearest of each store.

    stores: (element, 2), the two stores that hold each. squares, owners: (query, store, k).
    """
    for start in range(0, len(vectors), _N_ELEMENTS):
        rows = slice(start, start + _N_ELEMENTS)
        block = vectors[rows].astype(np.float32, copy=False)
        norms = np.where(alive[rows], np.einsum("ij,ij->i", block, block), np.float32(np.inf))
        for t in range(0, len(queries), _N_QUERIES):
            some = slice(t, t + _N_QUERIES)
            products = queries[some] @ block.T
            own = np.einsum("ij,ij->i", queries[some], queries[some])
            _merge(
                block,
                norms,
                stores[rows],
                first + start,
                queries[some],
                own,
                products,
                squares[some],
                owners[some],
            )


@step
def _square(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """Return the squared distance between `a[i]` and `b[j]`."""
    squares = splat(0)
    whole = a.shape[1] // LANES * LANES
    for d in range(0, whole, LANES):
        gap = load(a, i, d) - load(b, j, d)
        squares = multiply_add(gap, gap, squares)
    square = total(squares)
    for d in range(whole, a.shape[1]):
        square += (a[i, d] - b[j, d]) * (a[i, d] - b[j, d])
    return square


@kernel
def _merge(
    block: np.ndarray,
    norms: np.ndarray,
    stores: np.ndarray,
    first: int,
    queries: np.ndarray,
    query_norms: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Merge one block of elements into each query's k nearest of each store.

    Distances from the products lose digits to cancellation. So they only rule elements out, and the
    remaining ones are measured directly.
    """
    last = squares.shape[2] - 1
    for t in range(len(queries)):
        for element in range(len(block)):
            bound = (query_norms[t] + norms[element]) * 0.9999 - 2 * products[t, element]
            if max(bound, 0.0) < squares[t, stores[element, 0], last]:
                square = _square(queries, t, block, element)
                for store in (stores[element, 0], stores[element, 1]):
                    if square < squares[t, store, last]:
                        i = last
                        while i and square < squares[t, store, i - 1]:
                            squares[t, store, i] = squares[t, store, i - 1]
                            owners[t, store, i] = owners[t, store, i - 1]
                            i -= 1
                        squares[t, store, i] = square
                        owners[t, store, i] = first + element
