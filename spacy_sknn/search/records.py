"""The stored elements, as parallel arrays."""

from dataclasses import dataclass, fields

import numpy as np

from ..hashing import ODD
from ..jit.compile import kernel
from ..rows import select_rows

# Values of `previous` that are not labels.
AT_START = -1
AT_UNKNOWN = -2
ANYWHERE = -3  # Names the store that holds all of a label's elements.

UNLINKED = -1  # The example and the position of an element whose origin is not known.
TEACHER = -2  # The example id of model-labelled raw text. The position is then an index into the raw sample.


@dataclass(frozen=True)
class Records:
    """Parallel arrays with a row for each element. They are never written to once they are in a memory."""

    vectors: np.ndarray  # (n, width) int8 or float32
    labels: np.ndarray  # int16
    previous: np.ndarray  # int16: the label before, which is the node that keeps the element
    ends: np.ndarray  # bool: last in its sentence, so that its label has an edge to END
    alive: np.ndarray  # bool: false while a lesson hides it
    example: np.ndarray  # int64 id
    position: np.ndarray  # int32 index in the example

    def __len__(self) -> int:
        return len(self.labels)

    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def __getitem__(self, rows: np.ndarray | slice) -> "Records":
        return Records(*(select_rows(column, rows) for column in self._columns()))

    def __add__(self, other: "Records") -> "Records":
        pairs = zip(self._columns(), other._columns(), strict=True)
        return Records(*map(np.concatenate, pairs))

    def by_example(self) -> "Records":
        """Return the records sorted by example and position, as `rows_of` needs."""
        steps = np.diff(self.example)
        if ((steps > 0) | ((steps == 0) & (np.diff(self.position) >= 0))).all():
            return self
        return self[np.lexsort((self.position, self.example))]

    def rows_of(self, example: int) -> slice:
        """Return the rows of one example. The records must be sorted by example."""
        return slice(*self.example.searchsorted([example, example + 1]))

    def transitions(self) -> np.ndarray:
        """Return an (element,) int64 key made of the label, the previous label and the `ends` flag."""
        edges = self.labels.astype(np.int64) << 16 | (self.previous - ANYWHERE)
        return edges << 1 | self.ends

    def vector_hashes(self) -> np.ndarray:
        """Return an (element,) uint64 hash of each vector."""
        hashes = np.empty(len(self), np.uint64)
        _hash_rows(np.ascontiguousarray(self.vectors).view(np.uint8), hashes)
        return hashes

    def canonical_order(self) -> np.ndarray:
        """Return an order of the rows that depends on their content, and not on their origin."""
        return np.lexsort((self.vector_hashes(), self.transitions()))


@kernel
def _hash_rows(rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        state = ODD
        for value in rows[i]:
            state = (state ^ np.uint64(value)) * ODD
            state ^= state >> np.uint64(29)
        out[i] = state
