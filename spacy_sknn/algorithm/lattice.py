"""Min-sum Viterbi search over a sparse graph, given each edge's cost at each position."""

from typing import NamedTuple

import numpy as np


class Route(NamedTuple):
    """A path from START to END: its edge at each position, and its total cost."""

    edges: np.ndarray  # (n_positions,)
    cost: float


class Lattice(NamedTuple):
    """A graph whose nodes are numbered from START, which is 0.

    Its methods take costs of shape (n_positions, n_edges), in which infinity forbids an edge.
    """

    sources: np.ndarray  # (n_edges,), ascending
    targets: np.ndarray  # (n_edges,)
    is_final: np.ndarray  # (n_nodes,), whether the node has an edge to END

    def cheapest(self, costs: np.ndarray, n: int) -> list[Route]:
        """Return up to n routes from START to END, cheapest first.

        Ties go to the lower node numbers, so raising costs off the returned routes never changes them.
        """
        first_edge = np.searchsorted(self.sources, np.arange(len(self.is_final) + 1))
        n_out = np.diff(first_edge)
        nodes = np.zeros(1, dtype=np.intp)
        totals = np.zeros(1)
        history = []
        for row in costs:
            # Extend every partial route by every edge that leaves its node.
            parents = np.repeat(np.arange(len(nodes)), n_out[nodes])
            edges = first_edge[nodes[parents]] + _rank_among_equals(parents)
            nodes = self.targets[edges]
            totals = totals[parents] + row[edges]
            # Keep the n cheapest at each node.
            order = np.lexsort((totals, nodes))
            kept = order[(_rank_among_equals(nodes[order]) < n) & np.isfinite(totals[order])]
            nodes = nodes[kept]
            totals = totals[kept]
            history.append((parents[kept], edges[kept]))

        finished = np.flatnonzero(self.is_final[nodes])
        best = finished[np.argsort(totals[finished], kind="stable")][:n]
        routes = np.empty((len(best), len(costs)), dtype=np.intp)
        current = best
        for position in reversed(range(len(costs))):
            parents, edges = history[position]
            routes[:, position] = edges[current]
            current = parents[current]
        return [Route(edges, float(cost)) for edges, cost in zip(routes, totals[best], strict=True)]

    def through(self, costs: np.ndarray) -> np.ndarray:
        """Return the cost of the cheapest whole route that takes each edge at each position."""
        result = costs.copy()
        before = np.where(np.arange(len(self.is_final)) == 0, 0.0, np.inf)
        for row in result:
            row += before[self.sources]
            before = self._least_by_node(self.targets, row)
        after = np.where(self.is_final, 0.0, np.inf)
        for row, edge_costs in zip(result[::-1], costs[::-1], strict=True):
            row += after[self.targets]
            after = self._least_by_node(self.sources, edge_costs + after[self.targets])
        return result

    def usable(self, n_positions: int) -> np.ndarray:
        """Return a (n_positions, n_edges) mask of the edges that some route of this length takes."""
        return np.isfinite(self.through(np.zeros((n_positions, len(self.sources)))))

    def _least_by_node(self, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        least = np.full(len(self.is_final), np.inf)
        np.minimum.at(least, nodes, values)
        return least


def _rank_among_equals(ascending: np.ndarray) -> np.ndarray:
    """Return, for each sorted value, the number of equal ones before it."""
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)
