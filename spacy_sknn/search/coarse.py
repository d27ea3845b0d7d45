"""A cheap estimate of each label's cost, which needs no search of the label's stores.

It is the distance to the centre of the label's elements. An outlier is an element that lies nearer to
another label's centre than to its own. A query near an outlier gives the outlier's label the lowest cost.
"""

from typing import NamedTuple

import numpy as np

from ..jit.compile import inlined, step
from ..jit.simd import LANES, below, count_bits, least, load, minimum, multiply_add, root, splat, store
from .forest import NO_TREE, Effort, Forest, Nearest, clear, search
from .priors import N_SLOTS, Priors, weight_of
from .stores import Rules

LAST_RESORT = 1e5  # The coarse cost of a label without elements, which exceeds all distances.
OUTLIER_GAP = 0.1  # An outlier is this much nearer to another label's centre than to its own,
# and a deep one this much. A query is clear if its second centre is `Rules.clear_gap` farther than its first.
# Only a deep outlier can be near such a query. In the corpus that the metric was trained on, those are noise.
DEEP_GAP = 0.3
_OUTLIER_SLACK = 2.0  # See `Effort`.


class CoarseIndex(NamedTuple):
    """The label centres and the trees of outliers."""

    centres: np.ndarray  # (width, padded labels) float32, or no rows: every distance is then taken as 0
    outlier_roots: np.ndarray  # (2, 2): in the base and in the delta, the trees for unclear and clear queries
    base_labels: np.ndarray  # (element,)
    delta_labels: np.ndarray
    base: Forest
    delta: Forest
    unit: float  # See `Stores`.
    empty: np.ndarray  # the labels without elements


@inlined
def centre_distances(centres: np.ndarray, vectors: np.ndarray, t: int, unit: float, out: np.ndarray) -> float:
    """Fill `out[0]` with the distances from `vectors[t]` to the centres, and return the least."""
    nearest = splat(np.inf)
    for column in range(0, centres.shape[1], LANES):
        squares = others = splat(0)  # Two accumulators alternate, to hide the latency of each step.
        for d in range(len(centres)):
            gap = load(centres, d, column) - splat(vectors[t, d])
            squares, others = others, multiply_add(gap, gap, squares)
        distances = root(squares + others) * splat(unit)
        store(out, 0, column, distances)
        nearest = minimum(nearest, distances)
    return least(nearest)


@step
def _count_below(distances: np.ndarray, t: int, limit: float) -> int:
    n = 0
    for column in range(0, distances.shape[1], LANES):
        n += count_bits(below(load(distances, t, column), limit))
    return n


@step
def coarse_costs(
    index: CoarseIndex, vectors: np.ndarray, priors: Priors, rules: Rules, nearest: Nearest, out: np.ndarray
) -> None:
    """Fill `out[t, label]` with the coarse cost of the label for `vectors[t]`.

    nearest: a buffer for one neighbour.
    """
    # The budget applies only once an outlier is found, and a nearer one seldom has another label.
    effort = Effort(_OUTLIER_SLACK, 0.0, rules.effort.budget // 4)
    for t in range(len(out)):
        radius = centre_distances(index.centres, vectors, t, index.unit, out[t:])
        is_clear = _count_below(out, t, radius + rules.clear_gap) == 1
        clear(nearest, (rules.reach * radius / index.unit) ** 2)
        for i in range(2):
            tree = index.outlier_roots[i, int(is_clear)]
            if tree != NO_TREE:
                forest = index.delta if i else index.base
                search(forest, tree, vectors, t, effort, nearest)
        outlier = nearest.owners[0]
        if outlier >= 0:
            late = outlier - index.delta.first
            label = index.delta_labels[late] if late >= 0 else index.base_labels[outlier]
            out[t, label] = radius
        _apply_priors(priors, index.empty, rules, t, out)


@step
def _apply_priors(priors: Priors, empty: np.ndarray, rules: Rules, t: int, out: np.ndarray) -> None:
    """Adjust the distances in `out[t]` for empty labels and label priors, as `edge_cost` does."""
    for label in empty:
        is_excluded = rules.absent[label] > 0 and weight_of(priors, t, label) == 0
        out[t, label] = LAST_RESORT if is_excluded else rules.absent[label]
    if len(priors.labels) and priors.labels[t, 0] >= 0:
        costs = out[t]
        for slot in range(N_SLOTS):
            label = priors.labels[t, slot]
            if label >= 0:  # The label masks add the whole opening penalty.
                costs[label] -= priors.weights[t, slot] * (costs[label] + rules.opening[label])
        for slot in range(N_SLOTS):
            label = priors.labels[t, slot]
            if label >= 0:  # As in `penalty_of`, for all labels at once.
                own = costs[label]
                weight = priors.weights[t, slot]
                penalties = priors.penalties[int(label == priors.background)]
                for other in range(len(penalties)):
                    costs[other] += weight * penalties[other]
                costs[label] = own
