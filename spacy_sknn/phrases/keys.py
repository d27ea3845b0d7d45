"""A phrase's key: a hash of its characters that letter case and tokenisation do not change.

A key has three fields. The hash is in the high bits, then comes the phrase's kind of letter case, and
the low bits are left for a label. A gap counts only where two words would otherwise run together, so
"co-codamol" is "co - codamol", but "a part" is not "apart".
"""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple
from unicodedata import category, is_normalized, normalize

import numpy as np

from ..doc.gaps import JOINED
from ..doc.pieces import is_unspaced
from ..features.word_cache import WordCache
from ..jit.compile import kernel, step

LABEL_BITS = np.uint64(16)
HASH_SHIFT = np.uint64(18)  # Above the label and two bits of letter case.
LOWER_CASE, TITLE_CASE, UPPER_CASE = range(3)
MAX_WORDS = 32  # No longer phrase is looked for.

# Kinds of character. A gap counts between two letters, or between two digits.
_OTHER, _DIGIT, _LETTER, _SPACE = range(1, 5)
_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "ı": "i"}
_BASE = np.uint64(0x100000001B3)
_GAP = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)

_CHARACTERS = np.zeros((sys.maxunicode + 1, 3), np.uint32)  # (folded, case, kind), filled as they are met
_FOLDED, _CASE, _KIND = range(3)
_IS_LOWER = 1
_IS_UPPER = 2


class Spellings(NamedTuple):
    """Each word as a polynomial hash, from which that of any run of words follows."""

    hashes: np.ndarray  # (word,) uint64
    powers: np.ndarray  # (word,) uint64: the base to the power of its length
    lengths: np.ndarray  # (word,) characters, without whitespace
    traits: np.ndarray  # (word, 4) uint8: the kind of its first and last character; its first case; all cases


class Prefix(NamedTuple):
    """A phrase that is being extended."""

    hash: np.uint64
    length: np.int64
    last_kind: np.int64
    first_case: np.int64
    cases: np.int64


def _describe(character: str) -> tuple[int, int, int]:
    """Return a character's folded code point, its letter case and its kind."""
    folded = character.casefold()
    folded = folded if len(folded) == 1 else character.lower()[0]
    kind = _OTHER
    if character.isspace():
        kind = _SPACE
    elif character.isdigit():
        kind = _DIGIT
    elif category(character)[0] in "LM":
        kind = _OTHER if is_unspaced(character) else _LETTER
    case = _IS_UPPER if character.isupper() else _IS_LOWER if character.islower() else 0
    return ord(_PLAIN.get(folded, folded)), case, kind


def spell(words: Sequence[str]) -> Spellings:
    """Hash each word's characters."""
    if not is_normalized("NFKC", "".join(words)):
        words = [normalize("NFKC", word) for word in words]
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    for code in set(codes[_CHARACTERS[codes, _KIND] == 0].tolist()):
        _CHARACTERS[code] = _describe(chr(code))
    n = len(words)
    out = Spellings(
        np.empty(n, np.uint64), np.empty(n, np.uint64), np.empty(n, np.int64), np.zeros((n, 4), np.uint8)
    )
    _spell(codes, np.fromiter(map(len, words), np.int64, n), _CHARACTERS, out)
    return out


_CACHE = WordCache(len(Spellings._fields), np.uint64)


def cached_spellings(hashes: np.ndarray, spell_some: Callable[[np.ndarray], list[str]]) -> Spellings:
    """Return `spell` of a batch's distinct words, working out only those that no earlier batch had."""

    def rows(new: np.ndarray) -> np.ndarray:
        values, powers, lengths, traits = spell(spell_some(new))
        return np.stack([values, powers, lengths.view(np.uint64), traits.view(np.uint32)[:, 0]], axis=1)

    values, powers, lengths, traits = _CACHE.get(hashes, rows).T.copy()
    return Spellings(values, powers, lengths.view(np.int64), traits.astype(np.uint32)[:, None].view(np.uint8))


