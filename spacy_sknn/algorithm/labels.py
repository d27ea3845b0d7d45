"""The graph of label transitions, counted from label sequences."""

import reprlib
from collections import Counter
from collections.abc import Hashable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.graph import END, START, Terminal
from ..views import Graph
from .lattice import Lattice


class Transitions(NamedTuple):
    """The graph in the users' form and in the search's."""

    graph: Graph
    lattice: Lattice  # Its nodes are numbered as in graph.nodes.
    edges: np.ndarray  # (n_elements,), the lattice edge that stores each training element


def check_label(label: Any, name: str) -> None:
    """Raise ValueError if the value cannot be a label. The error calls its sequence `name`."""
    try:
        hash(label)
    except TypeError as error:
        raise ValueError(
            f"StructuredKNN: {name} has the unhashable label {reprlib.repr(label)}. "
            "Use hashable labels, such as strings, numbers or tuples."
        ) from error
    if isinstance(label, Terminal) or (isinstance(label, float | np.floating) and np.isnan(label)):
        raise ValueError(f"StructuredKNN: {name} has {label!r}, which cannot be a label. Use another value.")


def count_transitions(label_sequences: list[list[Any]]) -> Transitions:
    """Build the graph from label sequences, none of which may be empty."""
    steps = [step for labels in label_sequences for step in pairwise([START, *labels, END])]
    counts = Counter(steps)
    nodes: tuple[Hashable, ...] = (*dict.fromkeys(source for source, _ in counts), END)
    number = {node: index for index, node in enumerate(nodes)}
    edges = sorted((edge for edge in counts if edge[1] is not END), key=lambda edge: number[edge[0]])
    edge_number = {edge: index for index, edge in enumerate(edges)}
    lattice = Lattice(
        sources=np.array([number[source] for source, _ in edges]),
        targets=np.array([number[target] for _, target in edges]),
        is_final=np.array([(node, END) in counts for node in nodes]),
    )
    stored_on = np.array([edge_number[step] for step in steps if step[1] is not END])
    return Transitions(Graph(nodes, dict(counts)), lattice, stored_on)
