"""Word vectors that were learned from the user's raw text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..hashing import look_up, make_table
from .lexical import lower_case_keys

LEVELS = 127  # Values from -1 to 1 are kept as int8 multiples of one over this.
# A word seen n times is hidden in training with chance RARITY / (RARITY + n): new text has words like it
# that the raw text lacks.
RARITY = 1.5


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A table of quantised vectors, keyed by the lower-case word."""

    keys: np.ndarray  # (word,) uint32, sorted: see `lower_case_keys`
    vectors: np.ndarray  # (word + 1, width) int8; row 0 is zero, for any other word
    counts: np.ndarray  # (word + 1,) int32

    @cached_property
    def _table(self) -> np.ndarray:
        return make_table(self.keys)

    def rows(self, atoms: np.ndarray) -> np.ndarray:
        """Return (word,) each word's row, or 0. atoms: (word, atom), from `lexical.spell`."""
        rows = lower_case_keys(atoms)
        look_up(self._table, rows)
        return rows

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows' vectors as float32."""
        return np.multiply(self.vectors[rows], 1 / LEVELS, dtype=np.float32)

    def absence(self, rows: np.ndarray) -> np.ndarray:
        """Return the chance that each row is dropped in training."""
        return RARITY / (RARITY + self.counts[rows])

    def is_sound(self) -> bool:
        """Return whether arrays that were loaded have the right types and shapes."""
        return (
            (self.keys.dtype, self.vectors.dtype, self.counts.dtype) == (np.uint32, np.int8, np.int32)
            and (self.keys.ndim, self.vectors.ndim, self.counts.ndim) == (1, 2, 1)
            and len(self.keys) + 1 == len(self.vectors) == len(self.counts)
            and self.vectors.shape[1] > 0
            and bool((self.counts >= 0).all())
        )
