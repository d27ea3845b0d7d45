"""How a model of spans sees a text: where it cuts tokens, and what it makes of spacing and line breaks."""

from dataclasses import dataclass

import numpy as np
from spacy.strings import get_string_id

from ..doc.gaps import JOINED, NEW_LINE, SPACE, START, find_hard_breaks
from ..doc.tokens import Tokens
from .lexical import LOWER, SHORT_SHAPE

_BASE = np.uint64(0x100000001B3)  # FNV's prime, for hashing a row of numbers.
_COLON = get_string_id(":")
NEAR = 8  # Only a word this close to the start of its line, or to a colon, is taken to be in that field.


@dataclass(frozen=True)
class Segmentation:
    """What the examples have shown of text. The defaults are those for clean, tokenised sentences."""

    cuts: frozenset[str] = frozenset()  # The kinds of place at which tokens are cut: see `doc.pieces`.
    parts_lines: bool = True  # Whether a short line is taken for a sentence of its own.
    widest_gap: int = JOINED  # Any wider gap is read as this one. With JOINED, gaps are no feature at all.

    def features(self, tokens: Tokens, atoms: np.ndarray) -> list[np.ndarray]:
        """Return columns of hashes, which describe each word's spacing and its place on the page.

        atoms: see `lexical.spell`.
        """
        if self.widest_gap == JOINED or not len(atoms):
            return []
        gaps = tokens.gaps
        is_start = gaps == START
        before = np.where(is_start, self.widest_gap, np.minimum(gaps, self.widest_gap)).astype(np.uint64)
        after = np.append(before[1:], np.uint64(self.widest_gap))
        spacing = before * np.uint64(START) + after
        columns = [spacing, spacing * _BASE + atoms[tokens.types, SHORT_SHAPE]]
        if self.widest_gap > SPACE:
            columns += _line_features(tokens, atoms[tokens.types, LOWER])
        return columns


def runs_of_lines(tokens: Tokens) -> np.ndarray:
    """Return (word,) the number of its sentence or, within that, of its short line."""
    is_hard = find_hard_breaks(tokens.gaps, tokens.lengths)
    return np.add.accumulate((tokens.breaks == 1) | is_hard, dtype=np.int32)


def _line_features(tokens: Tokens, lower: np.ndarray) -> list[np.ndarray]:
    """Return the words that name a form's field: the line's first, that before a colon, and those above."""
    words = np.arange(len(tokens))
    firsts = np.maximum.accumulate(np.where(tokens.gaps >= NEW_LINE, words, 0))
    has_above = tokens.gaps[firsts] != START
    is_colon = tokens.hashes[tokens.types] == np.uint64(_COLON)
    colons = np.maximum.accumulate(np.where(is_colon, words, 0))
    distance = np.minimum(words - firsts, NEAR + 1)
    is_near = distance <= NEAR
    return [
        lower[firsts] * is_near,
        lower[colons - 1] * ((colons > firsts) & (words - colons <= NEAR)),
        lower[firsts[firsts - 1]] * (has_above & is_near),
        distance.astype(np.uint64),
    ]
