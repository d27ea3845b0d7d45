"""Counting a document's votes: each mention of a phrase votes on the label of the others."""

from typing import NamedTuple

import numpy as np

from ..features.lexical import LOWER
from ..hashing import mix, wide_slot
from ..jit.compile import routine, step
from ..phrases.keys import MAX_WORDS
from ..tuning import OUTSIDE_VOTE, VOTE_POWER

OUTSIDE = 0  # The kind of a word that is in no span.
MIXED = -1  # The kind of a mention that the search has cut in parts.


class Reading(NamedTuple):
    """What a first search has made of some Docs."""

    doc_starts: np.ndarray  # (doc + 1,)
    runs: np.ndarray  # (word,): a phrase lies within one
    hashes: np.ndarray  # (word,) uint64, equal for words that count as the same
    kinds: np.ndarray  # (word,) int32: the type of its span, or OUTSIDE
    opens: np.ndarray  # (word,) bool: it starts a span, or is outside every span
    weights: np.ndarray  # (word,): what its vote weighs. A span's weighs the least of its words'.


class Ballot(NamedTuple):
    """An open-addressed table of the phrases of each Doc, and of their beginnings."""

    keys: np.ndarray  # (slot,) uint64, 0 where it is free
    votes: np.ndarray  # (slot, kind) float32
    is_phrase: np.ndarray  # (slot,) bool
    edge_weights: np.ndarray  # (kind, 2) the part of a span's vote that goes to its first word; to its last


@step
def _unit_end(reading: Reading, start: int) -> int:
    """Return the end of the span, or of the lone word, that starts here."""
    end = start + 1
    while end < len(reading.opens) and not reading.opens[end]:
        end += 1
    return end


@step
def _vote(reading: Reading, doc: int, start: int, end: int, weight: float, ballot: Ballot) -> None:
    """Enter a phrase and its beginnings in the ballot, and add a vote for its kind."""
    key = mix(doc, 0)
    slot = 0
    for t in range(start, end):
        key = mix(key, reading.hashes[t])
        slot = wide_slot(ballot.keys, key)
        ballot.keys[slot] = key
    ballot.is_phrase[slot] = True
    ballot.votes[slot, reading.kinds[start]] += weight


@step
def _count_spans(reading: Reading, doc: int, ballot: Ballot) -> None:
    """Count the votes of a Doc's spans. A longer name also votes on its first and last word."""
    for start in range(reading.doc_starts[doc], reading.doc_starts[doc + 1]):
        if reading.kinds[start] == OUTSIDE or not reading.opens[start]:
            continue
        end = _unit_end(reading, start)
        weight = min(reading.weights[start:end])
        if end - start <= MAX_WORDS:
            _vote(reading, doc, start, end, weight, ballot)
        if end - start > 1:
            kind = reading.kinds[start]
            _vote(reading, doc, start, start + 1, weight * ballot.edge_weights[kind, 0], ballot)
            _vote(reading, doc, end - 1, end, weight * ballot.edge_weights[kind, 1], ballot)


@step
def _longest_phrase(reading: Reading, doc: int, start: int, ballot: Ballot) -> tuple[int, int]:
    """Return the end and the slot of the longest phrase from here that cuts no span, or a slot of -1."""
    key = mix(doc, 0)
    end = start + 1
    found = -1
    for t in range(start, reading.doc_starts[doc + 1]):
        key = mix(key, reading.hashes[t])
        slot = wide_slot(ballot.keys, key)
        if ballot.keys[slot] == 0 or reading.runs[t] != reading.runs[start]:
            break
        if ballot.is_phrase[slot] and (t + 1 == len(reading.opens) or reading.opens[t + 1]):
            end = t + 1
            found = slot
    return end, found


@step
def _kind_of(reading: Reading, start: int, end: int) -> int:
    """Return the kind that the first search gave these words."""
    if max(reading.kinds[start:end]) == OUTSIDE:
        return OUTSIDE
    return reading.kinds[start] if _unit_end(reading, start) == end else MIXED


@step
def _is_outvoted(votes: np.ndarray, kind: int) -> bool:
    return max(votes) > (0 if kind == MIXED else votes[kind])


@step
def _count_votes(reading: Reading, ballot: Ballot, out: np.ndarray) -> int:
    """Count all votes, and return how many mentions they go against.

    out: (word, 4), filled with each such mention's start, end, slot and kind.
    """
    n_mentions = 0
    for doc in range(len(reading.doc_starts) - 1):
        _count_spans(reading, doc, ballot)
        start = reading.doc_starts[doc]
        while start < reading.doc_starts[doc + 1]:
            end, slot = _longest_phrase(reading, doc, start, ballot)
            if slot < 0:
                start = _unit_end(reading, start)
                continue
            kind = _kind_of(reading, start, end)
            if kind == OUTSIDE:
                ballot.votes[slot, OUTSIDE] += min(reading.weights[start:end])
            out[n_mentions, 0] = start
            out[n_mentions, 1] = end
            out[n_mentions, 2] = slot
            out[n_mentions, 3] = kind
            n_mentions += 1
            start = end
    n_outvoted = 0
    for i in range(n_mentions):
        if _is_outvoted(ballot.votes[out[i, 2]], out[i, 3]):
            for column in range(out.shape[1]):
                out[n_outvoted, column] = out[i, column]
            n_outvoted += 1
    return n_outvoted


@routine
def find_outvoted(
    doc_starts: np.ndarray,
    runs: np.ndarray,
    atoms: np.ndarray,
    words: np.ndarray,
    labels: np.ndarray,
    label_kinds: np.ndarray,
    label_opens: np.ndarray,
    confidence: np.ndarray,
    span_confidence: np.ndarray,
    edge_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the mentions that are outvoted, as in `_count_votes`, the votes and the hashes, or None.

    label_kinds, label_opens: (label,). The others are as in `Reading`, `Inputs`, `Prediction` and `Ballot`.
    """
    hashes = np.empty(len(words), np.uint64)
    kinds = np.empty(len(words), np.int32)
    opens = np.empty(len(words), np.bool_)
    weights = np.empty(len(words), np.float32)
    n_slots = 4
    n_inside = 0
    for word, label in enumerate(labels):
        hashes[word] = atoms[words[word], LOWER] if len(atoms) else np.uint64(words[word])
        kinds[word] = kind = label_kinds[label]
        opens[word] = label_opens[label]
        weights[word] = (
            span_confidence[word] ** VOTE_POWER if kind else OUTSIDE_VOTE * confidence[word] ** VOTE_POWER
        )
        n_inside += kind != OUTSIDE
    while n_slots <= 4 * n_inside:  # A word makes at most two entries.
        n_slots *= 2
    votes = np.zeros((n_slots, len(edge_weights)), np.float32)
    ballot = Ballot(np.zeros(n_slots, np.uint64), votes, np.zeros(n_slots, np.bool_), edge_weights)
    mentions = np.empty((len(kinds), 4), np.int64)
    n_mentions = _count_votes(Reading(doc_starts, runs, hashes, kinds, opens, weights), ballot, mentions)
    return (mentions[:n_mentions], votes, hashes) if n_mentions else None