def word_keys(words: Sequence[str]) -> np.ndarray:
    """Return the key of each string, as a phrase of its own."""
    places = np.arange(len(words))
    return phrase_keys(spell(words), places.astype(np.int32), places, places + 1)[0]


def phrase_keys(
    spellings: Spellings,
    words: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    gaps: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the length of each `words[start:end]`.

    words: rows of the spellings. gaps: as in `Tokens`. Without them, a space comes before every word.
    """
    keys = np.empty(len(starts), np.uint64)
    lengths = np.empty(len(starts), np.int64)
    _fill_keys(
        spellings,
        words,
        joined_words(gaps, len(words)),
        starts.astype(np.int64),
        ends.astype(np.int64),
        keys,
        lengths,
    )
    return keys, lengths


def joined_words(gaps: np.ndarray | None, n_words: int) -> np.ndarray:
    """Return (word,) whether it follows the word before with no whitespace between."""
    return np.zeros(n_words, bool) if gaps is None else gaps == JOINED


@step
def _needs_gap(before: int, after: int) -> bool:
    return before == after and after in (_LETTER, _DIGIT)


@kernel
def _spell(codes: np.ndarray, sizes: np.ndarray, characters: np.ndarray, out: Spellings) -> None:
    end = 0
    for word in range(len(sizes)):
        start = end
        end += sizes[word]
        value = np.uint64(0)
        power = np.uint64(1)
        length = 0
        after_space = False
        for code in codes[start:end]:
            kind = characters[code, _KIND]
            if kind == _SPACE:
                after_space = True
                continue
            if after_space and _needs_gap(out.traits[word, 1], kind):
                value = value * _BASE + _GAP
                power *= _BASE
            value = value * _BASE + np.uint64(characters[code, _FOLDED] + 1) * _ODD
            power *= _BASE
            after_space = False
            if length == 0:
                out.traits[word, 0] = kind
            out.traits[word, 1] = kind
            if out.traits[word, 2] == 0:
                out.traits[word, 2] = characters[code, _CASE]
            out.traits[word, 3] |= characters[code, _CASE]
            length += 1
        out.hashes[word] = value
        out.powers[word] = power
        out.lengths[word] = length


@step
def empty_prefix() -> Prefix:
    return Prefix(np.uint64(0), np.int64(0), np.int64(0), np.int64(0), np.int64(0))


@step
def extend(prefix: Prefix, spellings: Spellings, word: int, is_joined: bool) -> Prefix:
    """Return the phrase with one more word."""
    value = prefix.hash
    if not is_joined and _needs_gap(prefix.last_kind, spellings.traits[word, 0]):
        value = value * _BASE + _GAP
    return Prefix(
        value * spellings.powers[word] + spellings.hashes[word],
        prefix.length + spellings.lengths[word],
        np.int64(spellings.traits[word, 1]),
        np.int64(prefix.first_case if prefix.first_case else spellings.traits[word, 2]),
        np.int64(prefix.cases | spellings.traits[word, 3]),
    )


@step
def key_of(prefix: Prefix) -> np.uint64:
    case = LOWER_CASE
    if prefix.first_case == _IS_UPPER:
        case = TITLE_CASE if prefix.cases & _IS_LOWER else UPPER_CASE
    mixed = (prefix.hash ^ (prefix.hash >> np.uint64(31))) * _ODD
    return mixed >> HASH_SHIFT << HASH_SHIFT | np.uint64(case) << LABEL_BITS


@kernel
def _fill_keys(
    spellings: Spellings,
    words: np.ndarray,
    joined: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for i in range(len(starts)):
        prefix = empty_prefix()
        for t in range(starts[i], ends[i]):
            prefix = extend(prefix, spellings, words[t], joined[t])
        keys[i] = key_of(prefix)
        lengths[i] = prefix.length
