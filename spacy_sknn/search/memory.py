"""The memory of all stored elements. It is immutable: a change returns a new one that shares its arrays."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..jit.compile import kernel
from ..jit.simd import padded
from .coarse import CoarseIndex, centre_distances
from .forest import NO_TREE
from .records import ANYWHERE, Records
from .segment import Segment
from .stores import KEY_STEP, Stores

MAX_TREE_WIDTH = 48  # Wider vectors are scanned, unless they are clustered.
# The delta joins the base when it fills a block. Small blocks keep lessons quick, and large ones joins rare.
MIN_BLOCK = 4096
BLOCKS_PER_BASE = 100
# Noise makes marginal outliers of the base's tokens, which only slow the search. A smaller gap is ignored.
MIN_BASE_GAP = 0.25


@dataclass(frozen=True)
class Space:
    """The properties of the vectors that decide how they are indexed."""

    unit: float  # the distance between vectors that differ by 1 in one dimension
    clustered: bool  # whether each label's vectors gather round a centre, as a learned metric has them

    def has_trees(self, records: Records) -> bool:
        """Return whether these vectors are searched by KD-trees, and not by a scan."""
        return self.clustered or records.vectors.shape[1] <= MAX_TREE_WIDTH

    def centres(self, records: Records, n_labels: int) -> np.ndarray:
        """Return each label's mean vector, as (width, padded labels). It is infinite for an empty label."""
        width = records.vectors.shape[1] if self.clustered else 0
        sums = np.zeros((padded(n_labels), width))
        _sum_by_label(records.vectors, records.labels, sums)
        sizes = np.bincount(records.labels, minlength=len(sums))
        return np.where(sizes, sums.T / np.maximum(sizes, 1), np.inf).astype(np.float32, order="C")

    def segment(self, records: Records, first: int, centres: np.ndarray, min_gap: float = 0.0) -> Segment:
        """Index the records as a segment, whose elements are numbered from `first`.

        min_gap: the least that makes an outlier: see `Segment.create`.
        """
        gaps = np.zeros(len(records), np.float32)
        if self.clustered:
            distances = np.empty((1, centres.shape[1]), np.float32)
            _measure_gaps(records.vectors, records.labels, centres, self.unit, distances, gaps)
        return Segment.create(records, first, gaps * (gaps >= min_gap), self.has_trees(records))


