"""The ways in which a text's words are read when phrases are looked for.

The first reading is the words as they are. Each other one is made only if it differs from that.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..doc.tokens import Tokens
from .keys import (
    CLOSES_WORD,
    HAS_ACCENT,
    HAS_INVISIBLE,
    MAX_WORDS,
    OPENS_WORD,
    Spellings,
    cached_spellings,
    joined_words,
    spell,
    unaccented,
    visible,
)

# These part the cached spellings of a changed word from those of the word itself.
_VISIBLE_SALT = np.uint64(0x5BD1E995_00000001)
_UNACCENTED_SALT = np.uint64(0x27D4EB2F_00000002)


class Words(NamedTuple):
    """The words of a batch."""

    hashes: np.ndarray  # (type,)
    spell_some: Callable[[np.ndarray], list[str]]
    types: np.ndarray  # (word,)
    gaps: np.ndarray | None  # (word,) as in `Tokens`. Without them, a space comes before every word.
    written: Mapping[int, str]  # See `Tokens.written`.

    @classmethod
    def of(cls, tokens: Tokens) -> "Words":
        return cls(tokens.hashes, tokens.spell_some, tokens.types, tokens.gaps, tokens.written)

    def text(self, starts: list[int], ends: list[int]) -> list[str]:
        """Return the text of each run of words, with one space for any whitespace."""
        places = [word for start, end in zip(starts, ends, strict=True) for word in range(start, end)]
        spelled = map(self.written.get, places, self.spell_some(self.types[places]))
        joined = joined_words(None if self.gaps is None else self.gaps[places], len(places)).tolist()
        parts = [word if is_joined else f" {word}" for word, is_joined in zip(spelled, joined, strict=True)]
        texts = []
        first = 0
        for start, end in zip(starts, ends, strict=True):
            texts.append("".join(parts[first : first + end - start]).strip())
            first += end - start
        return texts


class Readings(NamedTuple):
    """A text's readings, as kernels see them."""

    spellings: Spellings
    words: np.ndarray  # (reading, word) int32 rows of the spellings
    joined: np.ndarray  # (reading, word) bool: no whitespace comes before it
    changes: np.ndarray  # (reading, word) int32: the next word, from this one on, that the reading changes
    unaccented: int  # The reading that is only for terms in capitals, or -1.


def read(text: Words, *, drop_accents: bool, part_tokens: bool) -> Readings:
    """Return the words as they are, and as a person sees them: multiword tokens whole, nothing invisible.

    drop_accents: whether to read them also as a term in capitals may spell them.
    part_tokens: whether to read them also with a gap between all tokens. Lessons from a treebank have their
        words so, as do all from the saved formats 1 and 2.
    """
    own = cached_spellings(text.hashes, text.spell_some)
    joined = joined_words(text.gaps, len(text.types))
    flags = int(np.bitwise_or.reduce(own.flags))
    parts = [own]
    readings = [(text.types, joined)]

    def add(spellings: Spellings) -> np.ndarray:
        first = sum(len(part.hashes) for part in parts)
        parts.append(spellings)
        return np.arange(first, first + len(spellings.hashes))

    def changed(flag: int, salt: np.uint64, change: Callable[[str], str]) -> tuple[np.ndarray, np.ndarray]:
        some = (own.flags & np.uint64(flag)).nonzero()[0]
        rows = np.arange(len(own.flags), dtype=np.int32)
        rows[some] = add(
            cached_spellings(text.hashes[some] ^ salt, lambda new: [*map(change, text.spell_some(some[new]))])
        )
        words = rows[text.types]
        words[list(text.written)] = add(spell(list(map(change, text.written.values()))))
        together = joined.copy()
        together[[word for word, form in text.written.items() if not form]] = True
        return words, together

    if flags & HAS_INVISIBLE or text.written:
        readings.append(changed(HAS_INVISIBLE, _VISIBLE_SALT, visible))
    if part_tokens and text.gaps is not None:
        places = joined.nonzero()[0]
        before = own.flags[text.types[places - 1]] & np.uint64(CLOSES_WORD)
        after = own.flags[text.types[places]] & np.uint64(OPENS_WORD)
        if len(inside := places[np.logical_and(before, after)]):
            parted = joined.copy()
            parted[inside] = False
            readings.append((text.types, parted))
    without_accents = -1
    if drop_accents and flags & HAS_ACCENT:
        without_accents = len(readings)
        readings.append(
            changed(HAS_INVISIBLE | HAS_ACCENT, _UNACCENTED_SALT, lambda word: unaccented(visible(word)))
        )
    if len(readings) == 1:
        return Readings(own, text.types[None], joined[None], np.zeros((1, len(joined)), np.int32), -1)

    words, all_joined = map(np.stack, zip(*readings, strict=True))
    differs = (words != text.types) | (all_joined != joined)
    differs[0] = True
    places = np.where(differs, np.arange(len(joined)), len(joined) + MAX_WORDS)
    changes = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1].astype(np.int32, order="C")
    spellings = Spellings._make(map(np.concatenate, zip(*parts, strict=True)))
    return Readings(spellings, words, all_joined, changes, without_accents)
