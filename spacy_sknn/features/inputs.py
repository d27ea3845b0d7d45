"""The metric's inputs for a batch of tokens."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..hashing import look_up
from ..rows import select_rows
from .lexical import NO_TEMPLATES, TEMPLATES, Templates, gather, token_keys, word_keys

KEYS_ONLY = np.empty((0, 2), np.uint32)  # A table that makes features come out as keys.


Words = np.ndarray | slice  # Some of a batch's distinct words.
_BY_TOKEN = ("words", "runs", "categories", "dense", "links")  # The fields with a row for each token.


@dataclass(frozen=True)
class Static:
    """Dense features that depend on the word alone. They are computed only for the words that need them."""

    hashes: np.ndarray  # (word,) equal only where the features are
    of_words: Callable[[Words], np.ndarray]  # (word, width)
    is_fixed: bool = False  # Whether a word's features stay the same for as long as the model lasts.
    # How many of the last columns are dropped at times in training, since some new words will lack them.
    n_optional: int = 0
    absence: np.ndarray = field(default_factory=partial(np.empty, 0))  # (word,) the chance of that

    @cached_property
    def values(self) -> np.ndarray:
        """The features of all the words, of shape (word, width)."""
        return self.of_words(slice(None))


NO_STATIC = Static(np.empty(0, np.uint64), lambda _: np.empty((0, 0), np.float32))


@dataclass(slots=True)
class Inputs:
    """The features of some tokens. Those of a word are held once, however often it occurs."""

    atoms: np.ndarray  # (word + 1, atom): see `lexical.spell`; no rows without lexical features
    words: np.ndarray  # (token,) int32 rows of `atoms`
    runs: np.ndarray  # (token,) int32, rising: tokens see each other only within a run
    categories: np.ndarray  # (token, n) uint64 hashes; the first column is constant, and acts as the bias
    dense: np.ndarray  # (token, width)
    links: np.ndarray  # (token, n) int32 offsets of related tokens, such as the head
    static: Static = NO_STATIC
    hashes: np.ndarray = field(default_factory=partial(np.empty, 0, np.uint64))  # (word,) as in `Tokens`
    spell_some: Callable[[Words], list[str]] = lambda _: []  # the text of some of the words
    read_gaps: Callable[[], np.ndarray] | None = None  # for a model of spans
    has_spacing: bool = False  # Whether some of the categories describe those gaps.
    has_short_lines: bool = False  # Whether a run may start at a line break, inside a sentence.

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: np.ndarray | slice) -> "Inputs":
        columns: dict[str, Any] = {name: select_rows(getattr(self, name), rows) for name in _BY_TOKEN}
        read_all = self.read_gaps
        return replace(self, **columns, read_gaps=(lambda: read_all()[rows]) if read_all else None)

    @property
    def gaps(self) -> np.ndarray | None:
        """(token,) as in `Tokens`, or None if the model does not mark spans."""
        return self.read_gaps() if self.read_gaps else None

    def spellings(self) -> list[str]:
        """Return the text of each distinct word."""
        return self.spell_some(slice(None))

    @property
    def dense_width(self) -> int:
        return int(self.dense.shape[1] + self.static.values.shape[1])

    def all_dense(self) -> np.ndarray:
        """Return (token, dense_width): each token's own dense features, then its word's."""
        if not self.static.values.shape[1]:
            return self.dense
        return np.hstack([self.dense, self.static.values[self.words]])

    @property
    def templates(self) -> Templates:
        return TEMPLATES if len(self.atoms) else NO_TEMPLATES

    def by_word(self, table: np.ndarray) -> np.ndarray:
        """Return (word, feature): the embedding row, in `table`, of each feature that comes from one word."""
        singles = self.templates.singles
        out = np.empty((len(self.atoms), len(singles)), np.uint32)
        word_keys(self.atoms, singles, out)
        look_up(table, out.ravel())
        return out

    def token_keys(self) -> np.ndarray:
        """Return (token, feature): the keys of its joint features, and then of its categories."""
        joint = self.templates.joint
        keys = np.empty((len(self), len(joint) + self.categories.shape[1]), np.uint32)
        token_keys(joint, self.atoms, self.words, self.runs, self.categories, keys)
        return keys

    def features(self, table: np.ndarray, by_word: np.ndarray) -> np.ndarray:
        """Return (token, feature): each token's embedding rows, padded with zeros."""
        singles = self.templates.singles
        by_token = self.token_keys()
        look_up(table, by_token.ravel())
        out = np.zeros((len(self), len(singles) + by_token.shape[1]), np.uint32)
        gather(singles, by_word, by_token, self.words, self.runs, out)
        return out
