"""Which labels are worth searching for: a Viterbi pass on coarse costs, which needs no tree.

A move is listed when some legal path through it comes within the beam of the best. Judging whole paths
keeps entities whole, and leaves every listed move on a path of listed moves.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from .grammar import Grammar

BREAK = 1
MAYBE_BREAK = 0
NO_BREAK = -1


class Constraints(NamedTuple):
    """Sequences laid end to end, and what is known about their elements."""

    starts: np.ndarray  # (sequence + 1,)
    breaks: np.ndarray  # (element,) int8: whether a sentence starts here; BREAK on each sequence's first
    choices: np.ndarray  # (element,) int32: a row of `masks`
    masks: np.ndarray  # (mask, label) float64: added to each label's coarse cost; infinity forbids it


class Shortlist(NamedTuple):
    starts: np.ndarray  # (element + 1,): each element's run of nodes
    moves: np.ndarray  # (node,)
    margins: np.ndarray  # (node,): how much more the best coarse path through it costs than the best
    cut: np.ndarray  # (element,): the least such margin among the moves left out


@kernel
def _backward_pass(
    grammar: Grammar, given: Constraints, coarse: np.ndarray, start: int, end: int, backward: np.ndarray
) -> float:
    """Fill `backward[t, state]`, the coarse cost of finishing from the state after element t.

    Returns the cost of the best coarse path.
    """
    backward[end - 1] = np.inf
    backward[end - 1, grammar.final] = 0
    for t in range(end - 1, start - 1, -1):
        before = t - 1 if t > start else len(backward) - 1
        mask = given.choices[t]
        backward[before] = np.inf
        for move in range(len(grammar.labels)):
            label = grammar.labels[move]
            origin = grammar.origins[move]
            cost = coarse[t, label] + given.masks[mask, label] + backward[t, grammar.targets[move]]
            backward[before, origin] = min(backward[before, origin], cost)
        fresh = backward[before, 0]
        if given.breaks[t] == BREAK:
            backward[before] = np.inf
        if given.breaks[t] != NO_BREAK:
            backward[before, grammar.final] = fresh
    return fresh


@kernel
def list_moves(
    grammar: Grammar,
    given: Constraints,
    coarse: np.ndarray,
    beam: float,
    backward: np.ndarray,
    forward: np.ndarray,
    out: Shortlist,
) -> bool:
    """Fill `out`, or return False if it is too small. backward: (element + 1, state). forward: (2, state)."""
    n = 0
    for sequence in range(len(given.starts) - 1):
        start = given.starts[sequence]
        end = given.starts[sequence + 1]
        if start == end:
            continue
        best = _backward_pass(grammar, given, coarse, start, end, backward)
        forward[(start + 1) % 2, grammar.final] = 0
        for t in range(start, end):
            if n + len(grammar.labels) > len(out.moves):
                return False
            old = (t + 1) % 2
            new = t % 2
            mask = given.choices[t]
            cut = np.inf
            fresh = forward[old, grammar.final]
            if given.breaks[t] == BREAK:
                forward[old] = np.inf
            if given.breaks[t] != NO_BREAK:
                forward[old, 0] = min(forward[old, 0], fresh)
            forward[new] = np.inf
            out.starts[t] = n
            for move in range(len(grammar.labels)):
                label = grammar.labels[move]
                target = grammar.targets[move]
                cost = forward[old, grammar.origins[move]] + coarse[t, label] + given.masks[mask, label]
                forward[new, target] = min(forward[new, target], cost)
                margin = cost + backward[t, target] - best
                if margin <= beam:
                    out.moves[n] = move
                    out.margins[n] = margin
                    n += 1
                else:
                    cut = min(cut, margin)
            out.cut[t] = cut
    out.starts[len(given.breaks)] = n
    return True
