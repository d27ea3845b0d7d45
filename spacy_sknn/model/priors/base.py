"""What is known of a word's label before the search: which labels fit it, and which are likely.

An edit that does not fit the word is masked. Hints come from the dictionaries of the lemmatizer and the
tokenizer, and from the parser's draft trees.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...features.inputs import Inputs
from ...phrases.memory import PhraseMemory
from ...search.priors import N_SLOTS, Priors
from ...targets import hexatags
from ...targets.base import Scheme
from ...transition_parser.drafter import Drafter
from .contractions import Contractions
from .drafts import hints_of
from .lemmas import Entry, Lexicon

MAX_CACHED = 100_000  # words
MAX_CACHED_LENGTH = 64  # characters


class Advice(NamedTuple):
    choices: np.ndarray  # (word,) int32: a row of `fits`
    fits: np.ndarray  # (row, label) bool
    labels: np.ndarray  # (word, N_SLOTS) as in `Hints`
    shares: np.ndarray
    listed: Mapping[int, str]  # by word: the rare edit that its pooled label would stand for
    drafts: np.ndarray | None = None  # (draft, word): the offsets of its heads

    def added_to(self, hints: Priors) -> Priors:
        """A word that has a hint from a lesson keeps that."""
        if not len(hints.labels):
            return hints._replace(labels=self.labels, weights=self.shares)
        taught = hints.labels[:, :1] >= 0
        labels = np.where(taught, hints.labels, self.labels)
        return hints._replace(labels=labels, weights=np.where(taught, hints.weights, self.shares))


class Adviser:
    """For one stage. Threads need no lock: a word's entry is always the same, and is stored in one step."""

    def __init__(
        self, scheme: Scheme, names: Sequence[str], phrases: PhraseMemory, drafter: Drafter | None
    ) -> None:
        self._drafter = drafter
        self._hexatags = np.array([names.index(label) for label in hexatags.LABELS if drafter], np.int32)
        self._n_labels = len(names)
        self._dictionary: Lexicon | Contractions | None = None
        if "lemmas" in scheme.priors:
            self._dictionary = Lexicon(names, phrases)
        elif "contractions" in scheme.priors and (fitting := scheme.fitting(names)):
            self._dictionary = Contractions(names, phrases, fitting)
        self._entries: dict[str, Entry] = {}

    def __call__(self, inputs: Inputs, breaks: np.ndarray) -> Advice | None:
        if self._drafter:
            drafts = self._drafter(inputs, breaks)
            hints = hints_of(drafts, self._hexatags, self._drafter.shares)
            fits = np.ones((1, self._n_labels), bool)
            return Advice(np.zeros(len(breaks), np.int32), fits, *hints, {}, drafts)
        if self._dictionary is None:
            return None
        fitting, likely, shares, listed = zip(
            *self._look_up(self._dictionary, inputs.spellings()), strict=True
        )
        rows = {labels: row for row, labels in enumerate(dict.fromkeys(fitting))}
        fits = np.zeros((len(rows), self._n_labels), bool)
        fits[np.repeat(np.arange(len(rows)), list(map(len, rows))), list(chain.from_iterable(rows))] = True
        words = inputs.words
        [pooled] = np.array(list(map(bool, listed)))[words].nonzero()
        return Advice(
            np.fromiter(map(rows.__getitem__, fitting), np.int32)[words],
            fits,
            np.fromiter(chain.from_iterable(likely), np.int32).reshape(-1, N_SLOTS)[words],
            np.fromiter(chain.from_iterable(shares), np.float32).reshape(-1, N_SLOTS)[words],
            {word: listed[words[word]] for word in pooled.tolist()},
        )

    def _look_up(self, dictionary: Lexicon | Contractions, words: list[str]) -> list[Entry]:
        if len(self._entries) > MAX_CACHED:
            self._entries = {}
        cached = self._entries
        new = [word for word in words if word not in cached]
        found = dict(zip(new, dictionary.entries(new), strict=True)) if new else {}
        cached.update((word, entry) for word, entry in found.items() if len(word) <= MAX_CACHED_LENGTH)
        return [found[word] if word in found else cached[word] for word in words]
