"""The stores as kernels see them, and the cost of an edge."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import inlined, step
from .forest import NO_TREE, Effort, Forest, Nearest, clear, offer, search
from .priors import Priors, penalty_of, weight_of
from .records import ANYWHERE, AT_UNKNOWN

KEY_STEP = 1 << 16  # A store's key is `label * KEY_STEP + previous - ANYWHERE`.
SPARSE = 40  # An edge with fewer elements may back off to all of its label's.
_ROUNDING = 1.0001  # Widens a limit, so that float32 cannot lose an element that lies just inside it.


class Stores(NamedTuple):
    """One store for each edge, and one for each label that holds all of its edges' elements."""

    keys: np.ndarray  # (store,) sorted
    counts: np.ndarray  # (store,) elements that are not hidden
    roots: np.ndarray  # (store, 2): its tree in `base` and in `delta`
    spans: np.ndarray  # (label + 1,): where each label's stores begin
    sizes: np.ndarray  # (label,) elements that are not hidden
    ends: np.ndarray  # (label,) sentences that end in it
    base: Forest
    delta: Forest
    unit: float  # the distance between vectors that differ by 1 in one dimension


class Rules(NamedTuple):
    """The costs and the limits of a search."""

    unseen: float  # extra cost of a transition that no store holds
    boundary: float  # extra cost of passing END and START where no boundary is known
    opening: np.ndarray  # (label,) the penalty for opening a span, added to the distance
    absent: np.ndarray  # (label,) stands for the distance to a label without elements
    backoff: float  # back-off weight, 0 to 1: an edge backs off if it has under `backoff * SPARSE` elements
    beam: float  # labels whose coarse margin is larger are not searched
    reach: float  # an outlier counts within this fraction of the distance to the nearest centre
    clear_gap: float  # see `coarse.DEEP_GAP`
    cap: float  # margins are exact up to this
    effort: Effort


class Queries(NamedTuple):
    """The elements to label, with the rules and the buffers of their search."""

    vectors: np.ndarray  # (element, width) float32
    squares: np.ndarray  # (element, store, k): results of `scan`, or empty to search the trees
    owners: np.ndarray
    priors: Priors
    rules: Rules
    nearest: Nearest
    known: np.ndarray  # (store, 3): a cache of the element, limit and result of the last search of each store


@step
def find_store(stores: Stores, previous: int, label: int) -> int:
    """Return the number of an edge's store, or -1 if it is empty or does not exist."""
    key = label * KEY_STEP + previous - ANYWHERE
    low = stores.spans[label]
    high = stores.spans[label + 1]
    while low < high:
        middle = (low + high) // 2
        if stores.keys[middle] == key:
            return middle if stores.counts[middle] else -1
        if stores.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return -1


@inlined
def measure(stores: Stores, first: int, second: int, queries: Queries, t: int, limit: float) -> float:
    """Return the mean distance from element t to its k nearest in one or two stores.

    A result that is not below `limit` may be given as infinite.
    """
    if limit <= 0:
        return np.inf
    rules = queries.rules
    nearest = queries.nearest
    k = len(nearest.squares)
    square = (limit / stores.unit) ** 2 * _ROUNDING
    n_held = (stores.counts[first] if first >= 0 else 0) + (stores.counts[second] if second >= 0 else 0)
    last = min(k, n_held) - 1
    is_widened = False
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
                        forest = stores.delta if i else stores.base
                        search(forest, root, queries.vectors, t, rules.effort, nearest)
        if nearest.owners[0] < 0:
            return np.inf
        if nearest.owners[last] >= 0:
            break
        if is_widened:
            return np.inf
        # Some of the k lie past the limit, and their mean may not. This is as far as they could then be.
        room = k * limit / stores.unit
        n_found = 0
        for i in range(k):
            if nearest.owners[i] >= 0:
                room -= np.sqrt(nearest.squares[i])
                n_found = i + 1
        square = (room - (k - n_found - 1) * limit / stores.unit) ** 2 * _ROUNDING
        is_widened = True
    distance = summed = 0.0
    for i in range(k):
        if nearest.owners[i] >= 0:  # A store with fewer than k repeats its farthest.
            distance = np.sqrt(np.float64(nearest.squares[i])) * stores.unit
        summed += distance
    return summed / k


@inlined
def route(stores: Stores, previous: int, label: int, queries: Queries, t: int) -> tuple[int, int, float]:
    """Return the two stores to search for an edge into element t, and the edge's extra cost.

    A store is -1 if there is none. A sparse or unseen edge backs off to all of its label's elements. A label
    prior on either end makes that likelier and cheaper, since a lesson shows only one edge in and one out.
    """
    priors = queries.priors
    prior_weight = weight_of(priors, t, label) if label != priors.background else 0.0
    if previous >= 0 and previous != priors.background:
        prior_weight = max(prior_weight, weight_of(priors, t - 1, previous))
    own = find_store(stores, previous, label)
    if own >= 0 and stores.counts[own] + 0.5 >= SPARSE * max(queries.rules.backoff, prior_weight):
        return own, find_store(stores, AT_UNKNOWN, label), 0.0
    # Nothing is known of the edges of a label without elements: a preset one, say.
    unknown = stores.sizes[label] == 0 or (previous >= 0 and stores.sizes[previous] == 0)
    surcharge = 0.0 if own >= 0 or unknown else queries.rules.unseen * (1 - prior_weight)
    return find_store(stores, ANYWHERE, label), -1, surcharge


def end_costs(stores: Stores, rules: Rules) -> np.ndarray:
    """Return the (label,) cost of the edge to END. It is 0 if training showed it, or the label is empty."""
    return ((stores.ends == 0) & (stores.sizes > 0)) * rules.unseen


@inlined
def edge_cost(stores: Stores, previous: int, label: int, queries: Queries, t: int, limit: float) -> float:
    """Return the cost of an edge into element t. One that is not below `limit` may be given as infinite."""
    rules = queries.rules
    known = queries.known
    store, second, surcharge = route(stores, previous, label, queries, t)
    factor = 1.0 - weight_of(queries.priors, t, label)
    fixed = surcharge + penalty_of(queries.priors, t, label) + factor * rules.opening[label]
    if store < 0 or factor <= 0:
        return fixed + factor * rules.absent[label]
    room = (limit - fixed) / factor
    if known[store, 0] != t or (known[store, 2] == np.inf and known[store, 1] < room):
        known[store, 0] = t
        known[store, 1] = room
        known[store, 2] = measure(stores, store, second, queries, t, room)
    return fixed + factor * known[store, 2]
