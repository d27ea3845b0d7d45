"""KD-trees, many of which share one set of arrays.

A tree splits along its widest dimension, as usual, but only every fourth level is kept as a node. A
node thus holds the bounding boxes of 16 children, and a leaf 16 points. Both are laid out by dimension,
so that one pass of vector instructions measures all 16.
"""

from typing import NamedTuple

import numpy as np

from ..jit.compile import allocator, inlined, kernel, step
from ..jit.simd import (
    CACHE_LINE,
    LANES,
    aligned,
    below,
    lane,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    prefetch,
    splat,
    store,
    with_lane,
)

NO_TREE = np.iinfo(np.int32).min  # The root of an empty tree: neither a node nor a `~leaf`.
MAX_DEPTH = 8  # 16 ** 8 leaves are more than an int32 can number.
NO_BUDGET = 1 << 40  # More cells than any tree has.
_NEAR = 100.0  # A squared distance that is short among int8 vectors.
_SAMPLE = 24  # Points looked at to find the widest dimension.
_LIKELY = 3  # A leaf is prefetched if its bound is within this factor of its nearest sibling's, plus _NEAR.


class Forest(NamedTuple):
    """The nodes and leaves of many trees. A tree is named by its root: a node's number, or `~leaf`."""

    leaves: np.ndarray  # (leaf, dimension * LANES)
    owners: np.ndarray  # (leaf, LANES): the element in each lane, or -1
    boxes: np.ndarray  # (node, dimension * 2 * LANES): the children's lowest values, then their highest
    children: np.ndarray  # (node, LANES): roots, or NO_TREE
    alive: np.ndarray  # (element,): deleting an element only clears its flag
    all_alive: bool
    first: int  # added to element numbers in results


class Effort(NamedTuple):
    """How hard a search tries. By default it is exact.

    A cell is skipped when its squared distance, times `slack` and plus `floor`, is no improvement.
    """

    slack: float = 1.0
    floor: float = 0.0
    budget: int = NO_BUDGET  # Once there are k elements, the search stops after this many cells.


class Nearest(NamedTuple):
    """The k nearest elements so far, nearest first, and the buffers of a search."""

    squares: np.ndarray  # (k,) squared distances
    owners: np.ndarray  # (k,) elements, or -1
    bounds: np.ndarray  # (MAX_DEPTH, LANES): lower bounds of the children yet to visit, by level
    trail: np.ndarray  # (MAX_DEPTH,): the node at each level


@allocator
def new_nearest(k: int) -> Nearest:
    """Allocate the buffers for finding k neighbours."""
    bounds = np.empty((MAX_DEPTH, LANES), np.float32)
    return Nearest(np.empty(k, np.float32), np.empty(k, np.int64), bounds, np.empty(MAX_DEPTH, np.int64))


