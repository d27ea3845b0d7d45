"""What one label sequence knows of phrases, and finding the phrases of labelled text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..targets.base import Labels, Scheme
from .keys import MAX_WORDS, Spellings, phrase_keys
from .table import DENIED, INSIDE, Mentions, Table


@dataclass(frozen=True)
class PhraseMemory:
    """How often each phrase has each label, by source."""

    corpus: Table = field(default_factory=Table)
    lessons: Table = field(default_factory=Table)
    inherited: Table = field(default_factory=Table)  # The part of `lessons` whose sentences are not at hand.
    terms: Table = field(default_factory=Table)

    @property
    def taught_names(self) -> set[str]:
        """The labels that lessons and terms give to phrases."""
        return {*self.lessons.names, *self.terms.names} - {INSIDE, DENIED}

    def shared(self, background: str | None) -> "PhraseMemory":
        """Return the counts without those that mainly show which words a sentence had.

        A lesson's phrase stays if it was corrected, lies in a span, or has another tag than its usual one in
        the corpus. The corpus loses its rare words that are outside every span.
        """
        lessons = self.lessons
        is_usual = lessons.has_name(background) if background else self.corpus.is_usual(lessons)
        is_needed = lessons.phrase_totals(lessons.latest | ~is_usual) > 0
        corpus = self.corpus.with_rare_pooled(background) if background else self.corpus
        return replace(self, corpus=corpus, lessons=lessons.select(is_needed))


def find_mentions(
    scheme: Scheme,
    spellings: Spellings,
    words: np.ndarray,
    labels: Labels,
    wrong: np.ndarray,
    gaps: np.ndarray | None = None,
) -> Mentions:
    """Return each labelled word, and each span of several, in order of their first word.

    wrong: (word,) bool, whether the model had another label.
    """
    alone = {label: label if scheme.spread(label)[0] == label else INSIDE for label in set(labels) if label}
    names = list(map(alone.__getitem__, filter(None, labels)))
    spans = []
    for start, end, kind in scheme.units(labels) if scheme.background else ():
        if 1 < end - start <= MAX_WORDS:
            spans.append((start, end))
            names.append(scheme.unit_label(kind))
    labelled = np.flatnonzero(np.fromiter(map(bool, labels), bool, len(labels)))
    starts, ends = np.concatenate([labelled[:, None] + [0, 1], np.array(spans, np.int64).reshape(-1, 2)]).T
    mentions = make_mentions(spellings, words, starts, ends, names, gaps)
    n_wrong = np.append(0, np.cumsum(wrong))
    mentions = mentions._replace(corrects=n_wrong[ends] > n_wrong[starts])
    return mentions.select(np.argsort(mentions.starts, kind="stable")) if scheme.background else mentions


def make_mentions(
    spellings: Spellings,
    words: np.ndarray,
    starts: Sequence[int] | np.ndarray,
    ends: Sequence[int] | np.ndarray,
    labels: Sequence[str],
    gaps: np.ndarray | None = None,
) -> Mentions:
    """Return the mentions with these bounds, counted in words. None of them is a correction."""
    firsts = np.array(starts, np.int64)
    keys, lengths = phrase_keys(spellings, words, firsts, np.array(ends, np.int64), gaps)
    return Mentions(keys, labels, firsts, np.zeros(len(keys), bool), int(lengths.max(initial=0)))
