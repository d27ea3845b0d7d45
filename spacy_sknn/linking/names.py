"""The table of the names that examples have given an entity id. It holds hashes, and no name's text."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from spacy.strings import get_string_id

from ..phrases.keys import HASH_SHIFT, Keys, string_keys, visible
from .signatures import N_BANDS, SignatureIndex, sign

UNOWNED = -1  # The example of a row, where that is not known.
_CASE_BITS = (np.uint64(1) << HASH_SHIFT) - np.uint64(1)


class Link(NamedTuple):
    """A span of an example's words, with its entity id."""

    start: int
    end: int
    label: str  # As its scheme spells that of a one-word span.
    entity_id: str


def name_keys(keys: Keys) -> np.ndarray:
    """Return each name's key: the hash of its phrase, and then a short one of its letter case."""
    return np.asarray(keys.keys & ~_CASE_BITS | keys.exact >> HASH_SHIFT & _CASE_BITS)


def key_names(names: Sequence[str]) -> np.ndarray:
    """Return the key of each name, from its text."""
    return name_keys(string_keys(list(map(visible, names))))


def label_hashes(labels: Sequence[str]) -> np.ndarray:
    """Return a uint64 for each label."""
    hashes = {label: get_string_id(f"label {label}") for label in set(labels)}
    return np.fromiter(map(hashes.__getitem__, labels), np.uint64, len(labels))


@dataclass(frozen=True)
class NameTable:
    """A row for each mention with an id. They are sorted by phrase, and each phrase's are oldest first."""

    keys: np.ndarray = field(default_factory=partial(np.empty, 0, np.uint64))  # See `name_keys`.
    labels: np.ndarray = field(default_factory=partial(np.empty, 0, np.uint64))  # See `label_hashes`.
    entity_ids: np.ndarray = field(default_factory=partial(np.empty, 0, object))
    signatures: np.ndarray = field(default_factory=partial(np.empty, (0, N_BANDS), np.uint16))
    examples: np.ndarray = field(default_factory=partial(np.empty, 0, np.int64))  # an id, or UNOWNED

    @classmethod
    def create(cls, names: Sequence[str], links: Sequence[Link], examples: Sequence[int]) -> "NameTable":
        """Return the table of these mentions, which come oldest first."""
        return cls(
            key_names(names),
            label_hashes([link.label for link in links]),
            np.array([link.entity_id for link in links], object),
            sign(names),
            np.array(examples, np.int64),
        )._sorted()

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, column.name) for column in fields(self)]

    def _select(self, rows: np.ndarray) -> "NameTable":
        return NameTable(*(column[rows] for column in self._columns))

    def _sorted(self) -> "NameTable":
        return self._select(np.argsort(self.keys >> HASH_SHIFT, kind="stable"))

    def added(self, newer: "NameTable") -> "NameTable":
        """Return the table with these rows too."""
        if not len(self):
            return newer
        return NameTable(*map(np.concatenate, zip(self._columns, newer._columns, strict=True)))._sorted()

    def without(self, examples: Collection[int]) -> "NameTable":
        """Return the table without the rows of these examples."""
        is_gone = np.isin(self.examples, list(examples))
        return self._select(~is_gone) if is_gone.any() else self

    def claimed(self, restored: "NameTable") -> "NameTable":
        """Return the table with these rows, each in place of an unowned one like it if there is one."""
        mentions = self._mentions()
        owned = set(zip(mentions, self.examples.tolist(), strict=True))
        waiting = defaultdict[tuple, deque[int]](deque)
        for row in np.flatnonzero(self.examples == UNOWNED).tolist():
            waiting[mentions[row]].append(row)
        examples = self.examples.copy()
        is_new = np.zeros(len(restored), bool)
        for row, pair in enumerate(zip(restored._mentions(), restored.examples.tolist(), strict=True)):
            mention, example = pair
            if pair not in owned and waiting[mention]:
                examples[waiting[mention].popleft()] = example
            else:
                is_new[row] = pair not in owned
        return replace(self, examples=examples).added(restored._select(is_new))

    def _mentions(self) -> list[tuple[int, int, str]]:
        return list(zip(self.keys.tolist(), self.labels.tolist(), self.entity_ids, strict=True))

    @cached_property
    def phrases(self) -> np.ndarray:
        """(row,) a hash of its label and its name, in any letter case."""
        return _phrases(self.keys, self.labels)

    @cached_property
    def is_disputed(self) -> np.ndarray:
        """(row,) whether another row gives its name and label another id."""
        ids = defaultdict[int, set[str]](set)
        for phrase, entity_id in zip(self.phrases.tolist(), self.entity_ids, strict=True):
            ids[phrase].add(entity_id)
        return np.array([len(ids[phrase]) > 1 for phrase in self.phrases.tolist()], bool)

    @cached_property
    def by_recency(self) -> "NameIndex":
        """An index in which a name has the id that it was given last."""
        return NameIndex(self, by_majority=False)

    @cached_property
    def by_majority(self) -> "NameIndex":
        """An index in which a name has the id that it was given most often."""
        return NameIndex(self, by_majority=True)

    def is_sound(self) -> bool:
        """Return whether the arrays fit each other, as the kernels take for granted."""
        shapes = [(column.dtype, column.shape) for column in self._columns]
        wanted = [(column.dtype, (len(self), *column.shape[1:])) for column in NameTable()._columns]
        return shapes == wanted and set(map(type, self.entity_ids)) <= {str}


