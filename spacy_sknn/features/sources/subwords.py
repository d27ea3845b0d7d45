"""A Hugging Face model's table of word pieces, as static vectors that every word has.

A word is normalised as the model's tokenizer would, and then split. A unigram model, such as XLM-R's, takes
the likeliest pieces. Any other takes the longest piece that fits, again and again. That is WordPiece's own
rule, and close to BPE's. It is several times as fast as the tokenizer, which is needed only for the fit.
"""

from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from spacy.vocab import Vocab

from ...characters import code_points
from ...doc.tokens import Tokens
from ...hashing import mix, wide_slot
from ...jit.compile import kernel
from ..inputs import Words
from .base import PipelineContext, StaticSource
from .pieces import N_NORMALISED, composes, fetch, replacements, surface_forms, unigram_scores

WIDTH = 128  # principal components
MAX_PIECE = 32  # Characters. No longer piece is looked for.
_UNKNOWN = -100.0  # The log probability of a character that is in no piece.
_LEVELS = 127  # The table is kept as int8.
_PCA_SAMPLE = 30_000  # pieces
_OPENING = np.uint64(1 << 32)  # The hash of a piece that starts a word begins with this,
_CONTINUING = np.uint64(2 << 32)  # and any other with this. Both lie above every character.


class _Index(NamedTuple):
    """The pieces' vectors, and a hash table from a piece's key to its row."""

    keys: np.ndarray  # (slot,) uint64, open-addressed
    rows: np.ndarray  # (slot,) int32 rows of the table, -1 where it is free
    table: np.ndarray  # (row, width) int8
    scores: np.ndarray  # (row + 1,) a unigram model's log probabilities, then that of a space; else empty


class _Scratch(NamedTuple):
    """Working space for splitting one word. The last four have a place for each character, and one more."""

    prefixes: np.ndarray  # (MAX_PIECE,) uint64 hashes
    best: np.ndarray  # the score of the best split up to this place,
    starts: np.ndarray  # where its last piece starts,
    rows: np.ndarray  # and that piece's row, or -1
    pieces: np.ndarray  # the result: the rows of the word's pieces


class Subwords(StaticSource):
    """The source `subwords`. A word's row is its first piece's vector, then the mean of all its pieces'."""

    name = "subwords"
    is_fixed = True

    def __init__(self, model: str = "google-bert/bert-base-multilingual-cased") -> None:
        if not isinstance(model, str) or not model:
            raise TypeError("model must be the name of a Hugging Face model, or a folder")
        self.model = model

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        definition, table = fetch(self.model)
        forms = surface_forms(definition, len(table))
        seeds = np.where([text[0] == " " for text in forms.values()], _OPENING, _CONTINUING)
        keys = np.empty(len(forms), np.uint64)
        _hash_pieces(*code_points([text.strip() for text in forms.values()]), seeds, keys)
        return {
            "keys": keys,
            "table": _reduced(table)[list(forms)],
            "replacements": replacements(definition),
            "composes": composes(definition),
            "scores": unigram_scores(definition, list(forms), _UNKNOWN),
        }

    def rebind(self, context: PipelineContext, earlier: dict[str, Any]) -> dict[str, Any]:
        """Keep the state: it has all that is needed, so a refit fetches nothing."""
        return earlier

    @cached_property
    def _index(self) -> _Index:
        keys = self.state["keys"]
        table = self.state["table"]
        scores = self.state.get("scores", np.empty(0, np.float32))  # Format 2 has none.
        if table.shape[:-1] != keys.shape or len(scores) not in (0, len(keys) + 1):
            raise ValueError("its table of word pieces is malformed. Restore the file, or train again.")
        n_slots = 2 << len(keys).bit_length()
        index = _Index(np.zeros(n_slots, np.uint64), np.full(n_slots, -1, np.int32), table, scores)
        _fill_index(keys, index)
        return index

    @cached_property
    def _translation(self) -> list[str]:
        """The replacement of each character, for `str.translate`, which reads a list faster than a dict."""
        if "folded" in self.state:  # Format 2 has one code point for each character, or 0 to drop it.
            return [chr(code) if code else "" for code in self.state["folded"].tolist()]
        replaced = self.state["replacements"]
        return [replaced.get(character, character) for character in map(chr, range(N_NORMALISED))]

    def of_words(self, tokens: Tokens, vocab: Vocab, some: Words) -> np.ndarray:
        words = tokens.spell_some(some)
        if self.state.get("composes"):
            words = [normalize("NFC", word) for word in words]
        translation = self._translation
        codes, ends = code_points([word.translate(translation) for word in words])
        rows = np.zeros((len(ends), 2 * self._index.table.shape[1]), np.float32)
        size = int(np.diff(ends, prepend=0).max(initial=0)) + 1
        scratch = _Scratch(np.empty(MAX_PIECE, np.uint64), np.empty(size), *np.empty((3, size), np.int32))
        _pool(codes, ends, self._index, scratch, rows)
        return rows


