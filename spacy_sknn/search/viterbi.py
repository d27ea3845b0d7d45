"""Min-sum Viterbi over the shortlist, with the margin by which each label wins."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, step
from .grammar import Grammar
from .records import AT_START
from .shortlist import BREAK, NO_BREAK, Constraints, Shortlist
from .stores import Queries, Stores, edge_cost


class Lattice(NamedTuple):
    """The nodes and arcs of a search.

    A node is a listed move at an element. Arcs that cost too much to affect any margin are left out.
    """

    forward: np.ndarray  # (node,): the cost of the cheapest path up to and including it
    backward: np.ndarray  # (node,): the cost of the cheapest way on from it
    best: np.ndarray  # (node,): the last arc of that cheapest path
    arc_starts: np.ndarray  # (node + 1,): each node's run of incoming arcs
    sources: np.ndarray  # (arc,): a node, or -1 at the start of a sequence
    costs: np.ndarray  # (arc,)
    restarts: np.ndarray  # (arc,) bool: whether it comes from START
    end_costs: np.ndarray  # (label,): the cost of the edge to END


class Decoded(NamedTuple):
    """The cheapest path."""

    labels: np.ndarray  # (element,)
    nodes: np.ndarray  # (element,)
    # (element, 3): the extra cost of the best path with another label, exact and coarse; its own coarse cost
    margins: np.ndarray


@allocator
def new_lattice(n_nodes: int, n_arcs: int, end_costs: np.ndarray) -> Lattice:
    """Allocate a lattice with room for so many nodes and arcs."""
    return Lattice(
        np.empty(n_nodes),
        np.empty(n_nodes),
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes + 1, np.int64),
        np.empty(n_arcs, np.int32),
        np.empty(n_arcs),
        np.empty(n_arcs, np.bool_),
        end_costs,
    )


@step
def relax(
    stores: Stores,
    grammar: Grammar,
    given: Constraints,
    queries: Queries,
    listed: Shortlist,
    skip_forced: bool,
    out: Lattice,
) -> bool:
    """Find the cheapest path to every node, or return False if there is no room for the arcs.

    With `skip_forced`, an edge that all paths share is not measured: no choice depends on its cost.
    """
    for store in range(len(queries.known)):
        queries.known[store, 0] = -1
    n_arcs = 0
    for sequence in range(len(given.starts) - 1):
        start = given.starts[sequence]
        for t in range(start, given.starts[sequence + 1]):
            first = listed.starts[t]
            end = listed.starts[t + 1]
            oldest = listed.starts[t - 1] if t > start else -1
            n_sources = first - oldest if t > start else 1
            if n_arcs + (end - first) * n_sources > len(out.costs):
                return False
            forced = skip_forced and end - first == 1 and n_sources == 1
            leader = 0
            for i in range(1, n_sources):
                if out.forward[oldest + i] < out.forward[oldest + leader]:
                    leader = i
            for node in range(first, end):
                label = grammar.labels[listed.moves[node]]
                origin = grammar.origins[listed.moves[node]]
                out.arc_starts[node] = n_arcs
                out.forward[node] = np.inf
                out.best[node] = -1
                for i in range(n_sources):  # The leader goes first: it gives the others a tight limit.
                    source = oldest + (leader if i == 0 else i - (i <= leader))
                    score = 0.0
                    previous = AT_START
                    state = grammar.final
                    if source >= 0:
                        move = listed.moves[source]
                        score = out.forward[source]
                        previous = grammar.labels[move]
                        state = grammar.targets[move]
                    cheapest = np.inf
                    limit = out.forward[node] + queries.rules.cap - score
                    for restart in (False, True):
                        if not restart:
                            legal = given.breaks[t] != BREAK and state == origin
                            cost = 0.0
                        else:
                            legal = given.breaks[t] != NO_BREAK and state == grammar.final and origin == 0
                            cost = out.end_costs[previous] if source >= 0 else 0.0
                            cost += 0.0 if given.breaks[t] == BREAK else queries.rules.boundary
                        room = min(limit, cheapest) - cost
                        if legal and room > 0:
                            if not forced:
                                at = AT_START if restart else previous
                                cost += edge_cost(stores, at, label, queries, t, room)
                            if cost < cheapest:
                                cheapest = cost
                                out.restarts[n_arcs] = restart
                    if cheapest < limit:
                        out.sources[n_arcs] = source
                        out.costs[n_arcs] = cheapest
                        if score + cheapest < out.forward[node]:
                            out.forward[node] = score + cheapest
                            out.best[node] = n_arcs
                        n_arcs += 1
    out.arc_starts[listed.starts[len(given.breaks)]] = n_arcs
    return True


@step
def trace_back(
    grammar: Grammar, starts: np.ndarray, listed: Shortlist, cap: float, lattice: Lattice, out: Decoded
) -> None:
    """Follow the cheapest path back from END, and compute each label's margin on the way."""
    for sequence in range(len(starts) - 1):
        start = starts[sequence]
        end = starts[sequence + 1]
        if start == end:
            continue
        for node in range(listed.starts[start], listed.starts[end]):
            lattice.backward[node] = np.inf
        winner = listed.starts[end - 1]
        cost = np.inf
        for node in range(listed.starts[end - 1], listed.starts[end]):
            lattice.backward[node] = lattice.end_costs[grammar.labels[listed.moves[node]]]
            if lattice.forward[node] + lattice.backward[node] < cost:
                winner = node
                cost = lattice.forward[node] + lattice.backward[node]
        for t in range(end - 1, start - 1, -1):
            label = grammar.labels[listed.moves[winner]]
            margin = cap
            coarse_rival = listed.cut[t]
            for node in range(listed.starts[t], listed.starts[t + 1]):
                if grammar.labels[listed.moves[node]] != label:
                    margin = min(margin, lattice.forward[node] + lattice.backward[node] - cost)
                    coarse_rival = min(coarse_rival, listed.margins[node])
                for arc in range(lattice.arc_starts[node], lattice.arc_starts[node + 1]):
                    source = lattice.sources[arc]
                    if source >= 0:
                        onward = lattice.costs[arc] + lattice.backward[node]
                        lattice.backward[source] = min(lattice.backward[source], onward)
            out.labels[t] = label
            out.nodes[t] = winner
            out.margins[t, 0] = max(margin, 0.0)
            out.margins[t, 1] = coarse_rival - listed.margins[winner]
            out.margins[t, 2] = listed.costs[winner]
            winner = lattice.sources[lattice.best[winner]]
