"""The label prior: up to two likely labels for each word, each with a weight from 0 to 1.

The search shrinks a likely label's cost by its weight, and makes other labels pay a small penalty.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..features.inputs import Inputs
from ..jit.compile import step
from ..search.priors import N_SLOTS

# The reasons for a prior, in rising order of precedence. 0 stands for no prior.
BY_MODEL, BY_CORPUS, BY_DOCUMENT, BY_LESSON, BY_DENIAL, BY_TERM, BY_DEFINITION = range(1, 8)


@step
def smoothed(count: float, total: float, alpha: float) -> float:
    """Return a label's weight by additive smoothing: `alpha` is set aside for labels not yet seen."""
    return count / (total + alpha)


class Slots(NamedTuple):
    """Each word's likely labels, as kernels see them."""

    labels: np.ndarray  # (word, N_SLOTS) int32, the likeliest first; -1 where there is none
    weights: np.ndarray  # (word, N_SLOTS) float32, each at most 1
    reasons: np.ndarray  # (word,) int8, such as BY_LESSON
    bounds: np.ndarray  # (word, 2) int32: the phrase that it is in, counted from the word; or zeros

    @classmethod
    def empty(cls, n_words: int) -> "Slots":
        """Return slots in which no word has a prior."""
        labels = np.empty((n_words, N_SLOTS), np.int32)
        labels.fill(-1)
        return cls(
            labels,
            np.zeros((n_words, N_SLOTS), np.float32),
            np.zeros(n_words, np.int8),
            np.zeros((n_words, 2), np.int32),
        )

    @classmethod
    def of_words(cls, labels: np.ndarray, weights: np.ndarray) -> "Slots":
        """Return the slots of a dictionary or a parser, which knows of no phrases."""
        reasons = (labels[:, 0] >= 0) * np.int8(BY_MODEL)
        return cls(labels, weights, reasons, np.zeros((len(labels), 2), np.int32))

    def select(self, words: np.ndarray) -> "Slots":
        """Return the slots of some of the words."""
        return Slots._make(array[words] for array in self)


class Allowed(NamedTuple):
    """Which labels each word can have. An edit that does not fit a word's spelling is not allowed."""

    rows: np.ndarray  # (word,) int32: a row of `labels`
    labels: np.ndarray  # (row, label) bool


@dataclass(frozen=True)
class LabelPriors:
    """What is known of the labels of some words, apart from their vectors."""

    slots: Slots
    allowed: Allowed | None = None
    listed: Mapping[int, str] = field(default_factory=dict)  # by word: the rare edit behind a pooled label
    drafts: np.ndarray | None = None  # (draft, word): the offset of its head in each draft parse


class Prior(Protocol):
    """A source of label priors. A scheme names its own in `Scheme.priors`."""

    def __call__(self, inputs: Inputs, breaks: np.ndarray, written: Mapping[int, str]) -> LabelPriors | None:
        """Return the priors for some words, or None if it has none. breaks, written: as in `Tokens`."""


def merge(first: LabelPriors | None, second: LabelPriors | None) -> LabelPriors | None:
    """Combine two sources. Each word takes the prior whose reason has precedence."""
    if first is None or second is None:
        return first or second
    words = np.flatnonzero(second.slots.reasons > first.slots.reasons)
    slots = Slots._make(array.copy() for array in first.slots)
    for merged, other in zip(slots, second.slots, strict=True):
        merged[words] = other[words]
    return replace(first if first.allowed else second, slots=slots)
