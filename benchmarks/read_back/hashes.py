"""Checking guesses against the examples' hashes, and searching those hashes alone."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod

import numpy as np
from spacy.strings import get_string_id

from spacy_sknn.doc.digests import digest_runs, placed, sealed

MAX_GUESSES = 10_000_000  # The most sentences that are tried against one digest.


def word_hashes(words: Sequence[str]) -> np.ndarray:
    return np.array(list(map(get_string_id, words)), np.uint64)


def digests_of(hashes: np.ndarray) -> np.ndarray:
    """Return the digest of each row of (guess, word) hashes."""
    return digest_runs(hashes.ravel(), np.arange(len(hashes) + 1) * hashes.shape[1])


def search_digests(digests: np.ndarray, options: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Yield each sentence that has one of the digests, unless there are too many to try.

    options: for each position, the words that it may have.
    """
    sizes = list(map(len, options))
    if not 0 < prod(sizes) <= MAX_GUESSES:
        return
    terms = [placed(word_hashes(words), i) for i, words in enumerate(options)]
    sums = reduce(lambda sums, values: np.add.outer(sums, values).ravel(), terms)
    for number in np.flatnonzero(np.isin(sealed(sums), digests)):
        yield [words[word] for words, word in zip(options, np.unravel_index(number, sizes), strict=True)]
