"""The dimensions in which a format 1 vector hashes its word.

They settle ties between neighbours, so a format 1 model needs them to give the labels that it gave.
They also give the words away, so no new model has them, and a default save drops them.
"""

import numpy as np

from ..features.inputs import Inputs
from ..features.lexical import LOWER, SHORT_SHAPE, SUFFIX
from .forward import RADIUS

N_SPELLING = 4
_RADIUS = 0.17 * RADIUS
_WEIGHTS = {LOWER: 2.0, SHORT_SHAPE: 1.0, SUFFIX + 1: 1.0}


def spelling_vectors(inputs: Inputs) -> np.ndarray:
    """(token, N_SPELLING) float32."""
    if not len(inputs.atoms):
        return np.zeros((len(inputs), N_SPELLING), np.float32)
    shifts = np.arange(32, 32 + 8 * N_SPELLING, 8, dtype=np.uint64)
    values = np.zeros((len(inputs.atoms), N_SPELLING))
    for atom, weight in _WEIGHTS.items():
        values += weight * (inputs.atoms[:, [atom]] >> shifts).astype(np.int8)
    lengths = np.sqrt((values**2).sum(axis=1, keepdims=True) + 1e-9)
    return np.rint(values * (_RADIUS / lengths)).astype(np.float32)[inputs.words]
