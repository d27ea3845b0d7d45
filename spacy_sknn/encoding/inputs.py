"""What the metric is given about a run of tokens."""

from dataclasses import dataclass

import numpy as np

from .hashing import look_up
from .lexical import NO_TEMPLATES, TEMPLATES, Templates, gather, token_keys, word_keys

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
        columns = self.words, self.runs, self.categories, self.dense, self.links
        return Inputs(self.atoms, *(column[rows] for column in columns))

    @property
    def templates(self) -> Templates:
        return TEMPLATES if len(self.atoms) else NO_TEMPLATES

    def by_word(self, table: np.ndarray) -> np.ndarray:
        """(word, feature): the embedding row of each feature that comes from one word."""
        singles = self.templates.singles
        out = np.empty((len(self.atoms), len(singles)), np.uint32)
        word_keys(self.atoms, singles, out)
        look_up(table, out.ravel())
        return out

    def features(self, table: np.ndarray, by_word: np.ndarray) -> np.ndarray:
        """(token, feature): its embedding rows, then zeros."""
        singles, joint = self.templates
        by_token = np.empty((len(self), len(joint) + self.categories.shape[1]), np.uint32)
        token_keys(joint, self.atoms, self.words, self.runs, self.categories, by_token)
        look_up(table, by_token.ravel())
        out = np.empty((len(self), len(singles) + by_token.shape[1]), np.uint32)
        gather(singles, by_word, by_token, self.words, self.runs, out)
        return out
