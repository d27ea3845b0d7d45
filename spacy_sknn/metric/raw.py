"""Vectors as they come, with no learned metric."""

import numpy as np

from ..features.inputs import KEYS_ONLY, Inputs

HASHED_WIDTH = 256  # Dimensions that categorical features are hashed into.


def raw_vectors(inputs: Inputs) -> np.ndarray:
    """The dense inputs. Other features are not vectors, so they are hashed into one of unit length."""
    if not len(inputs.atoms) and inputs.categories.shape[1] == 1:
        return np.ascontiguousarray(inputs.all_dense())
    keys = inputs.features(KEYS_ONLY, inputs.by_word(KEYS_ONLY))
    hashed = np.zeros((len(inputs), HASHED_WIDTH), np.float32)
    for column in keys.T:
        hashed[np.arange(len(inputs)), (column >> 8) % HASHED_WIDTH] += np.where(column & 2, 1, -1) * (
            column > 0
        )
    hashed /= np.maximum(np.linalg.norm(hashed, axis=1, keepdims=True), 1)
    return np.hstack([inputs.all_dense(), hashed])
