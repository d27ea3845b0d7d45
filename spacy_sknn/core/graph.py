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


START, END, UNKNOWN = Terminal.START, Terminal.END, Terminal.UNKNOWN


@dataclass(frozen=True)
class Graph:
    """`edges[a, b]` counts the elements labelled b stored at a; for b = END, the sequences ending in a."""

    nodes: tuple[Hashable, ...]
    edges: Mapping[tuple[Hashable, Hashable], int]

    def to_dot(self) -> str:
        from ..views import graph_dot

        return graph_dot(self)

    def to_svg(self) -> str:
        from ..views import graph_svg

        return graph_svg(self)

    def to_html(self) -> str:
        """A self-contained page."""
        from ..views import graph_page

        return graph_page(self)

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x: auto">{self.to_svg()}</div>'


@dataclass(frozen=True)
class Path:
    """One labelling of a sequence, and the sum of its edges' costs."""

    labels: list
    cost: float
