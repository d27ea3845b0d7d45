"""The compiled training step, against finite differences of its loss in plain NumPy."""

import numpy as np
from helpers import blank, sample
from scipy.special import log_softmax

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.pipeline import Features
from spacy_sknn.metric.heads import Supervision
from spacy_sknn.metric.hyperparameters import Hyperparameters
from spacy_sknn.metric.trainer import Trainer

N_TOKENS = 30  # They make one batch.
N_LABELS = 5
STILL = Hyperparameters(
    hidden=32,
    feature_dropout=0,
    hidden_dropout=0,
    dense_dropout=0,
    rarity=1e-9,
    sharpness=3.0,
    margin=0.5,
    least_chance=1.0,
)


def cross_entropy(scores, labels):
    return -log_softmax(scores, axis=1)[np.arange(len(labels)), labels] * (labels >= 0)


def loss(trainer):
    inputs, network, head, auxiliary = trainer.inputs, trainer.network, trainer.directions, trainer.auxiliary
    dense = (inputs.dense - trainer.centre) * trainer.gain @ network.dense.values[:3].astype(float)
    hidden = np.maximum(network.embeddings[inputs.features(trainer.table, trainer.by_word)].sum(1) + dense, 0)
    for dilation, weights in zip(network.dilations, np.split(network.layers.values, 2), strict=True):
        padded = np.pad(hidden, ((dilation, dilation), (0, 0)))
        taps = [padded[start : start + N_TOKENS] for start in (0, dilation, 2 * dilation)]
        hidden = hidden + np.maximum(np.hstack(taps) @ weights, 0)
    vectors = hidden @ network.output.values
    directions = (head.own.values + head.shared.values.astype(float) @ head.parts)[:, :N_LABELS]
    cosines = vectors @ (directions / np.linalg.norm(directions, axis=0))
    cosines /= np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = trainer.labels
    scores = head.sharpness * cosines - np.eye(N_LABELS)[labels] * head.margins
    total = cross_entropy(scores, labels) @ head.importance[labels]
    for own, targets in zip(
        np.split(hidden @ auxiliary.weights.values, 2, 1), auxiliary.targets.T, strict=True
    ):
        total += (
            STILL.neighbour_weight * cross_entropy(own[:, : auxiliary.n_classes], targets) @ (labels >= 0)
        )
    return total


def test_each_gradient_points_up_the_loss():
    rng = np.random.default_rng(0)
    tokens = Tokens.of_docs(sample("sknn_pos", blank("sknn_pos")[0].vocab)[:9])
    inputs = Features.lexical_only().of_tokens(tokens)[:N_TOKENS]
    inputs.runs[:] = 0
    inputs.dense = rng.standard_normal((N_TOKENS, 3), np.float32)
    labels = rng.integers(-1, N_LABELS, N_TOKENS).astype(np.int16)
    supervision = Supervision(
        labels, np.arange(N_LABELS) == 0, rng.random((N_LABELS, 3)) < 0.5, np.arange(5), []
    )
    trainer = Trainer(inputs, supervision, STILL, 0)
    trainer.epoch(np.array([0]), (0.0, 0.0), lambda _: None)

    network, head = trainer.network, trainer.directions
    for weights in network.dense, network.layers, network.output, trainer.auxiliary.weights, head.own:
        rows, columns = np.unravel_index(
            np.argsort(-np.abs(weights.gradient), axis=None)[:40:4], weights.values.shape
        )
        slopes = []
        for place in zip(rows, columns, strict=True):
            before = weights.values[place]
            weights.values[place] = before + 1e-4
            higher = loss(trainer)
            weights.values[place] = before
            slopes.append((higher - loss(trainer)) / 1e-4)
        gradient = weights.gradient[rows, columns]
        if weights is head.own:  # Adam ignores the scale, so the step leaves out each direction's length.
            gradient *= (
                head.sharpness
                / np.linalg.norm(head.own.values + head.shared.values @ head.parts, axis=0)[columns]
            )
        assert np.allclose(gradient, slopes, rtol=0.05)
