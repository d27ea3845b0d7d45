"""Checking guesses against the examples' hashes, and searching those hashes alone."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod

import numpy as np
from spacy.strings import get_string_id

from spacy_sknn.doc.tokens import placed_hashes

MAX_HALVES = 2_000_000  # The most half sentences that are listed.


def word_hashes(words: Sequence[str]) -> np.ndarray:
    return np.array(list(map(get_string_id, words)), np.uint64)


def digests_of(hashes: np.ndarray) -> np.ndarray:
    """Return the digest of each row of (guess, word) hashes."""
    return np.asarray(placed_hashes(hashes, np.arange(hashes.shape[1])).sum(axis=1))


def search_digests(digests: np.ndarray, options: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Yield each sentence that has one of the digests, unless there are too many to try.

    A digest is a sum over the words, so the two halves of a sentence meet in the middle.
    options: for each position, the words that it may have.
    """
    sizes = list(map(len, options))
    middle = min(range(len(sizes)), key=lambda i: max(prod(sizes[:i]), prod(sizes[i:])))
    if not 0 < max(prod(sizes[:middle]), prod(sizes[middle:])) <= MAX_HALVES or not all(sizes):
        return
    placed = [placed_hashes(word_hashes(words), np.full(len(words), i)) for i, words in enumerate(options)]
    firsts = _sums(placed[:middle])
    lasts = _sums(placed[middle:])
    ranked = np.sort(lasts)
    descending = np.sort(firsts)[::-1]
    for digest in digests:
        wanted = digest - descending
        for last in wanted[ranked.take(ranked.searchsorted(wanted), mode="clip") == wanted][:1]:
            number = (firsts + last == digest).argmax() * len(lasts) + (lasts == last).argmax()
            yield [words[word] for words, word in zip(options, np.unravel_index(number, sizes), strict=True)]


def _sums(placed: Sequence[np.ndarray]) -> np.ndarray:
    """Return the sum for each choice of one value from every array."""
    return reduce(lambda sums, values: np.add.outer(sums, values).ravel(), placed, np.zeros(1, np.uint64))
