"""The shortlist of labels worth searching, from a Viterbi pass on coarse costs.

A move is listed when some legal path through it comes within the beam of the best. Judging whole paths
keeps entities whole, and leaves every listed move on a path of listed moves.
"""

from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, step
from ..jit.simd import aligned
from .coarse import CoarseIndex, coarse_costs
from .forest import Nearest
from .grammar import Grammar
from .priors import Priors
from .stores import Queries

BREAK = 1
MAYBE_BREAK = 0
NO_BREAK = -1

BLOCK_CELLS = 1 << 21  # Coarse costs that are held at once. For a longer batch they are computed twice.


class Constraints(NamedTuple):
    """The bounds of sequences laid end to end, their sentence boundaries, and the allowed labels."""

    starts: np.ndarray  # (sequence + 1,)
    breaks: np.ndarray  # (element,) int8: whether a sentence starts here; BREAK on each sequence's first
    choices: np.ndarray  # (element,) int32: a row of `masks`
    masks: np.ndarray  # (mask, label) float64: added to each label's coarse cost; infinity forbids it


class Shortlist(NamedTuple):
    """The listed moves. A node is one move at one element."""

    starts: np.ndarray  # (element + 1,): each element's run of nodes
    moves: np.ndarray  # (node,)
    margins: np.ndarray  # (node,): how much more the best coarse path through it costs than the best
    costs: np.ndarray  # (node,) float32: its own coarse cost
    cut: np.ndarray  # (element,): the least such margin among the moves left out


class _Block(NamedTuple):
    """A run of elements whose coarse costs are held at once."""

    first: int
    coarse: np.ndarray  # (element, label)
    backward: np.ndarray  # (element + 1, state): the cost of finishing from the state before the element
    opens: np.ndarray  # (all elements + 1,) bool: whether a sequence starts there
    totals: np.ndarray  # (all elements,): where a sequence starts, the cost of its best coarse path
    forward: np.ndarray  # (2, state): the cost of reaching each state after an even and an odd element
    beam: float


class Passes(NamedTuple):
    """The buffers of the coarse passes. All but the last are as in `_Block`."""

    coarse: np.ndarray
    backward: np.ndarray
    opens: np.ndarray
    totals: np.ndarray
    forward: np.ndarray
    afters: np.ndarray  # (block, state): the cost of finishing from each state after the block


