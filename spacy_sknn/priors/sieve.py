"""A quick first scan for known phrases, by their hashes alone. Most places in a text start none."""

import numpy as np

from ..jit.compile import step
from ..phrases.keys import HASH_SHIFT, MAX_WORDS, Prefix, empty_prefix, exact_key_of, extend, key_of
from ..phrases.readings import Readings

# A word changes a prefix's hash and capitals by a factor and a term each. These are the columns for that.
_FACTOR, _HASH, _CAPITALS, _LENGTH = range(4)
N_COLUMNS = 4


@step
def may_have(bits: np.ndarray, key: np.uint64) -> np.uint64:
    """Return 1 if a table's filter lets the phrase through, and otherwise 0. See `Table.filter`."""
    place = key >> HASH_SHIFT
    return bits[(place >> np.uint64(6)) & np.uint64(len(bits) - 1)] >> (place & np.uint64(63)) & np.uint64(1)


@step
def _prefix(value: np.uint64, capitals: np.uint64, last_kind: np.int64) -> Prefix:
    return Prefix(value, np.int64(0), last_kind, np.int64(0), np.int64(0), capitals)


@step
def _tabulate(text: Readings, reading: int, out: np.ndarray) -> None:
    """Fill `out[word]` with what it does to a prefix that ends just before it."""
    zero = np.uint64(0)
    last_kind = np.int64(0)
    for t, word in enumerate(text.words[reading]):
        terms = extend(_prefix(zero, zero, last_kind), text.spellings, word, text.joined[reading, t])
        scaled = extend(_prefix(np.uint64(1), zero, last_kind), text.spellings, word, text.joined[reading, t])
        out[t, _FACTOR] = scaled.hash - terms.hash
        out[t, _HASH] = terms.hash
        out[t, _CAPITALS] = terms.capitals
        out[t, _LENGTH] = terms.length
        last_kind = terms.last_kind


@step
def sift(
    filters: tuple[np.ndarray, np.ndarray, np.ndarray],
    has_exact_keys: bool,
    longest: int,
    text: Readings,
    steps: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[reading, word]` with the size of the longest phrase from it that a filter lets through.

    filters: the first may have exact keys. longest: in characters. steps: a (word, N_COLUMNS) uint64 buffer.
    """
    first, second, third = filters
    for reading in range(len(out)):
        _tabulate(text, reading, steps)
        for start in range(len(steps)):
            alone = extend(empty_prefix(), text.spellings, text.words[reading, start], False)
            prefix = _prefix(alone.hash, alone.capitals, np.int64(0))
            length = np.uint64(alone.length)
            most = min(MAX_WORDS, len(steps) - start) * (text.changes[reading, start] < start + MAX_WORDS)
            out[reading, start] = 0
            for size in range(1, most + 1):
                key = key_of(prefix)
                passes = may_have(first, key) | may_have(second, key) | may_have(third, key)
                if passes or (has_exact_keys and may_have(first, exact_key_of(prefix))):
                    out[reading, start] = size
                t = np.uint64(start + min(size, most - 1))
                length += steps[t, _LENGTH]
                if length > np.uint64(longest):
                    break
                value = prefix.hash * steps[t, _FACTOR] + steps[t, _HASH]
                prefix = _prefix(
                    value, prefix.capitals * steps[t, _FACTOR] + steps[t, _CAPITALS], np.int64(0)
                )
