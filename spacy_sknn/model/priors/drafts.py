"""The parser's draft trees: as hints to its search, and as evidence of how sure each arc is."""

from collections.abc import Sequence

import numpy as np

from ...targets import hexatags
from ...transition_parser.labels import encode

_LEAST = 0.005  # Chances count as no nearer than this to 0 or 1.
_STEPS = 1000  # Logarithms are summed as whole numbers of these, so that the batch cannot change a sum.


def offsets_of(labels: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(word,) int32: the offset of its head. A word without a label is its own."""
    heads = hexatags.decode(np.array([*names, None], object)[labels].tolist())
    return (np.array(heads) - np.arange(len(heads))).astype(np.int32)


def hints_of(drafts: np.ndarray, numbers: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and shares, as in `Hints`. numbers: the stage's for each of `hexatags.LABELS`."""
    labels = np.stack([numbers[encode(draft)] for draft in drafts], axis=1)
    agree = labels[:, :1] == labels[:, 1:]
    labels[agree.ravel(), 1] = -1
    return labels, np.where(agree, [shares.sum(), 0], shares).astype(np.float32)


def attachment_features(offsets: np.ndarray, drafts: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """(word, 6): 1, and what speaks for its head. sureness: (word,) the chance that its label is right.

    An arc follows from the labels of all the words that it spans.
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
