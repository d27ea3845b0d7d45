"""The stored elements that explain the labels of a search and their rivals."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel
from .priors import penalty_of, weight_of
from .records import AT_START
from .search import Search
from .stores import Queries, Stores, find_store, measure, route


class Evidence(NamedTuple):
    """The cost of a label at one element, and the neighbours that gave it."""

    label: int
    previous: int
    cost: float  # of the edge
    unseen: bool  # whether training never showed the edge, so that all the label's elements were searched
    neighbours: list[tuple[int, float]]  # (element, distance), nearest first


class _Edges(NamedTuple):
    """The input and the output of `_measure_edges`, as parallel arrays."""

    elements: np.ndarray  # (edge,)
    previous: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    unseen: np.ndarray
    owners: np.ndarray  # (edge, k), -1 where there is none
    distances: np.ndarray


def find_rivals(search: Search) -> dict[int, tuple[int, float]]:
    """Return, by element, the node of the second-best label and its margin.

    A margin that reaches `Rules.cap` is given as infinite.
    """
    starts = search.listed.starts.tolist()
    labels = search.searcher.grammar.labels[search.listed.moves[: starts[-1]]].tolist()
    forward = search.lattice.forward.tolist()
    totals = (search.lattice.forward + search.lattice.backward).tolist()
    rivals = {}
    for t, winner in enumerate(search.decoded.nodes.tolist()):
        nodes = range(starts[t], starts[t + 1])
        options = [
            (totals[n], forward[n], n) for n in nodes if labels[n] != labels[winner] and forward[n] < np.inf
        ]
        if options:
            total, _, node = min(options)
            margin = max(total - totals[winner], 0.0)
            rivals[t] = node, margin if margin < search.searcher.rules.cap else np.inf
    return rivals


def find_evidence(search: Search, nodes: np.ndarray) -> list[Evidence]:
    """Return the evidence for the last edge of the cheapest path to each of these nodes."""
    lattice = search.lattice
    arcs = lattice.best[nodes]
    moves = search.listed.moves
    before = search.searcher.grammar.labels[moves[lattice.sources[arcs].clip(0)]]
    shape = len(nodes), len(search.queries.nearest.owners)
    edges = _Edges(
        elements=search.listed.starts.searchsorted(nodes, "right") - 1,
        previous=np.where(lattice.restarts[arcs], AT_START, before).astype(np.int64),
        labels=search.searcher.grammar.labels[moves[nodes]],
        costs=np.empty(len(nodes)),
        unseen=np.empty(len(nodes), bool),
        owners=np.full(shape, -1),
        distances=np.zeros(shape),
    )
    _measure_edges(search.searcher.memory.stores, search.queries, edges)
    found = []
    for _, previous, label, cost, unseen, owners, distances in zip(*(c.tolist() for c in edges), strict=True):
        neighbours = [pair for pair in zip(owners, distances, strict=True) if pair[0] >= 0]
        found.append(Evidence(label, previous, cost, unseen, neighbours))
    return found


@kernel
def _measure_edges(stores: Stores, queries: Queries, edges: _Edges) -> None:
    """Search each edge's stores without a limit, and fill in its cost and neighbours."""
    rules = queries.rules
    nearest = queries.nearest
    for edge, t in enumerate(edges.elements):
        previous = edges.previous[edge]
        label = edges.labels[edge]
        store, second, surcharge = route(stores, previous, label, queries, t)
        distance = rules.absent[label]
        if store >= 0:
            distance = measure(stores, store, second, queries, t, np.inf)
            for i in range(len(nearest.owners)):
                edges.owners[edge, i] = nearest.owners[i]
                edges.distances[edge, i] = np.sqrt(np.float64(nearest.squares[i])) * stores.unit
        cost = (1 - weight_of(queries.priors, t, label)) * (distance + rules.opening[label])
        edges.costs[edge] = cost + surcharge + penalty_of(queries.priors, t, label)
        edges.unseen[edge] = store >= 0 and find_store(stores, previous, label) < 0
