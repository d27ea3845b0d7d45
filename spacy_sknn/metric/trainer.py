"""The training loop of the metric."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..features.inputs import Inputs
from ..hashing import look_up, make_table
from ..jit.resident import Resident, make_resident
from ..jit.simd import aligned, padded
from .backpropagation import FloatNetwork, train_step
from .forward import STEP
from .gradients import drop_features, quantise
from .heads import AuxiliaryHeads, Directions, Supervision
from .hyperparameters import Hyperparameters
from .layers import n_taps
from .metric import Metric
from .vocabulary import choose_features
from .weights import Weights, random_matrix

COMMON = 20  # A feature seen this often is well known to the metric.
FULL_DROPOUT_WIDTH = 256  # Narrower dense inputs get proportionally less dropout.
WARM_UP = 0.4  # of a training. A high rate from the start can leave the network blind to spelling.

# For `continue_training`:
EPOCH_FRACTION = 0.5  # of the epochs of a whole training
N_OLD = 4  # In each epoch, this many old sentences are drawn for each new one, so that none is unlearned.
RATE = 0.2  # of the peak of a whole training
RATE_GROWTH = 0.5  # It rises by this times the ratio of new sentences to old.


class Trainer:
    """The metric's network in floats, with its training data and the state of its optimisers."""

    def __init__(
        self, inputs: Inputs, supervision: Supervision, hyperparameters: Hyperparameters, seed: int
    ) -> None:
        self.inputs = inputs
        self.labels = supervision.labels.astype(np.int16, copy=False)
        self.hyperparameters = hyperparameters
        self.background = supervision.background
        self.rng = rng = np.random.default_rng(seed)
        self.starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))

        self.keys, counts = choose_features(inputs, (self.labels >= 0) & ~self.background[self.labels])
        self.table = make_table(self.keys)
        self.by_word = inputs.by_word(self.table)
        self.counts = counts = np.append(0, counts)
        self.rarity = (255 * hyperparameters.rarity / (hyperparameters.rarity + counts)).astype(np.uint8)
        hidden = hyperparameters.hidden
        # Rare features start at zero, so that they add no noise before they have learned anything.
        embeddings = aligned(len(counts), hidden)
        embeddings.fill(0)
        common = np.flatnonzero(counts > min(COMMON, len(inputs) // 100))
        embeddings[common] = 0.05 * rng.standard_normal((len(common), hidden), np.float32)

        sample = inputs[:: 1 + len(inputs) // 20_000].all_dense().astype(np.float32)
        self.centre = sample.mean(axis=0)
        spread = sample.std(axis=0)
        floor = 0.1 * spread.sum() / max(len(spread), 1) + 1e-12
        self.gain = (64 / max(len(spread), 64)) ** 0.5 / (spread + floor)

        width = padded(hyperparameters.width)
        decay = hyperparameters.decay
        dense = random_matrix(rng, padded(len(spread)), hidden, 0.3)
        sizes = [n_taps(dilation, inputs.links) * hidden for dilation in hyperparameters.dilations]
        layers = [np.empty((0, hidden)), *(random_matrix(rng, size, hidden, 0.5) for size in sizes)]
        output = random_matrix(rng, hidden, width, 1) * (np.arange(width) < hyperparameters.width)
        self.network = FloatNetwork(
            embeddings=embeddings,
            history=np.full(len(counts), 0.1, np.float32),
            dense=Weights.create(dense, decay),
            layers=Weights.create(np.concatenate(layers), decay),
            starts=np.cumsum([0, *sizes]),
            dilations=np.array(hyperparameters.dilations, np.int64),
            output=Weights.create(output, decay),
        )
        self.directions = Directions.create(supervision, hyperparameters, rng)
        self.auxiliary = AuxiliaryHeads.create(supervision, self.starts, hyperparameters, rng)
        self.masks: dict[float, np.ndarray] = {}

    def _mask(self, shape: tuple[int, ...], rate: float) -> np.ndarray:
        """Return a dropout mask, cut at a random place from a long one, since drawing anew is slow."""
        size = shape[0] * shape[1]
        if len(self.masks.get(rate, ())) < size + 4096:
            self.masks[rate] = (self.rng.random(size + 8192, np.float32) >= rate) / np.float32(1 - rate)
        start = self.rng.integers(len(self.masks[rate]) - size)
        return self.masks[rate][start : start + size].reshape(shape)

    def epoch(
        self, sentences: np.ndarray, rates: tuple[float, float], progress: Callable[[float], object]
    ) -> None:
        """Train once on these sentences.

        rates: the learning rate at the start and at the end, as fractions of its peak.
        """
        order = self.rng.permutation(sentences)
        lengths = np.diff(self.starts)[order]
        ends = np.cumsum(lengths)
        n = int(ends[-1])
        tokens = np.repeat(self.starts[order] - ends + lengths, lengths) + np.arange(n)
        apart = self.rng.random(len(order)) >= self.hyperparameters.joining
        runs = np.repeat(np.cumsum(apart, dtype=np.int32), lengths)
        shown = self._swap(tokens) if self.hyperparameters.swapping else tokens
        size = min(self.hyperparameters.batch, max(32, n // 300))
        wanted = np.arange(size, n, size)
        # Batches end with a sentence, unless that is far off.
        cuts = np.minimum(ends[ends.searchsorted(wanted)], wanted + 2 * size)
        resident = make_resident((self.network, self.directions, self.auxiliary))
        for start, end in pairwise(np.unique([0, *cuts, n]).tolist()):
            rate_factor = rates[0] + (rates[1] - rates[0]) * start / n
            self._step(resident, tokens[start:end], shown[start:end], runs[start:end], rate_factor)
            progress((end - start) / n)

    @cached_property
    def _by_label(self) -> np.ndarray:
        return np.argsort(self.labels, kind="stable")

    def _swap(self, tokens: np.ndarray) -> np.ndarray:
        """Replace some tokens in spans with random others of the same label.

        Names in new contexts teach the metric to judge by either the name or the context alone.
        """
        labels = self.labels[tokens]
        order = self._by_label
        in_span = (labels >= 0) & ~self.background[labels]
        chosen = in_span & (self.rng.random(len(tokens)) < self.hyperparameters.swapping)
        bounds = self.labels[order].searchsorted(np.arange(len(self.background) + 1))
        shown = tokens.copy()
        shown[chosen] = order[self.rng.integers(bounds[labels[chosen]], bounds[labels[chosen] + 1])]
        return shown

    def _dense_features(self, inputs: Inputs) -> np.ndarray:
        """Return the dense features, with the optional ones dropped at random."""
        values = inputs.all_dense()
        if n_optional := inputs.static.n_optional:
            is_absent = self.rng.random(len(inputs)) < inputs.static.absence[inputs.words]
            values[is_absent, -n_optional:] = 0
        return values

    def _step(
        self, resident: Resident, batch: np.ndarray, shown: np.ndarray, runs: np.ndarray, rate_factor: float
    ) -> None:
        """Apply dropout to one batch, and train on it. resident: see `train_step`.

        batch: the tokens whose labels are learned. shown: the tokens whose features are used for them.
        """
        hyperparameters = self.hyperparameters
        inputs = self.inputs[shown]
        inputs.runs = runs
        n = len(batch)
        boost = hyperparameters.boost
        boost -= (boost - 1 / boost) * max(1 - (1 - rate_factor) / WARM_UP, 0)

        rows = inputs.features(self.table, self.by_word)
        seed = self.rng.bit_generator.random_raw() >> 1
        drop_features(rows, self.rarity, hyperparameters.feature_dropout, seed)
        dense = np.zeros((n, len(self.network.dense.values)), np.float32)
        if len(self.centre):
            dense[:, : len(self.centre)] = (self._dense_features(inputs) - self.centre) * self.gain
            dense *= self._mask(
                dense.shape, hyperparameters.dense_dropout * min(len(self.centre) / FULL_DROPOUT_WIDTH, 1)
            )
        hidden = hyperparameters.hidden
        train_step(
            resident,
            batch,
            self.labels[batch],
            rows,
            dense,
            runs,
            inputs.links,
            self._mask((len(hyperparameters.dilations) * n, hidden), hyperparameters.layer_dropout),
            self._mask((n, hidden), hyperparameters.hidden_dropout),
            self.rng.random(n, np.float32),
            rate_factor * hyperparameters.layer_rate * boost,
            rate_factor * hyperparameters.embedding_rate,
        )

    def metric(self) -> Metric:
        """Return the current network as a Metric, with its embeddings quantised to int8."""
        network = self.network
        embeddings = np.empty(network.embeddings.shape, np.int8)
        used = np.empty(len(network.embeddings), bool)
        n_used = quantise(
            network.embeddings, (1 - self.hyperparameters.feature_dropout) / STEP, embeddings, used
        )
        return Metric(
            self.keys[used[1:]],
            embeddings[:n_used],
            self.centre,
            network.dense.values[: len(self.gain)] * self.gain[:, None],
            self.hyperparameters.dilations,
            tuple(network.layers.values[start:end].copy() for start, end in pairwise(network.starts)),
            network.output.values.copy(),
            self.hyperparameters.width,
            int((self.counts[used] >= COMMON).sum()),
        )


def continue_training(trainer: Trainer, earlier: Trainer) -> None:
    """Copy an earlier trainer's weights into a new one, and fine-tune on the new sentences.

    Two trainings from scratch disagree on many borderline words, while this changes little besides what the
    new sentences teach. The new trainer has the same labels, and its sentences begin with the earlier one's.
    """
    rows = trainer.keys.copy()
    look_up(earlier.table, rows)
    [known] = rows.nonzero()
    embeddings, history = trainer.network[:2]
    embeddings[:] = 0
    embeddings[known + 1] = earlier.network.embeddings[rows[known]]
    history[known + 1] = earlier.network.history[rows[known]]
    trainer.network = earlier.network._replace(embeddings=embeddings, history=history)
    trainer.centre = earlier.centre
    trainer.gain = earlier.gain
    trainer.directions = earlier.directions
    heads = trainer.auxiliary
    if heads.n_classes == earlier.auxiliary.n_classes:
        trainer.auxiliary = heads._replace(weights=earlier.auxiliary.weights)
    else:
        trainer.auxiliary = heads._replace(loss_weights=heads.loss_weights[:0])

    n_old = len(earlier.starts) - 1
    new = np.arange(n_old, len(trainer.starts) - 1)
    n_epochs = math.ceil(EPOCH_FRACTION * trainer.hyperparameters.epochs)
    peak = RATE + RATE_GROWTH * len(new) / n_old
    for epoch in range(n_epochs if len(new) else 0):
        old = trainer.rng.choice(n_old, min(N_OLD * len(new), n_old), replace=False)
        rates = peak * (1 - epoch / n_epochs), peak * (1 - (epoch + 1) / n_epochs)
        trainer.epoch(np.concatenate([old, new]), rates, lambda _: None)
