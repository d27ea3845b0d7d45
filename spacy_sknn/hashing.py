"""Hashing of features to keys, and the hash table from keys to embedding rows."""

import numpy as np

from .jit.compile import inlined, kernel, step
from .jit.simd import prefetch

ODD = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio: multiplying spreads bits upwards.
_SHIFT = np.uint64(29)  # Folds the high bits back down.
_PREFETCH = 24  # A slot is prefetched this many keys ahead.


@step
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """Combine a hash with one more value."""
    mixed = (np.uint64(state) ^ np.uint64(value)) * ODD + ODD
    return mixed ^ (mixed >> _SHIFT)


@step
def to_key(state: np.uint64) -> np.uint32:
    """Reduce a hash to a 32-bit key. It is never 0, which means no feature."""
    return np.uint32(mix(state, 1) >> np.uint64(32)) | np.uint32(1)


@step
def _slot(table: np.ndarray, key: np.uint32) -> np.int64:
    """Return the slot that holds the key, or else the free slot where it belongs."""
    slot = np.int64(key >> 1) & (len(table) - 1)
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def wide_slot(keys: np.ndarray, key: np.uint64) -> np.int64:
    """Return a key's slot in an open-addressed array of 64-bit keys, or else a free slot, which holds 0."""
    slot = np.int64(key >> np.uint64(1)) & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@inlined
def look_up(table: np.ndarray, keys: np.ndarray) -> None:
    """Replace each key with its embedding row, in place.

    An unknown key gets row 0, whose embedding is zero. An empty table leaves the keys as they are.
    """
    for i in range(len(keys) if len(table) else 0):
        prefetch(table, np.int64(keys[min(i + _PREFETCH, len(keys) - 1)] >> 1) & (len(table) - 1), 0)
        keys[i] = table[_slot(table, keys[i]), 1]


@kernel
def _fill(keys: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(keys)):
        slot = _slot(table, keys[i])
        table[slot, 0] = keys[i]
        table[slot, 1] = i + 1 if keys[i] else 0


def make_table(keys: np.ndarray) -> np.ndarray:
    """Build an open-addressed table, at most half full, in which `keys[i]` has row `i + 1`."""
    table = np.zeros((2 << len(keys).bit_length(), 2), np.uint32)
    _fill(keys, table)
    return table


@kernel
def _number(values: np.ndarray, slots: np.ndarray, distinct: np.ndarray, out: np.ndarray) -> int:
    """Fill `distinct` and `out` as `number_values` returns them, and return the number of distinct values."""
    n = 0
    for i, value in enumerate(values):
        slot = np.int64(mix(value, 0) >> np.uint64(1)) & (len(slots) - 1)
        while slots[slot] and distinct[slots[slot] - 1] != value:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            distinct[n] = value
            slots[slot] = n + 1
            n += 1
        out[i] = slots[slot] - 1
    return n


def number_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct hashes in order of appearance, and each value's index among them.

    `np.unique` is slow on an array as short as a sentence.
    """
    distinct = np.empty(len(values), np.uint64)
    indices = np.empty(len(values), np.int32)
    slots = np.zeros(2 << len(values).bit_length(), np.int32)
    n_distinct = _number(values, slots, distinct, indices)
    return distinct[:n_distinct], indices
