"""The graph of label transitions, as users see it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import Enum


class Terminal(Enum):
    """The nodes that are not labels. They never equal a user's label, not even "START"."""

    START = "START"
    END = "END"
    UNKNOWN = "UNKNOWN"  # Stands before a labelled element that follows an unlabelled one.

    def __str__(self) -> str:
        return self.value

    __repr__ = __str__


START = Terminal.START
END = Terminal.END
UNKNOWN = Terminal.UNKNOWN


@dataclass(frozen=True)
class LabelGraph:
    """The label transitions seen in training.

    `edges[a, b]` counts the elements labelled b that follow an a. For b = END, it counts the sequences that
    end in a.
    """

    nodes: tuple[Hashable, ...]
    edges: Mapping[tuple[Hashable, Hashable], int]


@dataclass(frozen=True)
class Labelling:
    """One labelling of a sequence, and the sum of its edges' costs."""

    labels: list
    cost: float
