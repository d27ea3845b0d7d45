"""What the metric is given about a run of tokens."""

from dataclasses import dataclass, replace

import numpy as np

from .lexical import NO_TEMPLATES, TEMPLATES, Templates, token_features, word_features

KEYS_ONLY = np.empty((0, 2), np.uint32)  # A table that makes features come out as keys.


@dataclass(frozen=True)
class Inputs:
    atoms: np.ndarray  # (word + 1, atom): see `lexical.spell`; no rows without lexical features
    words: np.ndarray  # (token,) int32 rows of `atoms`
    runs: np.ndarray  # (token,) int32, rising: tokens see each other only within a run
    categories: np.ndarray  # (token, n) uint64 hashes; the first column is constant, and acts as the bias
    dense: np.ndarray  # (token, width)
    links: np.ndarray  # (token, n) int32 offsets of related tokens, such as the head

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: np.ndarray | slice) -> "Inputs":
        columns = ("words", "runs", "categories", "dense", "links")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    @property
    def templates(self) -> Templates:
        return TEMPLATES if len(self.atoms) else NO_TEMPLATES

    def by_word(self, table: np.ndarray) -> np.ndarray:
        out = np.empty((len(self.atoms), len(self.templates.singles)), np.uint32)
        word_features(self.atoms, self.templates.singles, table, out)
        return out

    def features(self, table: np.ndarray, by_word: np.ndarray) -> np.ndarray:
        """(token, feature): the embedding row of each."""
        out = np.empty((len(self), sum(map(len, self.templates)) + self.categories.shape[1]), np.uint32)
        token_features(
            self.templates, self.atoms, by_word, self.words, self.runs, self.categories, table, out
        )
        return out