@dataclass(frozen=True)
class Memory:
    """A large `base` segment, which is seldom rebuilt, and a small `delta`, which is rebuilt at each change.

    The split depends only on the number of elements, and not on the history. So removing elements gives the
    same memory as never adding them.
    """

    space: Space
    n_labels: int
    n_fitted: int  # How many of the elements came with the fit. They are all in the base.
    base: Segment
    base_centres: np.ndarray
    delta: Segment
    centres: np.ndarray  # A label's centre in the base or, if it has none, in the delta.

    @classmethod
    def create(cls, space: Space, records: Records, n_fitted: int, n_labels: int) -> "Memory":
        """Build a memory from the records of the fit, followed by the later ones in order of arrival."""
        end = len(records) - (len(records) - n_fitted) % _block_size(n_fitted)
        held = records[:end].by_example()
        centres = space.centres(held, n_labels)
        base = space.segment(held, 0, centres, MIN_BASE_GAP)
        memory = cls(space, n_labels, n_fitted, base, centres, base, centres)
        return memory._with_delta(records[end:], n_labels)

    def _with_delta(self, records: Records, n_labels: int) -> "Memory":
        """Return a copy whose delta holds exactly these records."""
        records = records.by_example()
        centres = self.space.centres(records, n_labels)
        known = self.base_centres[:, : centres.shape[1]]
        np.copyto(centres[:, : known.shape[1]], known, where=np.isfinite(known))
        delta = self.space.segment(records, len(self.base.records), centres)
        return replace(self, n_labels=n_labels, delta=delta, centres=centres)

    def __len__(self) -> int:
        return len(self.base.records) + len(self.delta.records)

    @property
    def segments(self) -> tuple[Segment, Segment]:
        return self.base, self.delta

    @property
    def records(self) -> Records:
        """A copy of all the records, hidden ones included."""
        return self.base.records + self.delta.records

    def added(self, records: Records, n_labels: int) -> "Memory":
        """Return a memory that also holds these records."""
        later = self.delta.records + records
        if len(later) < _block_size(self.n_fitted):
            return self._with_delta(later, n_labels)
        return Memory.create(self.space, self.base.records + later, self.n_fitted, n_labels)

    def without(self, examples: list[int], first_late_id: int) -> "Memory":
        """Return a memory without these examples. Ids below `first_late_id` came with the fit."""
        later = self.delta.records
        rows = (self.base.records.rows_of(example) for example in examples if example >= first_late_id)
        if min(examples) >= first_late_id and all(some.start == some.stop for some in rows):
            return self._with_delta(later[~np.isin(later.example, examples)], self.n_labels)
        records = self.records
        gone = np.isin(records.example, examples)
        n_fitted = self.n_fitted - int(np.count_nonzero(records.example[gone] < first_late_id))
        return Memory.create(self.space, records[~gone], n_fitted, self.n_labels)

    def hiding(self, hidden: Mapping[int, Set[int]]) -> "Memory":
        """Return a memory in which, for each example in `hidden`, exactly the given positions are hidden."""
        return replace(self, base=self.base.hiding(hidden), delta=self.delta.hiding(hidden))

    def origin(self, element: int) -> tuple[int, int]:
        """Return the example id and the position of an element, given its number in a search result."""
        segment = self.delta if element >= len(self.base.order) else self.base
        row = element - segment.forest.first
        return segment.records.example.item(row), segment.records.position.item(row)

    @cached_property
    def coarse_index(self) -> CoarseIndex:
        """The centres and outliers from which coarse costs are computed."""
        roots = np.array([segment.roots[-2:] for segment in self.segments])
        if len(self.base.records) == self.n_fitted:  # Deep outliers are noise, unless lessons are among them.
            roots[0, 1] = NO_TREE
        return CoarseIndex(
            centres=self.centres,
            outlier_roots=roots,
            base_labels=self.base.records.labels,
            delta_labels=self.delta.records.labels,
            base=self.base.forest,
            delta=self.delta.forest,
            unit=self.space.unit,
            empty=np.flatnonzero(self.stores.sizes == 0),
        )

    @cached_property
    def stores(self) -> Stores:
        """The stores of both segments, merged for the kernels."""
        keys = np.union1d(self.base.keys, self.delta.keys).astype(np.int64)
        counts = np.zeros(len(keys), np.int64)
        ends = np.zeros(len(keys), np.int64)
        roots = np.full((len(keys), 2), NO_TREE, np.int64)
        for i, segment in enumerate(self.segments):
            rows = keys.searchsorted(segment.keys)
            counts[rows] += segment.counts
            ends[rows] += segment.ends
            roots[rows, i] = segment.roots[:-2]
        whole = keys % KEY_STEP == 0
        label_sizes = np.zeros(self.n_labels, np.int64)
        label_sizes[keys[whole] // KEY_STEP] = counts[whole]
        label_ends = np.zeros(self.n_labels, np.int64)
        label_ends[keys[whole] // KEY_STEP] = ends[whole]
        return Stores(
            keys=keys,
            counts=counts,
            roots=roots,
            spans=keys.searchsorted(np.arange(self.n_labels + 1) * KEY_STEP),
            sizes=label_sizes,
            ends=label_ends,
            base=self.base.forest,
            delta=self.delta.forest,
            unit=self.space.unit,
        )

    def labels_used(self) -> list[int]:
        """Return the labels that any element, hidden or not, has or follows."""
        labels, codes = np.divmod(self.stores.keys, KEY_STEP)
        return np.union1d(labels, (codes + ANYWHERE)[codes + ANYWHERE >= 0]).tolist()

    def edges(self) -> dict[tuple[int, int], int]:
        """Count the elements of each edge (previous, label), leaving out hidden ones."""
        labels, codes = np.divmod(self.stores.keys, KEY_STEP)
        rows = zip((codes + ANYWHERE).tolist(), labels.tolist(), self.stores.counts.tolist(), strict=True)
        return {(previous, label): n for previous, label, n in rows if n and previous != ANYWHERE}


def _block_size(n_fitted: int) -> int:
    return max(MIN_BLOCK, n_fitted // BLOCKS_PER_BASE)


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
    """Fill `out` with each element's distance to its label's centre, minus that to the nearest centre."""
    for i in range(len(labels)):
        nearest = centre_distances(centres, vectors, i, unit, distances)
        out[i] = distances[0, labels[i]] - nearest
