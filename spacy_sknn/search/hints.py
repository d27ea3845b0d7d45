"""What is known of an element apart from its vector: labels that it is likely to have, and how likely."""

from typing import NamedTuple

import numpy as np

from ..core.compiled import step

N_SLOTS = 2  # Enough for a name that is known both ways.


class Hints(NamedTuple):
    """A hinted label's cost shrinks by its share, and every other label pays a penalty in proportion."""

    labels: np.ndarray  # (element, N_SLOTS) int32, -1 where there is none; no rows if no element has any
    shares: np.ndarray  # (element, N_SLOTS) float32, which sum to at most 1
    penalties: np.ndarray  # (2, label): what the label pays against a whole share of a label; of background
    background: int  # the label of elements outside every span, or -1


NO_HINTS = Hints(np.empty((0, N_SLOTS), np.int32), np.empty((0, N_SLOTS), np.float32), np.empty((2, 0)), -1)


@step
def share_of(hints: Hints, t: int, label: int) -> float:
    if len(hints.labels) and label >= 0:
        for slot in range(N_SLOTS):
            if hints.labels[t, slot] == label:
                return hints.shares[t, slot]
    return 0.0


@step
def penalty_of(hints: Hints, t: int, label: int) -> float:
    penalty = 0.0
    for slot in range(N_SLOTS if len(hints.labels) else 0):
        hinted = hints.labels[t, slot]
        if hinted >= 0 and hinted != label:
            penalty += hints.shares[t, slot] * hints.penalties[int(hinted == hints.background), label]
    return penalty
