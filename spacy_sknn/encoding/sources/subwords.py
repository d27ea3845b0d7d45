"""A Hugging Face model's table of word pieces, as static vectors that every word has."""

from functools import cached_property
from typing import Any

import numpy as np
from spacy.vocab import Vocab

from ..tokens import Tokens
from .base import PipelineContext, StaticSource
from .pieces import fetch, library, mean_of_pieces

WIDTH = 128  # principal components
MAX_CHARACTERS = 64  # Of a longer word, only this many are read.
MAX_CACHED = 200_000  # words
_LEVELS = 127  # The table is kept as int8.
_PCA_SAMPLE = 30_000  # pieces


class Subwords(StaticSource):
    """A word's row is the vector of its first piece, then the mean of those of all its pieces."""

    name = "subwords"

    def __init__(self, model: str = "google-bert/bert-base-multilingual-cased") -> None:
        if not isinstance(model, str) or not model:
            raise TypeError("model must be the name of a Hugging Face model, or a folder")
        self.model = model
        self._cache: dict[int, bytes] = {}  # Threads need no lock: an entry only ever has one value.

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        tokenizer, table = fetch(self.model)
        return {"tokenizer": tokenizer, "table": _reduced(table)}

    def rebind(self, context: PipelineContext, earlier: dict[str, Any]) -> dict[str, Any]:
        """A saved pipeline has all that it needs, so a refit fetches nothing."""
        return earlier

    @cached_property
    def _tokenizer(self) -> Any:
        return library("tokenizers").Tokenizer.from_str(self.state["tokenizer"])

    def of_words(self, tokens: Tokens, vocab: Vocab) -> np.ndarray:
        if len(self._cache) > MAX_CACHED:
            self._cache = {}
        cache = self._cache
        hashes = tokens.hashes.tolist()
        if new := [i for i, key in enumerate(hashes) if key not in cache]:
            spellings = tokens.spellings()
            for i, row in zip(new, self._rows([spellings[i] for i in new]), strict=True):
                cache[hashes[i]] = row.tobytes()
        rows = np.frombuffer(b"".join(map(cache.__getitem__, hashes)), np.int8)
        return rows.reshape(len(hashes), 2 * self.state["table"].shape[1])

    def _rows(self, words: list[str]) -> np.ndarray:
        """(word, 2 * width) int8, with zeros for a word that has no piece."""
        # The space makes byte-level tokenizers give the pieces that start a word.
        spaced = [" " + word[:MAX_CHARACTERS] for word in words]
        encoding = self._tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        pieces = self.state["table"][np.array(encoding.ids, int)]
        counts = np.bincount(np.array(encoding.word_ids, int), minlength=len(words))
        starts = counts.cumsum() - counts
        width = pieces.shape[1]
        rows = np.zeros((len(words), 2 * width), np.int8)
        rows[counts > 0, :width] = pieces[starts[counts > 0]]
        rows[:, width:] = np.rint(mean_of_pieces(pieces, np.arange(len(pieces)), counts))
        return rows


def _reduced(table: np.ndarray) -> np.ndarray:
    """(piece, WIDTH) int8: each piece along the table's first principal components."""
    sample = table[:: 1 + len(table) // _PCA_SAMPLE].astype(np.float32)
    centre = sample.mean(axis=0)
    _, directions = np.linalg.eigh((sample - centre).T @ (sample - centre))
    directions = directions[:, ::-1][:, :WIDTH]
    reduced = table @ directions - centre @ directions
    scales = _LEVELS / np.maximum(np.abs(reduced).max(axis=0), 1e-12)
    return np.rint(reduced * scales).astype(np.int8)
