"""Elements that share an identity with the one being tagged count as nearer than their vectors say.

A learned vector keeps what predicts the label and forgets the rest, so a correction stored for a new
name would reach only tokens in nearly the same context. Giving the name as the identity lets it reach
the name's other occurrences, on any edge into its label.
"""

from typing import NamedTuple

import numpy as np

from .memory import Memory

DISCOUNT = 0.3
MAX_TWINS = 32  # Only the latest of one identity count, which bounds the work for an element.


class Twins(NamedTuple):
    """One row for each pair of an element being tagged and a stored twin."""

    elements: np.ndarray  # sorted
    labels: np.ndarray
    costs: np.ndarray
    owners: np.ndarray


NO_TWINS = Twins(np.empty(0, np.int64), np.empty(0, np.int16), np.empty(0), np.empty(0, np.int64))


class TwinIndex:
    """The living elements of a memory that have an identity."""

    def __init__(self, memory: Memory) -> None:
        self.unit = memory.unit
        rows = [np.flatnonzero(shelf.records.identity) for shelf in memory.shelves]
        records = memory.settled.records[rows[0]] + memory.recent.records[rows[1]]
        order = np.flatnonzero(records.alive)
        order = order[np.argsort(records.identity[order], kind="stable")]
        self.records = records[order]
        self.owners = np.concatenate([rows[0], rows[1] + memory.recent.forest.first])[order]

    def find(self, identities: np.ndarray, vectors: np.ndarray) -> Twins:
        if not len(self.records):
            return NO_TWINS
        ends = self.records.identity.searchsorted(identities, "right")
        elements = np.flatnonzero(self.records.identity[ends - 1] == identities)
        ends = ends[elements]
        counts = np.minimum(ends - self.records.identity.searchsorted(identities[elements]), MAX_TWINS)
        elements = np.repeat(elements, counts)
        rows = np.repeat(ends - np.cumsum(counts), counts) + np.arange(len(elements))
        gaps = (vectors[elements] - self.records.vectors[rows]).astype(np.float64)
        costs = np.sqrt((gaps * gaps).sum(axis=1)) * (self.unit * DISCOUNT)
        return Twins(elements, self.records.labels[rows], costs, self.owners[rows])
