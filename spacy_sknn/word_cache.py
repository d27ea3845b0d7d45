"""A bounded cache of a row of numbers for each word, which threads can share."""

from collections.abc import Callable
from mmap import ACCESS_COPY, mmap
from typing import NamedTuple

import numpy as np

from .jit.compile import kernel

N_SLOTS = 1 << 16  # Words that share one evict each other, so the memory is bounded.


class _Table(NamedTuple):
    """The arrays of a cache. Rows are added in order, so only those in use take memory."""

    places: np.ndarray  # (slot,) its row, or 0 if it has none
    keys: np.ndarray  # (row,) its word's hash. Row 0 has no word, and counts the rows in use instead.
    rows: np.ndarray

    @classmethod
    def create(cls, width: int, dtype: np.dtype) -> "_Table":
        # NumPy's own array would take its memory 2 MB at a time, which stalls.
        pages = mmap(-1, N_SLOTS * width * dtype.itemsize, access=ACCESS_COPY)
        rows = np.frombuffer(pages, dtype).reshape(N_SLOTS, width)
        return cls(np.zeros(N_SLOTS, np.int32), np.zeros(N_SLOTS, np.uint64), rows)


class WordCache:
    """A direct-mapped cache of rows, keyed by 64-bit hashes.

    A thread borrows a table for each call, so none waits for another. There are as many tables as there have
    been calls at once.
    """

    def __init__(self, width: int, dtype: type) -> None:
        self._width = width
        self._dtype = np.dtype(dtype)
        self._free: list[_Table] = []

    def get(
        self, hashes: np.ndarray, compute: Callable[[np.ndarray], np.ndarray], n_spare: int = 0
    ) -> np.ndarray:
        """Return a row for each hash. `compute` makes the rows that are not cached, from their indices.

        n_spare: the number of rows to leave empty after those.
        """
        try:
            table = self._free.pop()
        except IndexError:
            table = _Table.create(self._width, self._dtype)
        rows = np.empty((len(hashes) + n_spare, self._width), self._dtype)
        missing = np.empty(len(hashes), np.int64)
        if n_missing := _find(*table, hashes, missing, rows):
            missing = missing[:n_missing]
            _add(*table, hashes, missing, np.ascontiguousarray(compute(missing), self._dtype), rows)
        self._free.append(table)
        return rows


@kernel
def _find(
    places: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    hashes: np.ndarray,
    missing: np.ndarray,
    out: np.ndarray,
) -> int:
    """Copy the cached rows to `out`, list the other words in `missing`, and return their number."""
    n_missing = 0
    for word, key in enumerate(hashes):
        row = places[key & np.uint64(len(places) - 1)]
        if row and keys[row] == key:
            for column in range(out.shape[1]):
                out[word, column] = rows[row, column]
        else:
            missing[n_missing] = word
            n_missing += 1
    return n_missing


@kernel
def _add(
    places: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    hashes: np.ndarray,
    missing: np.ndarray,
    new: np.ndarray,
    out: np.ndarray,
) -> None:
    """Copy the missing words' new rows to `out` and to the table, which is emptied whenever it is full."""
    for i, word in enumerate(missing):
        row = np.int64(keys[0]) + 1
        if row == len(keys):
            places[:] = 0
            row = np.int64(1)
        keys[0] = row
        keys[row] = hashes[word]
        places[hashes[word] & np.uint64(len(places) - 1)] = row
        for column in range(out.shape[1]):
            out[word, column] = rows[row, column] = new[i, column]
