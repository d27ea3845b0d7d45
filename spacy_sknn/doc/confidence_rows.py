"""Filling in the rows of a confidence table, which `confidence` describes."""

import numpy as np

from ..jit.compile import kernel
from .confidence import ROW
from .tokens import N_FIXED, Tokens


def token_rows(
    tokens: Tokens, words: np.ndarray, confidence: np.ndarray, is_preset: np.ndarray
) -> np.ndarray:
    """Return a row for each token, with the lowest confidence of its words, or 1 for whitespace.

    tokens: read with the attributes IDX and LENGTH first. words: (word,) its token.
    """
    rows = np.zeros(len(is_preset), ROW)
    _fill_rows(tokens.table, words, confidence, is_preset, rows)
    return rows


@kernel
def _fill_rows(
    table: np.ndarray, words: np.ndarray, confidence: np.ndarray, is_preset: np.ndarray, rows: np.ndarray
) -> None:
    for token, row in enumerate(rows):
        row.word = table[token, 0]
        row.sentence_start = table[token, N_FIXED]
        row.offset = table[token, N_FIXED + 1]
        row.length = table[token, N_FIXED + 2]
        row.confidence = 1
        row.preset = is_preset[token]
    for word, token in enumerate(words):
        rows[token].confidence = min(rows[token].confidence, confidence[word])


@kernel
def add_spans(
    rows: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, labels: np.ndarray, confidence: np.ndarray
) -> None:
    """Record each span on the row of its first token. The arrays are those of `Written`."""
    for span, first in enumerate(firsts):
        last = rows[lasts[span]]
        rows[first].span_end = last.offset + last.length
        rows[first].span_label = labels[span]
        rows[first].span_confidence = confidence[span]
