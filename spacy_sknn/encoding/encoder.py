"""From inputs to the vectors that are stored and searched."""

from dataclasses import dataclass

import numpy as np

from .inputs import Inputs
from .metric import RADIUS, Metric
from .raw import raw_vectors
from .spelling import N_SPELLING, spelling_vectors

_BLOCK = 1024  # Tokens encoded at once, so that activations stay in the cache.


@dataclass(frozen=True)
class Encoder:
    metric: Metric | None  # Without one, vectors are used as they come.
    scale: float = 1.0  # The distance between typical unrelated tokens, roughly.
    has_spelling: bool = False  # See `spelling`.

    @property
    def learned(self) -> bool:
        return self.metric is not None

    @property
    def unit(self) -> float:
        return 1 / RADIUS if self.learned else 1.0

    @property
    def width(self) -> int | None:
        return self.metric.width + N_SPELLING * self.has_spelling if self.metric else None

    def is_sound(self) -> bool:
        return (
            type(self.scale) is float
            and 0 < self.scale < 1e15
            and (self.metric is None or self.metric.is_sound())
        )

    @property
    def dtype(self) -> type:
        """The narrowest type that stores the vectors exactly."""
        return np.int8 if self.learned else np.float32

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """(token, width) float32."""
        vectors = self._encode(inputs)
        return np.hstack([vectors, spelling_vectors(inputs)]) if self.has_spelling else vectors

    def _encode(self, inputs: Inputs) -> np.ndarray:
        if self.metric is None:
            return raw_vectors(inputs)
        by_word = self.metric.by_word(inputs)
        if len(inputs) <= 2 * _BLOCK:
            return self.metric(inputs, by_word)
        overlap = 2 + sum(self.metric.dilations) + int(np.abs(inputs.links).max(initial=0))
        size = max(_BLOCK, 8 * overlap)
        vectors = np.empty((len(inputs), self.metric.width), np.float32)
        for start in range(0, len(inputs), size):
            lead = min(start, overlap)
            block = self.metric(inputs[start - lead : start + size + overlap], by_word)
            vectors[start : start + size] = block[lead : lead + size]
        return vectors

    def is_rare(self, inputs: Inputs) -> np.ndarray:
        """(token,) whether the metric has seldom seen its word."""
        if self.metric is None or not len(inputs.atoms):
            return np.zeros(len(inputs), bool)
        return self.metric.is_rare(inputs.atoms)[inputs.words]
