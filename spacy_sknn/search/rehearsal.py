"""A search that needs no model, and has the types of a real one, so that it compiles the same kernels."""

import numpy as np

from ..jit.simd import LANES
from .forest import NO_TREE, build_trees
from .grammar import Grammar
from .memory import Memory, Space
from .priors import NO_PRIORS
from .records import Records
from .search import Search
from .segment import Segment
from .shortlist import BREAK, Constraints
from .stores import Rules


def _empty_memory() -> Memory:
    """It has one label. `Memory.create` would compile the kernels that plant trees."""
    none = np.empty(0, np.int64)
    labels = none.astype(np.int16)
    flags = none.astype(bool)
    records = Records(np.empty((0, LANES), np.int8), labels, labels, flags, flags, none, none)
    forest, _ = build_trees(records.vectors, none, none, flags, 0)
    segment = Segment(records, none, none, none, none, none, np.full(2, NO_TREE), forest)
    centres = np.zeros((LANES, LANES), np.float32)
    return Memory(Space(1.0, clustered=True), 1, 0, segment, centres, segment, centres)


def rehearse() -> None:
    free = np.zeros(1)
    rules = Rules(0.0, 0.0, free, free, backoff=0.0, beam=1.0, reach=1.0, cap=1.0, slack=1.0, budget=1)
    given = Constraints(np.array([0, 1]), np.array([BREAK], np.int8), np.zeros(1, np.int32), free[None])
    vectors = np.zeros((1, LANES), np.float32)
    Search(_empty_memory(), Grammar.create([(0, 0, 0)], 0, 0), vectors, given, NO_PRIORS, rules, k=1)
