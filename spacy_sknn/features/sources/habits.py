"""Word statistics for the source `spacing`: how often each word shows each of three habits in a corpus.

The habits are to start a sentence, to end a phrase, and to have a capital inside a sentence. They tell where
a sentence ends without a full stop, as headings do. A word's own embedding would need many such ends to
learn the same.
"""

from typing import NamedTuple

import numpy as np

OPENS, CLOSES, CAPITAL = range(3)
_SHARES = np.array([0.02, 0.08, 0.25, 0.6])  # A habit's grades are parted by these,
_MANY = 3  # and by whether the word has had this many chances to show it.
_PRIOR = np.array([0.15, 0.5])  # Added to its counts.


class Habits(NamedTuple):
    """The counts of each word's habits."""

    keys: np.ndarray  # (key,) sorted string ids
    counts: np.ndarray  # (key, habit, 2) int32: how often it showed the habit, and how often it could have
    digests: np.ndarray  # those of the texts that were counted

    @classmethod
    def create(cls, keys: np.ndarray, seen: np.ndarray, digests: np.ndarray) -> "Habits":
        """Count the habits. keys: (word, habit). seen: (word, habit, 2) bool, added to `counts`."""
        distinct, rows = np.unique(keys, return_inverse=True)
        counts = np.zeros((len(distinct), *seen.shape[1:]), np.int32)
        np.add.at(counts, (rows.reshape(keys.shape), np.arange(keys.shape[1])), seen)
        return cls(distinct, counts, np.unique(digests))

    def counts_of(self, keys: np.ndarray) -> np.ndarray:
        """Return (word, habit, 2) counts for keys of shape (word, habit), with zeros for an unknown key."""
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.asarray(self.counts[rows, np.arange(keys.shape[1])] * (self.keys[rows] == keys)[..., None])


def grades(counts: np.ndarray) -> np.ndarray:
    """Bucket the counts by their smoothed share, as (word, habit) small numbers. 0 means nothing is known."""
    shown, chances = np.moveaxis(counts + _PRIOR, -1, 0)
    levels = 1 + _SHARES.searchsorted(shown / chances) + (len(_SHARES) + 1) * (counts[..., 1] >= _MANY)
    return np.where(counts[..., 1] > 0, levels, 0)
