"""What is known of a word's label before the search: which labels fit it, and which are likely.

An edit that does not fit the word is masked. Hints come from the lemmatizer's dictionary, and from the
parser's draft trees.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..drafting.drafter import Drafter
from ..encoding.inputs import Inputs
from ..phrases.memory import PhraseMemory
from ..search.hints import N_SLOTS, Hints
from ..targets import hexatags
from ..targets.base import Scheme
from ..targets.lemmas import Edits
from .drafts import hints_of
from .lexicon import Entry, Lexicon

MAX_CACHED = 100_000  # words
MAX_CACHED_LENGTH = 64  # characters


class Advice(NamedTuple):
    choices: np.ndarray  # (word,) int32: a row of `fits`
    fits: np.ndarray  # (row, label) bool
    labels: np.ndarray  # (word, N_SLOTS) as in `Hints`, or no rows
    shares: np.ndarray
    listed: Mapping[int, str]  # by word: the rare edit that its pooled label would stand for
    drafts: np.ndarray | None = None  # (draft, word): the offsets of its heads

    def added_to(self, hints: Hints) -> Hints:
        """A word that has a hint from a lesson keeps that."""
        if not len(self.labels):
            return hints
        if not len(hints.labels):
            return hints._replace(labels=self.labels, shares=self.shares)
        taught = hints.labels[:, :1] >= 0
        labels = np.where(taught, hints.labels, self.labels)
        return hints._replace(labels=labels, shares=np.where(taught, hints.shares, self.shares))


class Adviser:
    """For one stage. Threads need no lock: a word's entry is always the same, and is stored in one step."""

    def __init__(
        self, scheme: Scheme, names: Sequence[str], phrases: PhraseMemory, drafter: Drafter | None
    ) -> None:
        self._drafter = drafter
        self._hexatags = np.array([names.index(label) for label in hexatags.LABELS if drafter], np.int32)
        self._n_labels = len(names)
        self._fitting = scheme.fitting(names)
        self._lexicon = Lexicon(names, phrases) if isinstance(scheme, Edits) else None
        self._entries: dict[str, Entry] = {}

    def _look_up(self, words: list[str]) -> list[Entry]:
        if len(self._entries) > MAX_CACHED:
            self._entries = {}
        entries = self._entries
        new = [word for word in words if word not in entries]
        if self._lexicon and new:
            found = dict(zip(new, self._lexicon.entries(new), strict=True))
        else:
            assert self._fitting or not new
            found = {word: Entry(tuple(self._fitting(word))) for word in new}  # type: ignore[misc]
        entries.update((word, entry) for word, entry in found.items() if len(word) <= MAX_CACHED_LENGTH)
        return [found.get(word) or entries[word] for word in words]

    def __call__(self, inputs: Inputs, breaks: np.ndarray) -> Advice | None:
        if self._drafter:
            drafts = self._drafter(inputs, breaks)
            fits = np.ones((1, self._n_labels), bool)
            return Advice(
                np.zeros(len(breaks), np.int32), fits, *hints_of(drafts, self._hexatags), {}, drafts
            )
        if self._fitting is None and self._lexicon is None:
            return None
        entries = self._look_up(inputs.spellings())
        rows: dict[tuple[int, ...], int] = {}
        choices = np.array([rows.setdefault(entry.fitting, len(rows)) for entry in entries], np.int32)
        fits = np.zeros((len(rows), self._n_labels), bool)
        for labels, row in rows.items():
            fits[row].put(labels, True)
        if self._lexicon is None:
            no_hints = np.empty((0, N_SLOTS))
            return Advice(choices[inputs.words], fits, no_hints, no_hints, {})
        likely = np.array([entry.likely for entry in entries], np.int32)
        shares = np.array([entry.shares for entry in entries], np.float32)
        [words] = np.array([bool(entry.listed) for entry in entries])[inputs.words].nonzero()
        listed = {word: entries[inputs.words[word]].listed for word in words.tolist()}
        return Advice(choices[inputs.words], fits, likely[inputs.words], shares[inputs.words], listed)
