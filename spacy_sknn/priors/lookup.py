"""Looking a phrase up in one table of counts, inside a kernel."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel, step
from ..phrases.keys import CASE_MASK, HASH_SHIFT, LABEL_BITS
from ..phrases.table import LABEL_MASK
from .sieve import may_have

# The rows that count for a phrase: those in its letter case, those whose capitals it has, or all.
SAME_CASE, WITH_CAPITALS, ANY_CASE = range(3)


class Lookup(NamedTuple):
    """A table as kernels see it."""

    keys: np.ndarray
    counts: np.ndarray
    latest: np.ndarray
    filter: np.ndarray  # See `Table.filter`. It lets through the phrases that are looked for.
    longest: int
    labels: np.ndarray  # (name,) the stage's number for it, or -1 if it is no label
    weights: np.ndarray  # (name,) what one mention weighs
    reasons: np.ndarray  # (name,) such as BY_LESSON, or 0 for a label that it never gives a prior
    sought: np.ndarray  # (name,) bool: whether phrases with it are looked for
    guarded: np.ndarray  # (name,) the least kind of letter case in which a short phrase needs its capitals
    bonus: float  # What the rows that are marked `latest` gain.
    has_exact_keys: bool


@step
def _first_row(lookup: Lookup, key: np.uint64) -> int:
    """Return where the phrase's rows begin, in any letter case. If it has none, `_is_row` is false there."""
    phrase = key >> HASH_SHIFT
    low = 0
    high = len(lookup.keys)
    while low < high:
        middle = (low + high) // 2
        if lookup.keys[middle] >> HASH_SHIFT < phrase:
            low = middle + 1
        else:
            high = middle
    return low


@step
def _is_row(lookup: Lookup, row: int, key: np.uint64) -> bool:
    return row < len(lookup.keys) and lookup.keys[row] >> HASH_SHIFT == key >> HASH_SHIFT


@step
def has_phrase(lookup: Lookup, key: np.uint64, cases: int | np.int64) -> bool:
    """Return whether the table has the phrase, with a name that is sought."""
    if not lookup.longest or not may_have(lookup.filter, key):
        return False
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if lookup.sought[lookup.keys[row] & LABEL_MASK] and _counts(lookup, row, key, cases):
            return True
        row += 1
    return False


@step
def _counts(lookup: Lookup, row: int, key: np.uint64, cases: int | np.int64) -> bool:
    """Return whether one of a phrase's rows counts, given their letter case."""
    own = (lookup.keys[row] & CASE_MASK) >> LABEL_BITS
    given = (key & CASE_MASK) >> LABEL_BITS
    if cases == WITH_CAPITALS:
        return own <= given or own < lookup.guarded[lookup.keys[row] & LABEL_MASK]
    return cases == ANY_CASE or own == given


@kernel
def count_mentions(lookup: Lookup, key: np.uint64, cases: int | np.int64) -> int:
    """Return the phrase's number of mentions."""
    count = 0
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        count += lookup.counts[row] * _counts(lookup, row, key, cases)
        row += 1
    return count


@kernel
def add_weights(
    lookup: Lookup, key: np.uint64, cases: int | np.int64, weights: np.ndarray, reasons: np.ndarray
) -> None:
    """Add the phrase's weight for each label. The last place, -1, takes what is no label.

    The phrase's latest correction counts as several mentions: the more, the more it has to answer.
    """
    bonus = lookup.bonus * np.sqrt(count_mentions(lookup, key, cases))
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if _counts(lookup, row, key, cases):
            name = lookup.keys[row] & LABEL_MASK
            label = lookup.labels[name]
            weights[label] += lookup.weights[name] * (lookup.counts[row] + bonus * lookup.latest[row])
            reasons[label] = max(reasons[label], lookup.reasons[name])
        row += 1
