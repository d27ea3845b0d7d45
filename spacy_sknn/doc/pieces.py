"""Pieces of tokens, over which a span is searched for when it may begin or end inside a token.

A place between two characters is of some *kinds*: those of the marks beside it, each named by its own
character, or else one of the kinds below. A model cuts tokens at the kinds of place where its examples
had the edge of a span.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, compress, pairwise, repeat
from unicodedata import category, decomposition, east_asian_width

import numpy as np
from spacy.strings import get_string_id

from ..hashing import number_values
from ..word_cache import WordCache
from .gaps import JOINED
from .tokens import Pieces, Tokens

MARK = "mark"  # Beside any character that is no letter or digit.
UNSPACED = "unspaced"  # Beside a letter of a script that is written without spaces.
DIGIT = "digit"  # Between a letter and a digit.
CAPITAL = "capital"  # Between a small letter and a capital.
ANYWHERE = "anywhere"  # Between any other two letters or digits.
WORD_EDGES = frozenset((MARK, UNSPACED))  # The places at which a term may begin and end.

Cuts = Mapping[int, Sequence[int]]  # By word: the rising character offsets at which it is cut.

_UNSPACED = ((0x0E00, 0x0FFF), (0x1000, 0x109F), (0x1780, 0x17FF))  # Thai, Lao, Tibetan; Myanmar; Khmer
_MAX_CACHED = 1 << 16  # words


def is_unspaced(letter: str) -> bool:
    """Return whether a letter's script is written without spaces. Korean has them."""
    is_wide = east_asian_width(letter) == "W" and not "가" <= letter <= "힣"
    return is_wide or any(low <= ord(letter) <= high for low, high in _UNSPACED)


def is_attached(character: str) -> bool:
    """Return whether it belongs to the character before it, as an accent, a joiner or a skin tone does."""
    return category(character) in ("Mn", "Mc", "Me", "Cf") or "\U0001f3fb" <= character <= "\U0001f3ff"


def is_letter_or_digit(character: str) -> bool:
    """Return whether it is one. The subscript of "CO₂" is, but a superscript is a mark, as for a footnote."""
    form = decomposition(character)
    return form.startswith("<sub>") or (
        (character.isalpha() or character.isdecimal()) and not form.startswith("<super>")
    )


def kinds_at(word: str, offset: int) -> frozenset[str]:
    """Return the kinds of the place before `word[offset]`. There are none where it must not be cut."""
    left = next((word[i] for i in range(offset - 1, -1, -1) if not is_attached(word[i])), " ")
    return frozenset() if word[offset - 1] == "\u200d" else _kinds_between(left, word[offset])


@lru_cache(_MAX_CACHED)
def _kinds_between(left: str, right: str) -> frozenset[str]:
    if is_attached(right) or left.isspace() or right.isspace():
        return frozenset()
    if marks := [side for side in (left, right) if not is_letter_or_digit(side)]:
        return frozenset((MARK, *marks))
    if any(side.isalpha() and is_unspaced(side) for side in (left, right)):
        return frozenset((UNSPACED,))
    if left.isdigit() != right.isdigit():
        return frozenset((DIGIT,))
    return frozenset((CAPITAL if left.islower() and right.isupper() else ANYWHERE,))


@lru_cache(_MAX_CACHED)
def _offsets_in(word: str, kinds: frozenset[str]) -> tuple[int, ...]:
    if word.isascii() and word.isalpha() and word[1:].islower() and ANYWHERE not in kinds:
        return ()
    offsets = range(1, len(word))
    # ASCII has no attached character.
    found = map(_kinds_between, word, word[1:]) if word.isascii() else map(kinds_at, repeat(word), offsets)
    return tuple(compress(offsets, map(kinds.intersection, found)))


def find_cuts(tokens: Tokens, kinds: frozenset[str]) -> dict[int, tuple[int, ...]]:
    """Return all the places of these kinds inside the words."""
    if not kinds:
        return {}

    def have_places(some: np.ndarray) -> np.ndarray:
        return np.fromiter(map(_offsets_in, tokens.spell_some(some), repeat(kinds)), bool, len(some))[:, None]

    has_places = _cache_for(kinds).get(tokens.hashes, have_places)[:, 0]
    [types] = has_places.nonzero()
    if not len(types):
        return {}
    by_type = dict(
        zip(types.tolist(), map(_offsets_in, tokens.spell_some(types), repeat(kinds)), strict=True)
    )
    is_cut = has_places[tokens.types]
    if tokens.written:  # A word of a multiword token is not its text, so it has no offsets there.
        is_cut &= tokens.hashes[tokens.types] == tokens.table[tokens.kept, 0]
    words = np.flatnonzero(is_cut)
    return dict(zip(words.tolist(), map(by_type.__getitem__, tokens.types[words].tolist()), strict=True))


@lru_cache(8)
def _cache_for(kinds: frozenset[str]) -> WordCache:
    """Return the cache of whether each word has a place of these kinds, which spares spelling most."""
    return WordCache(1, bool)


def add_cut(cuts: dict[int, tuple[int, ...]], word: int, offset: int) -> None:
    """Add one more place to the cuts."""
    cuts[word] = tuple(sorted({*cuts.get(word, ()), offset}))


def cut_word(word: str, offsets: Sequence[int]) -> list[str]:
    """Return the pieces of a word."""
    return [word[start:end] for start, end in pairwise((0, *offsets, len(word)))]


def cut_tokens(tokens: Tokens, cuts: Cuts) -> Tokens:
    """Return a batch whose words are the pieces. The pieces of one token have the same entry in `kept`."""
    if not cuts:
        return tokens
    words = sorted(cuts)
    keys = list(zip(tokens.types[words].tolist(), map(cuts.__getitem__, words), strict=True))
    distinct = list(dict.fromkeys(keys))
    spellings = tokens.spell_some(np.array([kind for kind, _ in distinct]))
    texts = {key: cut_word(word, key[1]) for key, word in zip(distinct, spellings, strict=True)}
    ids = {key: list(map(get_string_id, some)) for key, some in texts.items()}
    known = dict(zip(chain(*ids.values()), chain(*texts.values()), strict=True))

    sizes = np.ones(len(tokens), np.int64)
    sizes[words] = [len(offsets) + 1 for _, offsets in keys]
    owners = np.repeat(np.arange(len(tokens)), sizes)
    is_piece = sizes[owners] > 1
    offsets = np.zeros(len(owners), np.int64)
    offsets[is_piece] = list(chain.from_iterable((0, *some) for _, some in keys))
    values = tokens.hashes[tokens.types[owners]]
    values[is_piece] = np.fromiter(chain.from_iterable(map(ids.__getitem__, keys)), np.uint64)
    hashes, types = number_values(values)
    old_types = np.zeros(len(hashes), np.int64)
    old_types[types] = tokens.types[owners]

    def spell_some(some: np.ndarray | slice) -> list[str]:
        return list(map(known.get, hashes[some].tolist(), tokens.spell_some(old_types[some])))

    is_inner = offsets > 0
    written = {int(owners.searchsorted(word)): text for word, text in tokens.written.items()}
    return replace(
        tokens,
        kept=tokens.kept[owners],
        starts=owners.searchsorted(tokens.starts),
        breaks=np.where(is_inner, np.int8(-1), tokens.breaks[owners]),
        types=types,
        hashes=hashes,
        spell_some=spell_some,
        read_gaps=lambda: np.where(is_inner, np.int8(JOINED), tokens.gaps[owners]),
        written=written,
        pieces=Pieces(tokens, owners, offsets),
    )
