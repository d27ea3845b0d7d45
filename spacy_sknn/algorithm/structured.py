"""Structured kNN (Samarev, Vasnetsov and Smelkova, arXiv:1610.04718) on sequences of any elements."""

import reprlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..core.graph import END, START, Labelling, Terminal
from ..views import Graph
from .lattice import Lattice
from .spaces import ObjectSpace, VectorSpace, metric_name
from .stages import Stage, find_stages
from .stores import Memory, Space


class _Model(NamedTuple):
    """The result of a fit. It is assigned in one step, so a failed fit changes nothing."""

    space: Space
    graph: Graph
    lattice: Lattice
    memory: Memory
    has_classes: bool


class StructuredKNN:
    """A model that labels a sequence by the cheapest path through the transitions seen in training.

    An edge A→B costs the mean distance from the element to the k nearest training elements that are
    labelled B and follow an A. An edge with fewer than k repeats its farthest.
    """

    def __init__(
        self,
        metric: str | Callable[[Any, Any], float] = "euclidean",
        k: int = 1,
        *,
        true_metric: bool = False,
    ) -> None:
        """Create an unfitted model. Settings that are changed later apply from the next fit.

        metric (str | Callable): A SciPy metric name for vectors, or a function
            (new element, stored element) -> float for any objects.
        k (int): The number of neighbours whose mean distance is an edge's cost.
        true_metric (bool): Whether the function is symmetric, is 0 from an element to itself, and obeys the
            triangle inequality. A metric tree then replaces the scan.
        RAISES (ValueError): If a setting is invalid.
        """
        self.metric = metric
        self.k = k
        self.true_metric = true_metric
        self._check_settings()
        self._model: _Model | None = None

    @property
    def graph(self) -> Graph:
        """The transition graph: START, the labels in order of appearance, END, and the edge counts."""
        return self._fitted().graph

    def fit(
        self, sequences: Iterable[Iterable[Any]], label_sequences: Iterable[Iterable[Hashable]]
    ) -> "StructuredKNN":
        """Store sequences with a label for each element, in place of any earlier ones.

        sequences (Iterable[Iterable[Any]]): The training sequences.
        label_sequences (Iterable[Iterable[Hashable]]): The labels of each sequence's elements.
        RETURNS (StructuredKNN): The model itself.
        RAISES (ValueError): If the lengths differ, every sequence is empty, or a label or element is invalid.
        """
        inputs = _sequences(sequences, "sequences")
        labels = _sequences(label_sequences, "label_sequences")
        _check_lengths(len(inputs), "sequences", len(labels), "label sequences")
        for index, (sequence, row) in enumerate(zip(inputs, labels, strict=True)):
            _check_lengths(len(sequence), f"elements in sequences[{index}]", len(row), "labels")
            for label in row:
                _check_label(label, f"label_sequences[{index}]")
        space, elements = self._prepare(inputs)
        return self._store(space, elements, [row for row in labels if row], has_classes=False)

    def fit_classes(
        self, sequences: Iterable[Iterable[Any]], classes: Iterable[Hashable], *, n_stages: int = 1
    ) -> "StructuredKNN":
        """Store sequences with one class for each whole sequence, for `classify`.

        Clustering splits each class into consecutive stages, so that order counts. The graph's labels are
        then (label, stage) named tuples, and no edge joins two classes.

        sequences (Iterable[Iterable[Any]]): The training sequences.
        classes (Iterable[Hashable]): The class of each sequence.
        n_stages (int): The number of stages in each class.
        RETURNS (StructuredKNN): The model itself.
        RAISES (ValueError): If the lengths differ, a sequence is empty, or a class or element is invalid.
        """
        _check_count(n_stages, "n_stages")
        inputs = _sequences(sequences, "sequences")
        labels = _as_list(classes, "classes")
        _check_lengths(len(inputs), "sequences", len(labels), "classes")
        _check_classifiable(inputs)
        members = defaultdict(list)
        for index, label in enumerate(labels):
            _check_label(label, f"classes[{index}]")
            members[label].append(index)
        space, elements = self._prepare(inputs)
        rows: list[list[Stage]] = [[] for _ in inputs]
        for label, indices in members.items():
            found = find_stages(space, [elements[index] for index in indices], int(n_stages))
            for index, stages in zip(indices, found, strict=True):
                rows[index] = [Stage(label, stage) for stage in stages.tolist()]
        return self._store(space, elements, rows, has_classes=True)

    def predict(self, sequences: Iterable[Iterable[Any]]) -> list[list[Any]]:
        """Label each sequence by its cheapest path.

        sequences (Iterable[Iterable[Any]]): The sequences to label.
        RETURNS (list[list[Any]]): A label for each element of each sequence.
        RAISES (ValueError): If the model is not fitted, an element is invalid, or a sequence has no path.
        """
        model = self._fitted()
        return [
            _decode(model, sequence, 1, f"sequences[{index}]")[0].labels
            for index, sequence in enumerate(_sequences(sequences, "sequences"))
        ]

    def decode(self, sequence: Iterable[Any], n: int = 1) -> list[Labelling]:
        """Find the cheapest labellings of one sequence.

        sequence (Iterable[Any]): The sequence to label.
        n (int): The most labellings to return.
        RETURNS (list[Labelling]): The labellings with their costs, cheapest first.
        RAISES (ValueError): If the model is not fitted, an element is invalid, or the sequence has no path.
        """
        _check_count(n, "n")
        return _decode(self._fitted(), _as_list(sequence, "the sequence"), int(n), "the sequence")

    def classify(self, sequences: Iterable[Iterable[Any]]) -> list[Any]:
        """Classify each sequence by its cheapest path.

        sequences (Iterable[Iterable[Any]]): The sequences to classify.
        RETURNS (list[Any]): The class of each sequence.
        RAISES (ValueError): If `fit_classes` was not used, or a sequence is empty, invalid or has no path.
        """
        if not self._fitted().has_classes:
            raise ValueError(
                "StructuredKNN: this model was fitted with a label for each element, so it has no classes. "
                "Call predict, or fit it with fit_classes(sequences, classes)."
            )
        inputs = _sequences(sequences, "sequences")
        _check_classifiable(inputs)
        return [stages[0].label for stages in self.predict(inputs)]

    def _check_settings(self) -> None:
        _check_count(self.k, "k")
        if not isinstance(self.true_metric, bool):
            raise ValueError(f"StructuredKNN: true_metric must be True or False, got {self.true_metric!r}.")
        if isinstance(self.metric, str):
            metric_name(self.metric)
            if self.true_metric:
                raise ValueError(
                    f"StructuredKNN: true_metric describes a function, but the metric is the name "
                    f"{self.metric!r}, which chooses its own store. Leave true_metric out."
                )
        elif not callable(self.metric):
            raise ValueError(
                "StructuredKNN: metric must be a SciPy metric name or a function (a, b) -> float, "
                f"got {reprlib.repr(self.metric)}."
            )

    def _prepare(self, inputs: list[list[Any]]) -> tuple[Space, list[np.ndarray]]:
        """Return a new space for the training sequences, and the arrays of those not empty."""
        self._check_settings()
        if not any(inputs):
            raise ValueError("StructuredKNN: there is nothing to store. Pass a sequence that is not empty.")
        metric = self.metric
        space = VectorSpace(metric) if isinstance(metric, str) else ObjectSpace(metric, self.true_metric)
        elements = [space.prepare(row, f"sequences[{index}]") for index, row in enumerate(inputs) if row]
        if isinstance(space, VectorSpace):
            space.calibrate(np.concatenate(elements))
        return space, elements

    def _store(
        self, space: Space, elements: list[np.ndarray], labels: list[list[Any]], *, has_classes: bool
    ) -> "StructuredKNN":
        graph, lattice, edges = _count_transitions(labels)
        memory = space.store(np.concatenate(elements), edges, int(self.k))
        self._model = _Model(space, graph, lattice, memory, has_classes)
        return self

    def _fitted(self) -> _Model:
        if self._model is None:
            raise ValueError("StructuredKNN: the model is not fitted. Call fit or fit_classes first.")
        return self._model


