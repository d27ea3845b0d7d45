"""A bounded cache of a row of numbers for each word, which threads can share."""

from collections.abc import Callable
from mmap import ACCESS_COPY, mmap
from typing import NamedTuple

import numpy as np

from .jit.compile import kernel

N_SLOTS = 1 << 16  # Words that share one evict each other, so the memory is bounded.


class Table(NamedTuple):
    """The arrays of a cache. Rows are added in order, so only those in use take memory."""

    places: np.ndarray  # (slot,) its row, or 0 if it has none
    keys: np.ndarray  # (row,) its word's hash. Row 0 has no word, and counts the rows in use instead.
    rows: np.ndarray

    @classmethod
    def create(cls, size: int, width: int, dtype: np.dtype) -> "Table":
        # NumPy's own array would take its memory 2 MB at a time, which stalls.
        pages = mmap(-1, size * width * dtype.itemsize, access=ACCESS_COPY)
        rows = np.frombuffer(pages, dtype).reshape(size, width)
        return cls(np.zeros(size, np.int32), np.zeros(size, np.uint64), rows)


class WordCache:
    """A direct-mapped cache of rows, keyed by 64-bit hashes.

    A thread borrows a table for each call, so none waits for another. There are as many tables as there have
    been calls at once.
    """

    def __init__(self, width: int, dtype: type) -> None:
        self._width = width
        self._dtype = np.dtype(dtype)
        self._free: list[Table] = []

    def borrow(self, n_words: int) -> Table:
        """Return a table with room for so many words. Give it back only once its new rows are filled."""
        if n_words >= N_SLOTS:
            return Table.create(1 << n_words.bit_length(), self._width, self._dtype)
        try:
            return self._free.pop()
        except IndexError:
            return Table.create(N_SLOTS, self._width, self._dtype)

    def give_back(self, table: Table) -> None:
        """Keep a borrowed table for later calls, unless it was made larger than the limit."""
        if len(table.keys) == N_SLOTS:
            self._free.append(table)

    def get(
        self, hashes: np.ndarray, compute: Callable[[np.ndarray], np.ndarray], n_spare: int = 0
    ) -> np.ndarray:
        """Return a row for each hash. `compute` makes the rows that are not cached, from their indices.

        n_spare: the number of rows of zeros to put after those.
        """
        places, keys, rows = table = self.borrow(len(hashes))
        found = np.zeros(len(hashes) + n_spare, np.int64)
        missing = np.empty(len(hashes), np.int64)
        first, n_missing = claim(places, keys, hashes, found, missing)
        if n_missing:
            rows[first : first + n_missing] = compute(missing[:n_missing])[:n_missing]
        result = rows.take(found, 0)
        self.give_back(table)
        return result


@kernel
def claim(
    places: np.ndarray, keys: np.ndarray, hashes: np.ndarray, out: np.ndarray, missing: np.ndarray
) -> tuple[int, int]:
    """Fill `out[word]` with its row of a table, and return the first of the new rows and their number.

    missing: filled with the words that got those, in order. A table that may lack room is emptied first.
    """
    if np.int64(keys[0]) + len(hashes) >= len(keys):
        places[:] = 0
        keys[0] = 0
    first = np.int64(keys[0]) + 1
    n_missing = 0
    for word, key in enumerate(hashes):
        slot = key & np.uint64(len(places) - 1)
        if not places[slot] or keys[places[slot]] != key:
            places[slot] = first + n_missing
            keys[first + n_missing] = key
            missing[n_missing] = word
            n_missing += 1
        out[word] = places[slot]
    keys[0] += np.uint64(n_missing)
    return int(first), n_missing
