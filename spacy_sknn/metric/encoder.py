"""From inputs to the vectors that are stored and searched."""

from dataclasses import dataclass

import numpy as np

from ..features.inputs import Inputs
from .forward import RADIUS
from .metric import Metric
from .raw import raw_vectors


@dataclass(frozen=True)
class Encoder:
    metric: Metric | None  # Without one, vectors are used as they come.
    scale: float = 1.0  # The distance between typical unrelated tokens, roughly.

    @property
    def learned(self) -> bool:
        return self.metric is not None

    @property
    def unit(self) -> float:
        return 1 / RADIUS if self.learned else 1.0

    @property
    def width(self) -> int | None:
        return self.metric.width if self.metric else None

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
        return self.metric(inputs) if self.metric else raw_vectors(inputs)

    def is_rare(self, inputs: Inputs) -> np.ndarray:
        """(token,) whether the metric has seldom seen its word."""
        if self.metric is None or not len(inputs.atoms):
            return np.zeros(len(inputs), bool)
        return self.metric.is_rare(inputs.atoms)[inputs.words]
