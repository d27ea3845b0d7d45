"""Which features get an embedding."""

import numpy as np

from .inputs import KEYS_ONLY, Inputs
from .lexical import FORM, LOWER

FEW_FEATURES = 100_000  # Up to here, even those seen once are kept.
MAX_FEATURES = 600_000  # Bounds the size of the embedding table.


def choose_features(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the features worth a row, commonest first, and how often each occurs."""
    by_word = inputs.by_word(KEYS_ONLY)
    keys = inputs.features(KEYS_ONLY, by_word).ravel()
    keys.sort()
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    counts = np.diff(starts, append=len(keys))
    keys = keys[starts]
    kept = keys != 0
    if len(keys) > FEW_FEATURES:
        whole_words = by_word[:, [FORM, LOWER]] if len(by_word) else by_word
        kept &= (counts > 1) | np.isin(keys, whole_words)
    order = np.flatnonzero(kept)[np.argsort(-counts[kept], kind="stable")][:MAX_FEATURES]
    return keys[order], counts[order]
