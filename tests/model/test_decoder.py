"""The components' search, against enumeration of all paths in plain NumPy."""

from itertools import pairwise, product

import numpy as np
import pytest
import spacy
from helpers import output, sample, trained
from hypothesis import assume, given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_sknn import StructuredKNN
from spacy_sknn.search import search

NLP = spacy.blank("en")
BOUNDARY = "sentence boundary"


@spacy.registry.misc("test_points")
def points(width):
    """The word "7" is a fixed random point."""
    table = np.random.default_rng(0).normal(size=(12, width))
    return lambda doc: table[[int(token.text) for token in doc]]


def component(width, **config):
    features = [{"name": "test_points", "width": width}]
    return NLP.create_pipe("sknn_tagger", config={"features": features, "learn_metric": False, **config})


def make_doc(numbers, **annotation):
    return Doc(NLP.vocab, words=list(map(str, numbers)), **annotation)


def enumerate_paths(corpus, numbers, starts, presets, width, k, unseen):
    table = points(width)(make_doc(range(12)))
    stored, ends = [], set()
    for sentence in corpus:
        labels = [label for _, label in sentence]
        stored += [
            (before, label, n)
            for before, (n, label) in zip([BOUNDARY, *labels], sentence, strict=False)
            if label
        ]
        ends.add(labels[-1])

    def edge(before, label, number):
        seen = any((a, b) == (before, label) for a, b, _ in stored)
        store = [n for a, b, n in stored if b == label and (a in (before, "") or not seen)]
        distances = sorted(np.linalg.norm(table[store] - table[number], axis=1))[:k]
        return np.mean(distances + distances[-1:] * (k - len(distances))) + unseen * (not seen)

    costs = {}
    for path in product(*([preset] if preset else sorted({b for _, b, _ in stored}) for preset in presets)):
        cost = edge(BOUNDARY, path[0], numbers[0]) + unseen * (path[-1] not in ends)
        for (a, b), number, start in zip(pairwise(path), numbers[1:], starts[1:], strict=True):
            through, round_about = edge(a, b, number), unseen * (a not in ends) + edge(BOUNDARY, b, number)
            cost += {True: round_about, False: through, None: min(through, round_about)}[start]
        costs[path] = cost
    return costs


def corpora(labels):
    return st.lists(
        st.lists(st.tuples(st.integers(0, 11), st.sampled_from(labels)), min_size=1, max_size=5),
        min_size=1,
        max_size=6,
    )


def fit(pipe, corpus):
    return pipe.fit([make_doc([n for n, _ in some], tags=[label for _, label in some]) for some in corpus])


@pytest.mark.filterwarnings("ignore:.*skipped")
@given(
    corpora(["A", "B", "C", ""]),
    st.sampled_from([3, 60]),
    st.integers(1, 3),
    st.sampled_from([0, 0.3, 5]),
    st.data(),
)
def test_paths_are_the_cheapest(corpus, width, k, unseen, data):
    assume(labels := sorted({label for sentence in corpus for _, label in sentence} - {""}))
    word = st.tuples(
        st.integers(0, 11), st.sampled_from([True, False, None]), st.sampled_from(["", "", *labels])
    )
    numbers, starts, presets = map(list, zip(*data.draw(st.lists(word, min_size=1, max_size=4)), strict=True))
    costs = enumerate_paths(corpus, numbers, starts, presets, width, k, unseen)
    pipe = fit(component(width, k=k, unseen_cost=unseen), corpus)
    doc = pipe(make_doc(numbers, sent_starts=starts, tags=presets))
    assert costs[tuple(token.tag_ for token in doc)] == pytest.approx(min(costs.values()), abs=1e-4)

    paths = pipe.n_best(doc, 6)
    assert [path.cost for path in paths] == pytest.approx(sorted(costs.values())[:6], abs=1e-4)
    assert [path.cost for path in paths] == pytest.approx(
        [costs[tuple(path.labels)] for path in paths], abs=1e-4
    )
    assert len({tuple(path.labels) for path in paths}) == len(paths)

    for i, token in enumerate(pipe.explain(doc)):
        others = [cost - min(costs.values()) for path, cost in costs.items() if path[i] != token.label]
        assert (token.rival and token.rival.margin) == (
            pytest.approx(min(others), abs=1e-4) if others else None
        )
        distances = [neighbour.distance for neighbour in token.neighbours]
        mean = np.mean(distances + distances[-1:] * (k - len(distances)))
        assert token.cost == pytest.approx(mean + unseen * token.unseen, abs=1e-4)


@given(corpora(["A", "B", "C"]), st.lists(st.integers(0, 11), min_size=1, max_size=6))
def test_published_settings_give_the_published_algorithm(corpus, numbers):
    vectors = points(3)
    model = StructuredKNN().fit(
        [vectors(make_doc(n for n, _ in some)) for some in corpus],
        [[label for _, label in some] for some in corpus],
    )
    pipe, doc = fit(component(3, k=1, exact=True, unseen_cost=None), corpus), make_doc(numbers)
    try:
        expected = model.decode(vectors(doc), n=4)
    except ValueError:  # The graph has no such path, and the component must answer all the same.
        assert all(token.tag_ for token in pipe(doc))
    else:
        assert [path.cost for path in pipe.n_best(doc, 4)] == pytest.approx(
            [p.cost for p in expected], abs=1e-4
        )
    assert pipe.graph.edges == model.graph.edges


@pytest.mark.parametrize("factory", ["sknn_tagger", "sknn_ner", "sknn_parser"])
def test_a_long_text_gives_the_same_result_in_blocks(factory, monkeypatch):
    nlp, _ = trained(factory)
    whole = output(nlp)
    monkeypatch.setattr(search, "BLOCK_CELLS", 200)
    assert output(nlp) == whole


@pytest.mark.parametrize(
    ("factory", "sequence"), [("sknn_tagger", None), ("sknn_ner", None), ("sknn_parser", "arcs")]
)
def test_every_word_has_a_rival_on_a_whole_path(factory, sequence):
    nlp, pipe = trained(factory)
    for doc in sample("sknn_pos", nlp.vocab, "dev")[:10]:
        assert all(
            0 <= token.rival.margin < np.inf for token in pipe.explain(nlp(doc.text), sequence=sequence)[:-1]
        )
