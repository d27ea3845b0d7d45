"""A shortlist in which every element has a second label, so that an explanation can name one."""

import numpy as np

from ..jit.compile import step
from .coarse import LAST_RESORT
from .grammar import Grammar
from .shortlist import Shortlist

MAX_RIVAL_CELLS = 10_000_000  # Elements times moves. Past this, only labels within the beam are rivals.


@step
def _follow(
    grammar: Grammar, margins: np.ndarray, best: np.ndarray, t: int, move: int, way: int, is_kept: np.ndarray
) -> None:
    """Keep the best moves after this one, or before it if `way` is -1, until the best path can take over."""
    n_moves = len(grammar.labels)
    near = grammar.targets if way > 0 else grammar.origins
    far = grammar.origins if way > 0 else grammar.targets
    ends = grammar.final if way > 0 else 0
    begins = 0 if way > 0 else grammar.final
    t += way
    while 0 <= t < len(best) and far[best[t]] != near[move]:
        state = near[move]
        least = np.inf
        move = 0
        for other in range(n_moves):
            fits = far[other] == state or (far[other] == begins and state == ends)
            if fits and margins[t * n_moves + other] < least:
                least = margins[t * n_moves + other]
                move = other
        if is_kept[t * n_moves + move]:
            return
        is_kept[t * n_moves + move] = True
        t += way


@step
def _cheapest(grammar: Grammar, margins: np.ndarray, t: int, barred: int) -> int:
    """Return the element's move with the least margin, apart from those with one label, or -1."""
    least = LAST_RESORT / 2
    found = -1
    for move, label in enumerate(grammar.labels):
        if label != barred and margins[t * len(grammar.labels) + move] < least:
            least = margins[t * len(grammar.labels) + move]
            found = move
    return found


@step
def keep_rivals(
    grammar: Grammar, beam: float, best: np.ndarray, is_kept: np.ndarray, listed: Shortlist
) -> None:
    """Cut a list of all a sequence's moves down to the beam and each element's best path with another label.

    best: an (element,) buffer. is_kept: a (node,) buffer.
    """
    n_moves = len(grammar.labels)
    for node in range(listed.starts[-1]):
        is_kept[node] = listed.margins[node] <= beam
    for t in range(len(best)):
        best[t] = _cheapest(grammar, listed.margins, t, -1)
    for t in range(len(best)):
        rival = _cheapest(grammar, listed.margins, t, grammar.labels[best[t]])
        if rival >= 0 and not is_kept[t * n_moves + rival]:
            is_kept[t * n_moves + rival] = True
            for way in -1, 1:
                _follow(grammar, listed.margins, best, t, rival, way, is_kept)

    n = 0
    for t in range(len(best)):
        listed.cut[t] = np.inf
        for node in range(t * n_moves, (t + 1) * n_moves):
            if is_kept[node]:
                listed.moves[n] = listed.moves[node]
                listed.margins[n] = listed.margins[node]
                listed.costs[n] = listed.costs[node]
                n += 1
            else:
                listed.cut[t] = min(listed.cut[t], listed.margins[node])
        listed.starts[t + 1] = n
