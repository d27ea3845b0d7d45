"""Finding the rows of the name tables that give spans their entity ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import tuning
from ..phrases.keys import both_keys, cached_spellings
from ..phrases.readings import Words
from .names import NameIndex, name_keys
from .signatures import sign


class Matches(NamedTuple):
    """The known name behind each span's id. Its arrays are (span,)."""

    keys: np.ndarray  # the span's own: see `name_keys`
    tables: np.ndarray  # which of the indexes has the name, or -1
    rows: np.ndarray
    similarity: np.ndarray  # 1 for the same name, and 0 for none

    def copy_span(self, source: int, target: int) -> None:
        """Give one span the match of another."""
        for column in self.tables, self.rows, self.similarity:
            column[target] = column[source]


def find_names(
    indexes: Sequence[NameIndex], words: Words, starts: np.ndarray, ends: np.ndarray, labels: np.ndarray
) -> Matches:
    """Match each span to the same name with its label, or else to the nearest that is near enough.

    indexes: in order of precedence. labels: see `label_hashes`.
    """
    spellings = cached_spellings(words.hashes, words.spell_some)
    keys = name_keys(both_keys(spellings, words.types, starts, ends, words.gaps))
    tables, rows = _find_same(indexes, keys, labels)
    similarity = (tables >= 0).astype(np.float64)
    [new] = (tables < 0).nonzero()
    if len(new):
        _, firsts, copies = np.unique(keys[new] ^ labels[new], return_index=True, return_inverse=True)
        distinct = new[firsts]
        signatures = sign(words.text(starts[distinct].tolist(), ends[distinct].tolist()))
        nearest, best = _find_nearest(indexes, signatures, labels[distinct])
        is_near = best[copies] >= tuning.MIN_NAME_SIMILARITY
        near = new[is_near]
        tables[near], rows[near] = _find_same(indexes, nearest[copies[is_near]], labels[near])
        similarity[near] = best[copies[is_near]]
    return Matches(keys, tables, rows, similarity)


def _find_same(
    indexes: Sequence[NameIndex], keys: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index that has each name, or -1, and its row there."""
    tables = np.full(len(keys), -1)
    rows = np.zeros(len(keys), np.int64)
    for table, index in enumerate(indexes):
        found = index.find(keys, labels)
        is_first = (found >= 0) & (tables < 0)
        tables[is_first] = table
        rows[is_first] = found[is_first]
    return tables, rows


def _find_nearest(
    indexes: Sequence[NameIndex], signatures: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the key of the nearest name in any of the indexes, and its similarity."""
    nearest, best = indexes[0].nearest(signatures, labels)
    for index in indexes[1:]:
        keys, similarity = index.nearest(signatures, labels)
        nearest = np.where(similarity > best, keys, nearest)
        best = np.maximum(similarity, best)
    return nearest, best
