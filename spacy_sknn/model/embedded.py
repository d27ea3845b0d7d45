"""Finding taught sentences inside a longer text, for the targets that run before sentences are known."""

from collections.abc import Iterator

import numpy as np

from ..doc.tokens import Tokens, placed_hashes
from .examples import Group

MIN_WORDS = 4  # A shorter lesson, such as a heading, is often a mere part of another sentence.
MAX_WORDS = 200  # A longer one is no sentence, and counts only as a whole Doc.
_BLOCK = 4096  # Starts that are tried at once.


def embedded_lessons(lessons: Group, tokens: Tokens) -> Iterator[tuple[int, int]]:
    """Yield the id of each lesson whose words stand together in a Doc, and its first word there."""
    sizes = {len(lesson.labels[0]) for lesson in lessons if lesson.labels}
    lengths = np.array(sorted(size for size in sizes if MIN_WORDS <= size <= min(MAX_WORDS, len(tokens))))
    if not len(lengths):
        return
    digests = np.sort(np.fromiter(lessons.by_digest, np.uint64))
    hashes = tokens.hashes[tokens.types]
    ranks = np.arange(lengths[-1])
    doc_ends = np.repeat(tokens.starts[1:], np.diff(tokens.starts))
    for first in range(0, len(tokens), _BLOCK):
        starts = np.arange(first, min(first + _BLOCK, len(tokens)))[:, None]
        windows = placed_hashes(hashes.take(starts + ranks, mode="clip"), ranks)
        found = windows.cumsum(axis=1)[:, lengths - 1]
        is_taught = digests.take(digests.searchsorted(found), mode="clip") == found
        for row, column in np.argwhere(is_taught & (starts + lengths <= doc_ends[starts])).tolist():
            yield from ((lesson, first + row) for lesson in lessons.by_digest[int(found[row, column])])
