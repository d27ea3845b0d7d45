"""Finding known phrases in a text, and weighing what is known of each."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel, routine, step
from ..jit.resident import Resident
from ..phrases.keys import (
    CASE_MASK,
    CLOSES_WORD,
    LABEL_BITS,
    OPENS_WORD,
    UPPER_CASE,
    Prefix,
    empty_prefix,
    exact_key_of,
    extend,
    key_of,
)
from ..phrases.readings import Readings
from ..search.priors import N_SLOTS
from ..tuning import SHARED_TERM_WEIGHT, SHORT_NAME
from .base import BY_MODEL, BY_TERM, Slots, smoothed
from .lookup import ANY_CASE, SAME_CASE, WITH_CAPITALS, Lookup, add_weights, count_mentions, has_phrase
from .sieve import N_COLUMNS, sift

_NO_KEY = np.uint64(0)


class Tables(NamedTuple):
    """The three sources of phrase counts."""

    lessons: Lookup
    terms: Lookup
    corpus: Lookup


class Found(NamedTuple):
    """A known phrase in the text."""

    end: int
    key: np.uint64
    term_key: np.uint64  # Its key among the terms, or 0 if it is no term here.
    cases: np.int64  # The rows that count if none is in its own letter case.


class Weighing(NamedTuple):
    """What turns a phrase's counts into weights."""

    smoothing: float  # the weight that is set aside for labels that a phrase has not shown
    novel: np.ndarray  # (label,) bool: the corpus never has it, so says nothing against it
    absent: np.ndarray  # (label,) bool: no token is stored with it, so context cannot speak for it
    forms: np.ndarray  # (label, 4): its form for a lone word, and the first, inner and last of several
    background: int


class _Room(NamedTuple):
    """The buffers of one search for phrases."""

    sizes: np.ndarray  # (reading, word): see `sift`
    lone: np.ndarray  # (spelling, 2): where it was first weighed alone, as no term and as one; or -1
    weights: np.ndarray  # (2, label + 1): what is taught, and what the corpus has
    reasons: np.ndarray  # likewise


@step
def _heaviest(weights: np.ndarray) -> int:
    """Return the label with the most weight. For `argmax`, loading would import much of Numba."""
    best = 0
    for label in range(1, len(weights) - 1):
        best = label if weights[label] > weights[best] else best
    return best


@kernel
def _weigh(tables: Tables, weighing: Weighing, room: _Room, found: Found, t: int, out: Slots) -> None:
    """Give word t the phrase's heaviest labels, each with its weight.

    What is known of the same letter case comes first.
    """
    taught = room.weights[0]
    counted = room.weights[1]
    reasons = room.reasons[0]
    corpus_reasons = room.reasons[1]
    room.weights[:] = 0
    room.reasons[:] = 0
    key = found.key
    n_same = count_mentions(tables.lessons, key, SAME_CASE)
    any_case = n_same + count_mentions(tables.terms, found.term_key, SAME_CASE) == 0
    cases = found.cases if any_case else np.int64(SAME_CASE)
    add_weights(tables.lessons, key, cases, taught, reasons)
    add_weights(tables.terms, found.term_key, cases, taught, reasons)
    all_taught = sum(taught)
    add_weights(tables.corpus, key, SAME_CASE, counted, corpus_reasons)
    if weighing.background >= 0 and reasons[weighing.background] == BY_TERM:
        taught[:] = 0
        taught[weighing.background] = all_taught

    # The corpus has no say against a term. Against a label that it never uses, its other spans count as far
    # as it also has the phrase outside spans: they are then another sense, and not the label's old name.
    leader = _heaviest(taught)
    smoothing = weighing.smoothing
    if taught[leader] and (reasons[leader] == BY_TERM or weighing.novel[leader]):
        smoothing = 0.0
        if not any_case:
            outside = counted[weighing.background] * (reasons[leader] != BY_TERM and weighing.background >= 0)
            counted[weighing.background] = 0
            counted *= outside / max(outside + sum(counted), 1.0)
    total = all_taught + sum(counted)
    for label in range(len(taught) - 1):
        if corpus_reasons[label]:
            taught[label] += counted[label]
    for slot in range(N_SLOTS):
        label = _heaviest(taught)
        if taught[label] == 0:
            break
        out.labels[t, slot] = label
        against = total - counted[label] * (corpus_reasons[label] == 0)
        out.weights[t, slot] = smoothed(taught[label], against, smoothing)
        if slot == 0:
            out.reasons[t] = max(reasons[label], corpus_reasons[label])
        taught[label] = 0
    first = out.labels[t, 0]
    second = out.labels[t, 1]
    if (
        second >= 0
        and reasons[first] == reasons[second] == BY_TERM
        and first != weighing.background != second
    ):
        _share(weighing.absent[first], out.weights[t])


@step
def _share(first_is_absent: bool, weights: np.ndarray) -> None:
    """Weigh the two labels of a term so that one of them wins: the nearer, or else the first."""
    if first_is_absent:
        weights[0] = 1
        weights[1] = 0
    else:
        weights[1] *= SHARED_TERM_WEIGHT / weights[0]
        weights[0] = SHARED_TERM_WEIGHT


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


@step
def _is_edge(text: Readings, reading: int, t: int) -> bool:
    """Return whether a term may start or end before word t: not between two letters or digits."""
    if t == 0 or t == text.words.shape[1] or not (text.joined[0, t] or text.joined[reading, t]):
        return True
    flags = text.spellings.flags
    return not (flags[text.words[0, t - 1]] & CLOSES_WORD and flags[text.words[0, t]] & OPENS_WORD)


