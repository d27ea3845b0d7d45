"""Remembering what has been worked out for each word."""

from collections.abc import Callable
from mmap import ACCESS_COPY, mmap
from threading import Lock

import numpy as np

N_SLOTS = 1 << 16  # Words that share one take turns, so the memory is bounded.


class WordCache:
    """A row of numbers for each 64-bit hash other than 0."""

    def __init__(self, width: int, dtype: type) -> None:
        self._hashes = np.zeros(N_SLOTS, np.uint64)
        self._places = np.zeros(N_SLOTS, np.intp)
        # Only the rows in use take memory. NumPy's own array would take it 2 MB at a time, which stalls.
        pages = mmap(-1, N_SLOTS * width * np.dtype(dtype).itemsize, access=ACCESS_COPY)
        self._rows: np.ndarray = np.frombuffer(pages, dtype).reshape(N_SLOTS, width)
        self._n_rows = 1  # Row 0 is for the slots that have none.
        self._lock = Lock()

    def get(self, hashes: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """compute: the rows for some places in `hashes`. A thread does that for all rather than wait."""
        if not self._lock.acquire(blocking=False):
            return compute(np.arange(len(hashes)))
        try:
            slots = (hashes & np.uint64(N_SLOTS - 1)).astype(np.intp)
            rows = self._rows.take(self._places.take(slots), axis=0)
            [missing] = (self._hashes.take(slots) != hashes).nonzero()
            if len(missing):
                rows[missing] = new = compute(missing)
                self._add(slots[missing], hashes[missing], new)
            return rows
        finally:
            self._lock.release()

    def _add(self, slots: np.ndarray, hashes: np.ndarray, rows: np.ndarray) -> None:
        if len(rows) >= N_SLOTS:
            return
        if self._n_rows + len(rows) > N_SLOTS:
            self._hashes[:] = 0
            self._n_rows = 1
        start = self._n_rows
        self._n_rows += len(rows)
        self._rows[start : self._n_rows] = rows
        self._hashes[slots] = 0  # So that an interruption leaves no hash with another's row.
        self._places[slots] = np.arange(start, self._n_rows)
        self._hashes[slots] = hashes[self._places[slots] - start]
