"""Which labels are worth searching for: a rough Viterbi pass that needs no tree.

A label's rough cost is the distance to the centre of its elements, or to a stray: an element that
lies nearer to another label's centre. A move is listed when some legal path through it comes within
the beam of the best. Judging whole paths keeps entities whole, and leaves every listed move on a
path of listed moves.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from ..core.simd import LANES, least, load, minimum, multiply_add, root, splat, store
from .forest import NO_BUDGET, NO_TREE, Nearest, clear, search
from .grammar import Grammar
from .stores import Queries, Stores

# Surcharges that outrank all rough costs: a label without elements, and one that goes against a lesson.
EMPTY, DISOBEDIENT = 1e5, 1e8
BREAK, MAYBE_BREAK, NO_BREAK = 1, 0, -1


class Guide(NamedTuple):
    centres: np.ndarray  # (width, padded labels) float32, or no rows: every rough cost is then 0
    stray_roots: np.ndarray  # (2,) their tree in the settled and in the recent forest
    settled_labels: np.ndarray  # (element,)
    recent_labels: np.ndarray


class Constraints(NamedTuple):
    """Sequences laid end to end, and what is known about their elements."""

    starts: np.ndarray  # (sequence + 1,)
    breaks: np.ndarray  # (element,) int8: whether a sentence starts here; BREAK on each sequence's first
    choices: np.ndarray  # (element,) int32: a row of `menus`
    menus: np.ndarray  # (menu, label) float64: added to each label's rough cost; infinity forbids it


class Shortlist(NamedTuple):
    starts: np.ndarray  # (element + 1,): each element's run of nodes
    moves: np.ndarray  # (node,)
    margins: np.ndarray  # (node,): how much more the best rough path through it costs than the best
    cut: np.ndarray  # (element,): the least such margin among the moves left out


@kernel
def centre_distances(centres: np.ndarray, vectors: np.ndarray, t: int, unit: float, out: np.ndarray) -> float:
    """Fill `out[0]` with the distances from `vectors[t]` to the centres, and return the least."""
    nearest = splat(np.inf)
    for column in range(0, centres.shape[1], LANES):
        squares = others = splat(0)
        for d in range(len(centres)):
            gap = load(centres, d, column) - splat(vectors[t, d])
            squares, others = others, multiply_add(gap, gap, squares)
        distances = root(squares + others) * splat(unit)
        store(out, 0, column, distances)
        nearest = minimum(nearest, distances)
    return least(nearest)


@kernel
def rough_costs(
    stores: Stores, guide: Guide, queries: Queries, reach: float, nearest: Nearest, out: np.ndarray
) -> None:
    """Fill `out[t, label]`. A stray counts when it is within `reach` times the nearest centre's distance."""
    for t in range(len(out)):
        radius = centre_distances(guide.centres, queries.vectors, t, stores.unit, out[t:])
        clear(nearest, (reach * radius / stores.unit) ** 2)
        for i in range(2):
            if guide.stray_roots[i] != NO_TREE:
                forest = stores.recent if i else stores.settled
                search(forest, guide.stray_roots[i], queries.vectors, t, 2.0, NO_BUDGET, nearest)
        stray = nearest.owners[0]
        if stray >= 0:
            late = stray - stores.recent.first
            label = guide.recent_labels[late] if late >= 0 else guide.settled_labels[stray]
            out[t, label] = radius
        for twin in range(queries.twin_starts[t], queries.twin_starts[t + 1]):
            label = queries.twin_labels[twin]
            out[t, label] = min(out[t, label], queries.twin_costs[twin] + radius / 2)


@kernel
def _look_ahead(
    grammar: Grammar, given: Constraints, rough: np.ndarray, start: int, end: int, ahead: np.ndarray
) -> float:
    """Fill `ahead[t, state]`, the rough cost of finishing from the state after element t.

    Returns the cost of the best rough path.
    """
    ahead[end - 1] = np.inf
    ahead[end - 1, grammar.final] = 0
    for t in range(end - 1, start - 1, -1):
        before, menu = t - 1 if t > start else len(ahead) - 1, given.choices[t]
        ahead[before] = np.inf
        for move in range(len(grammar.labels)):
            label, origin = grammar.labels[move], grammar.origins[move]
            cost = rough[t, label] + given.menus[menu, label] + ahead[t, grammar.targets[move]]
            ahead[before, origin] = min(ahead[before, origin], cost)
        fresh = ahead[before, 0]
        if given.breaks[t] == BREAK:
            ahead[before] = np.inf
        if given.breaks[t] != NO_BREAK:
            ahead[before, grammar.final] = fresh
    return fresh


@kernel
def list_moves(
    grammar: Grammar,
    given: Constraints,
    rough: np.ndarray,
    beam: float,
    ahead: np.ndarray,
    behind: np.ndarray,
    out: Shortlist,
) -> bool:
    """Fill `out`, or return False if it is too small. ahead: (element + 1, state). behind: (2, state)."""
    n = 0
    for sequence in range(len(given.starts) - 1):
        start, end = given.starts[sequence], given.starts[sequence + 1]
        if start == end:
            continue
        best = _look_ahead(grammar, given, rough, start, end, ahead)
        behind[(start + 1) % 2, grammar.final] = 0
        for t in range(start, end):
            if n + len(grammar.labels) > len(out.moves):
                return False
            old, new, menu, cut = (t + 1) % 2, t % 2, given.choices[t], np.inf
            fresh = behind[old, grammar.final]
            if given.breaks[t] == BREAK:
                behind[old] = np.inf
            if given.breaks[t] != NO_BREAK:
                behind[old, 0] = min(behind[old, 0], fresh)
            behind[new] = np.inf
            out.starts[t] = n
            for move in range(len(grammar.labels)):
                label, target = grammar.labels[move], grammar.targets[move]
                cost = behind[old, grammar.origins[move]] + rough[t, label] + given.menus[menu, label]
                behind[new, target] = min(behind[new, target], cost)
                margin = cost + ahead[t, target] - best
                if margin <= beam:
                    out.moves[n], out.margins[n] = move, margin
                    n += 1
                else:
                    cut = min(cut, margin)
            out.cut[t] = cut
    out.starts[len(given.breaks)] = n
    return True