@step
def _term_key(terms: Lookup, prefix: Prefix, cases: int, is_unaccented: bool) -> np.uint64:
    """Return the key under which the terms have the phrase, or 0."""
    key = key_of(prefix)
    if is_unaccented:
        key = key & ~CASE_MASK | np.uint64(UPPER_CASE) << LABEL_BITS
        return key if cases == ANY_CASE and has_phrase(terms, key, SAME_CASE) else _NO_KEY
    if terms.has_exact_keys and has_phrase(terms, exact_key_of(prefix), SAME_CASE):
        return exact_key_of(prefix)
    return key if has_phrase(terms, key, cases) else _NO_KEY


@step
def _longest(
    tables: Tables,
    text: Readings,
    runs: np.ndarray,
    taught: bool,
    start: int,
    sizes: np.ndarray,
    reasons: np.ndarray,
) -> tuple[Found, int]:
    """Return the longest phrase from here in any reading, and the end of any longer one of the corpus.

    sizes: see `sift`.
    """
    found = Found(start, _NO_KEY, _NO_KEY, np.int64(ANY_CASE))
    covered = 0
    for reading in range(len(text.words)):
        change = text.changes[reading, start]
        if not sizes[reading, start] or not text.spellings.lengths[text.words[reading, start]]:
            continue
        is_unaccented = reading == text.unaccented
        may_be_term = taught and tables.terms.longest > 0 and _is_edge(text, reading, start)
        prefix = empty_prefix()
        for t in range(start, start + sizes[reading, start]):
            word = text.words[reading, t]
            prefix = extend(prefix, text.spellings, word, text.joined[reading, t])
            if runs[t] != runs[start] or reasons[t]:
                break
            if t < change or t < found.end or not (text.spellings.lengths[word] or text.joined[reading, t]):
                continue
            key = key_of(prefix)
            cases = WITH_CAPITALS if prefix.length <= SHORT_NAME else ANY_CASE
            term_key = _term_key(tables.terms, prefix, cases, is_unaccented) if may_be_term else _NO_KEY
            if term_key and not _is_edge(text, reading, t + 1):
                term_key = _NO_KEY
            if term_key or is_unaccented:
                is_found = term_key != _NO_KEY
            elif not taught:
                is_found = has_phrase(tables.corpus, key, ANY_CASE)
            else:
                is_found = has_phrase(tables.lessons, key, cases)
                if not is_found and t > start and has_phrase(tables.corpus, key, ANY_CASE):
                    covered = max(covered, t + 1)
            if is_found:
                found = Found(t + 1, key, term_key, np.int64(cases))
    return found, covered


@step
def _lacks_capitals(tables: Tables, text: Readings, t: int) -> bool:
    """Return whether a new word is a lesson's short name without its capitals, as "mark" is.

    A metric that was trained on little else would take it for the name.
    """
    word = text.words[0, t]
    if not tables.lessons.longest or text.spellings.lengths[word] > SHORT_NAME:
        return False
    key = key_of(extend(empty_prefix(), text.spellings, word, False))
    return (
        has_phrase(tables.lessons, key, ANY_CASE)
        and not has_phrase(tables.lessons, key, WITH_CAPITALS)
        and not count_mentions(tables.corpus, key, SAME_CASE)
    )


@step
def _match(
    tables: Tables,
    weighing: Weighing,
    text: Readings,
    runs: np.ndarray,
    taught: bool,
    room: _Room,
    out: Slots,
) -> None:
    """Fill `out` for the leftmost longest phrases among the words that have no match yet.

    runs: (word,): a phrase lies within one.
    taught: look for those of lessons and terms, except inside a longer one of the corpus. Otherwise
        look for the corpus's.
    """
    room.lone[:] = -1
    covered = 0  # The end of the corpus's longer phrases so far.
    start = 0
    while start < len(runs):
        found, corpus_end = _longest(tables, text, runs, taught, start, room.sizes, out.reasons)
        covered = max(covered, corpus_end)
        if found.end > max(start, covered):
            is_lone = found.end == start + 1
            place = text.words[0, start], np.int64(found.term_key != _NO_KEY)
            if is_lone and room.lone[place] >= 0:
                _repeat(room.lone[place], start, out)
            else:
                _weigh(tables, weighing, room, found, start, out)
                if is_lone:
                    room.lone[place] = start
            if out.reasons[start]:
                _spread(weighing, start, found.end, out)
                start = found.end - 1
        elif taught and weighing.background >= 0 and _lacks_capitals(tables, text, start):
            out.labels[start, 0] = weighing.background
            out.weights[start, 0] = 1
            out.reasons[start] = BY_MODEL
        start += 1


@routine
def match(resident: Resident, text: Readings, runs: np.ndarray, out: Slots) -> None:
    """Fill `out` for the known phrases.

    resident: the `Tables`, the `Weighing`, and the argument `taught` for each pass of `_match`.
    """
    tables, weighing, passes = resident.value
    room = _Room(
        np.empty(text.words.shape, np.int8),
        np.empty((len(text.spellings.hashes), 2), np.int64),
        np.empty((2, len(weighing.novel) + 1)),
        np.empty((2, len(weighing.novel) + 1), np.int8),
    )
    filters = tables.terms.filter, tables.lessons.filter, tables.corpus.filter
    longest = max(tables.terms.longest, tables.lessons.longest, tables.corpus.longest)
    steps = np.empty((len(runs), N_COLUMNS), np.uint64)
    sift(filters, tables.terms.has_exact_keys, longest, text, steps, room.sizes)
    for taught in passes:
        _match(tables, weighing, text, runs, taught, room, out)
