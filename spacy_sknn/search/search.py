"""The search of a batch: shortlist the labels, run Viterbi, and trace back."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from ..jit.compile import routine
from ..jit.resident import Resident, make_resident
from .coarse import CoarseIndex
from .forest import new_nearest
from .grammar import Grammar
from .memory import Memory
from .priors import Priors
from .rivals import MAX_RIVAL_CELLS, keep_rivals
from .scan import scan
from .shortlist import BLOCK_CELLS, Constraints, Shortlist, new_passes, new_shortlist, shortlist
from .stores import Queries, Rules, Stores, end_costs
from .viterbi import Decoded, Lattice, new_lattice, relax, trace_back

_NO_SCAN = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.int32)
# The buffers have room for this many nodes an element, and arcs a node. They grow until they suffice.
_NODES = 4
_ARCS = 16
_GROWTH = 4


class _Plan(NamedTuple):
    """What the compiled search needs of a `Searcher`."""

    stores: Stores
    coarse: CoarseIndex
    grammar: Grammar
    rules: Rules
    priors: Priors
    end_costs: np.ndarray
    k: int
    block_cells: int


class Searcher:
    """A memory with the rules for searching it. Searches that share one need no time to set up."""

    def __init__(self, memory: Memory, grammar: Grammar, rules: Rules, priors: Priors, k: int) -> None:
        """Prepare the search. priors: the penalties. Each search brings its own labels and weights."""
        self.memory = memory
        self.grammar = grammar
        self.rules = rules
        self.priors = priors
        self.k = k
        self.width = memory.base.records.vectors.shape[1]
        self._has_trees = memory.space.has_trees(memory.base.records)
        costs = end_costs(memory.stores, rules)
        plan = _Plan(memory.stores, memory.coarse_index, grammar, rules, priors, costs, k, BLOCK_CELLS)
        self.plan = make_resident(plan)

    def scan(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find each vector's k nearest in every store, if the memory has no trees to search later."""
        if self._has_trees:
            return _NO_SCAN
        keys = self.memory.stores.keys
        squares = np.full((len(vectors), len(keys), self.k), np.inf, np.float32)
        owners = np.full(squares.shape, -1, np.int32)
        for segment in self.memory.segments:
            stores = keys.searchsorted(segment.keys)[segment.stores]
            records = segment.records
            scan(records.vectors, stores, records.alive, segment.forest.first, vectors, squares, owners)
        return squares, owners


class Search:
    """The decoding of sequences laid end to end. Each one's result depends on that sequence alone.

    The constructor runs the search, and leaves the labels and their margins in `decoded`.
    """

    listed: Shortlist  # These two are kept only with `keep_paths`.
    lattice: Lattice

    def __init__(
        self,
        searcher: Searcher,
        vectors: np.ndarray,
        given: Constraints,
        likely: tuple[np.ndarray, np.ndarray],
        *,
        keep_paths: bool = False,
        with_rivals: bool = False,
    ) -> None:
        """Decode the vectors.

        likely: the labels and the weights of `Priors`.
        keep_paths: keep the lattice, and measure even the edges that all paths share.
        with_rivals: keep a second label at every element, for an explanation. It needs a single sequence.
        """
        n, width = vectors.shape
        if width != searcher.width:
            raise ValueError(
                f"the vectors have width {width}, but those stored have {searcher.width}. Fit again."
            )
        self.searcher = searcher
        self.vectors = vectors
        self._inputs = *searcher.scan(vectors), *likely
        self.decoded = Decoded(np.empty(n, np.int32), np.empty(n, np.int32), np.empty((n, 3), np.float32))
        if kept := _search(
            searcher.plan, vectors, *self._inputs, *given, keep_paths, with_rivals, *self.decoded
        ):
            self.listed, self.lattice = kept

    @cached_property
    def queries(self) -> Queries:
        """What it takes to measure more edges, and to find their very nearest neighbours."""
        searcher = self.searcher
        squares, owners, labels, weights = self._inputs
        priors = searcher.priors._replace(labels=labels, weights=weights)
        known = np.full((len(searcher.memory.stores.keys), 3), -1.0)
        rules = searcher.rules._replace(effort=searcher.rules.effort._replace(floor=0.0))
        return Queries(self.vectors, squares, owners, priors, rules, new_nearest(searcher.k), known)

    def _label(self, node: int) -> int:
        return int(self.searcher.grammar.labels[self.listed.moves[node]])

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


@routine
def _search(
    resident: Resident,
    vectors: np.ndarray,
    squares: np.ndarray,
    owners: np.ndarray,
    likely: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    breaks: np.ndarray,
    choices: np.ndarray,
    masks: np.ndarray,
    keep_paths: bool,
    with_rivals: bool,
    labels: np.ndarray,
    nodes: np.ndarray,
    margins: np.ndarray,
) -> tuple[Shortlist, Lattice] | None:
    """Fill the last three arrays, as in `Decoded`. Arrays are passed more quickly alone than in tuples."""
    plan = resident.value
    grammar = plan.grammar
    given = Constraints(starts, breaks, choices, masks)
    priors = Priors(likely, weights, plan.priors.penalties, plan.priors.background)
    known = np.empty((len(plan.stores.keys), 3))
    queries = Queries(vectors, squares, owners, priors, plan.rules, new_nearest(plan.k), known)

    n_moves = len(grammar.labels)
    lists_all = with_rivals and len(vectors) * n_moves <= MAX_RIVAL_CELLS
    beam = np.inf if lists_all else plan.rules.beam
    passes = new_passes(len(vectors), plan.coarse.centres.shape[1], grammar.n_states, plan.block_cells)
    listed = new_shortlist(len(vectors), len(vectors) * (n_moves if lists_all else _NODES) + n_moves)
    while not shortlist(plan.coarse, grammar, given, queries, beam, passes, listed):
        listed = new_shortlist(len(vectors), _GROWTH * len(listed.moves))
    if lists_all:
        best = np.empty(len(vectors), np.int64)
        keep_rivals(grammar, plan.rules.beam, best, np.empty(len(listed.moves), np.bool_), listed)

    n_nodes = listed.starts[-1]
    lattice = new_lattice(n_nodes, _ARCS * (n_nodes + 1), plan.end_costs)
    while not relax(plan.stores, grammar, given, queries, listed, not keep_paths, lattice):
        lattice = new_lattice(n_nodes, _GROWTH * len(lattice.costs), plan.end_costs)
    trace_back(grammar, starts, listed, plan.rules.cap, lattice, Decoded(labels, nodes, margins))
    return (listed, lattice) if keep_paths else None
