"""A classifier of phrases: multinomial logistic regression, trained by Adagrad."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ... import tuning
from ...features.word_vectors import LEVELS
from ...hashing import mix
from ...jit.compile import kernel, step

_EASY = 0.002  # A phrase with a smaller error than this updates nothing.


class Rows(NamedTuple):
    """The phrases, as kernels see them."""

    bounds: np.ndarray  # (phrase + 1,) of its part of the next two
    columns: np.ndarray
    values: np.ndarray
    dense: np.ndarray  # (phrase, width) int8
    kinds: np.ndarray  # (phrase,) its class


class Regression(NamedTuple):
    """The weights, and room for the features of one phrase."""

    weights: np.ndarray  # (feature, class), the dense features first
    history: np.ndarray  # (feature,) its sum of squared gradients
    features: np.ndarray
    values: np.ndarray


def held_out_probabilities(
    features: sparse.csr_array, dense: np.ndarray, kinds: np.ndarray, folds: np.ndarray, seed: int
) -> np.ndarray:
    """Return (phrase, class) its probabilities, by a classifier that was trained on the other folds."""
    bounds = features.indptr.astype(np.int64)
    rows = Rows(bounds, features.indices.astype(np.int32), features.data, dense, kinds)
    n_features = dense.shape[1] + features.shape[1]
    most = dense.shape[1] + int(np.diff(bounds).max())
    n_epochs = int(np.clip(tuning.PHRASES_PASSED // len(kinds), tuning.PHRASE_EPOCHS, tuning.MAX_EPOCHS))
    rng = np.random.default_rng(seed)
    seen = np.zeros((len(kinds), kinds.max() + 1), np.float32)
    held_out = np.zeros_like(seen)
    for fold in np.unique(folds):
        model = Regression(
            weights=np.zeros((n_features, seen.shape[1]), np.float32),
            history=np.ones(n_features, np.float32),
            features=np.empty(most, np.int32),
            values=np.empty(most, np.float32),
        )
        for epoch in range(n_epochs):
            order = rng.permutation(np.flatnonzero(folds != fold))
            _run(model, rows, order, tuning.PHRASE_RATE * (1 - epoch / n_epochs), tuning.PHRASE_DROPOUT, seen)
        _run(model, rows, np.flatnonzero(folds == fold), 0.0, tuning.PHRASE_DROPOUT, held_out)
    return held_out


@step
def _gather(model: Regression, rows: Rows, phrase: int, salt: int, dropout: float, is_training: bool) -> int:
    """Put the phrase's features in the model's room, and return their number. Training drops sparse ones."""
    n_dense = rows.dense.shape[1]
    for feature in range(n_dense):
        model.features[feature] = feature
        model.values[feature] = rows.dense[phrase, feature] * np.float32(1 / LEVELS)
    n = n_dense
    for entry in range(rows.bounds[phrase], rows.bounds[phrase + 1]):
        if not is_training or mix(mix(entry, 0), salt) >> np.uint64(54) >= 1024 * dropout:
            model.features[n] = n_dense + rows.columns[entry]
            model.values[n] = rows.values[entry] * (1 if is_training else 1 - dropout)
            n += 1
    return n


@step
def _predict(model: Regression, n: int, out: np.ndarray) -> None:
    """Fill `out` with the probability of each class."""
    highest = -np.inf
    for kind in range(len(out)):
        score = np.float32(0)
        for i in range(n):
            score += model.values[i] * model.weights[model.features[i], kind]
        out[kind] = score
        highest = max(highest, float(score))
    total = 0.0
    for kind in range(len(out)):
        out[kind] = np.exp(out[kind] - highest)
        total += out[kind]
    for kind in range(len(out)):
        out[kind] /= total


@step
def _update(model: Regression, n: int, errors: np.ndarray, rate: float) -> None:
    """Take one step down the cross-entropy. errors: (class,) its gradient for each score."""
    squared = 0.0
    for error in errors:
        squared += error**2
    for i in range(n):
        feature = model.features[i]
        model.history[feature] += squared * model.values[i] ** 2
        size = rate * model.values[i] / np.sqrt(model.history[feature])
        for kind in range(len(errors)):
            model.weights[feature, kind] -= size * errors[kind]


@kernel
def _run(
    model: Regression, rows: Rows, order: np.ndarray, rate: float, dropout: float, out: np.ndarray
) -> None:
    """Learn from these phrases. At a rate of 0, fill `out[phrase]` with their probabilities instead."""
    for place, phrase in enumerate(order):
        n = _gather(model, rows, phrase, place, dropout, rate > 0)
        _predict(model, n, out[phrase])
        if rate > 0 and out[phrase, rows.kinds[phrase]] < 1 - _EASY:
            out[phrase, rows.kinds[phrase]] -= 1
            _update(model, n, out[phrase], rate)
