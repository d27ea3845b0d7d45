"""The backward pass and the optimisers of the metric's training."""

import numpy as np

from ..jit.compile import kernel, step
from ..jit.simd import (
    LANES,
    least,
    load,
    maximum,
    minimum,
    multiply_add,
    root,
    rounded,
    splat,
    store,
    total,
    where_positive,
)

# Knuth's 64-bit linear congruential generator.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


@kernel
def drop_features(rows: np.ndarray, rarity: np.ndarray, rate: float, seed: np.uint64) -> None:
    """Apply feature dropout in place, moving each token's remaining rows to the front.

    Each feature is dropped at `rate`. A token's rare ones are also dropped together, to imitate a new word.
    rarity: (row,) uint8, each feature's chance in 256 of that.
    """
    state = np.uint64(seed)
    threshold = np.uint64(rate * 256)
    for t in range(len(rows)):
        state = state * _MULTIPLIER + _INCREMENT
        novelty = state >> np.uint64(56)
        own = rows[t]
        n = np.uint64(0)
        for feature in range(len(own)):
            row = own[feature]
            own[feature] = 0
            if row == 0:
                break
            state = state * _MULTIPLIER + _INCREMENT
            own[n] = row * ((state >> np.uint64(56) >= threshold) & (novelty >= rarity[row]))
            n += np.uint64(own[n] != 0)


@kernel
def softmax_gradient(scores: np.ndarray, labels: np.ndarray, n_labels: int) -> None:
    """Replace scores with the gradient of the cross-entropy, which is zero where the label is -1."""
    for t in range(len(labels)):
        scores[t, n_labels:] = -1e4
        highest = splat(-np.inf)
        for column in range(0, scores.shape[1], LANES):
            highest = maximum(highest, load(scores, t, column))
        shift = splat(least(splat(0) - highest))
        summed = splat(0)
        for column in range(0, scores.shape[1], LANES):
            # exp(x) as (1 + x / 256) ** 256: close enough for a gradient, and all in vector registers.
            value = multiply_add(
                maximum(load(scores, t, column) + shift, splat(-20)), splat(1 / 256), splat(1)
            )
            for _ in range(8):
                value = value * value
            store(scores, t, column, value)
            summed = summed + value
        scale = splat((labels[t] >= 0) / total(summed))
        for column in range(0, scores.shape[1], LANES):
            store(scores, t, column, load(scores, t, column) * scale)
        if labels[t] >= 0:
            scores[t, labels[t]] -= 1


@kernel
def multiply_transposed(inputs: np.ndarray, taps: np.ndarray, gradient: np.ndarray, out: np.ndarray) -> None:
    """Compute the gradient of `layers.multiply` for its weights. The inputs' width is a multiple of 4."""
    width = inputs.shape[1]
    zero = splat(0)
    for left in range(0, out.shape[1], 2 * LANES):
        right = min(left + LANES, out.shape[1] - LANES)
        for tap in range(taps.shape[1]):
            for i in range(0, width, 4):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
                i0 = np.uint64(i)
                i1 = np.uint64(i + 1)
                i2 = np.uint64(i + 2)
                i3 = np.uint64(i + 3)
                for t in range(len(taps)):
                    x = inputs[np.uint32(taps[t, tap])]
                    a = load(gradient, t, left)
                    b = load(gradient, t, right)
                    a0 = multiply_add(splat(x[i0]), a, a0)
                    b0 = multiply_add(splat(x[i0]), b, b0)
                    a1 = multiply_add(splat(x[i1]), a, a1)
                    b1 = multiply_add(splat(x[i1]), b, b1)
                    a2 = multiply_add(splat(x[i2]), a, a2)
                    b2 = multiply_add(splat(x[i2]), b, b2)
                    a3 = multiply_add(splat(x[i3]), a, a3)
                    b3 = multiply_add(splat(x[i3]), b, b3)
                for row, a, b in ((i, a0, b0), (i + 1, a1, b1), (i + 2, a2, b2), (i + 3, a3, b3)):
                    store(out, tap * width + row, left, a)
                    store(out, tap * width + row, right, b)


@step
def scatter(gradient: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Add each tap's part of `gradient[t]` to the row of `out` that the tap read."""
    width = out.shape[1]
    for t in range(len(taps)):
        for tap in range(taps.shape[1]):
            for column in range(0, width, LANES):
                part = load(gradient, t, tap * width + column)
                store(out, taps[t, tap], column, load(out, taps[t, tap], column) + part)


@step
def gate(activations: np.ndarray, gradient: np.ndarray, tokens: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[i]` with the gradient before ReLU at `tokens[i, 0]`."""
    for i in range(len(tokens)):
        t = tokens[i, 0]
        for column in range(0, gradient.shape[1], LANES):
            store(out, i, column, where_positive(load(activations, t, column), load(gradient, t, column)))


@step
def normalise(vectors: np.ndarray, lengths: np.ndarray) -> None:
    """Scale each vector to unit length in place, and fill `lengths` with the former lengths."""
    for t in range(len(lengths)):
        squares = splat(0)
        for column in range(0, vectors.shape[1], LANES):
            squares = multiply_add(load(vectors, t, column), load(vectors, t, column), squares)
        lengths[t] = np.sqrt(total(squares)) + np.float32(1e-3)
        for column in range(0, vectors.shape[1], LANES):
            store(vectors, t, column, load(vectors, t, column) / splat(lengths[t]))


@kernel
def quantise(embeddings: np.ndarray, scale: float, out: np.ndarray, used: np.ndarray) -> int:
    """Round the embeddings to int8, keep row 0 and those that are not all zero, and return their number."""
    n = 0
    for row in range(len(embeddings)):
        squares = splat(0)
        for column in range(0, embeddings.shape[1], LANES):
            value = rounded(load(embeddings, row, column) * splat(scale))
            store(out, n, column, minimum(maximum(value, splat(-127)), splat(127)))
            squares = multiply_add(value, value, squares)
        used[row] = row == 0 or total(squares) > 0
        n += used[row]
    return n


@step
def adagrad(
    rows: np.ndarray,
    tokens: np.ndarray,
    gradient: np.ndarray,
    rate: float,
    embeddings: np.ndarray,
    history: np.ndarray,
) -> None:
    """Update some tokens' embedding rows by AdaGrad, with one sum of squared gradients for each row."""
    width = embeddings.shape[1]
    for t in range(len(tokens)):
        squares = splat(0)
        for column in range(0, width, LANES):
            squares = multiply_add(load(gradient, t, column), load(gradient, t, column), squares)
        square = total(squares) / np.float32(width)
        if square < 1e-7:
            continue
        for row in rows[tokens[t, 0]]:
            if row == 0:
                break
            history[row] += square
            size = splat(np.float32(-rate) / np.sqrt(history[row]))
            for column in range(0, width, LANES):
                moved = multiply_add(size, load(gradient, t, column), load(embeddings, row, column))
                store(embeddings, row, column, moved)


@kernel
def adam(
    weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, decay: float
) -> None:
    """Update the weights by Adam, with decoupled weight decay and no bias correction."""
    for i in range(len(weights)):
        for column in range(0, weights.shape[1], LANES):
            # The small term keeps the averages from going subnormal, and slow.
            value = load(gradient, i, column) + splat(1e-12)
            first = splat(0.9) * load(mean, i, column) + splat(0.1) * value
            second = splat(0.99) * load(square, i, column) + splat(0.01) * value * value
            store(mean, i, column, first)
            store(square, i, column, second)
            change = splat(rate) * first / (root(second) + splat(1e-6))
            store(weights, i, column, load(weights, i, column) * splat(1 - rate * decay) - change)
