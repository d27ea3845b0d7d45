"""The node stores as kernels see them, and what an edge costs."""

from typing import NamedTuple

import numpy as np

from ..core.compiled import kernel
from .forest import NO_TREE, Forest, Nearest, clear, offer, search
from .records import ANYWHERE, AT_UNKNOWN

FEW_LESSONS = 5
KEY_STEP = 1 << 16  # A store's key is `label * KEY_STEP + previous - ANYWHERE`.


class Stores(NamedTuple):
    """One store for each edge, and one for each label that holds all of its edges' elements."""

    keys: np.ndarray  # (store,) sorted
    counts: np.ndarray  # (store,) living elements
    roots: np.ndarray  # (store, 2): its tree in `settled` and in `recent`
    spans: np.ndarray  # (label + 1,): where each label's stores begin
    sizes: np.ndarray  # (label,) living elements
    ends: np.ndarray  # (label,) sentences that end in it
    novel: np.ndarray  # (label,) bool: it came after the metric was trained
    settled: Forest
    recent: Forest
    unit: float  # the distance between vectors that differ by 1 in one dimension


class Rules(NamedTuple):
    unseen: float  # extra cost of a transition that no store holds
    boundary: float  # extra cost of passing END and START where no boundary is known
    tolls: np.ndarray  # (label,) added to the distance to a label's stores, but not to a twin
    sparse: int  # an edge with fewer elements searches all of its label's
    beam: float  # labels whose rough margin is larger are not searched
    cap: float  # margins are exact up to this
    slack: float  # see `forest.search`
    budget: int  # likewise
    novelty: float  # distances to a novel label are multiplied by this; 0 treats it like any other


class Queries(NamedTuple):
    vectors: np.ndarray  # (element, width) float32
    squares: np.ndarray  # (element, store, k): results of `scan`, or empty to search the trees
    owners: np.ndarray
    twin_starts: np.ndarray  # (element + 1,): each element's run in the next three
    twin_labels: np.ndarray
    twin_costs: np.ndarray
    twin_owners: np.ndarray


@kernel
def find_store(stores: Stores, previous: int, label: int) -> int:
    """The store's number, or -1 if it holds nothing."""
    key, low, high = label * KEY_STEP + previous - ANYWHERE, stores.spans[label], stores.spans[label + 1]
    while low < high:
        middle = (low + high) // 2
        if stores.keys[middle] == key:
            return middle if stores.counts[middle] else -1
        if stores.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def measure(
    stores: Stores,
    first: int,
    second: int,
    queries: Queries,
    t: int,
    limit: float,
    rules: Rules,
    nearest: Nearest,
) -> float:
    """The mean distance to the k nearest in one or two stores. It may be infinite if not below `limit`."""
    if limit <= 0:
        return np.inf
    k = len(nearest.squares)
    square = (limit / stores.unit) ** 2 * 1.0001
    while True:
        clear(nearest, square)
        for store in (first, second):
            if store >= 0 and len(queries.squares):
                for i in range(k):
                    offer(nearest, queries.squares[t, store, i], queries.owners[t, store, i])
            elif store >= 0:
                for i in range(2):
                    root = stores.roots[store, i]
                    if root != NO_TREE:
                        forest = stores.recent if i else stores.settled
                        search(forest, root, queries.vectors, t, rules.slack, rules.budget, nearest)
        if nearest.owners[0] < 0:
            return np.inf
        if nearest.owners[k - 1] >= 0 or square == np.inf:
            break
        square = np.inf  # Some of the k lie past the limit, and their mean may not.
    distance = summed = 0.0
    for i in range(k):
        if nearest.owners[i] >= 0:  # A store with fewer than k repeats its farthest.
            distance = np.sqrt(np.float64(nearest.squares[i])) * stores.unit
        summed += distance
    return summed / k


@kernel
def route(stores: Stores, previous: int, label: int, rules: Rules) -> tuple[int, int, float]:
    """The two stores that an edge searches, the second perhaps -1, and its surcharge."""
    own = find_store(stores, previous, label)
    count = stores.counts[own] if own >= 0 else 0
    novel = rules.novelty and (stores.novel[label] or (previous >= 0 and stores.novel[previous]))
    if 0 < count < rules.sparse or (novel and count < FEW_LESSONS):
        return find_store(stores, ANYWHERE, label), -1, 0.0  # So few examples say little about transitions.
    if own >= 0:
        return own, find_store(stores, AT_UNKNOWN, label), 0.0
    # Nothing is known of what follows a label without elements: a preset one, say.
    surcharge = 0.0 if previous >= 0 and stores.sizes[previous] == 0 else rules.unseen
    return find_store(stores, ANYWHERE, label), -1, surcharge


@kernel
def end_cost(stores: Stores, label: int, rules: Rules) -> float:
    free = stores.ends[label] or stores.sizes[label] == 0 or (rules.novelty and stores.novel[label])
    return 0.0 if free else rules.unseen


@kernel
def stretch(stores: Stores, label: int, rules: Rules) -> float:
    """The metric has given a novel label no room of its own, so its elements claim less of the others'."""
    return rules.novelty if rules.novelty and stores.novel[label] else 1.0


@kernel
def edge_cost(
    stores: Stores,
    previous: int,
    label: int,
    queries: Queries,
    t: int,
    limit: float,
    rules: Rules,
    nearest: Nearest,
    known: np.ndarray,
) -> float:
    """What the edge costs for element t. It may be infinite if not below `limit`.

    known: (store, 3), the element, limit and result of the last search of each store.
    """
    if stores.sizes[label] == 0:
        return 0.0  # Such a label is on the shortlist only where nothing else is allowed.
    cost, factor = np.inf, stretch(stores, label, rules)
    for twin in range(queries.twin_starts[t], queries.twin_starts[t + 1]):
        if queries.twin_labels[twin] == label:
            cost = min(cost, queries.twin_costs[twin])
    store, second, surcharge = route(stores, previous, label, rules)
    room = (min(limit - surcharge, factor * cost) - rules.tolls[label]) / factor
    if known[store, 0] != t or (known[store, 2] == np.inf and known[store, 1] < room):
        known[store, 0], known[store, 1] = t, room
        known[store, 2] = measure(stores, store, second, queries, t, room, rules, nearest)
    return surcharge + min(factor * cost, factor * known[store, 2] + rules.tolls[label])
