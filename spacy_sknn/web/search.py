"""Finding a phrase in text, whatever its letter case, spacing, quotation marks and Unicode form."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from unicodedata import normalize

from ..doc.pieces import ANYWHERE, CAPITAL, kinds_at
from .marks import Bounds

_PLAIN = {"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"', "„": '"', "‐": "-", "–": "-"}
_FANCY = re.compile(f"[{''.join(_PLAIN)}]")


def _plain(text: str) -> str:
    """Remove the differences that a search ignores, but for spacing. It works a character at a time."""
    if text.isascii():
        return text.lower()
    return _FANCY.sub(lambda match: _PLAIN[match[0]], normalize("NFKD", text).casefold())


def fold(text: str) -> str:
    """Return the form in which texts are compared."""
    return " ".join(_plain(text).split())


def occurrences(text: str, phrase: str) -> list[Bounds]:
    """Return the places where the text has the phrase, also inside a word."""
    if not (words := fold(phrase).split()):
        return []
    parts = list(map(_plain, text))
    starts = [0, *accumulate(map(len, parts))]
    matches = re.finditer(r"\s+".join(map(re.escape, words)), "".join(parts))
    return [
        (bisect_right(starts, match.start()) - 1, bisect_right(starts, match.end() - 1)) for match in matches
    ]


def is_whole(text: str, bounds: Bounds) -> bool:
    """Return whether neither edge lies between two letters or two digits of a script that has spaces."""
    inner = (edge for edge in bounds if 0 < edge < len(text))
    return all(kinds_at(text, edge).isdisjoint((ANYWHERE, CAPITAL)) for edge in inner)


class Index:
    """Many texts as one string, which is quick to search."""

    def __init__(self, texts: Iterable[str]) -> None:
        folded = list(map(fold, texts))
        self._string = "\n".join(folded)
        self._starts = [0, *accumulate(len(text) + 1 for text in folded)]

    def find(self, phrase: str, *, whole: bool = False) -> Iterator[int]:
        """Yield the position of each text that has the phrase. whole: whether it must be whole words."""
        needle = fold(phrase)
        at = self._string.find(needle) if needle else -1
        while at >= 0:
            resume = at + 1
            if not whole or is_whole(self._string, (at, at + len(needle))):
                row = bisect_right(self._starts, at) - 1
                yield row
                resume = self._starts[row + 1]
            at = self._string.find(needle, resume)
