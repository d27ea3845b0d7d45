"""Dividing the text of a multiword token among its words, which need not spell it."""

from collections.abc import Sequence
from itertools import pairwise

from ..targets import edits
from .atoms import clusters
from .labels import folded


def divide(text: str, words: Sequence[str]) -> list[str] | None:
    """Return a piece of the text for each word, or None if there are fewer characters than words.

    Words that the text ends or starts with get their own characters. Each of the rest gets as much as it
    shares with the text, and at least one character.
    """
    characters = clusters(text)
    if len(characters) < len(words):
        return None
    ours = list(map(folded, characters))
    spellings = [list(map(folded, clusters(word))) for word in words]
    ends = [len(characters)]
    while len(spellings) > 1:
        start = ends[0] - len(spellings[-1])
        if start < len(spellings) - 1 or ours[start : ends[0]] != spellings[-1]:
            break
        ends.insert(0, start)
        spellings.pop()
    starts = [0]
    for i, spelling in enumerate(spellings[:-1], 1):
        shared = edits.n_shared(ours[starts[-1] : starts[-1] + len(spelling)], spelling)
        starts.append(min(starts[-1] + max(shared, 1), ends[0] - (len(spellings) - i)))
    bounds = starts + ends
    return ["".join(characters[start:end]) for start, end in pairwise(bounds)]


def recased(word: str, piece: str, text: str) -> str:
    """Give a lower-case word the letter case of its piece of the text."""
    if folded(piece) == word:
        return piece
    if text.isupper():
        return word.upper()
    return word[0].upper() + word[1:] if piece[0].isupper() else word
