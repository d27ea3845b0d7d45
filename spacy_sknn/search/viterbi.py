"""Min-sum Viterbi over the shortlist, with the margin by which each label wins."""

from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from .forest import Nearest
from .grammar import Grammar
from .records import AT_START
from .shortlist import BREAK, NO_BREAK, Constraints, Shortlist
from .stores import Queries, Rules, Stores, edge_cost, end_cost


class Lattice(NamedTuple):
    """A node is a listed move at an element. Arcs too dear to matter to any margin are left out."""

    behind: np.ndarray  # (node,): the cost of the cheapest path up to and including it
    ahead: np.ndarray  # (node,): the cost of the cheapest way on from it
    best: np.ndarray  # (node,): the last arc of that cheapest path
    arc_starts: np.ndarray  # (node + 1,): each node's run of incoming arcs
    sources: np.ndarray  # (arc,): a node, or -1 at the start of a sequence
    costs: np.ndarray  # (arc,)
    restarts: np.ndarray  # (arc,) bool: whether it comes from START


class Decoded(NamedTuple):
    labels: np.ndarray  # (element,)
    nodes: np.ndarray  # (element,)
    margins: np.ndarray  # (element, 2): extra cost of the best path with another label here; rough likewise


@kernel
def relax(
    stores: Stores,
    grammar: Grammar,
    given: Constraints,
    queries: Queries,
    listed: Shortlist,
    rules: Rules,
    thrifty: bool,
    nearest: Nearest,
    known: np.ndarray,
    out: Lattice,
) -> bool:
    """Find the cheapest path to every node, or return False if there is no room for the arcs.

    With `thrifty`, an edge that all paths share is not measured: no choice depends on its cost.
    """
    n_arcs = 0
    for sequence in range(len(given.starts) - 1):
        start = given.starts[sequence]
        for t in range(start, given.starts[sequence + 1]):
            first, end = listed.starts[t], listed.starts[t + 1]
            oldest, n_sources = (listed.starts[t - 1], first - listed.starts[t - 1]) if t > start else (-1, 1)
            if n_arcs + (end - first) * n_sources > len(out.costs):
                return False
            shared = thrifty and end - first == 1 and n_sources == 1
            leader = 0
            for i in range(1, n_sources):
                if out.behind[oldest + i] < out.behind[oldest + leader]:
                    leader = i
            for node in range(first, end):
                label, origin = grammar.labels[listed.moves[node]], grammar.origins[listed.moves[node]]
                out.arc_starts[node], out.behind[node], out.best[node] = n_arcs, np.inf, -1
                for i in range(n_sources):  # The leader goes first: it gives the others a tight limit.
                    source = oldest + (leader if i == 0 else i - (i <= leader))
                    score, previous, state = 0.0, AT_START, grammar.final
                    if source >= 0:
                        move = listed.moves[source]
                        score, previous, state = (
                            out.behind[source],
                            grammar.labels[move],
                            grammar.targets[move],
                        )
                    cheapest, limit = np.inf, out.behind[node] + rules.cap - score
                    for restart in (False, True):
                        if not restart:
                            legal, toll = given.breaks[t] != BREAK and state == origin, 0.0
                        else:
                            legal = given.breaks[t] != NO_BREAK and state == grammar.final and origin == 0
                            toll = end_cost(stores, previous, rules) if source >= 0 else 0.0
                            toll += 0.0 if given.breaks[t] == BREAK else rules.boundary
                        room = min(limit, cheapest) - toll
                        if legal and room > 0:
                            if not shared:
                                at = AT_START if restart else previous
                                toll += edge_cost(stores, at, label, queries, t, room, rules, nearest, known)
                            if toll < cheapest:
                                cheapest, out.restarts[n_arcs] = toll, restart
                    if cheapest < limit:
                        out.sources[n_arcs], out.costs[n_arcs] = source, cheapest
                        if score + cheapest < out.behind[node]:
                            out.behind[node], out.best[node] = score + cheapest, n_arcs
                        n_arcs += 1
    out.arc_starts[listed.starts[len(given.breaks)]] = n_arcs
    return True


@kernel
def trace_back(
    stores: Stores,
    grammar: Grammar,
    starts: np.ndarray,
    listed: Shortlist,
    rules: Rules,
    lattice: Lattice,
    out: Decoded,
) -> None:
    """Follow the cheapest path back from END, and weigh each label against its rivals on the way."""
    for sequence in range(len(starts) - 1):
        start, end = starts[sequence], starts[sequence + 1]
        if start == end:
            continue
        lattice.ahead[listed.starts[start] : listed.starts[end]] = np.inf
        winner, cost = listed.starts[end - 1], np.inf
        for node in range(listed.starts[end - 1], listed.starts[end]):
            lattice.ahead[node] = end_cost(stores, grammar.labels[listed.moves[node]], rules)
            if lattice.behind[node] + lattice.ahead[node] < cost:
                winner, cost = node, lattice.behind[node] + lattice.ahead[node]
        for t in range(end - 1, start - 1, -1):
            label = grammar.labels[listed.moves[winner]]
            margin, rough_rival = rules.cap, listed.cut[t]
            for node in range(listed.starts[t], listed.starts[t + 1]):
                if grammar.labels[listed.moves[node]] != label:
                    margin = min(margin, lattice.behind[node] + lattice.ahead[node] - cost)
                    rough_rival = min(rough_rival, listed.margins[node])
                for arc in range(lattice.arc_starts[node], lattice.arc_starts[node + 1]):
                    source = lattice.sources[arc]
                    if source >= 0:
                        onward = lattice.costs[arc] + lattice.ahead[node]
                        lattice.ahead[source] = min(lattice.ahead[source], onward)
            out.labels[t], out.nodes[t] = label, winner
            out.margins[t, 0], out.margins[t, 1] = max(margin, 0.0), rough_rival - listed.margins[winner]
            winner = lattice.sources[lattice.best[winner]]
