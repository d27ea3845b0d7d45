"""A phrase's key: a hash of its characters that letter case and tokenisation do not change.

A key has three fields. The hash is in the high bits, then comes the phrase's kind of letter case, and
the low bits are left for a label. A gap counts only where two words would otherwise run together, so
"co-codamol" is "co - codamol", but "a part" is not "apart". An *exact* key is for a phrase whose letter case
matters: its hash covers which of the letters are capitals.

Keys are saved without their text, so the key of a spelling must never change. `readings` has the other ways
in which a text may spell a phrase.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from unicodedata import category, is_normalized, normalize

import numpy as np

from ..characters import CharacterTable
from ..doc.gaps import JOINED
from ..doc.pieces import is_attached, is_letter_or_digit, is_unspaced
from ..jit.compile import kernel, step
from ..word_cache import WordCache

LABEL_BITS = np.uint64(16)
HASH_SHIFT = np.uint64(18)  # Above the label and two bits of letter case.
LOWER_CASE, TITLE_CASE, UPPER_CASE, EXACT_CASE = range(4)
CASE_MASK = np.uint64(3) << LABEL_BITS
MAX_WORDS = 32  # No longer phrase is looked for.

# Kinds of character. A gap counts between two letters, or between two digits.
_OTHER, _DIGIT, _LETTER, _SPACE = range(1, 5)
_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "ı": "i"}
_BASE = np.uint64(0x100000001B3)
_GAP = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)

# A word's flags. It starts, or ends, with a letter or digit of a script that has spaces; it has an invisible
# character; it has a letter that capitals may spell otherwise.
OPENS_WORD, CLOSES_WORD, HAS_INVISIBLE, HAS_ACCENT = 1, 2, 4, 8
_IS_ATTACHED = 16
_ACCENTS = re.compile("(?<=[A-Za-z\u0370-\u03ff])[\u0300-\u036f]+")  # on Latin and Greek letters
# Soft hyphens, zero-width spaces and direction marks. The joiners are part of Persian and Indic spelling.
_INVISIBLE = re.compile("[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]")

_FOLDED, _CASE, _FLAGS, _KIND = range(4)  # The columns of `_describe`.
_IS_LOWER = 1
_IS_UPPER = 2


class Spellings(NamedTuple):
    """Each word as a polynomial hash, from which that of any run of words follows."""

    hashes: np.ndarray  # (word,) uint64
    powers: np.ndarray  # (word,) uint64: the base to the power of its length
    lengths: np.ndarray  # (word,) characters, without whitespace
    traits: np.ndarray  # (word, 4) uint8: the kind of its first and last character; its first case; all cases
    capitals: np.ndarray  # (word,) uint64: a like hash of where its capitals are
    flags: np.ndarray  # (word,) uint64, such as OPENS_WORD


class Keys(NamedTuple):
    """The keys of some phrases."""

    keys: np.ndarray  # uint64
    exact: np.ndarray  # uint64
    lengths: np.ndarray  # characters, without whitespace


class Prefix(NamedTuple):
    """A phrase that is being extended."""

    hash: np.uint64
    length: np.int64
    last_kind: np.int64
    first_case: np.int64
    cases: np.int64
    capitals: np.uint64


def visible(text: str) -> str:
    """Return the text without its invisible characters."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def unaccented(text: str) -> str:
    """Return the text with the letters that capitals may give it: no accents, and "ss" for "ß"."""
    if text.isascii():
        return text
    return normalize("NFC", _ACCENTS.sub("", normalize("NFD", text))).replace("ß", "ss").replace("ẞ", "SS")


def _describe(character: str) -> tuple[int, int, int, int]:
    """Return a character's folded code point, its letter case, its flags and its kind."""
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
    flags = (
        (OPENS_WORD | CLOSES_WORD) * (is_letter_or_digit(character) and not is_unspaced(character))
        | HAS_INVISIBLE * (not visible(character))
        | HAS_ACCENT * (unaccented(f"a{character}") != f"a{character}")
        | _IS_ATTACHED * is_attached(character)
    )
    return ord(_PLAIN.get(folded, folded)), case, flags, kind


_CHARACTERS = CharacterTable(_describe)


def spell(words: Sequence[str]) -> Spellings:
    """Hash each word's characters."""
    as_written = _spell_as_written(words)
    if is_normalized("NFKC", "".join(words)):
        return as_written
    # The flags are of the text itself, in which "¹" is no digit and "™" has no letters.
    return _spell_as_written([normalize("NFKC", word) for word in words])._replace(flags=as_written.flags)


def _spell_as_written(words: Sequence[str]) -> Spellings:
    n = len(words)
    out = Spellings(
        hashes=np.empty(n, np.uint64),
        powers=np.empty(n, np.uint64),
        lengths=np.empty(n, np.int64),
        traits=np.zeros((n, 4), np.uint8),
        capitals=np.empty(n, np.uint64),
        flags=np.empty(n, np.uint64),
    )
    _spell(*_CHARACTERS.read(words), _CHARACTERS.rows, out)
    return out


_CACHE = WordCache(len(Spellings._fields), np.uint64)