@allocator
def new_passes(n: int, n_columns: int, n_states: int, block_cells: int) -> Passes:
    """Allocate the buffers for n elements. n_columns: the number of labels, padded."""
    size = max(min(block_cells // (n_columns + n_states), n), 1)
    return Passes(
        aligned(size, n_columns, np.float32),
        np.empty((size + 1, n_states)),
        np.empty(n + 1, np.bool_),
        np.empty(n),
        np.empty((2, n_states)),
        np.empty((-(-n // size), n_states)),
    )


@allocator
def new_shortlist(n: int, n_nodes: int) -> Shortlist:
    """Allocate a shortlist for n elements, with room for so many nodes."""
    moves = np.empty(n_nodes, np.int32)
    return Shortlist(
        np.empty(n + 1, np.int64), moves, np.empty(n_nodes), np.empty(n_nodes, np.float32), np.empty(n)
    )


@step
def shortlist(
    index: CoarseIndex,
    grammar: Grammar,
    given: Constraints,
    queries: Queries,
    beam: float,
    passes: Passes,
    out: Shortlist,
) -> bool:
    """List the moves on the coarse paths within `beam` of the best, or return False if `out` is full."""
    for t in range(len(passes.opens)):
        passes.opens[t] = False
    for start in given.starts:
        passes.opens[start] = True
    out.starts[0] = 0
    is_free = grammar.n_states == 1  # Any label may follow any other, so each is judged alone.
    n_blocks = len(passes.afters)
    # The later blocks are visited twice: first from the last, for their backward costs, and then in order.
    for visit in range(0 if is_free else min(1 - n_blocks, 0), n_blocks):
        block = _coarse_block(index, queries, abs(visit) * len(passes.coarse), beam, passes)
        if not is_free:
            _backward_pass(grammar, given, block, passes.afters[abs(visit)])
        if visit < 0:
            for state in range(grammar.n_states):
                passes.afters[-visit - 1, state] = block.backward[0, state]
        elif not (
            _list_labels(grammar, given, block, out) if is_free else _list_moves(grammar, given, block, out)
        ):
            return False
    return True


@step
def _coarse_block(index: CoarseIndex, queries: Queries, first: int, beam: float, passes: Passes) -> _Block:
    """Compute the coarse costs of the block that starts at this element."""
    coarse = passes.coarse[: len(queries.vectors) - first]
    whole = queries.priors
    priors = Priors(whole.labels[first:], whole.weights[first:], whole.penalties, whole.background)
    many = queries.nearest
    nearest = Nearest(many.squares[:1], many.owners, many.bounds, many.trail)
    coarse_costs(index, queries.vectors[first:], priors, queries.rules, nearest, coarse)
    return _Block(first, coarse, passes.backward, passes.opens, passes.totals, passes.forward, beam)


@step
def _backward_pass(grammar: Grammar, given: Constraints, block: _Block, last_row: np.ndarray) -> None:
    """Fill `block.backward` from its last row, and the totals of the sequences that start in the block."""
    backward = block.backward
    for state in range(grammar.n_states):
        backward[len(block.coarse), state] = last_row[state]
    for i in range(len(block.coarse) - 1, -1, -1):
        t = block.first + i
        if block.opens[t + 1]:
            for state in range(grammar.n_states):
                backward[i + 1, state] = 0 if state == grammar.final else np.inf
        coarse = block.coarse[i]
        mask = given.masks[given.choices[t]]
        after = backward[i + 1]
        move = np.uint64(0)
        for state in range(grammar.n_states):
            best = np.inf
            while move < grammar.ends[state]:
                label = np.uint32(grammar.labels[move])
                best = min(best, coarse[label] + mask[label] + after[np.uint32(grammar.targets[move])])
                move += np.uint64(1)
            backward[i, state] = best
        fresh = backward[i, 0]
        block.totals[t] = fresh
        for state in range(grammar.n_states if given.breaks[t] == BREAK else 0):
            backward[i, state] = np.inf
        if given.breaks[t] != NO_BREAK:
            backward[i, grammar.final] = fresh


@step
def _list_moves(grammar: Grammar, given: Constraints, block: _Block, out: Shortlist) -> bool:
    """Run the forward pass, and list the block's moves within the beam. Return False if `out` is full."""
    n = out.starts[block.first]
    for t in range(block.first, block.first + len(block.coarse)):
        if n + len(grammar.labels) > len(out.moves):
            return False
        i = t - block.first
        old = block.forward[(t + 1) & 1]
        new = block.forward[t & 1]
        if not block.opens[t]:
            block.totals[t] = block.totals[t - 1]
        fresh = 0.0 if block.opens[t] else old[grammar.final]
        for state in range(grammar.n_states):
            new[state] = np.inf
            if given.breaks[t] == BREAK:
                old[state] = np.inf
        if given.breaks[t] != NO_BREAK and fresh < old[0]:
            old[0] = fresh
        coarse = block.coarse[i]
        mask = given.masks[given.choices[t]]
        after = block.backward[i + 1]
        total = block.totals[t]
        cut = np.inf
        for move in range(len(grammar.labels)):
            label = np.uint32(grammar.labels[move])
            target = np.uint32(grammar.targets[move])
            cost = old[np.uint32(grammar.origins[move])] + coarse[label] + mask[label]
            new[target] = min(new[target], cost)
            margin = cost + after[target] - total
            if margin <= block.beam:
                _add_node(out, n, move, margin, coarse[label])
                n += 1
            else:
                cut = min(cut, margin)
        out.cut[t] = cut
        out.starts[t + 1] = n
    return True


@step
def _list_labels(grammar: Grammar, given: Constraints, block: _Block, out: Shortlist) -> bool:
    """Do the work of `_list_moves` for a grammar of one state, where each element stands alone."""
    n = out.starts[block.first]
    for t in range(block.first, block.first + len(block.coarse)):
        if n + len(grammar.labels) > len(out.moves):
            return False
        coarse = block.coarse[t - block.first]
        mask = given.masks[given.choices[t]]
        best = second = np.inf
        best_move = 0
        for move in range(len(grammar.labels)):
            label = np.uint32(grammar.labels[move])
            cost = coarse[label] + mask[label]
            best_move = move if cost < best else best_move
            second = min(second, max(best, cost))
            best = min(best, cost)
        cut = second - best
        if cut > block.beam:
            _add_node(out, n, best_move, 0.0, coarse[grammar.labels[best_move]])
            n += 1
        else:
            cut = np.inf
            for move in range(len(grammar.labels)):
                label = np.uint32(grammar.labels[move])
                margin = coarse[label] + mask[label] - best
                if margin <= block.beam:
                    _add_node(out, n, move, margin, coarse[label])
                    n += 1
                elif margin < cut:
                    cut = margin
        out.cut[t] = cut
        out.starts[t + 1] = n
    return True


@step
def _add_node(out: Shortlist, node: int, move: int, margin: float, cost: float) -> None:
    out.moves[node] = move
    out.margins[node] = margin
    out.costs[node] = cost
