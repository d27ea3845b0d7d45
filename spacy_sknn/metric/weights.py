"""A weight matrix in training, and the backward pass through a product with it."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, step
from ..jit.simd import aligned, aligned_copy
from .gradients import adam, multiply_transposed
from .layers import own_rows, product


class Weights(NamedTuple):
    """A weight matrix with its gradient and its state for Adam."""

    values: np.ndarray
    gradient: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    decay: float

    @classmethod
    def create(cls, values: np.ndarray, decay: float) -> "Weights":
        gradient, mean, square = (aligned_copy(np.zeros(values.shape, np.float32)) for _ in range(3))
        return cls(aligned_copy(values.astype(np.float32)), gradient, mean, square, float(decay))


def random_matrix(rng: np.random.Generator, rows: int, columns: int, scale: float) -> np.ndarray:
    """Return normal initial weights with a standard deviation of `scale / sqrt(rows)`."""
    return rng.standard_normal((rows, columns), np.float32) * np.float32(scale / max(rows, 1) ** 0.5)


@step
def update(weights: Weights, rate: float) -> None:
    """Take a step against `weights.gradient`."""
    adam(weights.values, weights.gradient, weights.mean, weights.square, rate, weights.decay)


@step
def _transpose(matrix: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for column in range(len(matrix)):
            out[row, column] = matrix[column, row]


@allocator
def transposed(matrix: np.ndarray) -> np.ndarray:
    """Return a contiguous copy of the matrix's transpose."""
    out = aligned(matrix.shape[1], len(matrix), np.float32)
    _transpose(matrix, out)
    return out


@allocator
def backward(
    weights: Weights, inputs: np.ndarray, taps: np.ndarray, d_output: np.ndarray, rate: float
) -> np.ndarray:
    """Update a product's weights, and return the gradient of the inputs that each row of `taps` reads."""
    d_inputs = product(d_output, own_rows(len(taps)), transposed(weights.values))
    multiply_transposed(inputs, taps, d_output, weights.gradient)
    update(weights, rate)
    return d_inputs
