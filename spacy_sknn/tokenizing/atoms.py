"""Atoms: the pieces of text that the tokenizer labels.

An atom is a web or e-mail address, a run of letters or of digits, an emoji, or any other single character,
always with its combining marks. In scripts that are written without spaces, each letter is an atom. An
atom's spelling starts with a space if whitespace comes before it, so the features see the spacing.
"""

import re
from functools import cache
from itertools import groupby
from typing import NamedTuple
from unicodedata import category

import numpy as np

from ..doc.tokens import Text

# Thai, Lao and Tibetan; Myanmar; Khmer; the Tai scripts; CJK marks and kana; Han; Yi; more kana and Han.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u3005-\u312f\u31a0-\u31ff"
    "\u3400-\u9fff\ua000-\ua4cf\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_MARKED_PLANES = (range(0x20000), range(0xE0000, 0xE0200))  # No other has combining marks.
# Besides marks, these belong to the character before them: joiners, soft hyphens, skin tones and tags.
_EXTENDERS = "\u200c\u200d\u00ad\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"
_EMOJI = "\u2190-\u2bff\U0001f000-\U0001faff"
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
INNER_SPACES = frozenset(" \u00a0\u2009\u202f")  # A word may hold one of these. Other gaps end a token.
# So does the end of a sentence with no space after it, as a corpus of sentences never shows what follows.
_UNSPACED_END = re.compile(r"[。！？｡][”’」』）》]*(?=\w)")


def is_unspaced(character: str) -> bool:
    """Return whether the character is of a script that is written without spaces between its words."""
    return bool(re.match(f"[{_UNSPACED}]", character))


@cache
def _extenders() -> str:
    """Return the inside of a character class of combining marks and joiners, which `re` lacks."""
    marks = [code for codes in _MARKED_PLANES for code in codes if category(chr(code))[0] == "M"]
    runs = ([code for _, code in run] for _, run in groupby(enumerate(marks), lambda pair: pair[1] - pair[0]))
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in runs) + _EXTENDERS


@cache
def _atom_pattern() -> re.Pattern[str]:
    """Compile the pattern of an atom, with any whitespace before it.

    Every look ahead that can fail is bounded, so that matching takes linear time.
    """
    letter = rf"[^\W\d_{_UNSPACED}]"
    extender = rf"(?:(?![\x00-\xac])[{_extenders()}])"  # The look ahead spares ASCII the long class.
    part = rf"(?:[!#-;=?-~]|{letter})"
    address = rf"(?i:https?://|ftp://|www\.){part}*(?:[/=#_0-9]|{letter})"
    email = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,8}"
    plain = r"[A-Za-z]+(?=[ ,]|\Z)"  # Most words of many languages, which need none of the tests that follow.
    word = rf"{letter}+(?:{extender}+{letter}*)*"
    other = rf"(?:\d+|{_FLAG}|\S)(?:\u200d[{_EMOJI}]|{extender})*"
    return re.compile(rf"\s*(?:{plain}|{address}|{email}|{word}|{other})")


@cache
def _cluster_pattern() -> re.Pattern[str]:
    return re.compile(rf".[{_extenders()}]*", re.DOTALL)


def clusters(text: str) -> list[str]:
    """Split the text into characters, each with its combining marks."""
    return _cluster_pattern().findall(text)


class Atoms(NamedTuple):
    """The atoms of one text."""

    text: Text  # The atoms as words. A sentence start marks each place where a token must start.
    starts: np.ndarray  # (atom,) offsets of characters
    ends: np.ndarray


def split_atoms(text: str) -> Atoms:
    """Split raw text into atoms."""
    # The pattern would try each of the spaces at the end as a start, and find no atom after any.
    found = _atom_pattern().findall(text.rstrip())
    lengths = np.fromiter(map(len, found), np.int64, len(found))
    ends = lengths.cumsum()
    gaps = np.fromiter(map(len, map(str.lstrip, found)), np.int64, len(found))
    gaps = lengths - gaps
    breaks = np.full(len(found), -1, np.int8)
    if (gaps > 1).any() or not text.isprintable():  # No whitespace is printable but the plain space.
        for atom in gaps.nonzero()[0].tolist():
            gap = found[atom][: gaps[atom]]
            breaks[atom] = -1 if gap in INNER_SPACES else 1
            found[atom] = " " + found[atom].lstrip()
    breaks[ends.searchsorted([end.end() for end in _UNSPACED_END.finditer(text)], "right")] = 1
    if found:
        breaks[0] = 1
        found[0] = " " + found[0].lstrip()
    return Atoms(Text(tuple(found), bytes(len(found)), breaks.tobytes()), ends - lengths + gaps, ends)
