"""What is kept about each stored element."""

from dataclasses import dataclass, fields

import numpy as np

# Values of `previous` that are not labels. ANYWHERE names the store of all of a label's elements.
AT_START, AT_UNKNOWN, ANYWHERE = -1, -2, -3


@dataclass(frozen=True)
class Records:
    """Parallel arrays with one row an element, in order of sequence and position."""

    vectors: np.ndarray  # (n, width) int8 or float32
    labels: np.ndarray  # int16
    previous: np.ndarray  # int16: the label before, which is the node that keeps the element
    ends: np.ndarray  # bool: last in its sentence, so that its label has an edge to END
    sequence: np.ndarray  # int64 id
    position: np.ndarray  # int32 index in the sequence
    identity: np.ndarray  # uint32: see `twins`; 0 for none
    alive: np.ndarray  # bool: false while hidden or once deleted

    def __len__(self) -> int:
        return len(self.labels)

    def columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: np.ndarray | slice) -> "Records":
        return Records(*(column[rows] for column in self.columns().values()))

    def __add__(self, other: "Records") -> "Records":
        pairs = zip(self.columns().values(), other.columns().values(), strict=True)
        return Records(*map(np.concatenate, pairs))

    def rows_of(self, sequence: int) -> slice:
        return slice(*self.sequence.searchsorted([sequence, sequence + 1]))
