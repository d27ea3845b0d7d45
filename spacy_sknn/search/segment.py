"""A part of a memory's elements, sorted into stores, each with its KD-tree."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

import numpy as np

from .coarse import DEEP_GAP, OUTLIER_GAP
from .forest import Forest, build_trees
from .records import ANYWHERE, Records
from .stores import KEY_STEP


@dataclass(frozen=True)
class Segment:
    """Records and their trees.

    The trees depend only on the set of records, so even an approximate search is the same after a reload.
    """

    records: Records  # in order of example
    order: np.ndarray  # (element,): their canonical order
    keys: np.ndarray  # (store,) sorted
    stores: np.ndarray  # (element, 2): the store of its edge, and that of its label
    counts: np.ndarray  # (store,) elements that are not hidden
    ends: np.ndarray  # (store,) those that end a sentence
    roots: np.ndarray  # (store + 2,): the last two are the trees of outliers, and of the deep ones
    forest: Forest

    @classmethod
    def create(cls, records: Records, first: int, gaps: np.ndarray, with_trees: bool) -> "Segment":
        """Sort the records into stores, and build the trees.

        first: the number that a search gives to the first record.
        gaps: (element,) how much nearer each is to another label's centre than to its own.
        """
        order = records.canonical_order().astype(np.int32)
        label_keys = records.labels.astype(np.int32) * KEY_STEP
        edge_keys = label_keys + (records.previous - ANYWHERE)
        both = np.column_stack([edge_keys, label_keys])
        keys, sizes = np.unique(both, return_counts=True)
        stores = keys.searchsorted(both).astype(np.int32)

        # A narrow type gets NumPy's radix sort.
        by_store = np.argsort(
            stores.take(order, 0).astype(np.min_scalar_type(len(keys))), axis=None, kind="stable"
        )
        outliers = [order[gaps[order] > least] for least in (OUTLIER_GAP, DEEP_GAP)]
        members = np.concatenate([order[by_store // 2], *outliers])
        sizes = np.append(sizes, list(map(len, outliers)))
        if not with_trees:
            members = members[:0]
            sizes = np.zeros_like(sizes)
        forest, roots = build_trees(records.vectors, members, sizes, records.alive, first)

        counts = np.bincount(stores.compress(records.alive, 0).ravel(), minlength=len(keys))
        ends = np.bincount(stores.compress(records.alive & records.ends, 0).ravel(), minlength=len(keys))
        return cls(records, order, keys, stores, counts, ends, roots, forest)

    def hiding(self, hidden: Mapping[int, Set[int]]) -> "Segment":
        """Return a segment with the same trees, in which these examples have just these positions hidden."""
        flags = self.records.alive.copy()
        for example, positions in hidden.items():
            own = self.records.rows_of(example)
            flags[own] = [position not in positions for position in self.records.position[own].tolist()]
        rows = np.flatnonzero(flags != self.records.alive)
        if not len(rows):
            return self
        change = np.where(flags[rows], 1, -1)[:, None]
        counts = self.counts.copy()
        np.add.at(counts, self.stores[rows], change)
        ends = self.ends.copy()
        np.add.at(ends, self.stores[rows], change * self.records.ends[rows, None])
        records = replace(self.records, alive=flags)
        forest = self.forest._replace(alive=flags, all_alive=bool(flags.all()))
        return replace(self, records=records, counts=counts, ends=ends, forest=forest)
