"""A bounded cache of a row of numbers for each word, which threads can share."""

from collections.abc import Callable
from mmap import ACCESS_COPY, mmap
from threading import Lock
from typing import NamedTuple

import numpy as np

N_SLOTS = 1 << 16  # Words that share one evict each other, so the memory is bounded.


class _Table(NamedTuple):
    """The cache's arrays.

    A row is complete before any slot names it, and then never changes, so readers need no lock.
    """

    places: np.ndarray  # (slot,) its row. Row 0 is for the slots that have none.
    hashes: np.ndarray  # (row,)
    rows: np.ndarray

    @classmethod
    def create(cls, width: int, dtype: np.dtype) -> "_Table":
        # Only the rows in use take memory. NumPy's own array would take it 2 MB at a time, which stalls.
        pages = mmap(-1, N_SLOTS * width * dtype.itemsize, access=ACCESS_COPY)
        rows = np.frombuffer(pages, dtype).reshape(N_SLOTS, width)
        return cls(np.zeros(N_SLOTS, np.int32), np.zeros(N_SLOTS, np.uint64), rows)


class WordCache:
    """A direct-mapped cache of rows, keyed by 64-bit hashes other than 0."""

    def __init__(self, width: int, dtype: type) -> None:
        self._table = _Table.create(width, np.dtype(dtype))
        self._n_rows = 1
        self._lock = Lock()

    def get(self, hashes: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a row for each hash. `compute` makes the rows that are not cached, from their indices."""
        table = self._table
        slots = (hashes & np.uint64(N_SLOTS - 1)).astype(np.intp)
        places = table.places.take(slots)
        rows = table.rows.take(places, axis=0)
        [missing] = (table.hashes.take(places) != hashes).nonzero()
        if len(missing):
            rows[missing] = new = compute(missing)
            if len(new) < N_SLOTS and self._lock.acquire(blocking=False):  # No thread waits for another.
                try:
                    self._add(slots[missing], hashes[missing], new)
                finally:
                    self._lock.release()
        return rows

    def _add(self, slots: np.ndarray, hashes: np.ndarray, rows: np.ndarray) -> None:
        """Store the rows, starting a new table if this one is full."""
        if self._n_rows + len(rows) > N_SLOTS:
            self._table = _Table.create(rows.shape[1], self._table.rows.dtype)
            self._n_rows = 1
        start = self._n_rows
        self._n_rows += len(rows)
        self._table.rows[start : self._n_rows] = rows
        self._table.hashes[start : self._n_rows] = hashes
        self._table.places[slots] = np.arange(start, self._n_rows)
