"""The vocabulary's static vectors: `token.vector`, or that of a like spelling, or else zeros."""

from collections.abc import Sequence
from itertools import islice, repeat
from typing import Any

import numpy as np
from spacy.attrs import ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...doc.tokens import Tokens
from ...jit.compile import kernel
from ...jit.simd import LANES, prefetch
from ..inputs import Words
from .base import PipelineContext, StaticSource, same_sketch, sketch, to_numpy

_N_PROBES = 24  # Rows that are compared to tell one table of vectors from another.
MAX_ACRONYM = 3  # A longer word in capitals is more likely from a heading.
_PREFETCH = 4  # How many rows in advance one is loaded.


def _probe(vocab: Vocab, keys: list[int]) -> np.ndarray:
    """Return a sample of the table's rows that adding vectors, as merging tokens does, leaves unchanged."""
    vectors = vocab.vectors
    if vectors.mode == "floret":
        return to_numpy(vectors.data[:: 1 + len(vectors.data) // _N_PROBES])
    rows = np.array([vectors.key2row.get(key, -1) for key in keys], int)
    return to_numpy(vectors.data[rows]) * (rows >= 0)[:, None]


class Vectors(StaticSource):
    """The source `vectors`."""

    name = "vectors"

    def __init__(self) -> None:
        self.state = {}

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        vocab = context.nlp.vocab
        if not vocab.vectors.size:
            raise ValueError(
                "the feature source 'vectors' needs word vectors, and this pipeline has none. Start from "
                "a pipeline such as en_core_web_md, or set [initialize] vectors in the config."
            )
        known = vocab.vectors.key2row
        keys = list(map(int, islice(known, 0, None, 1 + len(known) // _N_PROBES)))
        return {"keys": keys, "sketch": sketch(_probe(vocab, keys)), "respells": True}

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        vocab = docs[0].vocab if docs else context.nlp.vocab
        if not vocab.vectors.size:
            return "the word vectors that it was fitted with are missing"
        if not same_sketch(self.state["sketch"], sketch(_probe(vocab, self.state["keys"]))):
            return "the word vectors are not those that it was fitted with"
        return None

    def keys(self, tokens: Tokens, vocab: Vocab) -> np.ndarray:
        """Return each word's row number as its key, since many words share a row in a pruned table."""
        if vocab.vectors.mode == "floret":
            return tokens.hashes
        return self._find_rows(tokens, vocab, slice(None)).view(np.uint64)

    def of_words(self, tokens: Tokens, vocab: Vocab, some: Words) -> np.ndarray:
        vectors = vocab.vectors
        if vectors.mode == "floret":
            return to_numpy(vectors.get_batch(tokens.spell_some(some)))
        return _rows_of(vectors.data, self._find_rows(tokens, vocab, some))

    def _find_rows(self, tokens: Tokens, vocab: Vocab, some: Words) -> np.ndarray:
        """Return each word's row in the table of vectors, or -1 if it has none."""
        vectors = vocab.vectors
        keys = tokens.hashes[some]
        if vectors.attr != ORTH:
            keys = Doc(vocab, words=tokens.spell_some(some)).to_array(vectors.attr)
        rows = np.fromiter(map(vectors.key2row.get, keys.tolist(), repeat(-1)), np.int64, len(keys))
        if vectors.attr == ORTH and self.state.get("respells"):  # Formats 1 and 2 were fitted without.
            _respell(tokens.spell_some(some), vectors.key2row, rows)
        return rows


def _respell(words: list[str], key2row: dict[int, int], rows: np.ndarray) -> None:
    """Give the row of a like spelling to each word that has none, or that is in capitals.

    The vector of "JAPAN" says more about headings than about Japan.
    """
    is_upper = np.fromiter(map(str.isupper, words), bool, len(words))
    for i in np.flatnonzero(is_upper | (rows < 0)).tolist():
        word = words[i]
        if rows[i] < 0:
            others = [word.title(), word.lower(), word.partition("-")[0]]
        else:
            others = [word.title()] * (len(word) > MAX_ACRONYM)
        rows[i] = next((key2row[key] for key in map(get_string_id, others) if key in key2row), rows[i])


def _rows_of(table: Any, rows: np.ndarray) -> np.ndarray:
    """Return the table's rows, with zeros for -1."""
    if isinstance(table, np.ndarray) and table.dtype == np.float32 and table.flags.c_contiguous:
        if rows.max(initial=-1) >= len(table):
            raise ValueError("a word's row lies outside the table of word vectors. Load the vectors again.")
        _gather(table, rows, found := np.empty((len(rows), table.shape[1]), np.float32))
    else:
        found = to_numpy(table[rows])
        found[rows < 0] = 0
    return found


@kernel
def _gather(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Copy the rows to `out`, prefetching them: the table is too large for the CPU's cache."""
    for i, row in enumerate(rows):
        later = max(rows[min(i + _PREFETCH, len(rows) - 1)], 0)
        for column in range(0, table.shape[1], LANES):
            prefetch(table, later, column)
        for column in range(table.shape[1]):
            out[i, column] = table[row, column] if row >= 0 else np.float32(0)
