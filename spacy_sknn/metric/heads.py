"""The classifier heads that train the metric, and are discarded afterwards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, step
from ..jit.simd import LANES, aligned_copy, load, multiply_add, padded, root, splat, store, total
from .gradients import multiply_transposed, normalise, softmax_gradient
from .hyperparameters import Hyperparameters
from .layers import multiply_into, own_rows, product
from .weights import Weights, backward, random_matrix, transposed, update


class Supervision(NamedTuple):
    """The labels of the training tokens, and what is known about the labels."""

    labels: np.ndarray  # (token,), -1 where there is none
    background: np.ndarray  # (label,) bool
    parts: np.ndarray  # (label, part) bool: labels that have a part in common share its direction
    classes: np.ndarray  # (label,): a coarser label, which is what is predicted of the neighbours
    auxiliary_targets: Sequence[np.ndarray]  # each (token,): further classes to predict, or -1


class Directions(NamedTuple):
    """A softmax over the cosines between a token's vector and a direction for each label."""

    own: Weights  # (width, label), both padded
    shared: Weights  # (width, part)
    parts: np.ndarray  # (part, label)
    importance: np.ndarray  # (label,) the weight of its loss
    margins: np.ndarray  # (label,)
    own_rate: float  # The learning rate of `own`, beside that of `shared`.
    sharpness: float  # The rest are as in `Hyperparameters`.
    easy: float
    least_chance: float

    @classmethod
    def create(
        cls, supervision: Supervision, hyperparameters: Hyperparameters, rng: np.random.Generator
    ) -> "Directions":
        n_labels, n_parts = supervision.parts.shape
        width = padded(hyperparameters.width)
        parts = aligned_copy(np.zeros((padded(n_parts), padded(n_labels)), np.float32))
        parts[:n_parts, :n_labels] = supervision.parts.T
        inside = (np.arange(width) < hyperparameters.width)[:, None]
        own_scale = hyperparameters.own_part if n_parts else 1.0
        return cls(
            own=Weights.create(random_matrix(rng, width, padded(n_labels), own_scale) * inside, 0),
            shared=Weights.create(random_matrix(rng, width, padded(n_parts), 1) * inside, 0),
            parts=parts,
            importance=np.where(supervision.background, hyperparameters.background, 1).astype(np.float32),
            margins=np.where(supervision.background, 0, hyperparameters.margin).astype(np.float32),
            own_rate=own_scale,
            sharpness=float(hyperparameters.sharpness),
            easy=hyperparameters.easy,
            least_chance=hyperparameters.least_chance,
        )