def build_trees(
    vectors: np.ndarray, members: np.ndarray, sizes: np.ndarray, alive: np.ndarray, first: int
) -> tuple[Forest, np.ndarray]:
    """Build KD-trees over rows of `vectors`, and return the forest and each tree's root.

    Tree i holds the next `sizes[i]` of the rows that `members` lists.
    """
    level = -(-sizes // LANES)
    n_leaves = int(level.sum())
    n_nodes = 0
    while (level := -(-level[level > 1] // LANES)).size:
        n_nodes += int(level.sum())
    width = vectors.shape[1] * LANES
    forest = Forest(
        aligned(n_leaves, width, vectors.dtype),
        aligned(n_leaves, LANES, np.int32),
        aligned(n_nodes, 2 * width, vectors.dtype),
        np.empty((n_nodes, LANES), np.int32),
        alive,
        bool(alive.all()),
        first,
    )
    roots = np.empty(len(sizes), np.int64)
    if len(sizes):
        order = members.astype(np.int32)
        _arrange(vectors, order, sizes, np.empty(len(order), np.float32))
        _pack(vectors, order, sizes, forest, roots)
    return forest, roots


@inlined
def _widest(vectors: np.ndarray, order: np.ndarray, start: int, end: int) -> int:
    """Return the dimension with the most variance in a sample of the points `order[start:end]`."""
    stride = (end - start + _SAMPLE - 1) // _SAMPLE
    widest = 0
    most = -1.0
    for dimension in range(vectors.shape[1]):
        n = 0
        total = 0.0
        total_squares = 0.0
        for i in range(start, end, stride):
            value = np.float64(vectors[order[i], dimension])
            n += 1
            total += value
            total_squares += value * value
        spread = n * total_squares - total * total  # The variance, times n squared.
        if spread > most:
            widest = dimension
            most = spread
    return widest


@step
def _partition(
    keys: np.ndarray, order: np.ndarray, start: int, end: int, pivot: float, with_equals: bool
) -> int:
    """Move the keys below the pivot to the front, without branching, and return where they end."""
    middle = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(end)):
        is_below = (keys[i] < pivot) | (with_equals & (keys[i] == pivot))
        keys[i], keys[middle] = keys[middle], keys[i]
        order[i], order[middle] = order[middle], order[i]
        middle += np.uint64(is_below)
    return int(np.int64(middle))


@inlined
def _select(keys: np.ndarray, order: np.ndarray, start: int, end: int, rank: int) -> None:
    """Partition the keys at `rank` by quickselect. Splitting by rank keeps trees balanced on equal points."""
    while start < rank < end:
        a = keys[start]
        b = keys[(start + end) // 2]
        c = keys[end - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        middle = _partition(keys, order, start, end, pivot, False)
        if middle == start:  # The pivot is the least, so its equals come first.
            start = _partition(keys, order, start, end, pivot, True)
        elif middle < rank:
            start = middle
        else:
            end = middle


@kernel
def _arrange(vectors: np.ndarray, order: np.ndarray, sizes: np.ndarray, keys: np.ndarray) -> None:
    """Sort each tree's points so that every aligned run of a power of two of leaves is a KD cell."""
    first = 0
    for size in sizes:
        for offset in range(0, size, LANES):
            # The largest cell that starts here is as long as the offset's lowest set bit. Split it, and
            # then its left part, down to one leaf. The right parts come at later offsets.
            start = first + offset
            end = first + (min(offset + (offset & -offset), size) if offset else size)
            while end - start > LANES:
                half = LANES
                while 2 * half < end - start:
                    half *= 2
                dimension = _widest(vectors, order, start, end)
                for i in range(start, end):
                    keys[i] = vectors[order[i], dimension]
                _select(keys, order, start, end, start + half)
                end = start + half
        first += size


@inlined
def _enclose(forest: Forest, node: int, slot: int, child: int) -> None:
    """Write the child's bounding box into one lane of the node."""
    for column in range(0, forest.leaves.shape[1], LANES):
        if child < 0:
            lows = highs = load(forest.leaves, ~child, column)
        else:
            lows = load(forest.boxes, child, 2 * column)
            highs = load(forest.boxes, child, 2 * column + LANES)
        forest.boxes[node, 2 * column + slot] = least(lows)
        forest.boxes[node, 2 * column + LANES + slot] = -least(splat(0) - highs)


@kernel
def _pack(
    vectors: np.ndarray, order: np.ndarray, sizes: np.ndarray, forest: Forest, roots: np.ndarray
) -> None:
    """Fill the leaves, then each level of nodes above them. Spare lanes repeat the last real one."""
    end = leaf = node = 0
    for tree in range(len(sizes)):
        start = end
        end = end + sizes[tree]
        first = ~leaf
        direction = -1
        count = (sizes[tree] + LANES - 1) // LANES
        for run in range(start, end, LANES):
            for slot in range(LANES):
                element = order[min(run + slot, end - 1)]
                forest.owners[leaf, slot] = element if run + slot < end else -1
                for dimension in range(vectors.shape[1]):
                    forest.leaves[leaf, dimension * LANES + slot] = vectors[element, dimension]
            leaf += 1
        while count > 1:
            level = node
            for run in range(0, count, LANES):
                for slot in range(LANES):
                    child = first + direction * min(run + slot, count - 1)
                    forest.children[node, slot] = child if run + slot < count else NO_TREE
                    _enclose(forest, node, slot, child)
                node += 1
            first = level
            direction = 1
            count = node - level
        roots[tree] = first if count else NO_TREE


@step
def clear(nearest: Nearest, square: float) -> None:
    """Start a search for elements whose squared distance is less than `square`."""
    for i in range(len(nearest.squares)):
        nearest.squares[i] = square
        nearest.owners[i] = -1


@step
def offer(nearest: Nearest, square: float, owner: int) -> None:
    """Insert an element among the k nearest, if it is near enough.

    It uses conditional moves, since branches here would often be mispredicted.
    """
    for i in range(len(nearest.squares)):
        held = nearest.squares[i]
        other = nearest.owners[i]
        is_nearer = square < held
        nearest.squares[i] = min(square, held)
        nearest.owners[i] = owner if is_nearer else other
        owner = other if is_nearer else owner
        square = max(square, held)


@inlined
def _fetch(forest: Forest, node: int, slots: int) -> None:
    """Prefetch the leaves in a mask of the node's lanes, so that their cache misses overlap."""
    while slots:
        child = forest.children[node, lowest_bit(slots)]
        slots = slots & (slots - 1)
        if NO_TREE < child < 0:
            for column in range(0, forest.leaves.shape[1], CACHE_LINE):  # Learned vectors are bytes.
                prefetch(forest.leaves, ~child, column)


@step
def search(forest: Forest, child: int, queries: np.ndarray, t: int, effort: Effort, nearest: Nearest) -> None:
    """Search the tree with root `child`, and merge the elements nearest to `queries[t]` into `nearest`."""
    budget = effort.budget
    last = len(nearest.squares) - 1
    depth = -1
    zero = splat(0)
    while True:
        squares = others = zero  # Two accumulators alternate, to hide the latency of each step.
        if child >= 0:
            for d in range(queries.shape[1]):
                value = splat(queries[t, d])
                inside = maximum(load(forest.boxes, child, 2 * d * LANES), value)
                gap = minimum(inside, load(forest.boxes, child, (2 * d + 1) * LANES)) - value
                squares, others = others, multiply_add(gap, gap, squares)
            depth += 1
            nearest.trail[depth] = child
            squares = multiply_add(squares + others, splat(effort.slack), splat(effort.floor))
            store(nearest.bounds, depth, 0, squares)
            likely = min(nearest.squares[last], _LIKELY * least(squares) + _NEAR)
            _fetch(forest, child, below(squares, likely))
        elif child != NO_TREE:
            prefetch(forest.owners, ~child, 0)
            for d in range(queries.shape[1]):
                gap = load(forest.leaves, ~child, d * LANES) - splat(queries[t, d])
                squares, others = others, multiply_add(gap, gap, squares)
            squares = squares + others
            closer = below(squares, nearest.squares[last])
            while closer:
                slot = lowest_bit(closer)
                owner = forest.owners[~child, slot]
                if owner >= 0 and (forest.all_alive or forest.alive[owner]):
                    offer(nearest, lane(squares, slot), forest.first + owner)
                closer &= (closer - 1) & below(squares, nearest.squares[last])
        budget -= 1
        if budget <= 0 and nearest.owners[last] >= 0:
            return
        while depth >= 0:
            bounds = load(nearest.bounds, depth, 0)
            bound = least(bounds)
            if bound < nearest.squares[last]:
                slot = lowest_bit(~below(splat(bound) - bounds, 0))
                store(nearest.bounds, depth, 0, with_lane(bounds, slot, np.inf))
                child = forest.children[nearest.trail[depth], slot]
                break
            depth -= 1
        else:
            return
