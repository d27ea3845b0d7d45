"""The search of a batch: shortlist the labels, run Viterbi, and trace back."""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..jit.simd import aligned
from .coarse import coarse_costs
from .forest import Nearest
from .grammar import Grammar
from .memory import Memory
from .priors import Priors
from .scan import scan
from .shortlist import Constraints, shortlist, shortlist_with_rivals
from .stores import Queries, Rules, end_costs
from .viterbi import Decoded, Lattice, relax, trace_back

_NO_SCAN = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.int32)


class Search:
    """The decoding of sequences laid end to end. Each one's result depends on that sequence alone.

    The constructor runs the search, and leaves the labels and their margins in `decoded`.
    """

    def __init__(
        self,
        memory: Memory,
        grammar: Grammar,
        vectors: np.ndarray,
        given: Constraints,
        priors: Priors,
        rules: Rules,
        *,
        k: int,
        skip_forced: bool = True,
        with_rivals: bool = False,
    ) -> None:
        """Decode the vectors.

        skip_forced: skip the edges that all paths share. Labels and margins stay, but path costs are lost.
        with_rivals: keep a second label at every element, for an explanation. It needs a single sequence.
        """
        self.memory = memory
        self.grammar = grammar
        self.rules = rules
        n = len(vectors)
        width = memory.base.records.vectors.shape[1]
        if vectors.shape[1] != width:
            raise ValueError(
                f"the vectors have width {vectors.shape[1]}, but those stored have {width}. Fit again."
            )
        known = np.empty((len(memory.stores.keys), 3))
        self.queries = Queries(vectors, *self._scan(vectors, k), priors, rules, Nearest.create(k), known)
        list_moves = shortlist_with_rivals if with_rivals else shortlist
        self.listed = list_moves(grammar, given, self._coarse_costs, rules.beam)
        self.lattice = self._relax(given, skip_forced)
        self.decoded = Decoded(np.empty(n, np.int32), np.empty(n, np.int32), np.empty((n, 2), np.float32))
        trace_back(grammar, given.starts, self.listed, rules.cap, self.lattice, self.decoded)

    def _scan(self, vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Find each vector's k nearest in every store, if the memory has no trees to search later."""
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

    def _coarse_costs(self, elements: slice) -> np.ndarray:
        """Return the (element, padded labels) coarse costs of a slice of the elements."""
        memory = self.memory
        vectors = self.queries.vectors[elements]
        costs = aligned(len(vectors), memory.centres.shape[1])
        priors = self.queries.priors
        priors = priors._replace(labels=priors.labels[elements], weights=priors.weights[elements])
        nearest = self.queries.nearest._replace(squares=self.queries.nearest.squares[:1])
        coarse_costs(memory.coarse_index, vectors, priors, self.rules, nearest, costs)
        return costs

    def _relax(self, given: Constraints, skip_forced: bool) -> Lattice:
        """Run the forward pass, with larger buffers for the arcs until they suffice."""
        stores = self.memory.stores
        n_nodes = int(self.listed.starts[-1])
        max_arcs = 16 * n_nodes + 256
        while True:
            nodes = np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes, np.int64)
            arcs = np.empty(max_arcs, np.int32), np.empty(max_arcs), np.empty(max_arcs, bool)
            lattice = Lattice(*nodes, np.empty(n_nodes + 1, np.int64), *arcs, end_costs(stores, self.rules))
            self.queries.known.fill(-1)
            if relax(stores, self.grammar, given, self.queries, self.listed, skip_forced, lattice):
                return lattice
            max_arcs *= 4

    def _label(self, node: int) -> int:
        return int(self.grammar.labels[self.listed.moves[node]])

    def paths(self) -> Iterator[tuple[list[int], float]]:
        """Yield the labels and cost of each path of a single sequence, cheapest first.

        Paths that cost `Rules.cap` more than the best may be missing.
        """
        lattice = self.lattice
        ages = count()
        # Entries are (cost of the best whole path, -age, node, linked labels after it).
        queue: list[tuple[float, int, int, tuple]] = []
        for node in range(*self.listed.starts[-2:]):
            after = lattice.end_costs[self._label(node)]
            heapq.heappush(queue, (lattice.forward[node] + after, -next(ages), node, ()))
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
                before = lattice.forward[source] if source >= 0 else 0.0
                # The detour is exactly 0 on the best arc, so rounding cannot make us wander among ties.
                detour = before + lattice.costs[arc] - lattice.forward[node]
                heapq.heappush(queue, (cost + detour, -next(ages), source, chain))
