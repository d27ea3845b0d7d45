"""One search of a memory: shortlist, relax, trace back, and what can be read off afterwards."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .coarse import add_knowledge, coarse_distances
from .forest import Nearest
from .grammar import Grammar
from .hints import Hints, penalty_of, share_of
from .memory import Memory
from .records import AT_START
from .scan import scan
from .shortlist import Constraints, Shortlist, list_moves
from .stores import Queries, Rules, end_cost, find_store, measure, route
from .viterbi import Decoded, Lattice, relax, trace_back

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
        hints: Hints,
        rules: Rules,
        *,
        k: int,
        skip_forced: bool = True,
    ) -> None:
        """skip_forced: skip the edges that all paths share. Labels and margins stay; path costs are lost."""
        self.memory = memory
        self.grammar = grammar
        self.rules = rules
        self.nearest = Nearest.create(k)
        n = len(vectors)
        width = memory.base.records.vectors.shape[1]
        if vectors.shape[1] != width:
            raise ValueError(
                f"the vectors have width {vectors.shape[1]}, but those stored have {width}. Fit again."
            )
        self.queries = Queries(vectors, *self._scan(vectors, k), hints)
        self.coarse = self._coarse_costs()
        self.listed = self._shortlist(given)
        self.lattice = self._relax(given, skip_forced)
        self.decoded = Decoded(np.empty(n, np.int32), np.empty(n, np.int32), np.empty((n, 2), np.float32))
        trace_back(memory.stores, grammar, given.starts, self.listed, rules, self.lattice, self.decoded)

    def _scan(self, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self.memory.space.has_trees(self.memory.base.records):
            return _NO_SCAN
        keys = self.memory.stores.keys
        squares = np.full((len(vectors), len(keys), k), np.inf, np.float32)
        owners = np.full(squares.shape, -1, np.int32)
        for segment in self.memory.segments:
            stores = keys.searchsorted(segment.keys)[segment.stores]
            records = segment.records
            scan(records.vectors, stores, records.alive, segment.forest.first, vectors, squares, owners)
        return squares, owners

    def _coarse_costs(self) -> np.ndarray:
        """(element, padded labels)."""
        memory = self.memory
        vectors = self.queries.vectors
        costs = np.zeros((len(vectors), memory.centres.shape[1]), np.float32)
        if memory.space.clustered:
            nearest = self.nearest._replace(squares=self.nearest.squares[:1])
            coarse_distances(memory.stores, memory.guide, vectors, nearest, costs)
        [empty] = (memory.stores.sizes == 0).nonzero()
        add_knowledge(self.queries, empty, self.rules, costs)
        return costs

    def _shortlist(self, given: Constraints) -> Shortlist:
        grammar = self.grammar
        n = len(given.breaks)
        backward = np.empty((n + 1, grammar.n_states))
        forward = np.empty((2, grammar.n_states))
        room = 4 * n + len(grammar.labels)
        while True:
            listed = Shortlist(
                np.empty(n + 1, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(n)
            )
            if list_moves(grammar, given, self.coarse, self.rules.beam, backward, forward, listed):
                return listed
            room *= 4

    def _relax(self, given: Constraints, skip_forced: bool) -> Lattice:
        stores = self.memory.stores
        n_nodes = int(self.listed.starts[-1])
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
            arguments = self.grammar, given, self.queries, self.listed, self.rules, skip_forced, self.nearest
            if relax(stores, *arguments, known, lattice):
                return lattice
            room *= 4

    def _label(self, node: int) -> int:
        return int(self.grammar.labels[self.listed.moves[node]])

    def rival(self, t: int) -> tuple[int, float] | None:
        """The node of the best other label at element t, and its margin, which is infinite past the cap."""
        forward = self.lattice.forward
        backward = self.lattice.backward
        winner = self.decoded.nodes[t]
        options = [
            (forward[node] + backward[node] - forward[winner] - backward[winner], forward[node], node)
            for node in range(*self.listed.starts[t : t + 2])
            if self._label(node) != self.decoded.labels[t] and forward[node] < np.inf
        ]
        if not options:
            return None
        margin, _, node = min(
            (margin if margin < self.rules.cap else np.inf, *rest) for margin, *rest in options
        )
        return int(node), max(float(margin), 0.0)

    def evidence(self, t: int, node: int) -> Evidence:
        """The stored elements forward the last edge of the cheapest path to a node of element t."""
        stores = self.memory.stores
        queries = self.queries
        arc = self.lattice.best[node]
        label = self._label(node)
        previous = AT_START if self.lattice.restarts[arc] else self._label(self.lattice.sources[arc])
        store, second, surcharge = route(stores, previous, label, queries.hints, t, self.rules)
        distance = float(self.rules.absent[label])
        neighbours = []
        if store >= 0:
            distance = measure(stores, store, second, queries, t, np.inf, self.rules, self.nearest)
            found = zip(self.nearest.owners.tolist(), self.nearest.squares.tolist(), strict=True)
            neighbours = [(element, square**0.5 * stores.unit) for element, square in found if element >= 0]
        cost = (1 - share_of(queries.hints, t, label)) * (distance + float(self.rules.opening[label]))
        cost += surcharge + penalty_of(queries.hints, t, label)
        unseen = store >= 0 and find_store(stores, previous, label) < 0
        return Evidence(label, previous, cost, unseen, neighbours)

    def paths(self) -> Iterator[tuple[list[int], float]]:
        """The paths of a single sequence, cheapest first. None within the cap of the best is missing."""
        lattice = self.lattice
        # Entries are (cost of the best whole path, -age, node, linked labels after it).
        queue: list[tuple[float, int, int, tuple]] = []
        for node in range(*self.listed.starts[-2:]):
            after = end_cost(self.memory.stores, self._label(node), self.rules)
            heapq.heappush(queue, (lattice.forward[node] + after, -len(queue), node, ()))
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
                source = int(lattice.sources[arc])
                age = age + 1
                # The detour is exactly 0 on the best arc, so rounding cannot make us wander among ties.
                detour = (
                    (lattice.forward[source] if source >= 0 else 0.0)
                    + lattice.costs[arc]
                    - lattice.forward[node]
                )
                heapq.heappush(queue, (cost + detour, -age, source, chain))
