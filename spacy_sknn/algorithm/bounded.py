"""Exact search that looks in a metric tree only as far as the cheapest routes require.

The nearest element of a distant label is as costly to find as a scan, and it seldom matters. So all edges
share one tree, and each position lists its neighbours nearest first. An edge that has not yet shown its k
nearest has a lower bound for a cost. Routes that are cheapest under those bounds, and use only settled edges,
are the cheapest of all.
"""

from typing import Any

import numpy as np

from .lattice import Lattice, Route
from .metric_tree import SLACK, MetricTree, NearestFirst

_FIRST_BUDGET = 16  # Distances measured in the first look from a position.


class TreeMemory:
    """All the stored elements in one metric tree."""

    def __init__(self, tree: MetricTree, edges: np.ndarray, k: int) -> None:
        self.tree = tree
        self.k = k
        self.edges: list[int] = edges.tolist()
        self.n_needed = np.minimum(np.bincount(edges), min(k, len(edges)))

    def cheapest(self, lattice: Lattice, elements: np.ndarray, usable: np.ndarray, n: int) -> list[Route]:
        """Return up to n cheapest routes, tightening the edges' bounds until those are certain."""
        searches = [_Position(self, element, row) for element, row in zip(elements, usable, strict=True)]
        costs = np.where(usable, 0.0, np.inf)
        is_bound = usable.copy()
        while len(unsettled := _unsettled_positions(lattice, costs, is_bound, n)):
            for position in unsettled:
                costs[position], is_bound[position] = searches[position].look_further()
        return lattice.cheapest(costs, n)


def _unsettled_positions(lattice: Lattice, costs: np.ndarray, is_bound: np.ndarray, n: int) -> np.ndarray:
    """Return the positions to search further. There are none once the n best routes are certain."""
    positions = np.arange(len(costs))
    on_routes = np.array([is_bound[positions, route.edges] for route in lattice.cheapest(costs, n)])
    if on_routes[0].any() or not on_routes.any():
        return np.flatnonzero(on_routes[0])
    # A runner-up may leave the best route anywhere. Taking all such places at once keeps the rounds few.
    settled = lattice.cheapest(np.where(is_bound, np.inf, costs), n)
    ceiling = settled[-1].cost if len(settled) == n else np.inf
    may_compete = is_bound & (lattice.through(costs) < ceiling)
    return np.flatnonzero(may_compete.any(axis=1) | on_routes.any(axis=0))


class _Position:
    """The search from one element, and the neighbours that it has found on each edge."""

    def __init__(self, memory: TreeMemory, element: Any, usable: np.ndarray) -> None:
        self.memory = memory
        self.usable = usable
        self.search = NearestFirst(memory.tree, element)
        self.n_missing = np.where(usable, memory.n_needed, 0)
        self.total = np.zeros(len(usable))
        self.farthest = np.zeros(len(usable))

    def look_further(self) -> tuple[np.ndarray, np.ndarray]:
        """Extend the search by half, and return each edge's cost and whether it is only a bound."""
        edges = self.memory.edges
        k = float(self.memory.k)
        budget = max(_FIRST_BUDGET, self.search.n_measured // 2)
        for index, distance in self.search.advance(budget, lambda index: self.n_missing[edges[index]] > 0):
            self.n_missing[edges[index]] -= 1
            self.total[edges[index]] += distance
            self.farthest[edges[index]] = distance
        is_bound = self.n_missing > 0
        rest = np.where(is_bound, self.search.horizon * (1 - SLACK), self.farthest)
        n_found = self.memory.n_needed - self.n_missing
        return np.where(self.usable, (self.total + (k - n_found) * rest) / k, np.inf), is_bound
