"""What one label sequence knows of phrases, and the hints that this gives its search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..search.priors import N_SLOTS
from ..targets.base import Labels, Scheme
from .keys import MAX_WORDS, Spellings, phrase_keys
from .matching import (
    BY_CORPUS,
    BY_DENIAL,
    BY_LESSON,
    BY_TERM,
    Lookup,
    Matches,
    Tables,
    Weighing,
    Words,
    match,
)
from .table import DENIED, INSIDE, UNRECORDED, Mentions, Table

# What one mention weighs, beside one in the corpus.
LESSON_WEIGHT = 1.0
TERM_WEIGHT = 8.0
CORRECTION_BONUS = 8.0  # See `matching._gather`.
OUTSIDE_SHARE = 0.25  # of a lesson's weight, for a word that it merely leaves outside every span
INSIDE_SHARE = 0.75  # of any mention's weight, for a word of a longer span


@dataclass(frozen=True)
class PhraseMemory:
    corpus: Table = field(default_factory=Table)
    lessons: Table = field(default_factory=Table)
    inherited: Table = field(default_factory=Table)  # The part of `lessons` whose sentences are not at hand.
    terms: Table = field(default_factory=Table)

    @property
    def taught_names(self) -> set[str]:
        return {*self.lessons.names, *self.terms.names} - {INSIDE, DENIED}


def find_mentions(
    scheme: Scheme, spellings: Spellings, words: np.ndarray, labels: Labels, wrong: np.ndarray
) -> Mentions:
    """Each labelled word, and each span of several, in order of their first word.

    wrong: (word,) bool, whether the model had another label.
    """
    alone = {label: label if scheme.spread(label)[0] == label else INSIDE for label in set(labels) if label}
    starts = [i for i, label in enumerate(labels) if label]
    names = [alone[label] for label in labels if label]
    ends = [start + 1 for start in starts]
    for start, end, kind in scheme.units(labels) if scheme.background else ():
        if 1 < end - start <= MAX_WORDS:
            starts.append(start)
            ends.append(end)
            names.append(scheme.unit_label(kind))
    mentions = make_mentions(spellings, words, starts, ends, names)
    n_wrong = np.append(0, np.cumsum(wrong))
    mentions = mentions._replace(corrects=n_wrong[ends] > n_wrong[starts])
    return mentions.select(np.argsort(mentions.starts, kind="stable")) if scheme.background else mentions


def make_mentions(
    spellings: Spellings, words: np.ndarray, starts: Sequence[int], ends: Sequence[int], labels: Sequence[str]
) -> Mentions:
    firsts = np.array(starts, np.int64)
    keys, lengths = phrase_keys(spellings, words, firsts, np.array(ends, np.int64))
    return Mentions(keys, labels, firsts, np.zeros(len(keys), bool), int(lengths.max(initial=0)))


class Matcher:
    """A phrase memory, ready to be matched for one list of labels."""

    def __init__(
        self,
        memory: PhraseMemory,
        scheme: Scheme,
        names: Sequence[str],
        few_shot_weight: float,
    ) -> None:
        """With few spans the metric says little of context, so a phrase is doubted less."""
        self._numbers = {name: label for label, name in enumerate(names)}
        self._background = self._numbers[scheme.background] if scheme.background else -1
        corpus = memory.corpus
        spans = (
            frozenset(corpus.names) - {scheme.background, INSIDE, UNRECORDED}
            if scheme.background
            else frozenset()
        )
        # The metric knows the corpus's spans better than their counts do, unless it has nothing but spans.
        is_list_of_names = bool(spans) and scheme.background not in corpus.names
        outside = {scheme.background or INSIDE: OUTSIDE_SHARE}
        self._tables = Tables(
            self._lookup(
                memory.lessons, LESSON_WEIGHT, outside, BY_LESSON, frozenset(memory.lessons.names) - {INSIDE}
            ),
            self._lookup(memory.terms, TERM_WEIGHT, {}, BY_TERM, frozenset(memory.terms.names)),
            self._lookup(corpus, 1.0, {}, BY_CORPUS * is_list_of_names, spans),
        )
        # See `match`.
        self._passes = [True] * bool(len(memory.lessons) or len(memory.terms)) + [False] * is_list_of_names
        known = set(corpus.names)
        self._weighing = Weighing(
            doubt=scheme.tuning.smoothing * (1 - few_shot_weight),
            novel=np.array([bool(known) and name not in known for name in names]),
            spellings=np.array([[self._numbers[form] for form in scheme.spread(name)] for name in names]),
            background=self._background,
            weights=np.empty((2, len(names) + 1)),
            reasons=np.empty((2, len(names) + 1), np.int8),
        )

    def _lookup(
        self, table: Table, weight: float, shares: dict[str, float], reason: int, sought: frozenset[str]
    ) -> Lookup:
        """shares: of the weight, for the names that have less. sought: the names that are looked for."""
        shares = shares | {INSIDE: INSIDE_SHARE}
        numbers = self._numbers | {DENIED: self._background}
        reasons = dict.fromkeys(sought, reason) | {DENIED: BY_DENIAL}
        return Lookup(
            table.keys,
            table.counts,
            table.latest,
            CORRECTION_BONUS,
            table.filter(sought),
            table.longest if sought else 0,
            np.array([numbers.get(name, -1) for name in table.names], np.int64),
            np.array([weight * shares.get(name, 1) for name in table.names], np.float64),
            np.array([reasons.get(name, 0) for name in table.names], np.int8),
            np.array([name in sought for name in table.names], bool),
        )

    def __bool__(self) -> bool:
        """Whether it has any phrase to look for."""
        return bool(self._passes)

    def __call__(self, spellings: Spellings, words: np.ndarray, runs: np.ndarray) -> Matches:
        n = len(words)
        out = Matches(
            np.full((n, N_SLOTS), -1, np.int32),
            np.zeros((n, N_SLOTS), np.float32),
            np.zeros(n, np.int8),
            np.zeros((n, 2), np.int32),
        )
        weighing = self._weighing  # Each thread needs its own room.
        weighing = weighing._replace(weights=weighing.weights.copy(), reasons=weighing.reasons.copy())
        for taught in self._passes:
            lone = np.full(len(spellings.hashes), -1)
            match(self._tables, weighing, Words(spellings, words, runs, lone), taught, out)
        return out
