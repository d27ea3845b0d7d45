"""Exact search that looks in a metric tree only as far as the cheapest routes require.

The nearest element of a distant label is as costly to find as a scan, and it seldom matters. So all edges
share one tree, and each position lists its neighbours nearest first. An edge that has not yet shown its k
nearest has a lower bound for a cost. Routes that are cheapest under those bounds, and use only settled edges,
are the cheapest of all.
"""

from collections.abc import Iterator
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
        searches = [self._search(element, row) for element, row in zip(elements, usable, strict=True)]
        costs = np.where(usable, 0.0, np.inf)
        is_bound = usable.copy()
        while len(unsettled := _unsettled_positions(lattice, costs, is_bound, n)):
            for position in unsettled:
                costs[position], is_bound[position] = next(searches[position])
        return lattice.cheapest(costs, n)

    def _search(self, element: Any, usable: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each edge's cost and whether it is only a bound, searching half as far again each time."""
        edges = self.edges
        k = float(self.k)
        search = NearestFirst(self.tree, element)
        n_missing = np.where(usable, self.n_needed, 0)
        total = np.zeros(len(usable))
        farthest = np.zeros(len(usable))
        while True:
            budget = max(_FIRST_BUDGET, search.n_measured // 2)
            for index, distance in search.advance(budget, lambda index: n_missing[edges[index]] > 0):
                n_missing[edges[index]] -= 1
                total[edges[index]] += distance
                farthest[edges[index]] = distance
            is_bound = n_missing > 0
            rest = np.where(is_bound, search.horizon * (1 - SLACK), farthest)
            n_found = self.n_needed - n_missing
            yield np.where(usable, (total + (k - n_found) * rest) / k, np.inf), is_bound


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
