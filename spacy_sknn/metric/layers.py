"""The metric's layers in floats. Each token's sums run in a fixed order, so batching cannot change a result.

A layer's *taps* are the rows of its input that it reads for each token, as in a convolution. Activations
have one more row than there are tokens. It is zero, and stands for a missing neighbour.
"""

import numpy as np

from ..jit.compile import allocator, inlined, kernel, step
from ..jit.simd import CACHE_LINE, LANES, aligned, load, maximum, multiply_add, prefetch, splat, store


@step
def n_taps(dilation: int, links: np.ndarray) -> int:
    """Return the number of rows that a context layer reads for each token.

    It reads the token and those `dilation` away or, for a dilation of 0, the tokens that it is linked to.
    """
    return 3 if dilation else links.shape[1]


@inlined
def find_taps(runs: np.ndarray, dilation: int, links: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[t]` with the rows that a context layer reads, or the zero row for those outside its run."""
    n = len(runs)
    for t in range(n):
        for i in range(n_taps(dilation, links)):
            other = t + ((i - 1) * dilation if dilation else links[t, i])
            out[t, i] = other if 0 <= other < n and runs[other] == runs[t] else n


@step
def embed(rows: np.ndarray, embeddings: np.ndarray, out: np.ndarray) -> None:
    """Add the sum of each token's embedding rows, up to the first 0, to `out`, and apply ReLU."""
    width = embeddings.shape[1]
    line = CACHE_LINE // embeddings.itemsize  # Values in a cache line.
    zero = splat(0)
    for t in range(len(rows)):
        n = 0
        for row in rows[t]:
            n += row != 0
        for row in rows[min(t + 2, len(rows) - 1)]:
            if not row:
                break
            for column in range(0, width, line):
                prefetch(embeddings, row, column)
        for left in range(0, width, 2 * LANES):
            a = b = zero
            for row in rows[t, :n]:
                a = a + load(embeddings, row, left)
                b = b + load(embeddings, row, left + LANES)
            for column, summed in ((left, a), (left + LANES, b)):
                store(out, t, column, maximum(summed + load(out, t, column), zero))


@inlined
def multiply(inputs: np.ndarray, taps: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Compute `out[t] = concatenate(inputs[taps[t]]) @ weights`, four rows by two vectors at a time."""
    n = len(taps)
    width = inputs.shape[1]
    zero = splat(0)
    for block in range(0, n, 64):
        for left in range(0, weights.shape[1], 2 * LANES):
            right = min(left + LANES, weights.shape[1] - LANES)
            for t0 in range(block, min(block + 64, n), 4):
                t1 = min(t0 + 1, n - 1)
                t2 = min(t0 + 2, n - 1)
                t3 = min(t0 + 3, n - 1)
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
                for tap in range(taps.shape[1]):
                    x0 = inputs[taps[t0, tap]]
                    x1 = inputs[taps[t1, tap]]
                    x2 = inputs[taps[t2, tap]]
                    x3 = inputs[taps[t3, tap]]
                    for i in range(width):
                        a = load(weights, tap * width + i, left)
                        b = load(weights, tap * width + i, right)
                        a0 = multiply_add(splat(x0[i]), a, a0)
                        b0 = multiply_add(splat(x0[i]), b, b0)
                        a1 = multiply_add(splat(x1[i]), a, a1)
                        b1 = multiply_add(splat(x1[i]), b, b1)
                        a2 = multiply_add(splat(x2[i]), a, a2)
                        b2 = multiply_add(splat(x2[i]), b, b2)
                        a3 = multiply_add(splat(x3[i]), a, a3)
                        b3 = multiply_add(splat(x3[i]), b, b3)
                for t, a, b in ((t0, a0, b0), (t1, a1, b1), (t2, a2, b2), (t3, a3, b3)):
                    store(out, t, left, a)
                    store(out, t, right, b)


@kernel
def multiply_into(inputs: np.ndarray, taps: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Do what `multiply` does, in code that its many callers share. Further rows of `out` become zero."""
    multiply(inputs, taps, weights, out)
    clear_rows(out[len(taps) :])


@step
def clear_rows(out: np.ndarray) -> None:
    for t in range(len(out)):
        for column in range(0, out.shape[1], LANES):
            store(out, t, column, splat(0))


@step
def add_positive(inputs: np.ndarray, change: np.ndarray, mask: np.ndarray, out: np.ndarray) -> None:
    """Mask the change in place, and compute `out = inputs + ReLU(change)`, with zeros in the last row."""
    for t in range(len(out) - 1):
        for column in range(0, out.shape[1], LANES):
            masked = load(change, t, column) * load(mask, t, column)
            store(change, t, column, masked)
            store(out, t, column, load(inputs, t, column) + maximum(masked, splat(0)))
    clear_rows(out[-1:])


@allocator
def taps_of(runs: np.ndarray, dilation: int, links: np.ndarray) -> np.ndarray:
    """Return the (token, tap) rows that a context layer reads."""
    taps = np.empty((len(runs), n_taps(dilation, links)), np.int32)
    find_taps(runs, dilation, links, taps)
    return taps


@allocator
def product(inputs: np.ndarray, taps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the result of `multiply`."""
    out = aligned(len(taps), weights.shape[1], np.float32)
    multiply_into(inputs, taps, weights, out)
    return out


@allocator
def own_rows(n: int) -> np.ndarray:
    """Return the taps of a plain matrix product, in which each token reads its own row."""
    return np.arange(n).astype(np.int32).reshape((n, 1))
