"""What is known of an element apart from its vector: labels that it is likely to have, and how likely."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import step

N_SLOTS = 2  # Enough for a name that is known both ways.


class Priors(NamedTuple):
    """A hinted label's cost shrinks by its share, and every other label pays a penalty in proportion."""

    labels: np.ndarray  # (element, N_SLOTS) int32, -1 where there is none; no rows if no element has any
    weights: np.ndarray  # (element, N_SLOTS) float32, which sum to at most 1
    penalties: np.ndarray  # (2, label): what the label pays against a whole share of a label; of background
    background: int  # the label of elements outside every span, or -1


NO_PRIORS = Priors(np.empty((0, N_SLOTS), np.int32), np.empty((0, N_SLOTS), np.float32), np.empty((2, 0)), -1)


@step
def weight_of(priors: Priors, t: int, label: int) -> float:
    if len(priors.labels) and label >= 0:
        for slot in range(N_SLOTS):
            if priors.labels[t, slot] == label:
                return priors.weights[t, slot]
    return 0.0


@step
def penalty_of(priors: Priors, t: int, label: int) -> float:
    penalty = 0.0
    for slot in range(N_SLOTS if len(priors.labels) else 0):
        favoured = priors.labels[t, slot]
        if favoured >= 0 and favoured != label:
            penalty += priors.weights[t, slot] * priors.penalties[int(favoured == priors.background), label]
    return penalty
