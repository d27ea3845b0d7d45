"""The fused forward pass, against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blank, output, sample

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.inputs import Static
from spacy_sknn.features.pipeline import Features
from spacy_sknn.metric.forward import RADIUS, STEP
from spacy_sknn.metric.metric import Metric
from spacy_sknn.metric.vocabulary import choose_features

HIDDEN = 32


def random(rng, *shape):
    return (0.2 * rng.normal(size=shape)).astype(np.float32)


def make(n_sentences, is_fixed=False):
    """A random metric, inputs of every kind, and the sizes of the requests for static features."""
    rng = np.random.default_rng(0)
    tokens = Tokens.of_docs(sample("sknn_pos", blank("sknn_pos")[0].vocab)[:n_sentences])
    table, asked = random(rng, len(tokens.hashes), 5), []

    def of_words(some):
        asked.append(len(table[some]))
        return table[some]

    inputs = replace(
        Features.lexical_only().of_tokens(tokens),
        runs=tokens.runs // 3,
        dense=random(rng, len(tokens), 3),
        links=rng.integers(-9, 9, (len(tokens), 4), np.int32),
        static=Static(tokens.hashes, of_words, is_fixed),
    )
    keys = choose_features(inputs, np.ones(len(inputs), bool))[0]
    embeddings = rng.integers(-20, 20, (len(keys) + 1, HIDDEN), np.int8)
    embeddings[0] = 0
    layers = [random(rng, n_taps * HIDDEN, HIDDEN) for n_taps in (3, 4)]
    dense = random(rng, 8), random(rng, 8, HIDDEN)
    return Metric(keys, embeddings, *dense, (2, 0), layers, random(rng, HIDDEN, 16), 12, 0), inputs, asked


def expected(metric, inputs):
    rows = inputs.features(metric.table, inputs.by_word(metric.table))
    hidden = STEP * metric.embeddings[rows].sum(axis=1) + (inputs.all_dense() - metric.centre) @ metric.dense
    hidden = np.maximum(hidden, 0)
    n = len(inputs)
    for offsets, weights in zip(([-2, 0, 2], inputs.links), metric.layers, strict=True):
        others = np.arange(n)[:, None] + offsets
        is_seen = (others >= 0) & (others < n) & (inputs.runs[others % n] == inputs.runs[:, None])
        hidden = hidden + np.maximum((hidden[others % n] * is_seen[:, :, None]).reshape(n, -1) @ weights, 0)
    vectors = (hidden @ metric.output)[:, : metric.width]
    return RADIUS * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("n_sentences", [1, 200])
def test_it_agrees_with_numpy_across_blocks(n_sentences):
    metric, inputs, _ = make(n_sentences)
    assert np.abs(metric(inputs) - expected(metric, inputs)).max() < 1


@pytest.mark.parametrize("is_fixed", [True, False])
def test_static_features_are_cached_only_if_they_cannot_change(is_fixed):
    metric, inputs, asked = make(3, is_fixed)
    first = metric(inputs)
    asked.clear()
    assert (metric(inputs) == first).all()
    assert sum(asked) == (0 if is_fixed else len(inputs.static.hashes))


def test_a_large_network_is_wider_and_deeper_and_survives_saving():
    nlp, pipe = blank("sknn_pos", large=True, epochs=2)
    metric = pipe.fit(sample("sknn_pos", nlp.vocab))._model.stages[0].encoder.metric
    assert (metric.output.shape, len(metric.layers)) == ((128, 32), 3)
    other, copy = blank("sknn_pos")
    copy.from_bytes(pipe.to_bytes())
    assert output(other) == output(nlp)
