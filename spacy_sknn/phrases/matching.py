"""Finding known phrases in a text, and weighing what is known of each."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel, step
from ..search.priors import N_SLOTS
from .keys import HASH_SHIFT, LABEL_BITS, MAX_WORDS, Spellings, empty_prefix, extend, key_of
from .table import LABEL_MASK

# What stands behind a match's first label.
BY_CORPUS, BY_LESSON, BY_DENIAL, BY_TERM = range(1, 5)


class Lookup(NamedTuple):
    """A table as kernels see it."""

    keys: np.ndarray
    counts: np.ndarray
    latest: np.ndarray
    bonus: float
    filter: np.ndarray  # See `Table.filter`. It lets through the phrases that are looked for.
    longest: int
    labels: np.ndarray  # (name,) the stage's number for it, or -1 if it is no label
    weights: np.ndarray  # (name,) what one mention weighs
    reasons: np.ndarray  # (name,) such as BY_LESSON, or 0 for a label that it never hints at
    sought: np.ndarray  # (name,) bool: whether phrases with it are looked for


class Tables(NamedTuple):
    lessons: Lookup
    terms: Lookup
    corpus: Lookup


class Words(NamedTuple):
    spellings: Spellings
    words: np.ndarray  # (word,) rows of the spellings
    runs: np.ndarray  # (word,): a phrase lies within one
    lone: np.ndarray  # (spelling,) room for the word where it was first weighed alone, which starts as -1


class Weighing(NamedTuple):
    doubt: float  # the weight that is set aside for labels that a phrase has not shown
    novel: np.ndarray  # (label,) bool: the corpus never has it, so says nothing against it
    spellings: np.ndarray  # (label, 4): its form for a lone word, and the first, inner and last of several
    background: int
    weights: np.ndarray  # (2, label + 1) room to work in: what is taught, and what the corpus has
    reasons: np.ndarray  # likewise


class Matches(NamedTuple):
    labels: np.ndarray  # (word, N_SLOTS) int32, -1 where there is none
    shares: np.ndarray  # (word, N_SLOTS) float32
    reasons: np.ndarray  # (word,) int8, 0 where there is none
    bounds: np.ndarray  # (word, 2) int32: the match that it is in, counted from the word


@step
def _first_row(lookup: Lookup, key: np.uint64) -> int:
    """Where the phrase's rows begin, in any letter case. If it has none, `_is_row` is false there."""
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
def _has(lookup: Lookup, key: np.uint64) -> bool:
    """Whether it has the phrase, with a name that is sought."""
    if not lookup.filter[(key >> HASH_SHIFT) & np.uint64(len(lookup.filter) - 1)]:
        return False
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if lookup.sought[lookup.keys[row] & LABEL_MASK]:
            return True
        row += 1
    return False


@step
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

    The phrase's latest correction counts as several mentions: the more, the more it has to answer.
    """
    bonus = lookup.bonus * np.sqrt(_count(lookup, key, any_case))
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if any_case or _same_case(lookup, row, key):
            name = lookup.keys[row] & LABEL_MASK
            label = lookup.labels[name]
            weights[label] += lookup.weights[name] * (lookup.counts[row] + bonus * lookup.latest[row])
            reasons[label] = max(reasons[label], lookup.reasons[name])
        row += 1


@kernel
def _weigh(tables: Tables, weighing: Weighing, key: np.uint64, t: int, out: Matches) -> None:
    """Give word t the phrase's heaviest labels, each with its share of all the evidence.

    What is known of the same letter case comes first.
    """
    taught = weighing.weights[0]
    counted = weighing.weights[1]
    reasons = weighing.reasons[0]
    corpus_reasons = weighing.reasons[1]
    weighing.weights[:] = 0
    weighing.reasons[:] = 0
    any_case = _count(tables.lessons, key, False) + _count(tables.terms, key, False) == 0
    _gather(tables.lessons, key, any_case, taught, reasons)
    _gather(tables.terms, key, any_case, taught, reasons)
    all_taught = taught.sum()
    _gather(tables.corpus, key, False, counted, corpus_reasons)
    if weighing.background >= 0 and reasons[weighing.background] == BY_TERM:
        taught[:] = 0
        taught[weighing.background] = all_taught

    # The corpus has no say against a term, or against a label that it never uses.
    leader = taught[:-1].argmax()
    doubt = weighing.doubt
    if taught[leader] and (reasons[leader] == BY_TERM or weighing.novel[leader]):
        doubt = 0.0
        if not any_case:
            counted[:] = 0
    total = all_taught + counted.sum() + doubt
    for label in range(len(taught) - 1):
        if corpus_reasons[label]:
            taught[label] += counted[label]
    for slot in range(N_SLOTS):
        label = taught[:-1].argmax()
        if taught[label] == 0:
            break
        out.labels[t, slot] = label
        out.shares[t, slot] = taught[label] / (total - counted[label] * (corpus_reasons[label] == 0))
        if slot == 0:
            out.reasons[t] = max(reasons[label], corpus_reasons[label])
        taught[label] = 0


@step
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


@step
def _repeat(earlier: int, t: int, out: Matches) -> None:
    out.reasons[t] = out.reasons[earlier]
    for slot in range(N_SLOTS):
        out.labels[t, slot] = out.labels[earlier, slot]
        out.shares[t, slot] = out.shares[earlier, slot]


@kernel
def match(tables: Tables, weighing: Weighing, text: Words, taught: bool, out: Matches) -> None:
    """Fill `out` for the leftmost longest phrases among the words that have no match yet.

    taught: look for those of lessons and terms, except inside a longer one of the corpus. Otherwise
    look for the corpus's.
    """
    longest_taught = max(tables.lessons.longest, tables.terms.longest) if taught else 0
    longest = max(longest_taught, tables.corpus.longest)
    covered = 0  # The end of the corpus's longer phrases so far.
    start = 0
    while start < len(text.words):
        prefix = empty_prefix()
        found = np.uint64(0)
        end = start
        for t in range(start, min(start + MAX_WORDS, len(text.words))):
            prefix = extend(prefix, text.spellings, text.words[t])
            if prefix.length > longest or text.runs[t] != text.runs[start] or out.reasons[t]:
                break
            key = key_of(prefix)
            if t == start and text.lone[text.words[t]] >= 0:
                is_found = True
            elif not taught:
                is_found = _has(tables.corpus, key)
            else:
                is_found = _has(tables.lessons, key) or _has(tables.terms, key)
                if not is_found and t > start and _has(tables.corpus, key):
                    covered = max(covered, t + 1)
            if is_found:
                found = key
                end = t + 1
        if end > max(start, covered):
            is_lone = end == start + 1
            earlier = text.lone[text.words[start]] if is_lone else -1
            if earlier >= 0:
                _repeat(earlier, start, out)
            else:
                _weigh(tables, weighing, found, start, out)
                if is_lone:
                    text.lone[text.words[start]] = start
            if out.reasons[start]:
                _spread(weighing, start, end, out)
                start = end - 1
        start += 1