@allocator
def pull(
    head: Directions, vectors: np.ndarray, labels: np.ndarray, draws: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Update the directions, and return a (token, 1) sample of the tokens with the gradient of their vectors.

    Most tokens soon have almost no loss. Sampling tokens by their loss, with importance weights, spares most
    of the backward pass. The vectors are normalised in place. draws: (token,) uniform random numbers.
    """
    by_dimension = own_rows(len(head.own.values))
    directions = product(head.shared.values, by_dimension, head.parts)
    _add_and_normalise(head.own.values, directions)
    lengths = np.empty(len(labels), np.float32)
    normalise(vectors, lengths)
    scores = product(vectors, own_rows(len(labels)), directions)
    _to_logits(head, labels, scores)
    softmax_gradient(scores, labels, len(head.margins))
    tokens = np.empty((len(labels), 1), np.int32)
    tokens = tokens[: _sample(head, labels, draws, scores, tokens)]

    multiply_transposed(vectors, tokens, scores, head.own.gradient)
    _drop_radial_columns(directions, head.own.gradient)
    update(head.own, rate * head.own_rate)
    multiply_into(head.own.gradient, by_dimension, transposed(head.parts), head.shared.gradient)
    update(head.shared, rate)
    gradient = product(scores, own_rows(len(tokens)), transposed(directions))
    _through_normalising(vectors, lengths, tokens, head.sharpness, gradient)
    return tokens, gradient


@step
def _add_and_normalise(own: np.ndarray, directions: np.ndarray) -> None:
    """Add the labels' own directions to those of their parts, and scale each column to unit length."""
    for column in range(0, own.shape[1], LANES):
        squares = splat(0)
        for d in range(len(own)):
            value = load(directions, d, column) + load(own, d, column)
            store(directions, d, column, value)
            squares = multiply_add(value, value, squares)
        for d in range(len(own)):
            store(directions, d, column, load(directions, d, column) / root(squares))


@step
def _to_logits(head: Directions, labels: np.ndarray, cosines: np.ndarray) -> None:
    """Sharpen the cosines, and take the margin off the right label's."""
    for t, label in enumerate(labels):
        for column in range(0, cosines.shape[1], LANES):
            store(cosines, t, column, load(cosines, t, column) * splat(head.sharpness))
        if label >= 0:
            cosines[t, label] -= head.margins[label]


@step
def _sample(
    head: Directions, labels: np.ndarray, draws: np.ndarray, gradient: np.ndarray, tokens: np.ndarray
) -> int:
    """Choose tokens by their loss, move their weighted gradients to the front, and return their number."""
    n = 0
    for t, label in enumerate(labels):
        if label < 0:
            continue
        loss = -gradient[t, label] * head.importance[label]
        chance = min(max(loss / head.easy, head.least_chance), 1.0)
        if draws[t] < chance:
            for column in range(0, gradient.shape[1], LANES):
                store(gradient, n, column, load(gradient, t, column) * splat(head.importance[label] / chance))
            tokens[n, 0] = t
            n += 1
    return n


@step
def _drop_radial_columns(directions: np.ndarray, gradient: np.ndarray) -> None:
    """Remove from each column of the gradient the part that would only change its direction's length."""
    for column in range(0, gradient.shape[1], LANES):
        along = splat(0)
        for d in range(len(gradient)):
            along = multiply_add(load(gradient, d, column), load(directions, d, column), along)
        for d in range(len(gradient)):
            store(gradient, d, column, load(gradient, d, column) - load(directions, d, column) * along)


@step
def _through_normalising(
    units: np.ndarray, lengths: np.ndarray, tokens: np.ndarray, scale: float, gradient: np.ndarray
) -> None:
    """Turn the gradient of some tokens' unit vectors into that of the vectors that they came from."""
    for i in range(len(tokens)):
        t = tokens[i, 0]
        products = splat(0)
        for column in range(0, gradient.shape[1], LANES):
            products = multiply_add(load(gradient, i, column), load(units, t, column), products)
        along = splat(total(products))
        for column in range(0, gradient.shape[1], LANES):
            across = load(gradient, i, column) - load(units, t, column) * along
            store(gradient, i, column, across * splat(scale / lengths[t]))


class AuxiliaryHeads(NamedTuple):
    """Softmaxes on a token's hidden layer, for its neighbours' classes and the auxiliary targets."""

    weights: Weights  # (hidden, head * padded classes)
    targets: np.ndarray  # (token, head) int16
    loss_weights: np.ndarray  # (head,)
    n_classes: int

    @classmethod
    def create(
        cls,
        supervision: Supervision,
        starts: np.ndarray,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
    ) -> "AuxiliaryHeads":
        """Set up the heads, of which there are none without a `neighbour_weight`. starts: (sentence + 1,)."""
        classes = np.where(supervision.labels < 0, -1, supervision.classes[supervision.labels])
        before = np.roll(classes, 1)
        after = np.roll(classes, -1)
        before[starts[:-1]] = after[starts[1:] - 1] = classes.max() + 1
        targets = np.stack([before, after, *supervision.auxiliary_targets], axis=1).astype(np.int16)
        loss_weights = [hyperparameters.neighbour_weight] * 2
        loss_weights += [hyperparameters.auxiliary_weight] * len(supervision.auxiliary_targets)
        n_heads = len(loss_weights) if hyperparameters.neighbour_weight else 0
        n_classes = int(targets.max()) + 1
        values = random_matrix(rng, hyperparameters.hidden, n_heads * padded(n_classes), 0.1)
        weights = Weights.create(values, hyperparameters.decay)
        return cls(weights, targets, np.array(loss_weights[:n_heads], np.float32), n_classes)


@allocator
def add_auxiliary_gradient(
    heads: AuxiliaryHeads,
    hidden: np.ndarray,
    tokens: np.ndarray,
    batch: np.ndarray,
    rate: float,
    out: np.ndarray,
) -> None:
    """Update the heads on some tokens, and add the gradient of their rows of `hidden` to `out`.

    tokens: (token, 1) rows of `hidden`. batch: (row,) its token in the corpus.
    """
    n_heads = len(heads.loss_weights)
    if not n_heads:
        return
    scores = product(hidden, tokens, heads.weights.values)
    by_head = scores.reshape((len(tokens) * n_heads, scores.shape[1] // n_heads))
    targets = np.empty(len(by_head), np.int16)
    for row in range(len(targets)):
        targets[row] = heads.targets[batch[tokens[row // n_heads, 0]], row % n_heads]
    softmax_gradient(by_head, targets, heads.n_classes)
    _scale_rows(heads.loss_weights, by_head)
    _add(backward(heads.weights, hidden, tokens, scores, rate), out)


@step
def _scale_rows(factors: np.ndarray, matrix: np.ndarray) -> None:
    """Multiply the rows by the factors in turn."""
    for row in range(len(matrix)):
        for column in range(0, matrix.shape[1], LANES):
            store(matrix, row, column, load(matrix, row, column) * splat(factors[row % len(factors)]))


@step
def _add(matrix: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(matrix)):
        for column in range(0, matrix.shape[1], LANES):
            store(out, row, column, load(out, row, column) + load(matrix, row, column))
