"""The abbreviations that a document defines, as in "nitric oxide (NO)".

The rule is Schwartz and Hearst's ("A simple algorithm for identifying abbreviation definitions in biomedical
text", 2003). A short form must also have a capital.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from spacy.strings import get_string_id

from ..features.inputs import Inputs
from ..jit.compile import kernel
from ..phrases.readings import Words

_OPENER = np.uint64(get_string_id("("))
_CLOSERS = tuple(np.uint64(get_string_id(mark)) for mark in ");,")
MAX_SHORT_WORDS = 5  # Marks count as words, so "5-HT" may be three.
MAX_SHORT_LENGTH = 10  # characters


class Abbreviation(NamedTuple):
    """One mention of a short form, and the end of the long form in its definition. The bounds count words."""

    start: int
    end: int
    long_end: int


def find_abbreviations(
    inputs: Inputs, written: Mapping[int, str], documents: np.ndarray
) -> list[Abbreviation]:
    """Return every mention of the short forms that its document defines, before the definition too.

    A short form that is defined again changes its meaning.
    written: as in `Tokens`. documents: (document + 1,) where each starts.
    """
    types = inputs.words
    brackets = np.empty((len(types), 3), np.int64)
    if not (n_brackets := _find_brackets(inputs.hashes, types, documents, brackets)):
        return []
    words = Words(inputs.hashes, inputs.spell_some, types, inputs.gaps, written)
    if not (definitions := list(_find_definitions(words, brackets[:n_brackets]))):
        return []
    n_types = len(words.hashes)
    places = np.repeat(np.arange(len(documents) - 1) * n_types, np.diff(documents)) + types
    by_place: dict[int, list[Abbreviation]] = {}  # by document and first word
    for definition in definitions:
        by_place.setdefault(int(places[definition.start]), []).append(definition)
    is_first_word = np.zeros(n_types, bool)
    is_first_word[types[[definition.start for definition in definitions]]] = True
    [starts] = is_first_word[types].nonzero()
    mentions = []
    covered = 0
    for start, place in zip(starts.tolist(), places[starts].tolist(), strict=True):
        if place in by_place and start >= covered and (found := _match(places, start, by_place[place])):
            mentions.append(found)
            covered = found.end
    return mentions


def _match(places: np.ndarray, start: int, definitions: list[Abbreviation]) -> Abbreviation | None:
    """Return the longest short form here, with its latest definition so far, or else its first."""
    found = None
    for first, end, long_end in definitions:
        size = end - first
        if size > 1 and places[start : start + size].tolist() != places[first:end].tolist():
            continue
        if found is None or start + size > found.end or (start + size == found.end and first <= start):
            found = Abbreviation(start, start + size, long_end)
    return found


@kernel
def _find_brackets(hashes: np.ndarray, types: np.ndarray, documents: np.ndarray, out: np.ndarray) -> int:
    """List the runs of a few words that follow an opening parenthesis, and return their number.

    out: (run, 3), filled with its start, its end and the start of its document.
    """
    n = 0
    for doc in range(len(documents) - 1):
        for start in range(documents[doc] + 1, documents[doc + 1]):
            if hashes[types[start - 1]] != _OPENER:
                continue
            for end in range(start, min(start + MAX_SHORT_WORDS + 1, documents[doc + 1])):
                if hashes[types[end]] in _CLOSERS:
                    out[n, 0] = start
                    out[n, 1] = end
                    out[n, 2] = documents[doc]
                    n += end > start
                    break
    return n


def _find_definitions(words: Words, brackets: np.ndarray) -> Iterator[Abbreviation]:
    """Yield each short form in parentheses that the words before it spell out."""
    starts, limits, firsts = brackets.T.tolist()
    candidates = []
    places: list[int] = []  # The words before each of them.
    for start, end, first, short in zip(starts, limits, firsts, words.text(starts, limits), strict=True):
        if 2 <= len(short) <= MAX_SHORT_LENGTH and short[0].isalnum() and short != short.lower():
            # The published limit counts words between spaces, and these may be parts of those.
            n_words = min(min(len(short) + 5, 2 * len(short)) + 2, start - 1 - first)
            candidates.append((start, end, short, slice(len(places), len(places) + n_words)))
            places += range(start - 1 - n_words, start - 1)
    spelled = words.spell_some(words.types[places]) if places else []
    for start, end, short, before in candidates:
        if long_form_size(short, spelled[before]):
            yield Abbreviation(start, end, start - 1)


def long_form_size(short: str, before: list[str]) -> int:
    """Return the fewest last words that spell out a short form, or 0 if they do not.

    They must have its letters and digits in order, and the first of those must start a word.
    """
    text = "\0".join(before).lower()
    characters = list(filter(str.isalnum, short.lower()))
    place = len(text)
    for character in characters[::-1]:
        if (place := text.rfind(character, 0, place)) < 0:
            return 0
    while place > 0 and text[place - 1].isalnum():
        place = text.rfind(characters[0], 0, place)
    long = text[place:].split("\0")
    is_long = place >= 0 and len(text) - place > len(short) and short.lower() not in long
    return len(long) if is_long else 0
