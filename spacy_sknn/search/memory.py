"""All stored elements, sorted into node stores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.compiled import kernel
from ..core.simd import padded
from .forest import NO_TREE, Forest, plant
from .records import ANYWHERE, Records
from .shortlist import Guide, centre_distances
from .stores import KEY_STEP, Stores

MAX_TREE_WIDTH = 48  # Wider vectors are scanned, unless they are clustered.
MAX_RECENT = 20_000
STRAY_GAP = 0.1


@dataclass(frozen=True)
class Shelf:
    """Records and their trees."""

    records: Records
    keys: np.ndarray  # (store,) sorted
    stores: np.ndarray  # (element, 2): the store of its edge, and that of its label
    roots: np.ndarray  # (store + 1,): the last is the tree of strays
    forest: Forest

    @classmethod
    def create(cls, records: Records, first: int, strays: np.ndarray, with_trees: bool) -> "Shelf":
        whole = records.labels.astype(np.int32) * KEY_STEP
        members = np.concatenate([whole + (records.previous - ANYWHERE), whole])
        keys, stores, sizes = np.unique(members, return_inverse=True, return_counts=True)
        order = np.argsort(stores.astype(np.min_scalar_type(len(keys))), kind="stable") % max(len(records), 1)
        order, sizes = np.concatenate([order, strays]), np.append(sizes, len(strays))
        if not with_trees:
            order, sizes = order[:0], 0 * sizes
        forest, roots = plant(records.vectors, order, sizes, records.alive, first)
        return cls(records, keys, stores.reshape(2, -1).T.astype(np.int32, order="C"), roots, forest)

    @cached_property
    def tallies(self) -> tuple[np.ndarray, np.ndarray]:
        """The number of living elements in each store, and of those that end a sentence."""
        alive, n = self.records.alive, len(self.keys)
        ends = self.stores[alive & self.records.ends]
        return np.bincount(self.stores[alive].ravel(), minlength=n), np.bincount(ends.ravel(), minlength=n)

    def set_alive(self, rows: np.ndarray | slice, alive: np.ndarray) -> None:
        change = (alive.astype(int) - self.records.alive[rows])[:, None]
        np.add.at(self.tallies[0], self.stores[rows], change)
        np.add.at(self.tallies[1], self.stores[rows], change * self.records.ends[rows, None])
        self.records.alive[rows] = alive


class Memory:
    """Elements are `settled`, in trees built once, or `recent`, in small trees built at each change.

    Deleting a settled element only marks it. Trees depend on the records alone and not on the order
    of changes, so even a pruned search gives the same answers after an undo or a reload.
    """

    def __init__(
        self, settled: Records, recent: Records, n_labels: int, unit: float, *, clustered: bool
    ) -> None:
        """clustered: whether each label's vectors gather round a centre, as a learned metric has them."""
        self.n_labels, self.unit, self.clustered = n_labels, unit, clustered
        self.with_trees = clustered or settled.vectors.shape[1] <= MAX_TREE_WIDTH
        self._settle(settled)
        self.replace_recent(recent, n_labels)

    def _settle(self, records: Records) -> None:
        self._centres = self._find_centres(records)
        self.settled = self._shelve(records, 0, self._centres)
        self.deleted = np.zeros(len(records), bool)

    def _find_centres(self, records: Records) -> np.ndarray:
        """(width, padded labels), infinite for labels without elements."""
        width = records.vectors.shape[1] if self.clustered else 0
        sums = np.zeros((padded(self.n_labels), width))
        _sum_by_label(records.vectors, records.labels, sums)
        sizes = np.bincount(records.labels, minlength=len(sums))
        return np.where(sizes, sums.T / np.maximum(sizes, 1), np.inf).astype(np.float32, order="C")

    def _shelve(self, records: Records, first: int, centres: np.ndarray) -> Shelf:
        gaps = np.zeros(len(records), np.float32)
        if self.clustered:
            distances = np.empty((1, centres.shape[1]), np.float32)
            _measure_gaps(records.vectors, records.labels, centres, self.unit, distances, gaps)
        return Shelf.create(records, first, np.flatnonzero(gaps > STRAY_GAP), self.with_trees)

    def replace_recent(self, records: Records, n_labels: int) -> None:
        self.n_labels = n_labels
        if len(records) > MAX_RECENT:
            self._settle(self.contents()[0] + records)
            records = records[:0]
        centres = self._find_centres(records)
        old = self._centres[:, : centres.shape[1]]
        np.copyto(centres[:, : old.shape[1]], old, where=np.isfinite(old))
        self.recent = self._shelve(records, len(self.settled.records), centres)
        roots = np.array([shelf.roots[-1] for shelf in self.shelves])
        # A label without elements gets its rough cost from the menus, which needs it finite here.
        centres[~np.isfinite(centres)] = 4 / self.unit
        self.guide = Guide(centres, roots, self.settled.records.labels, records.labels)
        self.changed()

    @property
    def shelves(self) -> tuple[Shelf, Shelf]:
        return self.settled, self.recent

    def changed(self) -> None:
        """Bring the tables that kernels read up to date with the shelves."""
        keys = np.union1d(self.settled.keys, self.recent.keys).astype(np.int64)
        counts, ends = np.zeros((2, len(keys)), np.int64)
        roots = np.full((len(keys), 2), NO_TREE, np.int64)
        for i, shelf in enumerate(self.shelves):
            rows = keys.searchsorted(shelf.keys)
            counts[rows] += shelf.tallies[0]
            ends[rows] += shelf.tallies[1]
            roots[rows, i] = shelf.roots[:-1]
        whole = keys % KEY_STEP == 0
        by_label = np.zeros((2, self.n_labels), np.int64)
        by_label[:, keys[whole] // KEY_STEP] = counts[whole], ends[whole]
        spans = keys.searchsorted(np.arange(self.n_labels + 1) * KEY_STEP)
        forests = self.settled.forest, self.recent.forest
        self.stores = Stores(
            keys,
            counts,
            roots,
            spans,
            by_label[0],
            by_label[1],
            self.novel(self.n_labels),
            *forests,
            self.unit,
        )

    def novel(self, n_labels: int) -> np.ndarray:
        """(label,) whether it has no settled element."""
        novel = np.full(n_labels, self.clustered)
        novel[self.settled.keys[self.settled.tallies[0] > 0] // KEY_STEP] = False
        return novel

    def find(self, sequence: int) -> tuple[Shelf, slice]:
        late = len(self.recent.records) and sequence >= self.recent.records.sequence[0]
        shelf = self.recent if late else self.settled
        return shelf, shelf.records.rows_of(sequence)

    def delete(self, sequences: list[int]) -> None:
        rows = np.flatnonzero(np.isin(self.settled.records.sequence, sequences))
        self.settled.set_alive(rows, np.zeros(len(rows), bool))
        self.deleted[rows] = True
        recent = self.recent.records
        self.replace_recent(recent[~np.isin(recent.sequence, sequences)], self.n_labels)

    def contents(self) -> tuple[Records, Records]:
        """The settled and the recent records, hidden ones included."""
        return self.settled.records[~self.deleted], self.recent.records

    def record(self, element: int) -> Records:
        """One element, by the number that a search gave."""
        late = element - len(self.settled.records)
        return (
            self.recent.records[late : late + 1] if late >= 0 else self.settled.records[element : element + 1]
        )

    def edges(self) -> dict[tuple[int, int], int]:
        """The number of living elements for each (previous, label)."""
        labels, codes = np.divmod(self.stores.keys, KEY_STEP)
        rows = zip((codes + ANYWHERE).tolist(), labels.tolist(), self.stores.counts.tolist(), strict=True)
        return {(previous, label): n for previous, label, n in rows if n and previous != ANYWHERE}


@kernel
def _sum_by_label(vectors: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(labels)):
        for d in range(sums.shape[1]):
            sums[labels[i], d] += vectors[i, d]


@kernel
def _measure_gaps(
    vectors: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    unit: float,
    distances: np.ndarray,
    out: np.ndarray,
) -> None:
    """How much farther each element is from its label's centre than from the nearest centre."""
    for i in range(len(labels)):
        nearest = centre_distances(centres, vectors, i, unit, distances)
        out[i] = distances[0, labels[i]] - nearest
