"""The protocols for spaces and stored elements, and the memory that has one store for each edge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .lattice import Lattice, Route

_SCAN_BLOCK = 1 << 20  # The distances that a scan holds at once.
# The search of one edge's elements: from queries and k to the (n_queries, min(k, n_stored)) least distances,
# ascending.
Store = Callable[[np.ndarray, int], np.ndarray]


class Memory(Protocol):
    """All the stored elements."""

    def cheapest(self, lattice: Lattice, elements: np.ndarray, usable: np.ndarray, n: int) -> list[Route]:
        """Return up to n cheapest routes for the elements. `usable` is `lattice.usable(len(elements))`."""


class Space(Protocol):
    """A kind of element with its distance. Elements travel as arrays, one to a row."""

    def prepare(self, sequence: list[Any], name: str) -> np.ndarray:
        """Validate a user's sequence, and return it as an array. Errors call it `name`."""

    def pairwise(self, queries: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """Return the (n_queries, n_stored) distances."""

    def store(self, elements: np.ndarray, edges: np.ndarray, k: int) -> Memory:
        """Build a memory with each element on its edge. Edges are numbered from 0, and none is empty."""


def scan(space: Space, elements: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """Serve as the `Store` of these elements, by measuring the distance to each."""
    nearest = np.empty((len(queries), min(k, len(elements))))
    step = max(1, _SCAN_BLOCK // len(elements))
    for start in range(0, len(queries), step):
        distances = space.pairwise(queries[start : start + step], elements)
        distances.partition(nearest.shape[1] - 1, axis=1)
        nearest[start : start + step] = np.sort(distances[:, : nearest.shape[1]], axis=1)
    return nearest


@dataclass(frozen=True)
class EdgeStores:
    """A memory that asks every usable edge for its cost."""

    stores: list[Store]
    k: int

    def cheapest(self, lattice: Lattice, elements: np.ndarray, usable: np.ndarray, n: int) -> list[Route]:
        costs = np.full(usable.shape, np.inf)
        for edge in np.flatnonzero(usable.any(axis=0)).tolist():
            positions = usable[:, edge]
            nearest = self.stores[edge](elements[positions], self.k)
            # cumsum adds in the metric tree's order, so both round alike and break ties alike.
            total = nearest.cumsum(axis=1)[:, -1]
            if n_missing := self.k - nearest.shape[1]:
                total += n_missing * nearest[:, -1]
            costs[positions, edge] = total / self.k
        return lattice.cheapest(costs, n)


def split_by_edge(elements: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """Return the elements of each edge."""
    return np.split(elements[np.argsort(edges, kind="stable")], np.bincount(edges).cumsum()[:-1])
