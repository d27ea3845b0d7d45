"""Hyperparameters across the range of corpus sizes."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import blank, sample

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.model.train.schedule import choose_hyperparameters
from spacy_sknn.targets.bilou import Bilou


@pytest.fixture(scope="module")
def choose():
    nlp, pipe = blank("sknn_tagger", epochs=1)
    docs = sample("sknn_tagger", nlp.vocab)[:3]
    inputs = pipe.fit(docs)._model.features.of_tokens(Tokens.of_docs(docs, []))

    def choose(n_tokens=1000, n_labels=10, dense_width=0, scheme=pipe.target.schemes[0], **settings):
        some = replace(inputs[np.zeros(n_tokens, int)], dense=np.zeros((n_tokens, dense_width), np.float32))
        settings = replace(pipe.settings, **{"epochs": None} | settings)
        return choose_hyperparameters(scheme, settings, n_labels, some)

    return choose


def test_epochs_fall_without_a_jump_as_the_corpus_grows(choose):
    epochs = np.array([choose(int(n)).epochs for n in np.geomspace(1, 200_000, 200)])
    assert (epochs[0], epochs[-1]) == (200, 6)
    ratios = epochs[1:] / epochs[:-1]
    assert 0.85 < ratios.min() <= ratios.max() <= 1


def test_pretrained_features_slow_the_training_in_proportion_to_their_width(choose):
    rates = [choose(dense_width=width).layer_rate for width in (0, 32, 64, 768)]
    assert rates == pytest.approx([0.002, 0.0015, 0.001, 0.001])


def test_many_labels_or_a_large_network_widen_the_vectors(choose):
    assert [choose().width, choose(n_labels=300).width, choose(large=True).width] == [16, 32, 32]


def test_the_users_settings_override(choose):
    chosen = choose(n_labels=300, width=8, epochs=3)
    assert (chosen.width, chosen.epochs) == (8, 3)


def test_entities_learn_faster_from_little_and_get_a_wider_network_for_vectors(choose):
    sizes = 100, 17_000, 200_000
    assert [choose(n, scheme=Bilou()).boost for n in sizes] == pytest.approx([3.5, 2.26, 1], 0.01)
    assert [choose(n, scheme=Bilou(), features=["lexical", "vectors"]).hidden for n in sizes] == [64, 96, 128]
    assert choose(200_000, scheme=Bilou()).hidden == 64
