"""One step of the metric's training: the forward pass, the backward pass and the update for a batch."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, routine, step
from ..jit.resident import Resident
from ..jit.simd import LANES, aligned, load, store
from .gradients import adagrad, gate, multiply_transposed, scatter
from .heads import add_auxiliary_gradient, pull
from .layers import add_positive, clear_rows, embed, multiply_into, own_rows, product, taps_of
from .weights import Weights, backward, update


class FloatNetwork(NamedTuple):
    """The metric's network in floats, with the state of its optimisers."""

    embeddings: np.ndarray
    history: np.ndarray  # (row,) see `adagrad`
    dense: Weights
    layers: Weights  # those of each residual layer, end to end
    starts: np.ndarray  # (layer + 1,) rows of `layers`
    dilations: np.ndarray  # (layer,)
    output: Weights


@routine
def train_step(
    resident: Resident,
    batch: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    dense: np.ndarray,
    runs: np.ndarray,
    links: np.ndarray,
    layer_masks: np.ndarray,
    top_mask: np.ndarray,
    draws: np.ndarray,
    rate: float,
    embedding_rate: float,
) -> None:
    """Train on one batch.

    resident: the `FloatNetwork`, the `Directions` and the `AuxiliaryHeads`.
    batch: (token,) its place in the corpus. rows: (token, feature) of the embeddings.
    layer_masks: (layer * token, hidden) for dropout. top_mask: (token, hidden). draws: see `pull`.
    """
    network, directions, auxiliary = resident.value
    n = len(batch)
    depth = len(network.dilations)
    width = top_mask.shape[1]
    states = aligned(
        (depth + 1) * (n + 1), width, np.float32
    )  # Each layer's input, and the last one's output.
    changes = aligned(depth * (n + 1), width, np.float32)

    first = _activations(states, 0, n)
    multiply_into(dense, own_rows(n), network.dense.values, first)
    embed(rows, network.embeddings, first)
    for i in range(depth):
        below = _activations(states, i, n)
        change = _activations(changes, i, n)
        multiply_into(below, taps_of(runs, network.dilations[i], links), _layer(network, i).values, change)
        add_positive(below, change, layer_masks[i * n :], _activations(states, i + 1, n))
    top = _activations(states, depth, n)
    _apply_mask(top_mask, top)

    tokens, d_vectors = pull(
        directions, product(top, own_rows(n), network.output.values), labels, draws, rate
    )
    d_top = backward(network.output, top, tokens, d_vectors, rate)
    add_auxiliary_gradient(auxiliary, top, tokens, batch, rate, d_top)
    gradient = aligned(n + 1, width, np.float32)
    _spread(d_top, top_mask, tokens, gradient)
    for i in range(depth - 1, -1, -1):
        gated = _gated(_activations(changes, i, n), gradient, tokens)
        taps = _take(taps_of(runs, network.dilations[i], links), tokens)
        scatter(backward(_layer(network, i), _activations(states, i, n), taps, gated, rate), taps, gradient)
        tokens = _reached(tokens, taps, n)
    gated = _gated(first, gradient, tokens)
    multiply_transposed(dense, tokens, gated, network.dense.gradient)
    update(network.dense, rate)
    adagrad(rows, tokens, gated, embedding_rate, network.embeddings, network.history)


@allocator
def _activations(stacked: np.ndarray, layer: int, n: int) -> np.ndarray:
    return stacked[layer * (n + 1) : (layer + 1) * (n + 1)]


@allocator
def _layer(network: FloatNetwork, i: int) -> Weights:
    """Return one layer's part of the weights, which shares their memory."""
    values, gradient, mean, square, decay = network.layers
    rows = slice(network.starts[i], network.starts[i + 1])
    return Weights(values[rows], gradient[rows], mean[rows], square[rows], decay)


@step
def _apply_mask(mask: np.ndarray, out: np.ndarray) -> None:
    for t in range(len(mask)):
        for column in range(0, mask.shape[1], LANES):
            store(out, t, column, load(out, t, column) * load(mask, t, column))


@step
def _spread(gradient: np.ndarray, mask: np.ndarray, tokens: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the masked gradient of some tokens, and with zeros for the others."""
    clear_rows(out)
    for i in range(len(tokens)):
        for column in range(0, out.shape[1], LANES):
            store(out, tokens[i, 0], column, load(gradient, i, column) * load(mask, tokens[i, 0], column))


@allocator
def _gated(activations: np.ndarray, gradient: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    out = aligned(len(tokens), gradient.shape[1], np.float32)
    gate(activations, gradient, tokens, out)
    return out


@allocator
def _take(taps: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    out = np.empty((len(tokens), taps.shape[1]), np.int32)
    for i in range(len(tokens)):
        for tap in range(taps.shape[1]):
            out[i, tap] = taps[tokens[i, 0], tap]
    return out


@allocator
def _reached(tokens: np.ndarray, taps: np.ndarray, n: int) -> np.ndarray:
    """Return (token, 1): these tokens and those that they read, which all have a gradient now."""
    is_reached = np.zeros(n + 1, np.bool_)
    for i in range(len(tokens)):
        is_reached[tokens[i, 0]] = True
        for tap in range(taps.shape[1]):
            is_reached[taps[i, tap]] = True
    out = np.empty((n + 1, 1), np.int32)
    n_reached = 0
    for t in range(n):
        out[n_reached, 0] = t
        n_reached += is_reached[t]
    return out[:n_reached]
