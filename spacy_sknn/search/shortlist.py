"""The shortlist of labels worth searching, from a Viterbi pass on coarse costs.

A move is listed when some legal path through it comes within the beam of the best. Judging whole paths
keeps entities whole, and leaves every listed move on a path of listed moves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel, step
from .coarse import LAST_RESORT
from .grammar import Grammar

BREAK = 1
MAYBE_BREAK = 0
NO_BREAK = -1

MAX_RIVAL_CELLS = 10_000_000  # Elements times moves. Past this, only labels within the beam are rivals.
_BLOCK_CELLS = 1 << 21  # Coarse costs that are held at once. For a longer batch they are computed twice.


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


def shortlist(
    grammar: Grammar, given: Constraints, coarse_costs: Callable[[slice], np.ndarray], beam: float
) -> Shortlist:
    """List the moves that lie on a coarse path within `beam` of the best.

    coarse_costs: returns the (element, label) costs for a slice of the elements.
    """
    n = len(given.breaks)
    size = max(_BLOCK_CELLS // (given.masks.shape[1] + grammar.n_states), 1)
    opens = np.zeros(n + 1, bool)
    opens[given.starts] = True
    totals = np.empty(n)
    forward = np.empty((2, grammar.n_states))
    is_free = grammar.n_states == 1  # Any label may follow any other, so each is judged alone.

    def block_at(first: int, after: np.ndarray) -> _Block:
        coarse = coarse_costs(slice(first, first + size))
        backward = np.empty((len(coarse) + 1, grammar.n_states))
        backward[-1] = after
        block = _Block(first, coarse, backward, opens, totals, forward, beam)
        if not is_free:
            _backward_pass(grammar, given, block)
        return block

    firsts = range(0, n, size)
    afters = [np.zeros(grammar.n_states)] * len(firsts)
    for i in range(0 if is_free else len(firsts) - 1, 0, -1):
        afters[i - 1] = block_at(firsts[i], afters[i]).backward[0].copy()

    out = Shortlist(np.zeros(n + 1, np.int64), *_node_buffers(2 * n + len(grammar.labels)), np.empty(n))
    list_nodes = _list_labels if is_free else _list_moves
    for first, after in zip(firsts, afters, strict=True):
        block = block_at(first, after)
        t = first
        while (t := list_nodes(grammar, given, block, t, out)) < first + len(block.coarse):
            buffers = zip(out[1:4], _node_buffers(2 * len(out.moves)), strict=True)
            moves, margins, costs = map(np.concatenate, buffers)
            out = out._replace(moves=moves, margins=margins, costs=costs)
    return out


def shortlist_with_rivals(
    grammar: Grammar, given: Constraints, coarse_costs: Callable[[slice], np.ndarray], beam: float
) -> Shortlist:
    """Shortlist a single sequence, and add for each element the best coarse path with another label.

    Every element then has a second label, so that an explanation can name one.
    """
    n = len(given.breaks)
    if n * len(grammar.labels) > MAX_RIVAL_CELLS:
        return shortlist(grammar, given, coarse_costs, beam)
    every = shortlist(grammar, given, coarse_costs, np.inf)
    margins = every.margins[: every.starts[-1]].reshape(n, -1)
    is_listed = margins <= beam

    best = margins.argmin(axis=1)

    def follow(t: int, move: int, direction: int) -> None:
        """Add the best moves before or after this one to the list, until one is listed already."""
        near, far = (grammar.targets, grammar.origins)[::direction]
        ends, begins = (grammar.final, 0)[::direction]
        t += direction
        while 0 <= t < n and far[best[t]] != near[move]:
            fits = (far == near[move]) | ((far == begins) & (near[move] == ends))
            move = int(np.where(fits, margins[t], np.inf).argmin())
            if is_listed[t, move]:
                return
            is_listed[t, move] = True
            t += direction

    others = np.where(grammar.labels == grammar.labels[best, None], np.inf, margins)
    rivals = others.argmin(axis=1)
    for t in np.flatnonzero(others.min(axis=1) < LAST_RESORT / 2).tolist():
        if not is_listed[t, rivals[t]]:
            is_listed[t, rivals[t]] = True
            follow(t, rivals[t], -1)
            follow(t, rivals[t], 1)

    nodes = np.flatnonzero(is_listed)
    starts = np.append(0, is_listed.sum(axis=1).cumsum())
    cut = np.where(is_listed, np.inf, margins).min(axis=1)
    return Shortlist(starts, every.moves[nodes], every.margins[nodes], every.costs[nodes], cut)


def _node_buffers(n_nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.empty(n_nodes, np.int32), np.empty(n_nodes), np.empty(n_nodes, np.float32)


@kernel
def _backward_pass(grammar: Grammar, given: Constraints, block: _Block) -> None:
    """Fill `block.backward` from its last row, and the totals of the sequences that start in the block."""
    backward = block.backward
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


@kernel
def _list_moves(grammar: Grammar, given: Constraints, block: _Block, start: int, out: Shortlist) -> int:
    """Run the forward pass from element `start`, and list the moves within the beam in `out`.

    Return the element at which the block ends or `out` is full.
    """
    n = out.starts[start]
    for t in range(start, block.first + len(block.coarse)):
        if n + len(grammar.labels) > len(out.moves):
            return t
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
    return block.first + len(block.coarse)


@kernel
def _list_labels(grammar: Grammar, given: Constraints, block: _Block, start: int, out: Shortlist) -> int:
    """Do the work of `_list_moves` for a grammar of one state, where each element stands alone."""
    n = out.starts[start]
    for t in range(start, block.first + len(block.coarse)):
        if n + len(grammar.labels) > len(out.moves):
            return t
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
    return block.first + len(block.coarse)


@step
def _add_node(out: Shortlist, node: int, move: int, margin: float, cost: float) -> None:
    out.moves[node] = move
    out.margins[node] = margin
    out.costs[node] = cost
