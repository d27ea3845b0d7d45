"""One search of a memory: shortlist, relax, trace back, and what can be read off afterwards."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .forest import Nearest
from .grammar import Grammar
from .memory import Memory
from .records import AT_START
from .scan import scan
from .shortlist import Constraints, Shortlist, list_moves, rough_costs
from .stores import Queries, Rules, end_cost, find_store, measure, route, stretch
from .twins import NO_TWINS, Twins
from .viterbi import Decoded, Lattice, relax, trace_back

STRAY_REACH = 0.5
_NO_SCAN = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.int32)


class Evidence(NamedTuple):
    """Why a label costs what it does at one element."""

    label: int
    previous: int
    cost: float  # of the edge
    unseen: bool  # whether the edge borrowed from the label's other stores
    neighbours: list[tuple[int, float]]  # (element, distance), nearest first


class Search:
    """Decodes sequences laid end to end. Each one's result depends on that sequence alone."""

    def __init__(
        self,
        memory: Memory,
        grammar: Grammar,
        vectors: np.ndarray,
        given: Constraints,
        rules: Rules,
        *,
        k: int,
        twins: Twins = NO_TWINS,
        thrifty: bool = True,
    ) -> None:
        """thrifty: skip the edges that all paths share. Labels and margins stay; path costs are lost."""
        self.memory, self.grammar, self.rules, self.nearest = memory, grammar, rules, Nearest.create(k)
        n, width = len(vectors), memory.settled.records.vectors.shape[1]
        if vectors.shape[1] != width:
            raise ValueError(
                f"the vectors have width {vectors.shape[1]}, but those stored have {width}. Fit again."
            )
        twin_starts = twins.elements.searchsorted(np.arange(n + 1))
        self.queries = Queries(vectors, *self._scan(vectors, k), twin_starts, *twins[1:])
        self.listed = self._shortlist(given)
        self.lattice = self._relax(given, thrifty)
        self.decoded = Decoded(np.empty(n, np.int32), np.empty(n, np.int32), np.empty((n, 2), np.float32))
        trace_back(memory.stores, grammar, given.starts, self.listed, rules, self.lattice, self.decoded)

    def _scan(self, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self.memory.with_trees:
            return _NO_SCAN
        keys = self.memory.stores.keys
        squares = np.full((len(vectors), len(keys), k), np.inf, np.float32)
        owners = np.full(squares.shape, -1, np.int32)
        for shelf in self.memory.shelves:
            stores, records = keys.searchsorted(shelf.keys)[shelf.stores], shelf.records
            scan(records.vectors, stores, records.alive, shelf.forest.first, vectors, squares, owners)
        return squares, owners

    def _shortlist(self, given: Constraints) -> Shortlist:
        memory, grammar, n = self.memory, self.grammar, len(given.breaks)
        self.rough = rough = np.zeros((n, memory.guide.centres.shape[1]), np.float32)
        if memory.clustered:
            nearest = self.nearest._replace(squares=self.nearest.squares[:1])
            rough_costs(memory.stores, memory.guide, self.queries, STRAY_REACH, nearest, rough)
        ahead, behind = np.empty((n + 1, grammar.n_states)), np.empty((2, grammar.n_states))
        room = 4 * n + len(grammar.labels)
        while True:
            listed = Shortlist(
                np.empty(n + 1, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(n)
            )
            if list_moves(grammar, given, rough, self.rules.beam, ahead, behind, listed):
                return listed
            room *= 4

    def _relax(self, given: Constraints, thrifty: bool) -> Lattice:
        stores, n_nodes = self.memory.stores, int(self.listed.starts[-1])
        nodes = (
            np.empty(n_nodes),
            np.empty(n_nodes),
            np.empty(n_nodes, np.int64),
            np.empty(n_nodes + 1, np.int64),
        )
        room = 16 * n_nodes + 256
        while True:
            lattice = Lattice(*nodes, np.empty(room, np.int32), np.empty(room), np.empty(room, bool))
            known = np.full((len(stores.keys), 3), -1.0)
            arguments = self.grammar, given, self.queries, self.listed, self.rules, thrifty, self.nearest
            if relax(stores, *arguments, known, lattice):
                return lattice
            room *= 4

    def _label(self, node: int) -> int:
        return int(self.grammar.labels[self.listed.moves[node]])

    def rival(self, t: int) -> tuple[int, float] | None:
        """The node of the best other label at element t, and its margin, which is infinite past the cap."""
        behind, ahead, winner = self.lattice.behind, self.lattice.ahead, self.decoded.nodes[t]
        options = [
            (behind[node] + ahead[node] - behind[winner] - ahead[winner], behind[node], node)
            for node in range(*self.listed.starts[t : t + 2])
            if self._label(node) != self.decoded.labels[t] and behind[node] < np.inf
        ]
        if not options:
            return None
        margin, _, node = min(
            (margin if margin < self.rules.cap else np.inf, *rest) for margin, *rest in options
        )
        return int(node), max(float(margin), 0.0)

    def evidence(self, t: int, node: int) -> Evidence:
        """The stored elements behind the last edge of the cheapest path to a node of element t."""
        stores, queries, arc = self.memory.stores, self.queries, self.lattice.best[node]
        label = self._label(node)
        previous = AT_START if self.lattice.restarts[arc] else self._label(self.lattice.sources[arc])
        if not stores.sizes[label]:
            return Evidence(label, previous, 0.0, False, [])
        store, second, surcharge = route(stores, previous, label, self.rules)
        factor = stretch(stores, label, self.rules)
        cost = measure(stores, store, second, queries, t, np.inf, self.rules, self.nearest)
        cost += float(self.rules.tolls[label]) / factor
        found = zip(self.nearest.owners.tolist(), self.nearest.squares.tolist(), strict=True)
        neighbours = [(element, square**0.5 * stores.unit) for element, square in found if element >= 0]
        for twin in range(*queries.twin_starts[t : t + 2]):
            if queries.twin_labels[twin] == label and queries.twin_costs[twin] < cost:
                cost = float(queries.twin_costs[twin])
                neighbours = [(int(queries.twin_owners[twin]), cost)]
        unseen = find_store(stores, previous, label) < 0
        return Evidence(
            label, previous, factor * cost + surcharge, unseen, [(i, factor * d) for i, d in neighbours]
        )

    def paths(self) -> Iterator[tuple[list[int], float]]:
        """The paths of a single sequence, cheapest first. None within the cap of the best is missing."""
        lattice = self.lattice
        # Entries are (cost of the best whole path, -age, node, linked labels after it).
        queue: list[tuple[float, int, int, tuple]] = []
        for node in range(*self.listed.starts[-2:]):
            after = end_cost(self.memory.stores, self._label(node), self.rules)
            heapq.heappush(queue, (lattice.behind[node] + after, -len(queue), node, ()))
        age = len(queue)
        while queue:
            cost, _, node, chain = heapq.heappop(queue)
            if node < 0:
                labels = []
                while chain:
                    label, chain = chain
                    labels.append(label)
                yield labels, float(cost)
                continue
            chain = self._label(node), chain
            for arc in range(*lattice.arc_starts[node : node + 2]):
                source, age = int(lattice.sources[arc]), age + 1
                # The detour is exactly 0 on the best arc, so rounding cannot make us wander among ties.
                detour = (
                    (lattice.behind[source] if source >= 0 else 0.0)
                    + lattice.costs[arc]
                    - lattice.behind[node]
                )
                heapq.heappush(queue, (cost + detour, -age, source, chain))
