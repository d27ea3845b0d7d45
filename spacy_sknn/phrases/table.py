"""How often each phrase has each label."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from .. import tuning
from .keys import CASE_MASK, HASH_SHIFT, LABEL_BITS

# What a phrase may be besides a label. No user's label begins with this character.
INSIDE = "\0inside"  # a word of a longer span
DENIED = "\0denied"  # a span that was predicted, where a lesson has none
UNRECORDED = "\0unrecorded"  # a word whose label was not recorded

LABEL_MASK = (np.uint64(1) << LABEL_BITS) - np.uint64(1)
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class Mentions(NamedTuple):
    """Labelled phrases, in the order in which they were given."""

    keys: np.ndarray  # uint64
    labels: Sequence[str]
    starts: np.ndarray  # each one's first word
    corrects: np.ndarray  # bool: whether the model had it otherwise when it was given
    longest: int  # in characters

    def select(self, rows: np.ndarray) -> "Mentions":
        """Return some of the mentions."""
        return Mentions(
            self.keys[rows],
            list(map(self.labels.__getitem__, rows.tolist())),
            self.starts[rows],
            self.corrects[rows],
            self.longest,
        )


NO_MENTIONS = Mentions(np.empty(0, np.uint64), (), np.empty(0, np.int64), np.empty(0, bool), 0)


def join(parts: Sequence[Mentions]) -> Mentions:
    """Concatenate mentions."""
    parts = [NO_MENTIONS, *parts]
    return Mentions(
        np.concatenate([part.keys for part in parts]),
        list(chain.from_iterable(part.labels for part in parts)),
        np.concatenate([part.starts for part in parts]),
        np.concatenate([part.corrects for part in parts]),
        max(part.longest for part in parts),
    )


@dataclass(frozen=True)
class Table:
    """A row for each phrase, kind of letter case and label. It keeps no text, and no order of mentions."""

    names: tuple[str, ...] = ()  # sorted; a key ends in an index of these
    keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # sorted
    counts: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    latest: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # its last correction was to this
    longest: int = 0  # No phrase has more characters.

    def __len__(self) -> int:
        return len(self.keys)

    def added(self, mentions: Mentions) -> "Table":
        """Return the table with these mentions counted too."""
        if not len(mentions.keys):
            return self
        names = tuple(sorted({*self.names, *mentions.labels}))
        new = _labelled(mentions, names)
        keys = np.concatenate([_renumbered(self.keys, self.names, names), new])
        counts = np.concatenate([self.counts, np.ones(len(new), np.int32)])
        latest = np.concatenate([self.latest, np.zeros(len(new), bool)])
        corrections = np.flatnonzero(mentions.corrects)[::-1]
        phrases, lasts = np.unique(mentions.keys[corrections], return_index=True)
        latest[_rows_between(self.keys, phrases, phrases | LABEL_MASK)] = False
        latest[len(self) + corrections[lasts]] = True
        order = np.argsort(keys, kind="stable")  # Timsort, which is quick on what is sorted already.
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        return Table(
            names,
            keys[firsts],
            np.add.reduceat(counts[order], firsts, dtype=np.int32),
            np.logical_or.reduceat(latest[order], firsts),
            max(self.longest, mentions.longest),
        )

    def removed(self, mentions: Mentions) -> "Table":
        """Return the table with one fewer of each of these mentions that it has."""
        counts = self.counts.copy()
        rows = self.find(mentions)
        np.subtract.at(counts, rows[rows >= 0], 1)
        return self._recounted(counts)

    def without_names(self, names: Container[str]) -> "Table":
        """Return the table without these names and their rows."""
        is_gone = np.array([name in names for name in self.names], bool)
        return self._recounted(self.counts * ~is_gone[self.keys & LABEL_MASK]) if is_gone.any() else self

    def _recounted(self, counts: np.ndarray) -> "Table":
        """Return the table with these counts, and without the rows and names that then have none."""
        kept = counts > 0
        keys = self.keys[kept]
        names = tuple(self.names[i] for i in np.unique(keys & LABEL_MASK).tolist())
        keys = _renumbered(keys, self.names, names)
        return Table(names, keys, counts[kept], self.latest[kept], self.longest if len(keys) else 0)

    def find(self, mentions: Mentions) -> np.ndarray:
        """Return each mention's row, or -1."""
        return _find_keys(self.keys, _labelled(mentions, self.names))

    def counts_of(self, key: np.uint64) -> Iterator[tuple[str, int]]:
        """Yield the phrase's labels and counts, for each kind of letter case."""
        phrase = int(key >> HASH_SHIFT)
        bounds = np.array([phrase << int(HASH_SHIFT), ((phrase + 1) << int(HASH_SHIFT)) - 1], np.uint64)
        rows = slice(*self.keys.searchsorted(bounds).tolist())
        for number, count in zip(
            (self.keys[rows] & LABEL_MASK).tolist(), self.counts[rows].tolist(), strict=True
        ):
            yield self.names[number], count

    def total(self, names: Container[str | None]) -> int:
        """Return the number of mentions that have one of the names."""
        wanted = np.array([name in names for name in self.names], bool)
        return int(self.counts[wanted[self.keys & LABEL_MASK]].sum())

    def select(self, rows: np.ndarray) -> "Table":
        """Return the table with only these rows, and all its names. rows: a mask."""
        return replace(self, keys=self.keys[rows], counts=self.counts[rows], latest=self.latest[rows])

    def has_name(self, name: str) -> np.ndarray:
        """Return a mask of the rows with this name."""
        return np.asarray(self.keys & LABEL_MASK == _numbers([name], self.names))

    def phrase_totals(self, values: np.ndarray) -> np.ndarray:
        """Return, for each row, the sum of a (row,) array over its phrase, in any letter case."""
        phrases = self.keys >> HASH_SHIFT
        numbers = np.cumsum(np.diff(phrases, prepend=phrases[:1]) != 0)
        return np.bincount(numbers, values)[numbers]

    def is_usual(self, other: "Table") -> np.ndarray:
        """Return a mask of the other table's rows that have most of their phrase's mentions in this one."""
        return _find_keys(self._usual_keys, _renumbered(other.keys, other.names, self.names)) >= 0

    @cached_property
    def _usual_keys(self) -> np.ndarray:
        return self.keys[self.counts > self.phrase_totals(self.counts) / 2]

    def with_rare_pooled(self, name: str) -> "Table":
        """Return the table without the phrases that have only this name, and few mentions.

        Their total is counted as UNRECORDED, under the key 0, which is no phrase's.
        """
        if name not in self._pooled:
            least = tuning.MIN_SHARED_COUNT
            is_rare = self.phrase_totals(np.where(self.has_name(name), self.counts, least)) < least
            pool = Mentions(np.zeros(1, np.uint64), [UNRECORDED], np.zeros(1, np.int64), np.zeros(1, bool), 0)
            table = self.select(~is_rare)
            if is_rare.any():
                table = table.added(pool)
                table.counts[table.find(pool)] += self.counts[is_rare].sum() - 1
            self._pooled[name] = table
        return self._pooled[name]

    @cached_property
    def _pooled(self) -> dict[str, "Table"]:
        return {}

    def filter(self, names: frozenset[str]) -> np.ndarray:
        """Return a bit for the low bits of each hash: whether a phrase with one of the names may have it.

        It has at least 128 bits a phrase, in uint64 cells, and so spares nearly all binary searches.
        """
        if names not in self._filters:
            wanted = np.array([name in names for name in self.names], bool)
            hashes = self.keys[wanted[self.keys & LABEL_MASK]] >> HASH_SHIFT
            cells = np.zeros(2 << len(hashes).bit_length(), np.uint64)
            places, bits = np.divmod(hashes, np.uint64(64))
            np.bitwise_or.at(cells, places % np.uint64(len(cells)), _BITS[bits])
            self._filters[names] = cells
        return self._filters[names]

    @cached_property
    def cases(self) -> set[int]:
        """The kinds of letter case that its rows have."""
        counts = np.bincount(((self.keys & CASE_MASK) >> LABEL_BITS).astype(np.intp))
        return set(counts.nonzero()[0].tolist())

    @cached_property
    def _filters(self) -> dict[frozenset[str], np.ndarray]:
        return {}

    def is_sound(self) -> bool:
        """Return whether the arrays fit each other, as the kernels take for granted."""
        return (
            (self.keys.dtype, self.counts.dtype, self.latest.dtype) == (np.uint64, np.int32, bool)
            and self.keys.shape == self.counts.shape == self.latest.shape == (len(self),)
            and all(isinstance(name, str) for name in self.names)
            and type(self.longest) is int
            and bool((self.keys[1:] > self.keys[:-1]).all())
            and bool(((self.keys & LABEL_MASK) < len(self.names)).all())
            and bool((self.counts > 0).all())
        )


def _find_keys(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the place of each wanted key among the sorted ones, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    rows = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def _numbers(labels: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return each label's index among the names. Any other label gets a number that no row has."""
    numbers = dict.fromkeys(labels, int(LABEL_MASK)) | {name: i for i, name in enumerate(names)}
    return np.fromiter(map(numbers.__getitem__, labels), np.uint64, len(labels))


def _labelled(mentions: Mentions, names: Sequence[str]) -> np.ndarray:
    return mentions.keys | _numbers(mentions.labels, names)


def _renumbered(keys: np.ndarray, old: tuple[str, ...], new: tuple[str, ...]) -> np.ndarray:
    return keys if old == new else keys & ~LABEL_MASK | _numbers(old, new)[keys & LABEL_MASK]


def _rows_between(keys: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Return the rows whose keys lie in any of these closed ranges."""
    starts = keys.searchsorted(lows)
    sizes = keys.searchsorted(highs, "right") - starts
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
