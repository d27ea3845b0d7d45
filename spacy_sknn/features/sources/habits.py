"""What each word tends to do in a corpus: start a sentence, end a phrase, or have a capital elsewhere.

These tell where a sentence ends without a full stop, as headings do. A word's own embedding would need
many such ends to learn the same.
"""

from typing import NamedTuple

import numpy as np

OPENS, CLOSES, CAPITAL = range(3)
_SHARES = np.array([0.02, 0.08, 0.25, 0.6])  # A habit's grades are parted by these,
_MANY = 3  # and by whether the word has had this many chances to show it.
_PRIOR = np.array([0.15, 0.5])  # Added to its counts.


class Habits(NamedTuple):
    keys: np.ndarray  # (key,) sorted string ids
    counts: np.ndarray  # (key, habit, 2) int32: how often it showed the habit, and how often it could have
    digests: np.ndarray  # those of the texts that were counted

    @classmethod
    def create(cls, keys: np.ndarray, seen: np.ndarray, digests: np.ndarray) -> "Habits":
        """keys: (word, habit). seen: (word, habit, 2) bool, what each adds to the counts."""
        distinct, rows = np.unique(keys, return_inverse=True)
        counts = np.zeros((len(distinct), *seen.shape[1:]), np.int32)
        np.add.at(counts, (rows.reshape(keys.shape), np.arange(keys.shape[1])), seen)
        return cls(distinct, counts, np.unique(digests))

    def counts_of(self, keys: np.ndarray) -> np.ndarray:
        """(word, habit, 2), from keys of shape (word, habit)."""
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.asarray(self.counts[rows, np.arange(keys.shape[1])] * (self.keys[rows] == keys)[..., None])


def grades(counts: np.ndarray) -> np.ndarray:
    """(word, habit) small numbers, which are 0 where nothing is known."""
    shown, chances = np.moveaxis(counts + _PRIOR, -1, 0)
    levels = 1 + _SHARES.searchsorted(shown / chances) + (len(_SHARES) + 1) * (counts[..., 1] >= _MANY)
    return np.where(counts[..., 1] > 0, levels, 0)