def cached_spellings(hashes: np.ndarray, spell_some: Callable[[np.ndarray], list[str]]) -> Spellings:
    """Return `spell` of a batch's distinct words, working out only those that no earlier batch had."""

    def rows(new: np.ndarray) -> np.ndarray:
        values, powers, lengths, traits, *rest = spell(spell_some(new))
        return np.stack(
            [values, powers, lengths.view(np.uint64), traits.view(np.uint32)[:, 0], *rest], axis=1
        )

    values, powers, lengths, packed, capitals, flags = _CACHE.get(hashes, rows).T.copy()
    traits = packed.astype(np.uint32)[:, None].view(np.uint8)
    return Spellings(values, powers, lengths.view(np.int64), traits, capitals, flags)


def word_keys(words: Sequence[str]) -> np.ndarray:
    """Return the key of each string, as a phrase of its own."""
    return string_keys(words).keys


def string_keys(strings: Sequence[str]) -> Keys:
    """Return both keys, and the length, of each string."""
    places = np.arange(len(strings))
    return both_keys(spell(strings), places.astype(np.int32), places, places + 1)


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
    found = both_keys(spellings, words, starts, ends, gaps)
    return found.keys, found.lengths


def both_keys(
    spellings: Spellings,
    words: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    gaps: np.ndarray | None = None,
) -> Keys:
    """Return what `phrase_keys` does, and each phrase's exact key."""
    n = len(starts)
    out = Keys(np.empty(n, np.uint64), np.empty(n, np.uint64), np.empty(n, np.int64))
    joined = joined_words(gaps, len(words))
    _fill_keys(spellings, words, joined, starts.astype(np.int64), ends.astype(np.int64), out)
    return out


def joined_words(gaps: np.ndarray | None, n_words: int) -> np.ndarray:
    """Return (word,) whether it follows the word before with no whitespace between."""
    return np.zeros(n_words, bool) if gaps is None else gaps == JOINED


@step
def _needs_gap(before: int, after: int) -> bool:
    return before == after and after in (_LETTER, _DIGIT)


@step
def _flags_of(codes: np.ndarray, characters: np.ndarray) -> np.int64:
    """Return a word's flags."""
    flags = np.int64(0)
    is_first = True
    for code in codes:
        own = np.int64(characters[code, _FLAGS])
        flags |= own & (HAS_INVISIBLE | HAS_ACCENT)
        if not own & _IS_ATTACHED:
            flags = flags & ~CLOSES_WORD | own & (CLOSES_WORD | OPENS_WORD * is_first)
            is_first = False
    return flags


@kernel
def _spell(codes: np.ndarray, ends: np.ndarray, characters: np.ndarray, out: Spellings) -> None:
    for word, end in enumerate(ends):
        start = ends[word - 1] if word else 0
        value = np.uint64(0)
        capitals = np.uint64(0)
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
                capitals *= _BASE
                power *= _BASE
            value = value * _BASE + np.uint64(characters[code, _FOLDED] + 1) * _ODD
            capitals = capitals * _BASE + np.uint64(characters[code, _CASE] == _IS_UPPER)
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
        out.capitals[word] = capitals
        out.flags[word] = _flags_of(codes[start:end], characters)


@step
def empty_prefix() -> Prefix:
    return Prefix(np.uint64(0), np.int64(0), np.int64(0), np.int64(0), np.int64(0), np.uint64(0))


@step
def extend(prefix: Prefix, spellings: Spellings, word: int, is_joined: bool) -> Prefix:
    """Return the phrase with one more word."""
    value = prefix.hash
    capitals = prefix.capitals
    if not is_joined and _needs_gap(prefix.last_kind, spellings.traits[word, 0]):
        value = value * _BASE + _GAP
        capitals *= _BASE
    return Prefix(
        value * spellings.powers[word] + spellings.hashes[word],
        prefix.length + spellings.lengths[word],
        np.int64(spellings.traits[word, 1] if spellings.lengths[word] else prefix.last_kind),
        np.int64(prefix.first_case if prefix.first_case else spellings.traits[word, 2]),
        np.int64(prefix.cases | spellings.traits[word, 3]),
        capitals * spellings.powers[word] + spellings.capitals[word],
    )


@step
def key_of(prefix: Prefix) -> np.uint64:
    case = LOWER_CASE
    if prefix.first_case == _IS_UPPER:
        case = TITLE_CASE if prefix.cases & _IS_LOWER else UPPER_CASE
    return _key(prefix.hash, case)


@step
def exact_key_of(prefix: Prefix) -> np.uint64:
    return _key(prefix.hash * _BASE + prefix.capitals + np.uint64(1), EXACT_CASE)


@step
def _key(value: np.uint64, case: int) -> np.uint64:
    mixed = (value ^ (value >> np.uint64(31))) * _ODD
    return mixed >> HASH_SHIFT << HASH_SHIFT | np.uint64(case) << LABEL_BITS


@kernel
def _fill_keys(
    spellings: Spellings,
    words: np.ndarray,
    joined: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    out: Keys,
) -> None:
    for i in range(len(starts)):
        prefix = empty_prefix()
        for t in range(starts[i], ends[i]):
            prefix = extend(prefix, spellings, words[t], joined[t])
        out.keys[i] = key_of(prefix)
        out.exact[i] = exact_key_of(prefix)
        out.lengths[i] = prefix.length
