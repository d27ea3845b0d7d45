"""The clustering that splits the sequences of one class into consecutive stages."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .lattice import Lattice
from .stores import Space

_MAX_ROUNDS = 10  # Of choosing medoids and stages in turn, unless they settle sooner.
_MEDOID_SAMPLE = 48  # A medoid is sought among this many members, so time stays linear in the data.


class Stage(NamedTuple):
    """A node of a classifier's graph: a class, and a stage of it counted from 0."""

    label: Hashable
    stage: int


def find_stages(space: Space, sequences: list[np.ndarray], n_stages: int) -> list[np.ndarray]:
    """Return each element's stage, by k-medoids in which a sequence must visit the clusters in order.

    A sequence with no more elements than stages is spread evenly over them.
    """
    stages = [np.arange(len(sequence)) * n_stages // len(sequence) for sequence in sequences]
    if n_stages == 1 or max(map(len, sequences)) <= n_stages:
        return stages
    elements = np.concatenate(sequences)
    chain = _chain(n_stages)
    chosen = None
    for _ in range(_MAX_ROUNDS):
        flat = np.concatenate(stages)
        medoids = [_medoid(space, elements, np.flatnonzero(flat == stage)) for stage in range(n_stages)]
        if medoids == chosen:
            break
        chosen = medoids
        for index, sequence in enumerate(sequences):
            if len(sequence) > n_stages:
                costs = space.pairwise(sequence, elements[medoids])[:, chain.targets - 1]
                # Infinite distances may leave no route, and then the sequence keeps its stages.
                for route in chain.cheapest(costs, 1):
                    stages[index] = chain.targets[route.edges] - 1
    return stages


def _chain(n_stages: int) -> Lattice:
    """Return the lattice that goes from START through each stage, once or more."""
    steps = np.arange(2 * n_stages)
    return Lattice((steps + 1) // 2, steps // 2 + 1, np.arange(n_stages + 1) == n_stages)


def _medoid(space: Space, elements: np.ndarray, members: np.ndarray) -> int:
    """Return the index of the most central element in a sample of the members."""
    sample = np.random.default_rng(0).permutation(members)[:_MEDOID_SAMPLE]
    return int(sample[space.pairwise(elements[sample], elements[sample]).sum(axis=0).argmin()])
