"""A shortlist on which every element has a second label, so that an explanation can name one."""

from collections.abc import Callable

import numpy as np

from .coarse import LAST_RESORT
from .grammar import Grammar
from .shortlist import Constraints, Shortlist, shortlist

MAX_CELLS = 10_000_000  # Elements times moves. Past this, only labels within the beam are rivals.


def shortlist_with_rivals(
    grammar: Grammar, given: Constraints, coarse_costs: Callable[[slice], np.ndarray], beam: float
) -> Shortlist:
    """Shortlist a single sequence, and add for each element the best coarse path with another label."""
    n = len(given.breaks)
    if n * len(grammar.labels) > MAX_CELLS:
        return shortlist(grammar, given, coarse_costs, beam)
    every = shortlist(grammar, given, coarse_costs, np.inf)
    margins = every.margins[: every.starts[-1]].reshape(n, -1)
    is_listed = margins <= beam

    best = margins.argmin(axis=1)
    others = np.where(grammar.labels == grammar.labels[best, None], np.inf, margins)
    rivals = others.argmin(axis=1)
    for t in np.flatnonzero(others.min(axis=1) < LAST_RESORT / 2).tolist():
        if not is_listed[t, rivals[t]]:
            is_listed[t, rivals[t]] = True
            _follow(grammar, margins, best, t, rivals[t], -1, is_listed)
            _follow(grammar, margins, best, t, rivals[t], 1, is_listed)

    nodes = np.flatnonzero(is_listed)
    starts = np.append(0, is_listed.sum(axis=1).cumsum())
    cut = np.where(is_listed, np.inf, margins).min(axis=1)
    return Shortlist(starts, every.moves[nodes], every.margins[nodes], every.costs[nodes], cut)


def _follow(
    grammar: Grammar,
    margins: np.ndarray,
    best: np.ndarray,
    t: int,
    move: int,
    direction: int,
    is_listed: np.ndarray,
) -> None:
    """Add the best moves before or after this one to the list, until one is listed already."""
    near, far = (grammar.targets, grammar.origins)[::direction]
    ends, begins = (grammar.final, 0)[::direction]
    t += direction
    while 0 <= t < len(margins) and far[best[t]] != near[move]:
        fits = (far == near[move]) | ((far == begins) & (near[move] == ends))
        move = int(np.where(fits, margins[t], np.inf).argmin())
        if is_listed[t, move]:
            return
        is_listed[t, move] = True
        t += direction
