"""A graph drawn as a matrix: a row for each label, a column for the label that follows it."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from markupsafe import Markup

from ..core.graph import END, START, LabelGraph, Terminal
from .render import render
from .text import clip, display_width, plain

MAX_LABELS = 64  # Rarer ones share a row and a column.
MAX_NUMBERED = 26  # Up to this many columns, a cell has room for its count.
MAX_NAME = 60  # cells
LETTER = 7.3  # The width of a cell of 12 px monospace.
SHADES = "#cfe1f5", "#9cc3e8", "#5b9bd5", "#2767ad", "#0d3470"


@dataclass(frozen=True)
class Others:
    """The node that stands for the `n` rarest labels."""

    n: int

    def __str__(self) -> str:
        return f"{self.n:,} rarer labels"


def _condense(graph: LabelGraph) -> LabelGraph:
    """Merge the rarest labels into one node, so that at most MAX_LABELS are left."""
    sizes = Counter({node: 0 for node in graph.nodes if not isinstance(node, Terminal)})
    if len(sizes) <= MAX_LABELS:
        return graph
    for (_, label), n in graph.edges.items():
        if label in sizes:
            sizes[label] += n
    rare = {label for label, _ in sizes.most_common()[MAX_LABELS - 1 :]}
    others = Others(len(rare))
    edges = Counter[tuple[Hashable, Hashable]]()
    for (a, b), n in graph.edges.items():
        edges[others if a in rare else a, others if b in rare else b] += n
    return LabelGraph((*(node for node in graph.nodes[:-1] if node not in rare), others, END), edges)


def _short(n: int) -> str:
    """Format a count in at most four characters."""
    return str(n) if n < 10_000 else f"{n // 1000}k" if n < 1_000_000 else f"{n // 1_000_000}M"


def draw_matrix(graph: LabelGraph) -> Markup:
    """Draw the graph as an SVG matrix, each cell shaded by its count."""
    graph = _condense(graph)
    rows, columns = (
        {node: i for i, node in enumerate(n for n in graph.nodes if n is not end)} for end in (END, START)
    )
    names = {node: clip(plain(str(node)), MAX_NAME) for node in graph.nodes}
    numbered = len(columns) <= MAX_NUMBERED
    most = max(graph.edges.values(), default=1)
    across, down = (34, 24) if numbered else (16, 16)
    # Each shade starts at a power of the step, as counts span several orders of magnitude.
    step = max(2, math.ceil((most + 1) ** (1 / len(SHADES))))
    floors = [step**i for i in range(len(SHADES)) if step**i <= most]
    squares = [
        (rows[a], columns[b], sum(n >= floor for floor in floors[1:]), _short(n), f"{a} → {b}: {n:,}")
        for (a, b), n in graph.edges.items()
    ]
    margin = 36 + LETTER * max(map(display_width, names.values()))
    return render(
        "matrix.svg",
        rows=[(names[node], isinstance(node, Terminal | Others)) for node in rows],
        columns=[(names[node], isinstance(node, Terminal | Others)) for node in columns],
        squares=squares,
        numbered=numbered,
        across=across,
        down=down,
        margin=margin,
        width=margin + max(across * len(columns), 480) + 16,
        height=margin + down * len(rows) + 48,
        shades=SHADES,
        floors=floors,
    )
