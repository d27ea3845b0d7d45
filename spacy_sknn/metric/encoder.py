"""The encoder, which turns inputs into the vectors that are stored and searched."""

from dataclasses import dataclass

import numpy as np

from ..features.inputs import KEYS_ONLY, Inputs
from .forward import RADIUS
from .metric import Metric

HASHED_WIDTH = 256  # Dimensions that categorical features are hashed into.


@dataclass(frozen=True)
class Encoder:
    """A learned metric, or the lack of one, with the scale of its distances."""

    metric: Metric | None  # Without one, vectors are used as they come.
    scale: float = 1.0  # The distance between typical unrelated tokens, roughly.
    noise: float = 0.0  # The length of the noise on a stored vector, as a fraction of the vector's own.
    rarity: float = 1.0  # The share of rare words outside spans in training, or 1 if that is not known.

    @property
    def learned(self) -> bool:
        return self.metric is not None

    @property
    def unit(self) -> float:
        """The distance between vectors that differ by 1 in one dimension."""
        return 1 / RADIUS if self.learned else 1.0

    @property
    def width(self) -> int | None:
        return self.metric.width if self.metric else None

    def is_sound(self) -> bool:
        """Return whether the scale and the metric are valid, as a loaded model's may not be."""
        return (
            type(self.scale) is float
            and 0 < self.scale < 1e15
            and 0 <= self.noise <= 2
            and 0 < self.rarity <= 1
            and (self.metric is None or self.metric.is_sound())
        )

    @property
    def dtype(self) -> type:
        """The narrowest type that stores the vectors exactly."""
        return np.int8 if self.learned else np.float32

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Return the (token, width) float32 vectors."""
        return self.metric(inputs) if self.metric else raw_vectors(inputs)

    def is_rare(self, inputs: Inputs) -> np.ndarray:
        """Return a (token,) mask of those whose word the metric has seldom seen."""
        if self.metric is None or not len(inputs.atoms):
            return np.zeros(len(inputs), bool)
        return self.metric.is_rare(inputs.atoms, inputs.words)


def raw_vectors(inputs: Inputs) -> np.ndarray:
    """Return vectors without a metric: the dense inputs, then the other features hashed to a unit vector."""
    if not len(inputs.atoms) and inputs.categories.shape[1] == 1:
        return np.ascontiguousarray(inputs.all_dense())
    keys = inputs.features(KEYS_ONLY, inputs.by_word(KEYS_ONLY))
    hashed = np.zeros((len(inputs), HASHED_WIDTH), np.float32)
    for column in keys.T:
        signs = np.where(column & 2, 1, -1) * (column > 0)
        hashed[np.arange(len(inputs)), (column >> 8) % HASHED_WIDTH] += signs
    hashed /= np.maximum(np.linalg.norm(hashed, axis=1, keepdims=True), 1)
    return np.hstack([inputs.all_dense(), hashed])
