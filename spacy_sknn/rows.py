"""Selecting the same rows of parallel arrays."""

import numpy as np


def select_rows(array: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Return `array[rows]`. For a matrix, `take` and `compress` are several times as fast as indexing."""
    if isinstance(rows, slice):
        return array[rows]
    if rows.dtype != bool:
        return array.take(rows, 0)
    if len(rows) != len(array):
        raise IndexError(f"the mask has {len(rows)} rows, and the array has {len(array)}.")
    return array.compress(rows, 0)
