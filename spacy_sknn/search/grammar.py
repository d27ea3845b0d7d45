"""The automaton that says which label sequences are legal, whatever training showed."""

from collections.abc import Hashable, Iterable
from operator import itemgetter
from typing import NamedTuple

import numpy as np


class Grammar(NamedTuple):
    """A finite automaton. A sentence starts in state 0, makes one move for each element, and ends in `final`.

    Plain tags need one state. Entities need one more for the inside of each type, and trees one per depth.
    """

    origins: np.ndarray  # (move,) the state before
    labels: np.ndarray  # (move,)
    targets: np.ndarray  # (move,) the state after
    ends: np.ndarray  # (state,) uint64: the end of each state's run of moves, which are sorted by origin
    final: int
    n_states: int

    @classmethod
    def create(
        cls, moves: Iterable[tuple[Hashable, int, Hashable]], start: Hashable, final: Hashable
    ) -> "Grammar":
        """Build the automaton from (state before, label, state after) moves, with any hashable states."""
        states = {start: 0}
        rows = [
            (states.setdefault(a, len(states)), label, states.setdefault(b, len(states)))
            for a, label, b in moves
        ]
        rows.sort(key=itemgetter(0))
        origins, labels, targets = np.array(rows, np.int32).reshape(-1, 3).T.copy()
        last = states.setdefault(final, len(states))
        ends = origins.searchsorted(np.arange(len(states)), "right").astype(np.uint64)
        return cls(origins, labels, targets, ends, last, len(states))
