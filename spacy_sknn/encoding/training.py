"""Training the metric, through classifiers that are thrown away afterwards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..simd import padded
from .gradients import adagrad, adam, drop_features, gate, multiply_transposed, scatter, softmax_gradient
from .hashing import make_table
from .inputs import Inputs
from .layers import add_positive, embed, own_rows, product, taps_of
from .metric import STEP, Metric, offsets_of
from .vocabulary import choose_features

COMMON = 20  # A feature seen this often is well known to the metric.


@dataclass(frozen=True)
class Recipe:
    width: int = 16
    hidden: int = 96
    reaches: tuple[int, ...] = (1,)
    epochs: int = 6
    feature_dropout: float = 0.3
    hidden_dropout: float = 0.1
    dense_dropout: float = 0.2
    rarity: float = 1.5  # A feature seen n times is hidden with chance rarity / (rarity + n).
    embedding_rate: float = 0.05
    layer_rate: float = 0.003
    decay: float = 0.1
    sharpness: float = 10.0  # Cosines are multiplied by this before the softmax.
    side_weight: float = 0.3  # of predicting the labels before and after
    joining: float = 0.3  # The chance that a sentence runs on from another, as in a paragraph.
    background: float = 0.5
    batch: int = 256
    margin: float = 1.0


class Trainer:
    def __init__(
        self,
        inputs: Inputs,
        labels: np.ndarray,
        n_labels: int,
        recipe: Recipe,
        seed: int,
        weights: np.ndarray,
    ) -> None:
        """labels: (token,), -1 where there is none."""
        self.inputs, self.recipe, self.n_labels = inputs, recipe, n_labels
        self.rng = rng = np.random.default_rng(seed)
        self.starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))
        before, after = np.roll(labels, 1), np.roll(labels, -1)
        before[self.starts[:-1]] = after[self.starts[1:] - 1] = n_labels
        self.targets = np.stack([labels, before, after])
        self.label_weights = weights.astype(np.float32)

        self.keys, counts = choose_features(inputs)
        self.table = make_table(self.keys)
        self.by_word = inputs.by_word(self.table)
        self.counts = counts = np.append(0, counts)
        self.rarity = (255 * recipe.rarity / (recipe.rarity + counts)).astype(np.uint8)
        # Rare features start at zero, so that they add no noise before they have learned anything.
        self.embeddings = np.zeros((len(counts), recipe.hidden), np.float32)
        common = np.flatnonzero(counts > min(COMMON, len(inputs) // 100))
        self.embeddings[common] = 0.05 * rng.standard_normal((len(common), recipe.hidden), np.float32)
        self.history = np.full(len(counts), 0.01, np.float32)

        sample = inputs.dense[:: 1 + len(inputs) // 20_000].astype(np.float32)
        self.centre = sample.mean(axis=0)
        spread = sample.std(axis=0)
        self.gain = (
            1
            / (spread + 0.1 * spread.sum() / max(len(spread), 1) + 1e-12)
            * (64 / max(len(spread), 64)) ** 0.5
        )
        hidden, width = recipe.hidden, padded(recipe.width)
        self.weights = {
            "dense": self._random(padded(len(spread)), hidden, 0.3),
            "output": self._random(hidden, width, 1) * (np.arange(width) < recipe.width),
            "labels": self._random(width, padded(n_labels), 1) * (np.arange(width) < recipe.width)[:, None],
            "sides": self._random(hidden, 2 * padded(n_labels + 1), 0.1),
        }
        for i, reach in enumerate(recipe.reaches):
            self.weights[f"layer{i}"] = self._random(offsets_of(reach, inputs).shape[1] * hidden, hidden, 0.5)
        self.moments = {name: (np.zeros_like(w), np.zeros_like(w)) for name, w in self.weights.items()}
        self.masks: dict[float, np.ndarray] = {}

    def _random(self, rows: int, columns: int, scale: float) -> np.ndarray:
        return self.rng.standard_normal((rows, columns), np.float32) * np.float32(scale / max(rows, 1) ** 0.5)

    def _mask(self, shape: tuple[int, ...], rate: float) -> np.ndarray:
        """A dropout mask, cut at a random place from a long one, as drawing afresh is slow."""
        size = shape[0] * shape[1]
        if len(self.masks.get(rate, ())) < 2 * size:
            self.masks[rate] = (self.rng.random(4 * size + 1, np.float32) >= rate) / np.float32(1 - rate)
        start = self.rng.integers(len(self.masks[rate]) - size)
        return self.masks[rate][start : start + size].reshape(shape)

    def epoch(
        self, sentences: np.ndarray, rates: tuple[float, float], progress: Callable[[float], object]
    ) -> None:
        """Pass over these sentences, as the learning rate falls from one share of its peak to another."""
        order = self.rng.permutation(sentences)
        lengths = np.diff(self.starts)[order]
        ends = np.cumsum(lengths)
        n = int(ends[-1])
        tokens = np.repeat(self.starts[order] - ends + lengths, lengths) + np.arange(n)
        runs = np.repeat(
            np.cumsum(self.rng.random(len(order)) >= self.recipe.joining, dtype=np.int32), lengths
        )
        size = min(self.recipe.batch, max(32, n // 100))
        wanted = np.arange(size, n, size)
        # Batches end with a sentence, unless that is far off.
        cuts = np.minimum(ends[ends.searchsorted(wanted)], wanted + 2 * size)
        for start, end in pairwise(np.unique([0, *cuts, n]).tolist()):
            batch = replace(self.inputs[tokens[start:end]], runs=runs[start:end])
            self._step(
                batch, self.targets[:, tokens[start:end]], rates[0] + (rates[1] - rates[0]) * start / n
            )
            progress((end - start) / n)

    def _step(self, inputs: Inputs, targets: np.ndarray, rate: float) -> None:
        recipe, weights, n, own = self.recipe, self.weights, len(inputs), own_rows(len(inputs))

        def learn(name: str, layer_inputs: np.ndarray, taps: np.ndarray, gradient: np.ndarray) -> None:
            change = np.empty_like(weights[name])
            multiply_transposed(layer_inputs, taps, gradient, change)
            adam(weights[name], change, *self.moments[name], rate * recipe.layer_rate, recipe.decay)

        def back(name: str, layer_inputs: np.ndarray, taps: np.ndarray, gradient: np.ndarray) -> np.ndarray:
            earlier = product(gradient, own, weights[name].T.copy())
            learn(name, layer_inputs, taps, gradient)
            return earlier

        rows = inputs.features(self.table, self.by_word)
        drop_features(rows, self.rarity, recipe.feature_dropout, self.rng.bit_generator.random_raw() >> 1)
        if len(self.centre):
            dense = np.zeros((n, len(weights["dense"])), np.float32)
            dense[:, : len(self.centre)] = (inputs.dense - self.centre) * self.gain
            dense *= self._mask(dense.shape, recipe.dense_dropout)
            first = product(dense, own, weights["dense"])
        else:
            first = np.zeros((n + 1, recipe.hidden), np.float32)
        embed(rows, self.embeddings, 1.0, first)
        hidden, tape = first, []
        for i, reach in enumerate(recipe.reaches):
            taps = taps_of(inputs.runs, offsets_of(reach, inputs))
            change = product(hidden, taps, weights[f"layer{i}"])
            tape.append((f"layer{i}", hidden, taps, change))
            hidden = np.empty_like(hidden)
            add_positive(tape[-1][1], change, hidden)
        mask = self._mask(hidden.shape, recipe.hidden_dropout)
        hidden = hidden * mask

        gradient = back(
            "output", hidden, own, self._pull(product(hidden, own, weights["output"])[:n], targets[0], rate)
        )
        if recipe.side_weight:
            scores = product(hidden, own, weights["sides"])[:n]
            softmax_gradient(scores.reshape(2 * n, -1), targets[1:].T.ravel(), self.n_labels + 1)
            gradient += back("sides", hidden, own, scores * np.float32(recipe.side_weight))
        gradient *= mask
        for name, layer_inputs, taps, change in reversed(tape):
            gate(change, gradient)
            scatter(back(name, layer_inputs, taps, change), taps, gradient)
        gate(first, gradient)
        if len(self.centre):
            learn("dense", dense, own, first)
        adagrad(rows, first, rate * recipe.embedding_rate, self.embeddings, self.history)

    def _pull(self, vectors: np.ndarray, labels: np.ndarray, rate: float) -> np.ndarray:
        """The gradient that turns each vector towards its label's direction, which moves too."""
        own, weights, sharpness = own_rows(len(vectors)), self.weights["labels"], self.recipe.sharpness
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-3
        units, directions = vectors / lengths, weights / np.sqrt(np.einsum("ij,ij->j", weights, weights))
        scores = product(units, own, directions * sharpness)[:-1]
        if self.recipe.margin:
            scores[own[:, 0], labels] -= self.recipe.margin * (self.label_weights[labels] == 1)
        softmax_gradient(scores, labels, self.n_labels)
        scores *= self.label_weights[labels, None]
        change = np.empty_like(weights)
        multiply_transposed(units, own, scores, change)
        change -= directions * np.einsum("ij,ij->j", change, directions)
        adam(weights, change, *self.moments["labels"], rate * self.recipe.layer_rate, 0.0)
        gradient = product(scores, own, directions.T.copy())[:-1]
        return (gradient - units * np.einsum("ij,ij->i", gradient, units)[:, None]) * (sharpness / lengths)

    def metric(self) -> Metric:
        """The network as it stands, with small whole-number embeddings."""
        scaled = self.embeddings * np.float32((1 - self.recipe.feature_dropout) / STEP)
        embeddings = np.rint(scaled, out=scaled).clip(-127, 127, out=scaled).astype(np.int8)
        used = embeddings.any(axis=1)
        used[0] = True
        weights = {name: array.copy() for name, array in self.weights.items()}
        return Metric(
            self.keys[used[1:]],
            embeddings[used],
            self.centre,
            weights["dense"][: len(self.gain)] * self.gain[:, None],
            self.recipe.reaches,
            tuple(weights[f"layer{i}"] for i in range(len(self.recipe.reaches))),
            weights["output"],
            self.recipe.width,
            int((self.counts[used] >= COMMON).sum()),
        )
