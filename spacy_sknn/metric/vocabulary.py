"""The choice of the features that get an embedding.

A feature of neighbouring words must occur in two different windows of text. With only one it does not
generalise, and its key and its weights would reveal which words stood side by side there. In a small training
set, so must a feature that names a word outside all spans, or the keys would list all the sentences' words.
"""

import numpy as np

from ..features.inputs import KEYS_ONLY, Inputs
from ..features.lexical import FORM, LENGTH, LOWER, N_ATOMS, PREFIX, REACH, SHAPE, SHORT_SHAPE, SUFFIX
from ..hashing import ODD

FEW_FEATURES = 100_000  # Up to here, all of a marked word's own features are kept, even those seen once.
MAX_FEATURES = 600_000  # Bounds the size of the embedding table.
_VAGUE = [SHAPE, SHORT_SHAPE, LENGTH, PREFIX, SUFFIX, SUFFIX + 1]  # Too many words share these to name one.


def choose_features(inputs: Inputs, is_marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of the features that get an embedding, commonest first, and their counts.

    is_marked: (token,) whether it has a label other than the background.
    """
    by_word = inputs.by_word(KEYS_ONLY)
    features = inputs.features(KEYS_ONLY, by_word)
    repeated, n_repeats = _count(features[_repeats_window(inputs)] if len(by_word) else features[:0])
    keys, counts = _count(features)
    n_windows = counts.copy()
    n_windows[keys.searchsorted(repeated)] -= n_repeats
    is_large = len(keys) > FEW_FEATURES
    own = by_word[:, :N_ATOMS]
    if len(by_word) and not is_large:
        own = np.append(own[np.unique(inputs.words[is_marked])], own[:, _VAGUE])
    own = np.append(own, inputs.token_keys()[:, len(inputs.templates.joint) :])
    kept = (keys != 0) & ((n_windows > 1) | _is_among(keys, own))
    if is_large:
        whole_words = by_word[:, [FORM, LOWER]] if len(by_word) else by_word
        kept &= (counts > 1) | _is_among(keys, whole_words)
    order = np.flatnonzero(kept)[np.argsort(-counts[kept], kind="stable")][:MAX_FEATURES]
    return keys[order], counts[order]


def _count(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order, and their counts. It sorts in place, unlike `np.unique`."""
    keys = keys.reshape(-1)
    keys.sort()
    starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    return keys[starts], np.diff(starts, append=len(keys))


def _is_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each of some distinct keys is one of the others."""
    return np.isin(keys, _count(others.flatten())[0], assume_unique=True)


def _repeats_window(inputs: Inputs) -> np.ndarray:
    """Return a (token,) mask of those whose window of words and categories occurred earlier."""
    words = inputs.atoms[:, LOWER][inputs.words]
    offsets = range(-REACH, REACH + 1)
    seen = (np.roll(words, offset) * (np.roll(inputs.runs, offset) == inputs.runs) for offset in offsets)
    windows = np.zeros(len(words), np.uint64)
    for column in *seen, *inputs.categories.T:
        windows = (windows + column) * ODD
    repeats = np.ones(len(words), bool)
    repeats[np.unique(windows, return_index=True)[1]] = False
    return repeats
