"""The draft parsers."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn.targets import hexatags
from spacy_sknn.targets.lifting import lift
from spacy_sknn.transition_parser import labels
from spacy_sknn.transition_parser.beam import Words, Workspace, parse
from spacy_sknn.transition_parser.perceptron import train
from spacy_sknn.transition_parser.templates import ATTRIBUTES


@st.composite
def projective_trees(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 10)))))
    heads = [order[0]] * len(order)
    for rank, word in enumerate(order[1:], 1):
        heads[word] = order[draw(st.integers(0, rank - 1))]
    return lift(heads, ["dep"] * len(heads))[0]


def offsets_of(trees):
    return np.array([head - word for heads in trees for word, head in enumerate(heads)], np.int32)


def distinct_words(starts, breaks):
    attributes = np.repeat(np.arange(2, 2 + len(breaks), dtype=np.uint32)[:, None], len(ATTRIBUTES), axis=1)
    return Words(attributes, np.array(breaks, np.int8), np.array(starts))


def parsed(weights, words):
    offsets = np.empty(len(words.breaks), np.int32)
    parse(weights, words, Workspace.create(words), offsets)
    return offsets


@given(st.lists(projective_trees(), min_size=1, max_size=4))
def test_the_kernel_encodes_as_the_plain_version_does(trees):
    found = [hexatags.LABELS[label] for label in labels.encode(offsets_of(trees))]
    assert found == [label for heads in trees for label in hexatags.encode(heads)]


@given(st.lists(projective_trees(), min_size=1, max_size=3))
def test_it_can_learn_any_projective_tree(trees):
    offsets = offsets_of(trees)
    words = distinct_words(np.cumsum([0, *map(len, trees)]), [-1] * len(offsets))
    weights = train(words, offsets, 1 << 14, 30, np.random.default_rng(0))
    assert parsed(np.rint(weights * 8).clip(-127, 127).astype(np.int8), words).tolist() == offsets.tolist()


@given(st.lists(st.sampled_from([0, -1]), min_size=1, max_size=30), st.integers(0, 100))
def test_any_weights_give_trees_that_end_only_where_they_may(breaks, seed):
    weights = np.random.default_rng(seed).integers(-127, 128, (64, 4), np.int8)
    offsets = parsed(weights, distinct_words([0, len(breaks)], breaks))
    found = [hexatags.LABELS[label] for label in labels.encode(offsets)]
    assert hexatags.decode(found) == (offsets + np.arange(len(breaks))).tolist()
    assert all(breaks[word + 1] == 0 for word, label in enumerate(found[:-1]) if label.endswith("."))
