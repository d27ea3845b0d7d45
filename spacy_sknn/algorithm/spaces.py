"""The two spaces: vectors under a metric that SciPy names, and any objects under the user's function."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .bounded import TreeMemory
from .metric_tree import MetricTree
from .stores import EdgeStores, Memory, Store, scan, split_by_edge

# The Minkowski p of each metric that a KD-tree serves, and the power to which it raises that distance.
_KD_TREE_METRICS = {
    "euclidean": (2, 1),
    "minkowski": (2, 1),
    "sqeuclidean": (2, 2),
    "cityblock": (1, 1),
    "chebyshev": (np.inf, 1),
}

# SciPy's other names for the metrics that need care here.
_ALIASES = {
    "co": "correlation",
    "cos": "cosine",
    "js": "jensenshannon",
    "mah": "mahalanobis",
    "mahal": "mahalanobis",
    "s": "seuclidean",
    "se": "seuclidean",
}


def metric_name(name: str) -> str:
    """Return the name that this module uses for a SciPy metric. Raise ValueError if SciPy has none such."""
    canonical = _ALIASES.get(name.lower(), name.lower())
    sample = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    try:
        cdist(sample, sample, canonical)
    except ValueError as error:
        raise ValueError(
            f"StructuredKNN: SciPy has no metric {name!r}. Pass a name that scipy.spatial.distance.cdist "
            "takes, such as 'euclidean' or 'cosine', or a function (a, b) -> float."
        ) from error
    return canonical


def _query_tree(tree: KDTree, p: float, power: int, queries: np.ndarray, k: int) -> np.ndarray:
    """Serve as a `Store` for Minkowski distances, raised to a power."""
    distances, _ = tree.query(queries, k=min(k, tree.n), p=p)
    return distances.reshape(len(queries), -1) ** power


class VectorSpace:
    """A `Space` of vectors. The first sequence prepared fixes the width. A bare number has width 1."""

    def __init__(self, metric: str) -> None:
        self.metric = metric_name(metric)
        self.width: int | None = None
        self.parameters: dict[str, np.ndarray] = {}

    def prepare(self, sequence: list[Any], name: str) -> np.ndarray:
        vectors = _as_matrix(sequence, name)
        self.width = self.width or vectors.shape[1]
        if vectors.shape[1] != self.width:
            raise ValueError(
                f"StructuredKNN: {name} has vectors of width {vectors.shape[1]}, but the training vectors "
                f"have width {self.width}. Give each sequence the shape (n_elements, {self.width})."
            )
        self._refuse(~np.isfinite(vectors).all(axis=1), "contains NaN or infinity", vectors, name)
        if self.metric in ("cosine", "jensenshannon"):
            self._refuse(np.count_nonzero(vectors, axis=1) == 0, "is a zero vector", vectors, name)
        if self.metric == "jensenshannon":
            self._refuse(vectors.min(axis=1) < 0, "has a negative value", vectors, name)
        if self.metric == "correlation":
            self._refuse(np.ptp(vectors, axis=1) == 0, "is a constant vector", vectors, name)
        return vectors

    def calibrate(self, vectors: np.ndarray) -> None:
        """Fix from the training vectors what cdist would otherwise estimate afresh from each call's input."""
        if self.metric not in ("seuclidean", "mahalanobis"):
            return
        if len(constant := np.flatnonzero(np.ptp(vectors, axis=0) == 0)):
            raise ValueError(
                f"StructuredKNN: metric {self.metric!r} divides by each column's variance, but column "
                f"{constant[0]} is constant in the training vectors. Drop it, or use 'euclidean'."
            )
        if self.metric == "seuclidean":
            self.parameters = {"V": vectors.var(axis=0, ddof=1)}
            return
        # The correlations have the covariance's rank, whatever the columns' units.
        rank = np.linalg.matrix_rank(np.atleast_2d(np.corrcoef(vectors.T)), tol=1e-12)
        if rank < vectors.shape[1]:
            raise ValueError(
                f"StructuredKNN: metric 'mahalanobis' inverts the covariance, but the training vectors span "
                f"only {rank} of {self.width} dimensions. Add data, drop columns, or use 'seuclidean'."
            )
        self.parameters = {"VI": np.linalg.inv(np.atleast_2d(np.cov(vectors.T)))}

    def pairwise(self, queries: np.ndarray, stored: np.ndarray) -> np.ndarray:
        distances = cdist(queries, stored, self.metric, **self.parameters)
        if self.metric == "jensenshannon":
            # Between proportional vectors SciPy may take the root of a rounding error below zero.
            distances[np.isnan(distances)] = 0.0
        if not (valid := np.isfinite(distances) & (distances >= 0)).all():
            row, column = np.argwhere(~valid)[0]
            raise ValueError(
                f"StructuredKNN: metric {self.metric!r} gives {distances[row, column]} between "
                f"{_show(queries[row])} and {_show(stored[column])}. Distances must be finite and at "
                "least 0: use a metric that is defined on such vectors."
            )
        return distances

    def store(self, elements: np.ndarray, edges: np.ndarray, k: int) -> Memory:
        return EdgeStores([self._store(vectors) for vectors in split_by_edge(elements, edges)], k)

    def _store(self, vectors: np.ndarray) -> Store:
        if self.metric in _KD_TREE_METRICS:
            return partial(_query_tree, KDTree(vectors), *_KD_TREE_METRICS[self.metric])
        return partial(scan, self, vectors)

    def _refuse(self, is_bad: np.ndarray, fault: str, vectors: np.ndarray, name: str) -> None:
        """Raise ValueError for the first vector that `is_bad` marks, if there is one."""
        if is_bad.any():
            index = is_bad.argmax()
            raise ValueError(
                f"StructuredKNN: element {index} of {name} {fault} ({_show(vectors[index])}), so it has no "
                f"{self.metric} distance. Replace or remove it."
            )


def _as_matrix(sequence: list[Any], name: str) -> np.ndarray:
    try:
        array = np.array(sequence)
    except ValueError as error:
        raise ValueError(
            f"StructuredKNN: the vectors of {name} differ in width: {reprlib.repr(sequence)}. Give them one "
            "width, or pass a function as the metric."
        ) from error
    if array.dtype.kind not in "biuf" or array.ndim > 2 or not array.size:
        raise ValueError(
            f"StructuredKNN: a metric name needs vectors of real numbers, but {name} is "
            f"{reprlib.repr(sequence)}. For other elements, pass a function (a, b) -> float as the metric."
        )
    return array.astype(np.float64, copy=False).reshape(len(array), -1)


def _show(vector: np.ndarray) -> str:
    return reprlib.repr(vector.tolist())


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
        return EdgeStores([partial(scan, self, stored) for stored in split_by_edge(elements, edges)], k)
