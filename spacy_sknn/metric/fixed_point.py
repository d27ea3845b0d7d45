"""The metric's residual layers in 16-bit fixed point, for tagging. Integer sums are exact in any order."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import inlined, step
from ..jit.shorts import add_pair_products, from_integers
from ..jit.simd import (
    LANES,
    aligned_copy,
    load,
    maximum,
    minimum,
    multiply_add,
    rounded,
    splat,
    store,
)

_MAX_SHORT = 2**15 - 1
_MAX_SUM = 2**31 - 1
_UNITS = 512.0  # The integer for an activation of 1. Activations stay far below the limit of 64.


class Layer(NamedTuple):
    """A residual layer with quantised weights."""

    weights: np.ndarray  # (taps * hidden / 2, hidden): each cell has the bits of two int16, for two inputs
    scale: float  # from a sum of products to an activation

    @classmethod
    def create(cls, weights: np.ndarray) -> "Layer":
        """Quantise float weights, as finely as is possible without any sum overflowing."""
        sizes = np.abs(weights).astype(np.float64)
        largest_sum = _MAX_SUM // _MAX_SHORT - len(weights)  # Rounding adds under 1 to each weight.
        units = min(_MAX_SHORT / (sizes.max() + 1e-9), largest_sum / (sizes.sum(axis=0).max() + 1e-9))
        shorts = np.rint(weights * units).astype(np.int16)
        pairs = shorts.reshape(-1, 2, weights.shape[1]).transpose(0, 2, 1).copy()
        return cls(aligned_copy(pairs.view(np.float32)[:, :, 0]), float(1 / (units * _UNITS)))


@step
def _add_positive(hidden: np.ndarray, t: int, column: int, sums: np.ndarray, scale: float) -> None:
    """Add the ReLU of the scaled integer sums to one vector of `hidden`."""
    change = maximum(from_integers(sums), splat(0))
    store(hidden, t, column, multiply_add(change, splat(scale), load(hidden, t, column)))


@inlined
def add_layer(
    layer: Layer, taps: np.ndarray, shorts: np.ndarray, pairs: np.ndarray, hidden: np.ndarray
) -> None:
    """Compute `hidden[t] += ReLU(concatenate(hidden[taps[t]]) @ weights)`.

    It works on four rows by two vectors at a time.
    shorts: an int16 buffer of the shape of `hidden`. pairs: the same memory, as float32.
    """
    for t in range(len(hidden)):
        for column in range(0, hidden.shape[1], LANES):
            value = rounded(load(hidden, t, column) * splat(_UNITS))
            store(shorts, t, column, minimum(value, splat(_MAX_SHORT)))
    n = len(taps)
    width = pairs.shape[1]
    for t0 in range(0, n, 4):
        t1 = min(t0 + 1, n - 1)
        t2 = min(t0 + 2, n - 1)
        t3 = min(t0 + 3, n - 1)
        for left in range(0, hidden.shape[1], 2 * LANES):
            right = left + LANES
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            for tap in range(len(layer.weights) // width):
                x0 = pairs[taps[t0, tap]]
                x1 = pairs[taps[t1, tap]]
                x2 = pairs[taps[t2, tap]]
                x3 = pairs[taps[t3, tap]]
                for i in range(width):
                    a = load(layer.weights, tap * width + i, left)
                    b = load(layer.weights, tap * width + i, right)
                    a0 = add_pair_products(splat(x0[i]), a, a0)
                    b0 = add_pair_products(splat(x0[i]), b, b0)
                    a1 = add_pair_products(splat(x1[i]), a, a1)
                    b1 = add_pair_products(splat(x1[i]), b, b1)
                    a2 = add_pair_products(splat(x2[i]), a, a2)
                    b2 = add_pair_products(splat(x2[i]), b, b2)
                    a3 = add_pair_products(splat(x3[i]), a, a3)
                    b3 = add_pair_products(splat(x3[i]), b, b3)
            for row, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                if t0 + row < n:
                    _add_positive(hidden, t0 + row, left, a, layer.scale)
                    _add_positive(hidden, t0 + row, right, b, layer.scale)
