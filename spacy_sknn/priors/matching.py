"""Finding known phrases in a text, and weighing what is known of each."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel, step
from ..phrases.keys import HASH_SHIFT, LABEL_BITS, MAX_WORDS, Spellings, empty_prefix, extend, key_of
from ..phrases.table import LABEL_MASK
from ..search.priors import N_SLOTS
from ..tuning import CORRECTION_BONUS
from .base import BY_TERM, Slots, smoothed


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


class Tables(NamedTuple):
    """The three sources of phrase counts."""

    lessons: Lookup
    terms: Lookup
    corpus: Lookup


class Words(NamedTuple):
    """The text in which phrases are looked for."""

    spellings: Spellings
    words: np.ndarray  # (word,) rows of the spellings
    joined: np.ndarray  # (word,) bool: no whitespace comes before it
    runs: np.ndarray  # (word,): a phrase lies within one
    lone: np.ndarray  # (spelling,) room for the word where it was first weighed alone, which starts as -1


class Weighing(NamedTuple):
    """What turns a phrase's counts into weights."""

    smoothing: float  # the weight that is set aside for labels that a phrase has not shown
    novel: np.ndarray  # (label,) bool: the corpus never has it, so says nothing against it
    forms: np.ndarray  # (label, 4): its form for a lone word, and the first, inner and last of several
    background: int
    weights: np.ndarray  # (2, label + 1) room to work in: what is taught, and what the corpus has
    reasons: np.ndarray  # likewise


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
def _has(lookup: Lookup, key: np.uint64) -> bool:
    """Return whether the table has the phrase, with a name that is sought."""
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
    """Return the phrase's number of mentions."""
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
    bonus = CORRECTION_BONUS * np.sqrt(_count(lookup, key, any_case))
    row = _first_row(lookup, key)
    while _is_row(lookup, row, key):
        if any_case or _same_case(lookup, row, key):
            name = lookup.keys[row] & LABEL_MASK
            label = lookup.labels[name]
            weights[label] += lookup.weights[name] * (lookup.counts[row] + bonus * lookup.latest[row])
            reasons[label] = max(reasons[label], lookup.reasons[name])
        row += 1


@kernel
def _weigh(tables: Tables, weighing: Weighing, key: np.uint64, t: int, out: Slots) -> None:
    """Give word t the phrase's heaviest labels, each with its weight.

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
    smoothing = weighing.smoothing
    if taught[leader] and (reasons[leader] == BY_TERM or weighing.novel[leader]):
        smoothing = 0.0
        if not any_case:
            counted[:] = 0
    total = all_taught + counted.sum()
    for label in range(len(taught) - 1):
        if corpus_reasons[label]:
            taught[label] += counted[label]
    for slot in range(N_SLOTS):
        label = taught[:-1].argmax()
        if taught[label] == 0:
            break
        out.labels[t, slot] = label
        against = total - counted[label] * (corpus_reasons[label] == 0)
        out.weights[t, slot] = smoothed(taught[label], against, smoothing)
        if slot == 0:
            out.reasons[t] = max(reasons[label], corpus_reasons[label])
        taught[label] = 0


@step
def _spread(weighing: Weighing, start: int, end: int, out: Slots) -> None:
    """Copy what the first word has to the others, in the form that each place in a span takes."""
    for t in range(end - 1, start - 1, -1):
        place = 0 if end - start == 1 else 1 if t == start else 3 if t == end - 1 else 2
        out.reasons[t] = out.reasons[start]
        out.bounds[t, 0] = start - t
        out.bounds[t, 1] = end - t
        for slot in range(N_SLOTS):
            if out.labels[start, slot] >= 0:
                out.weights[t, slot] = out.weights[start, slot]
                out.labels[t, slot] = weighing.forms[out.labels[start, slot], place]


@step
def _repeat(earlier: int, t: int, out: Slots) -> None:
    """Give word t the prior of an earlier word with the same spelling."""
    out.reasons[t] = out.reasons[earlier]
    for slot in range(N_SLOTS):
        out.labels[t, slot] = out.labels[earlier, slot]
        out.weights[t, slot] = out.weights[earlier, slot]


@kernel
def match(tables: Tables, weighing: Weighing, text: Words, taught: bool, out: Slots) -> None:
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
            prefix = extend(prefix, text.spellings, text.words[t], text.joined[t])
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
