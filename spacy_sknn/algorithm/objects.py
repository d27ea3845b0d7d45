"""The space of arbitrary Python objects under the user's distance function."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .bounded import TreeMemory
from .metric_tree import MetricTree
from .stores import EdgeStores, Memory, ScanStore, split_by_edge


@dataclass(frozen=True)
class ObjectSpace:
    """A `Space` that uses a metric tree if the function is a true metric, and a scan otherwise."""

    function: Callable[[Any, Any], float]
    is_metric: bool

    def prepare(self, sequence: list[Any], name: str) -> np.ndarray:
        # Unlike np.array, fromiter does not look inside elements that are tuples or arrays.
        return np.fromiter(sequence, dtype=object, count=len(sequence))

    def distance(self, query: Any, stored: Any) -> float:
        """Call the user's function, and raise ValueError if its result is not a valid distance."""
        value = self.function(query, stored)
        try:
            distance = float(value)
        except (TypeError, ValueError):
            distance = math.nan
        if not distance >= 0 or (self.is_metric and distance == math.inf):
            wanted = "a finite number, since true_metric is set," if self.is_metric else "a number"
            raise ValueError(
                f"StructuredKNN: the metric returned {reprlib.repr(value)} for {reprlib.repr(query)} and "
                f"{reprlib.repr(stored)}. Make it return {wanted} that is at least 0."
            )
        return distance

    def pairwise(self, queries: np.ndarray, stored: np.ndarray) -> np.ndarray:
        distances = (self.distance(query, element) for query in queries for element in stored)
        return np.fromiter(distances, dtype=np.float64).reshape(len(queries), len(stored))

    def store(self, elements: np.ndarray, edges: np.ndarray, k: int) -> Memory:
        if self.is_metric:
            return TreeMemory(MetricTree(elements, self.distance), edges, k)
        return EdgeStores([ScanStore(self, stored) for stored in split_by_edge(elements, edges)], k)
