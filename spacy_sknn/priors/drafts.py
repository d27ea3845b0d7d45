"""The parser's draft trees: as priors for its search, and as evidence for the confidence of each arc."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..features.inputs import Inputs
from ..targets import hexatags
from ..transition_parser.drafter import Drafter
from ..transition_parser.labels import encode
from .base import LabelPriors, Slots

_LEAST = 0.005  # Chances count as no nearer than this to 0 or 1.
_STEPS = 1000  # Logarithms are summed as whole numbers of these, so that the batch cannot change a sum.


def offsets_of(labels: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Return (word,) int32, the offset of each word's head. A word without a label is its own head."""
    heads = hexatags.decode(np.array([*names, None], object)[labels].tolist())
    return (np.array(heads) - np.arange(len(heads))).astype(np.int32)


class DraftPrior:
    """The prior of two draft parses. Where they agree on a word's label, their weights add up."""

    def __init__(self, drafter: Drafter, names: Sequence[str]) -> None:
        self._drafter = drafter
        self._numbers = np.array(list(map(names.index, hexatags.LABELS)), np.int32)

    def __call__(self, inputs: Inputs, breaks: np.ndarray, written: Mapping[int, str]) -> LabelPriors:
        drafts = self._drafter(inputs, breaks)
        labels = np.stack([self._numbers[encode(draft)] for draft in drafts], axis=1)
        agree = labels[:, :1] == labels[:, 1:]
        labels[agree.ravel(), 1] = -1
        each = self._drafter.shares
        weights = np.where(agree, [each.sum(), 0], each).astype(np.float32)
        return LabelPriors(Slots.of_words(labels, weights), drafts=drafts)


def attachment_features(offsets: np.ndarray, drafts: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Return (word, 6): 1, and what speaks for the word's head.

    An arc follows from the labels of all the words that it spans.
    confidence: (word,) the chance that its label is right.
    """
    words = np.arange(len(offsets))
    heads = words + offsets
    chances = np.clip(confidence.astype(float), _LEAST, 1 - _LEAST)
    sums = np.append(0, np.cumsum(np.rint(_STEPS * np.log(chances))))
    spanned = (sums[np.maximum(words, heads) + 1] - sums[np.minimum(words, heads)]) / _STEPS
    own = np.log(chances / (1 - chances))
    agree = drafts == offsets
    columns = [np.ones(len(words)), own / 2, *agree, np.exp(spanned), own[heads] / 2]
    return np.stack(columns, axis=1).astype(np.float32)
