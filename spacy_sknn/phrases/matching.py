"""Finding taught phrases in a text, and weighing what is known of each."""

from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from ..search.hints import N_SLOTS
from .keys import HASH_SHIFT, LABEL_BITS, MAX_WORDS, Spellings, empty_prefix, extend, key_of
from .table import LABEL_MASK

# What stands behind a match's first label.
BY_LESSON, BY_DENIAL, BY_TERM = range(1, 4)


class Lookup(NamedTuple):
    """A table as kernels see it."""

    keys: np.ndarray
    counts: np.ndarray
    latest: np.ndarray
    filter: np.ndarray
    longest: int
    labels: np.ndarray  # (name,) the stage's number for it, or -1 if it is no label
    weights: np.ndarray  # (name,) what one mention weighs
    reasons: np.ndarray  # (name,) such as BY_LESSON


class Weighing(NamedTuple):
    doubts: np.ndarray  # (label,) the weight that is set aside for labels that the phrase has not shown
    novel: np.ndarray  # (label,) bool: the corpus never has it, so says nothing against it
    spellings: np.ndarray  # (label, 4): its form for a lone word, and the first, inner and last of several
    background: int


class Matches(NamedTuple):
    labels: np.ndarray  # (word, N_SLOTS) int32, -1 where there is none
    shares: np.ndarray  # (word, N_SLOTS) float32
    reasons: np.ndarray  # (word,) int8, 0 where there is none
    bounds: np.ndarray  # (word, 2) int32: the match that it is in, counted from the word


@kernel
def _first_row(lookup: Lookup, key: np.uint64) -> int:
    """Where the phrase's rows begin, in any letter case. If it has none, `_is_row` is false there."""
    phrase = key >> HASH_SHIFT
    low = 0
    high = len(lookup.keys)
    if not lookup.filter[phrase & np.uint64(len(lookup.filter) - 1)]:
        return high
    while low < high:
        middle = (low + high) // 2
        if lookup.keys[middle] >> HASH_SHIFT < phrase:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _is_row(lookup: Lookup, row: int, key: np.uint64) -> bool:
    return row < len(lookup.keys) and lookup.keys[row] >> HASH_SHIFT == key >> HASH_SHIFT


@kernel
def _same_case(lookup: Lookup, row: int, key: np.uint64) -> bool:
    return lookup.keys[row] >> LABEL_BITS == key >> LABEL_BITS


@kernel
def _count(lookup: Lookup, key: np.uint64, any_case: bool) -> int:
    count = 0
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        count += lookup.counts[row] * (any_case or _same_case(lookup, row, key))
        row += 1
    return count


@kernel
def _gather(lookup: Lookup, key: np.uint64, any_case: bool, weights: np.ndarray, reasons: np.ndarray) -> None:
    """Add the phrase's weight for each label. The last place, -1, takes what is no label.

    The latest mention counts for more, the more mentions it has to answer.
    """
    bonus = np.sqrt(_count(lookup, key, any_case))
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if any_case or _same_case(lookup, row, key):
            name = lookup.keys[row] & LABEL_MASK
            label = lookup.labels[name]
            weights[label] += lookup.weights[name] * (lookup.counts[row] + bonus * lookup.latest[row])
            reasons[label] = max(reasons[label], lookup.reasons[name])
        row += 1


@kernel
def _against(corpus: Lookup, key: np.uint64, label: int) -> float:
    """The weight of the corpus's mentions, in the same letter case, that have another label."""
    weight = 0.0
    row = _first_row(corpus, key)
    while _is_row(corpus, row, key):
        name = corpus.keys[row] & LABEL_MASK
        if _same_case(corpus, row, key) and corpus.labels[name] != label:
            weight += corpus.weights[name] * corpus.counts[row]
        row += 1
    return weight


@kernel
def _weigh(
    lessons: Lookup,
    terms: Lookup,
    corpus: Lookup,
    weighing: Weighing,
    key: np.uint64,
    assumed: float,
    weights: np.ndarray,
    reasons: np.ndarray,
    t: int,
    out: Matches,
) -> None:
    """Give word t the phrase's heaviest taught labels, each with its share of all the evidence.

    What was taught in the same letter case comes first. assumed: corpus weight beyond that in its table.
    """
    any_case = _count(lessons, key, False) + _count(terms, key, False) == 0
    weights[:] = 0
    reasons[:] = 0
    _gather(lessons, key, any_case, weights, reasons)
    _gather(terms, key, any_case, weights, reasons)
    total = weights.sum()
    if weighing.background >= 0 and reasons[weighing.background] == BY_TERM:
        weights[:] = 0
        weights[weighing.background] = total
    for slot in range(N_SLOTS):
        label = weights[:-1].argmax()
        if weights[label] == 0:
            break
        rest = 0.0
        if reasons[label] != BY_TERM and not weighing.novel[label]:
            rest = weighing.doubts[label] + _against(corpus, key, label) + assumed
        elif any_case:
            rest = _against(corpus, key, label)
        out.labels[t, slot] = label
        out.shares[t, slot] = weights[label] / (total + rest)
        if slot == 0:
            out.reasons[t] = reasons[label]
        weights[label] = 0


@kernel
def _spread(weighing: Weighing, start: int, end: int, out: Matches) -> None:
    """Copy what the first word has to the others, in the form that each place in a span takes."""
    for t in range(end - 1, start - 1, -1):
        place = 0 if end - start == 1 else 1 if t == start else 3 if t == end - 1 else 2
        out.reasons[t] = out.reasons[start]
        out.bounds[t, 0] = start - t
        out.bounds[t, 1] = end - t
        for slot in range(N_SLOTS):
            if out.labels[start, slot] >= 0:
                out.shares[t, slot] = out.shares[start, slot]
                out.labels[t, slot] = weighing.spellings[out.labels[start, slot], place]


@kernel
def match(
    lessons: Lookup,
    terms: Lookup,
    corpus: Lookup,
    weighing: Weighing,
    spellings: Spellings,
    words: np.ndarray,
    runs: np.ndarray,
    assumed: np.ndarray,
    weights: np.ndarray,
    reasons: np.ndarray,
    out: Matches,
) -> None:
    """Fill `out` for the leftmost longest taught phrases, except those inside a longer one of the corpus.

    assumed: (word,) see `_weigh`. weights, reasons: (label + 1,) room to work in.
    """
    longest_taught = max(lessons.longest, terms.longest)
    longest = max(longest_taught, corpus.longest)
    covered = 0  # The end of the corpus's phrases so far.
    start = 0
    while start < len(words):
        prefix = empty_prefix()
        found = np.uint64(0)
        end = start
        for t in range(start, min(start + MAX_WORDS, len(words))):
            prefix = extend(prefix, spellings, words[t])
            if prefix.length > longest or runs[t] != runs[start]:
                break
            key = key_of(prefix)
            if prefix.length <= longest_taught and (
                _is_row(lessons, _first_row(lessons, key), key) or _is_row(terms, _first_row(terms, key), key)
            ):
                found = key
                end = t + 1
            elif t > start and _is_row(corpus, _first_row(corpus, key), key):
                covered = max(covered, t + 1)
        if end > max(start, covered) and out.reasons[start] == 0:
            extra = assumed[start] if end == start + 1 else 0.0
            _weigh(lessons, terms, corpus, weighing, found, extra, weights, reasons, start, out)
            if out.reasons[start]:
                _spread(weighing, start, end, out)
                start = end - 1
        start += 1