def _count_transitions(label_sequences: list[list[Any]]) -> tuple[Graph, Lattice, np.ndarray]:
    """Return the graph, its lattice, and the (n_elements,) lattice edge that stores each training element.

    No sequence may be empty. The lattice's nodes are numbered as in `graph.nodes`.
    """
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
    return Graph(nodes, dict(counts)), lattice, stored_on


def _decode(model: _Model, sequence: list[Any], n: int, name: str) -> list[Labelling]:
    if not sequence:
        return [Labelling([], 0.0)]
    elements = model.space.prepare(sequence, name)
    usable = model.lattice.usable(len(elements))
    if not usable.any():
        remedy = "Fit on a sequence of that length" + ", or with fewer stages" * model.has_classes
        raise ValueError(
            f"StructuredKNN: the graph has no path of length {len(elements)} from START to END, as {name} "
            f"needs. A path uses only transitions seen in training. {remedy}."
        )
    routes = model.memory.cheapest(model.lattice, elements, usable, n)
    if not routes:
        raise ValueError(
            f"StructuredKNN: {name} has no path of finite cost, since each meets an infinite distance. "
            "Fit on elements like these, or keep the distances finite."
        )
    nodes = model.graph.nodes
    targets = model.lattice.targets
    return [Labelling([nodes[node] for node in targets[route.edges]], route.cost) for route in routes]


def _sequences(values: Iterable[Iterable[Any]], name: str) -> list[list[Any]]:
    return [_as_list(value, f"{name}[{index}]") for index, value in enumerate(_as_list(values, name))]


def _as_list(values: Iterable[Any], name: str) -> list[Any]:
    try:
        iterator = iter(values)
    except TypeError as error:
        raise ValueError(
            f"StructuredKNN: {name} must be a list or other iterable, got {reprlib.repr(values)}. "
            "Check how the lists are nested."
        ) from error
    return list(iterator)


def _check_label(label: Any, name: str) -> None:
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


def _check_count(value: Any, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ValueError(f"StructuredKNN: {name} must be a whole number of at least 1, got {value!r}.")


def _check_lengths(n_inputs: int, inputs: str, n_labels: int, labels: str) -> None:
    if n_inputs != n_labels:
        raise ValueError(
            f"StructuredKNN: got {n_inputs} {inputs} but {n_labels} {labels}. Pass one for each."
        )


def _check_classifiable(inputs: list[list[Any]]) -> None:
    for index, sequence in enumerate(inputs):
        if not sequence:
            raise ValueError(f"StructuredKNN: sequences[{index}] is empty, so it has no class. Leave it out.")
