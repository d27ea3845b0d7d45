import numpy as np
import pytest

from spacy_sknn.jit.compile import kernel
from spacy_sknn.search.coarse import coarse_costs
from spacy_sknn.search.forest import Effort, new_nearest
from spacy_sknn.search.memory import MIN_BLOCK, Memory, Space
from spacy_sknn.search.priors import NO_PRIORS
from spacy_sknn.search.records import AT_START, Records
from spacy_sknn.search.stores import Rules

RULES = Rules(0.0, 0.0, np.zeros(2), np.zeros(2), 0.0, 0.3, 0.5, 0.75, 0.2, Effort(2.0, 0.0, 64))
DEEP = [120, 30]  # Near the centre of label 0, and far from that of label 1.


def records(vectors, labels):
    n = len(labels)
    columns = np.array(labels, np.int16), np.full(n, AT_START, np.int16), np.ones(n, bool), np.ones(n, bool)
    return Records(np.array(vectors, np.int8), *columns, np.zeros(n, np.int64), np.arange(n, dtype=np.int32))


@pytest.mark.parametrize(("n_later", "counts"), [(0, False), (1, True), (MIN_BLOCK, True)])
def test_a_deep_outlier_counts_unless_it_is_of_the_corpus(n_later, counts):
    """n_later: 0 puts it in the fit, 1 in the delta, and a whole block makes it join the base."""
    filler = max(n_later - 1, 0)
    vectors = [[127, 0], [-127, 0]] * 50 + [DEEP] + [[127, 0]] * filler
    stored = records(vectors, [0, 1] * 50 + [1] + [0] * filler)
    memory = Memory.create(Space(1 / 127, True), stored, len(stored) - n_later, 2)
    costs = np.empty((1, 16), np.float32)
    kernel(coarse_costs)(
        memory.coarse_index, np.array([DEEP], np.float32), NO_PRIORS, RULES, new_nearest(1), costs
    )
    assert (costs[0, 1] == costs[0, 0]) == counts