def _phrases(keys: np.ndarray | np.uint64, labels: np.ndarray | np.uint64) -> np.ndarray:
    return np.asarray(keys >> HASH_SHIFT ^ labels)


class _Winners(NamedTuple):
    """The row that decides for each value of some hash."""

    hashes: np.ndarray  # sorted
    rows: np.ndarray

    @classmethod
    def create(cls, hashes: np.ndarray, entity_ids: np.ndarray | None) -> "_Winners":
        """Choose the last row with each hash or, given the rows' ids, the last with its commonest id."""
        if entity_ids is None:
            order = hashes.argsort(kind="stable")
        else:
            _, pairs, counts = np.unique(
                hashes ^ label_hashes(entity_ids.tolist()), return_inverse=True, return_counts=True
            )
            order = np.lexsort([counts[pairs], hashes])
        ranked = hashes[order]
        is_last = np.append(ranked[1:] != ranked[:-1], True)
        return cls(ranked[is_last], order[is_last])

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return the row for each hash, or -1."""
        places = self.hashes[:-1].searchsorted(hashes)
        return np.where(self.hashes[places] == hashes, self.rows[places], -1)


class NameIndex:
    """Finds names in a table that is not empty."""

    def __init__(self, table: NameTable, *, by_majority: bool) -> None:
        self.table = table
        entity_ids = table.entity_ids if by_majority else None
        self._same_case = _Winners.create(table.keys ^ table.labels, entity_ids)
        self._any_case = _Winners.create(table.phrases, entity_ids)

    def find(self, keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the row that decides each name's id, or -1. One in the same letter case comes first."""
        rows = self._same_case.find(keys ^ labels)
        return np.where(rows >= 0, rows, self._any_case.find(_phrases(keys, labels)))

    def find_own(self, key: np.uint64, label: np.uint64, example: int) -> int:
        """Return the row that an example has for a name whose id is disputed, or -1."""
        table = self.table
        rows = table.is_disputed & (table.examples == example) & (table.phrases == _phrases(key, label))
        return int(rows.argmax()) if rows.any() else -1

    def nearest(self, signatures: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the key of each name's nearest one with the same label, and their similarity."""
        names, similarity = self._signatures.nearest(signatures, labels)
        return self.table.keys[self._any_case.rows[names]], similarity

    @cached_property
    def _signatures(self) -> SignatureIndex:
        rows = self._any_case.rows
        return SignatureIndex.create(self.table.signatures[rows], self.table.labels[rows])
