"""Label priors: the labels that an element is likely to have, apart from its vector, with their weights."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import step

N_SLOTS = 2  # Labels with a prior, for each element. Two are enough for an ambiguous name.


class Priors(NamedTuple):
    """The label priors of a batch of elements.

    A prior of weight w multiplies its label's cost by 1 - w, and adds w times a penalty to every other label.
    """

    labels: np.ndarray  # (element, N_SLOTS) int32, -1 where there is none; no rows if no element has any
    weights: np.ndarray  # (element, N_SLOTS) float32, each at most 1
    penalties: np.ndarray  # (2, label): against a prior of weight 1 for another label (0), or background (1)
    background: int  # the label of elements outside every span, or -1


NO_PRIORS = Priors(np.empty((0, N_SLOTS), np.int32), np.empty((0, N_SLOTS), np.float32), np.empty((2, 0)), -1)


@step
def weight_of(priors: Priors, t: int, label: int) -> float:
    """Return the prior weight of the label at element t, or 0 if it has none."""
    if len(priors.labels) and label >= 0:
        for slot in range(N_SLOTS):
            if priors.labels[t, slot] == label:
                return priors.weights[t, slot]
    return 0.0


@step
def penalty_of(priors: Priors, t: int, label: int) -> float:
    """Return the cost that the other labels' priors at element t add to this label."""
    penalty = 0.0
    for slot in range(N_SLOTS if len(priors.labels) else 0):
        favoured = priors.labels[t, slot]
        if favoured >= 0 and favoured != label:
            penalty += priors.weights[t, slot] * priors.penalties[int(favoured == priors.background), label]
    return penalty