def _reduced(table: np.ndarray) -> np.ndarray:
    """Project the table on its first principal components, as (piece, WIDTH) int8."""
    sample = table[:: 1 + len(table) // _PCA_SAMPLE].astype(np.float32)
    centre = sample.mean(axis=0)
    _, directions = np.linalg.eigh((sample - centre).T @ (sample - centre))
    directions = directions[:, ::-1][:, :WIDTH]
    reduced = table @ directions - centre @ directions
    reduced *= _LEVELS / np.maximum(np.abs(reduced).max(axis=0), 1e-12)
    return np.rint(reduced).astype(np.int8)


@kernel
def _hash_pieces(codes: np.ndarray, ends: np.ndarray, seeds: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[piece]` with the hash of its characters, starting from its seed."""
    start = 0
    for piece, end in enumerate(ends):
        key = seeds[piece]
        for code in codes[start:end]:
            key = mix(key, code)
        out[piece] = key
        start = end


@kernel
def _fill_index(keys: np.ndarray, index: _Index) -> None:
    """Insert each key's row. Of rows with equal keys, the first is kept."""
    for row, key in enumerate(keys):
        slot = wide_slot(index.keys, key)
        if index.rows[slot] < 0:
            index.keys[slot] = key
            index.rows[slot] = row


@kernel
def _longest_piece(
    codes: np.ndarray, start: int, end: int, seed: np.uint64, index: _Index, prefixes: np.ndarray
) -> tuple[int, int]:
    """Return the row and the end of the longest piece at `start`, or -1 and `start` if there is none.

    prefixes: scratch space for MAX_PIECE hashes.
    """
    n = min(end - start, MAX_PIECE)
    key = seed
    for i in range(n):
        key = mix(key, codes[start + i])
        prefixes[i] = key
    for i in range(n - 1, -1, -1):
        slot = wide_slot(index.keys, prefixes[i])
        if index.keys[slot]:
            return index.rows[slot], start + i + 1
    return -1, start


@kernel
def _split_longest(word: np.ndarray, index: _Index, scratch: _Scratch) -> int:
    """Fill `scratch.pieces` by longest match, and return their number. A character in no piece is skipped."""
    n_pieces = 0
    start = 0
    opens = True
    while start < len(word):
        for seed in (_OPENING, _CONTINUING) if opens else (_CONTINUING, _OPENING):
            row, stop = _longest_piece(word, start, len(word), seed, index, scratch.prefixes)
            if row >= 0:
                break
        opens = word[start] == ord(" ")
        start = max(stop, start + 1)
        if row >= 0:
            scratch.pieces[n_pieces] = row
            n_pieces += 1
    return n_pieces


@kernel
def _extend(
    word: np.ndarray, start: int, seed: np.uint64, score: float, index: _Index, scratch: _Scratch
) -> None:
    """Try each piece at `start` as the next of a split that has this score so far."""
    key = seed
    for stop in range(start + 1, min(start + MAX_PIECE, len(word)) + 1):
        key = mix(key, word[stop - 1])
        row = index.rows[wide_slot(index.keys, key)]
        if row >= 0 and score + index.scores[row] > scratch.best[stop]:
            scratch.best[stop] = score + index.scores[row]
            scratch.starts[stop] = start
            scratch.rows[stop] = row


@kernel
def _split_likeliest(word: np.ndarray, index: _Index, scratch: _Scratch) -> int:
    """Fill `scratch.pieces` by Viterbi under a unigram model, and return their number."""
    scratch.best[: len(word) + 1] = -np.inf
    scratch.best[0] = 0
    for start in range(len(word)):
        score = scratch.best[start]
        if score + _UNKNOWN > scratch.best[start + 1]:
            scratch.best[start + 1] = score + _UNKNOWN
            scratch.starts[start + 1] = start
            scratch.rows[start + 1] = -1
        if start == 0 or word[start - 1] == ord(" "):
            _extend(word, start, _OPENING, score, index, scratch)
            score += index.scores[-1]  # The space before it may be a piece of its own.
        _extend(word, start, _CONTINUING, score, index, scratch)
    n_pieces = 0
    stop = len(word)
    while stop > 0:
        if scratch.rows[stop] >= 0:
            scratch.pieces[n_pieces] = scratch.rows[stop]
            n_pieces += 1
        stop = scratch.starts[stop]
    for i in range(n_pieces // 2):
        j = n_pieces - 1 - i
        scratch.pieces[i], scratch.pieces[j] = scratch.pieces[j], scratch.pieces[i]
    return n_pieces


@kernel
def _pool(codes: np.ndarray, ends: np.ndarray, index: _Index, scratch: _Scratch, out: np.ndarray) -> None:
    """Fill `out[word]`, which is zero, with its first piece's vector and the mean of all its pieces'."""
    width = index.table.shape[1]
    start = 0
    for word, end in enumerate(ends):
        if len(index.scores):
            n_pieces = _split_likeliest(codes[start:end], index, scratch)
        else:
            n_pieces = _split_longest(codes[start:end], index, scratch)
        start = end
        first = out[word, :width]
        mean = out[word, width:]
        for i in range(n_pieces):
            piece = index.table[scratch.pieces[i]]
            for d in range(width if i == 0 else 0):
                first[d] = piece[d]
            for d in range(width):
                mean[d] += piece[d]
        share = np.float32(1 / max(n_pieces, 1))
        for d in range(width):
            mean[d] *= share
