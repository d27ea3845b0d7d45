"""Learning word vectors from co-occurrence counts in raw text, in any language.

A word's vector has three parts. The first-order part is the SVD of its neighbours' counts. The second-order
part is the SVD of its neighbours' own vectors, which says more of a rare word. The last is its capitalisation
and frequency.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..doc.tokens import Tokens
from .lexical import SHORT_SHAPE, lower_case_keys, spell
from .word_vectors import LEVELS, WordVectors

MIN_COUNT = 2  # The vector of a word that occurs once would describe its sentence.
MAX_WORDS = 100_000
N_CONTEXT_WORDS = 1000  # As a neighbour, any rarer word counts by its shape.
N_CONTEXT_SHAPES = 100
OFFSETS = (-2, -1, 1, 2)
FIRST_ORDER_WIDTH = 48
SECOND_ORDER_WIDTH = 28
_BLOCK = 1_000_000  # Tokens counted at once.
_OVERSAMPLING = 16  # Further columns that make a randomised SVD accurate,
_POWER_ITERATIONS = 3  # as do these passes.


class _Batch(NamedTuple):
    """Some text, in compact form, kept until all of the text has been read."""

    types: np.ndarray  # (token,) int32 rows of the last four, with -1 around each sentence
    words: np.ndarray  # (type,) uint32 key of its lower-case form
    shapes: np.ndarray  # (type,) uint32
    counts: np.ndarray  # (type,) int32
    cases: np.ndarray  # (type, 2) int32: how often it is capitalised for its own sake; in lower case


class Cooccurrence:
    """A collector of raw text, from which it then learns word vectors."""

    def __init__(self) -> None:
        self._batches: list[_Batch] = []

    def add(self, tokens: Tokens) -> None:
        """Record a batch of text."""
        spellings = tokens.spellings()
        atoms = spell(spellings)[:-1]
        n_types = len(spellings)
        types = tokens.types
        runs = tokens.runs
        is_upper = np.array([word[0].isupper() for word in spellings])[types]
        is_lower = np.array([word[0].islower() for word in spellings])[types]
        # Capitals say nothing at the start of a sentence, or in a heading that has only capitals.
        is_telling = (tokens.breaks != 1) & (np.bincount(runs, is_lower)[runs] > 0)
        cases = [np.bincount(types[some], minlength=n_types) for some in (is_upper & is_telling, is_lower)]
        gap = max(OFFSETS)
        spaced = np.full(len(types) + gap * (runs[-1] + 1), -1, np.int32)
        spaced[np.arange(len(types)) + gap * runs] = types
        batch = _Batch(
            types=spaced,
            words=lower_case_keys(atoms),
            shapes=atoms[:, SHORT_SHAPE].astype(np.uint32),
            counts=np.bincount(types, minlength=n_types).astype(np.int32),
            cases=np.stack(cases, axis=1).astype(np.int32),
        )
        self._batches.append(batch)

    def word_vectors(self) -> WordVectors | None:
        """Learn vectors from all the text so far. Return None if no word has occurred often enough."""
        if not self._batches:
            return None
        _, words, shapes, counts, cases = zip(*self._batches, strict=True)
        type_counts = np.concatenate(counts)
        keys, rows = _commonest(np.concatenate(words), type_counts, MAX_WORDS, MIN_COUNT)
        if not (n_words := len(keys)):
            return None
        _, shape_rows = _commonest(np.concatenate(shapes), type_counts, N_CONTEXT_SHAPES, 1)
        is_context = rows < min(N_CONTEXT_WORDS, n_words)
        contexts = np.where(is_context, rows, N_CONTEXT_WORDS + shape_rows)
        edge = N_CONTEXT_WORDS + N_CONTEXT_SHAPES + 1  # The context beyond a sentence.

        def totals(values: np.ndarray) -> np.ndarray:
            return np.bincount(rows, values, n_words + 1)[:n_words]

        around = sparse.hstack([self._pairs(rows, contexts, offset, n_words, edge) for offset in OFFSETS])
        # Square roots keep the commonest neighbours from deciding everything.
        weights = sparse.diags_array(1 / np.sqrt(len(OFFSETS) * totals(type_counts)), dtype=np.float32)
        first = _unit_rows(_reduce(weights @ around.tocsr().sqrt(), FIRST_ORDER_WIDTH))

        centred = np.zeros((n_words + 1, FIRST_ORDER_WIDTH), np.float32)
        centred[:-1] = first - np.average(first, axis=0, weights=totals(type_counts))
        beside = [self._pairs(rows, rows, offset, n_words, n_words) @ centred for offset in (-1, 1)]
        second = _unit_rows(_reduce(_unit_rows(np.hstack(beside)), SECOND_ORDER_WIDTH))

        n_upper, n_lower = map(totals, np.concatenate(cases).T)
        facts = _facts(totals(type_counts), n_upper, n_lower)
        return _quantised(keys, np.hstack([first, second, facts]), totals(type_counts))

    def _pairs(
        self, rows: np.ndarray, columns: np.ndarray, offset: int, n_rows: int, edge: int
    ) -> sparse.csr_array:
        """Count how often each word has each context at the offset, as (n_rows, edge + 1).

        rows, columns: the word and the context of each type of each batch. A row of `n_rows` is left out.
        edge: the column for a place beyond the sentence.
        """
        pairs = sparse.csr_array((n_rows, edge + 1), dtype=np.float32)
        for types in self._blocks():
            places = np.flatnonzero(types >= 0)
            places = places[rows[types[places]] < n_rows]
            neighbours = types[places + offset]
            cells = rows[types[places]], np.where(neighbours < 0, edge, columns[neighbours])
            pairs += sparse.csr_array((np.ones(len(places), np.float32), cells), pairs.shape)
        return pairs

    def _blocks(self) -> Iterator[np.ndarray]:
        """Yield the tokens of several batches at a time, with their types numbered across all batches."""
        held: list[np.ndarray] = []
        first = 0
        for batch in self._batches:
            held.append(np.where(batch.types < 0, -1, batch.types + first))
            first += len(batch.words)
            if sum(map(len, held)) >= _BLOCK or batch is self._batches[-1]:
                yield np.concatenate(held)
                held = []


def _commonest(keys: np.ndarray, counts: np.ndarray, most: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the commonest distinct keys, and each given key's rank. All the others rank just after them."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    totals = np.bincount(inverse, counts)
    order = np.argsort(-totals, kind="stable")[: min(most, np.count_nonzero(totals >= least))]
    ranks = np.full(len(distinct), len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return distinct[order], ranks[inverse]


def _reduce(matrix: np.ndarray | sparse.csr_array, width: int) -> np.ndarray:
    """Project the rows on the first singular vectors, by randomised SVD (Halko et al., 2011)."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], width + _OVERSAMPLING), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis, _ = np.linalg.qr(matrix.T @ (matrix @ basis))
    projected = matrix @ basis
    _, directions = np.linalg.eigh(projected.T @ projected)
    return np.asarray(projected @ directions[:, ::-1][:, :width])


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.float32(1e-6))


def _facts(counts: np.ndarray, n_upper: np.ndarray, n_lower: np.ndarray) -> np.ndarray:
    """Return (word, 4): the shares in upper and in lower case, the log frequency, and a constant 1.

    All are from 0 to 1. The constant tells a word that has a vector from one that has none.
    """
    n_cased = n_upper + n_lower + 0.5  # The half keeps a share from being sure after one case.
    frequency = np.log(counts) / np.log(counts.max())
    return np.stack([n_upper / n_cased, n_lower / n_cased, frequency, np.ones(len(counts))], axis=1)


def _quantised(keys: np.ndarray, vectors: np.ndarray, counts: np.ndarray) -> WordVectors:
    """Pack the vectors as int8, sorted by key."""
    order = np.argsort(keys)
    values = np.rint(vectors[order] * LEVELS).astype(np.int8)
    return WordVectors(
        keys[order], np.pad(values, ((1, 0), (0, 0))), np.append(0, counts[order]).astype(np.int32)
    )
