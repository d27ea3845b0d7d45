"""The classifier heads that train the metric, and are discarded afterwards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit.simd import aligned, aligned_copy, padded
from .gradients import adam, multiply_transposed, normalise, softmax_gradient
from .hyperparameters import Hyperparameters
from .layers import own_rows, product


class Supervision(NamedTuple):
    """The labels of the training tokens, and what is known about the labels."""

    labels: np.ndarray  # (token,), -1 where there is none
    background: np.ndarray  # (label,) bool
    parts: np.ndarray  # (label, part) bool: labels that have a part in common share its direction
    classes: np.ndarray  # (label,): a coarser label, which is what is predicted of the neighbours
    auxiliary_targets: Sequence[np.ndarray]  # each (token,): further classes to predict, or -1


class Weights:
    """A weight matrix with its gradient and its state for Adam."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self.values = aligned_copy(values.astype(np.float32))
        self.decay = decay
        self.gradient, *self.moments = (aligned_copy(np.zeros_like(self.values)) for _ in range(3))
        self.transposed = aligned(*values.shape[::-1])

    def step(self, rate: float) -> None:
        """Update the weights from `self.gradient`."""
        adam(self.values, self.gradient, *self.moments, rate, self.decay)

    def learn(self, inputs: np.ndarray, taps: np.ndarray, d_output: np.ndarray, rate: float) -> None:
        """Update the weights of a product, given the gradient of its output."""
        multiply_transposed(inputs, taps, d_output, self.gradient)
        self.step(rate)

    def back(self, inputs: np.ndarray, taps: np.ndarray, d_output: np.ndarray, rate: float) -> np.ndarray:
        """Update the weights, and return the gradient of the inputs that each row of `taps` reads."""
        self.transposed[:] = self.values.T
        self.learn(inputs, taps, d_output, rate)
        return product(d_output, own_rows(len(taps)), self.transposed)[:-1]


def random_matrix(rng: np.random.Generator, rows: int, columns: int, scale: float) -> np.ndarray:
    """Return normal initial weights with a standard deviation of `scale / sqrt(rows)`."""
    return rng.standard_normal((rows, columns), np.float32) * np.float32(scale / max(rows, 1) ** 0.5)


class Directions:
    """A softmax over the cosines between a token's vector and a direction for each label."""

    def __init__(
        self, supervision: Supervision, hyperparameters: Hyperparameters, rng: np.random.Generator
    ) -> None:
        self.hyperparameters = hyperparameters
        self.rng = rng
        self.n_labels = len(supervision.background)
        self.importance = np.where(supervision.background, hyperparameters.background, 1).astype(np.float32)
        self.margins = np.where(supervision.background, 0, hyperparameters.margin).astype(np.float32)
        n_parts = supervision.parts.shape[1]
        width = padded(hyperparameters.width)
        self.parts = aligned_copy(np.zeros((padded(n_parts), padded(self.n_labels)), np.float32))
        self.parts[:n_parts, : self.n_labels] = supervision.parts.T
        self.by_label = aligned_copy(self.parts.T)
        inside = (np.arange(width) < hyperparameters.width)[:, None]
        own_scale = hyperparameters.own_part if n_parts else 1
        self.own = Weights(random_matrix(rng, width, padded(self.n_labels), own_scale) * inside, 0.0)
        self.shared = (
            Weights(random_matrix(rng, width, padded(n_parts), 1) * inside, 0.0) if n_parts else None
        )

    def pull(self, vectors: np.ndarray, labels: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Update the directions, and return a sample of the tokens with the gradient of their vectors.

        Most tokens soon have almost no loss. Sampling tokens by their loss, with importance weights, spares
        most of the backward pass. The vectors are normalised in place.
        """
        hyperparameters = self.hyperparameters
        n = len(labels)
        own = own_rows(len(labels))
        directions = self.own.values
        if self.shared:
            directions = directions + product(self.shared.values, own_rows(len(directions)), self.parts)[:-1]
        directions = directions / np.sqrt(np.einsum("ij,ij->j", directions, directions))
        normalise(vectors, lengths := np.empty(n, np.float32))
        scores = product(vectors, own, directions * hyperparameters.sharpness)
        cells = np.arange(n) * scores.shape[1] + labels
        scores.ravel()[cells] -= self.margins[labels] * (labels >= 0)
        softmax_gradient(scores, labels, self.n_labels)
        losses = scores.ravel()[cells] * self.importance[labels]
        chances = np.minimum(
            np.maximum(losses * (-1 / hyperparameters.easy), hyperparameters.least_chance), 1
        )
        tokens = ((self.rng.random(n, np.float32) < chances) & (labels >= 0)).nonzero()[0]
        weights = 1 / chances[tokens, None]
        scores = scores[tokens] * (weights * self.importance[labels[tokens], None])
        units = vectors[tokens]
        d_directions = self.own.gradient
        multiply_transposed(units, own[: len(tokens)], scores, d_directions)
        d_directions -= directions * np.einsum("ij,ij->j", d_directions, directions)
        self.own.step(rate * (hyperparameters.own_part if self.shared else 1))
        if self.shared:
            self.shared.gradient[:] = product(d_directions, own_rows(len(d_directions)), self.by_label)[:-1]
            self.shared.step(rate)
        gradient = product(scores, own[: len(tokens)], directions.T.copy())[:-1]
        gradient -= units * np.einsum("ij,ij->i", gradient, units)[:, None]
        gradient *= hyperparameters.sharpness / lengths[tokens, None]
        return tokens, gradient


class AuxiliaryHeads:
    """Softmaxes on a token's hidden layer, for its neighbours' classes and the auxiliary targets."""

    def __init__(
        self,
        supervision: Supervision,
        starts: np.ndarray,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
    ) -> None:
        """Set up the targets and the weights. starts: (sentence + 1,) token offsets."""
        classes = np.where(supervision.labels < 0, -1, supervision.classes[supervision.labels])
        before = np.roll(classes, 1)
        after = np.roll(classes, -1)
        before[starts[:-1]] = after[starts[1:] - 1] = classes.max() + 1
        self.targets = np.stack([before, after, *supervision.auxiliary_targets], axis=1).astype(np.int16)
        self.n_classes = int(self.targets.max()) + 1
        n_heads = self.targets.shape[1]
        loss_weights = [hyperparameters.neighbour_weight] * 2
        loss_weights += [hyperparameters.auxiliary_weight] * len(supervision.auxiliary_targets)
        self.loss_weights = np.repeat(np.array(loss_weights, np.float32), padded(self.n_classes))
        values = random_matrix(rng, hyperparameters.hidden, n_heads * padded(self.n_classes), 0.1)
        self.weights = Weights(values, hyperparameters.decay)

    def back(self, hidden: np.ndarray, tokens: np.ndarray, rate: float) -> np.ndarray:
        """Update the heads, and return the gradient of `hidden`, whose rows are these corpus tokens."""
        own = own_rows(len(tokens))
        scores = product(hidden, own, self.weights.values)[:-1]
        softmax_gradient(
            scores.reshape(-1, padded(self.n_classes)), self.targets[tokens].ravel(), self.n_classes
        )
        scores *= self.loss_weights
        return self.weights.back(hidden, own, scores, rate)
