import numpy as np
import pytest
import spacy

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.lexical import FORM, LOWER, SHAPE, SUFFIX, spell
from spacy_sknn.metric import gradients, layers
from spacy_sknn.model.gold import text_of

RNG = np.random.default_rng(0)


def random(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("n", [1, 3, 4, 70])
@pytest.mark.parametrize("columns", [16, 48, 64, 96])
def test_products_and_their_gradients_match_numpy(n, columns):
    inputs, weights, gradient = random(n + 1, 32), random(96, columns), random(n, columns)
    taps = RNG.integers(0, n + 1, (n, 3)).astype(np.int32)
    joined = inputs[taps].reshape(n, -1)
    assert layers.product(inputs, taps, weights)[:n] == pytest.approx(joined @ weights, abs=1e-4)
    change = np.empty_like(weights)
    gradients.multiply_transposed(inputs, taps, gradient, change)
    assert change == pytest.approx(joined.T @ gradient, abs=1e-4)


def test_softmax_gradient_matches_numpy_and_skips_unlabelled_rows():
    scores, labels = random(3, 32), np.array([4, -1, 19], np.int16)
    expected = np.exp(scores[:, :20]) / np.exp(scores[:, :20]).sum(axis=1, keepdims=True) - np.eye(20)[labels]
    gradients.softmax_gradient(scores, labels, 20)
    assert scores[[0, 2], :20] == pytest.approx(expected[[0, 2]], abs=0.005)
    assert not scores[1].any()
    assert np.abs(scores[:, 20:]).max() < 1e-6


@pytest.mark.parametrize(
    ("a", "b", "atom", "same"),
    [
        ("Москва", "москва", LOWER, True),
        ("Москва", "москва", FORM, False),
        ("Москва", "London", SHAPE, True),
        ("1999", "٢٠٢٤", LOWER, True),
        ("n’t", "n't", LOWER, True),
        ("walking", "SING", SUFFIX + 2, True),
        ("walking", "SING", SUFFIX + 3, False),
        ("\0", "\ud800", FORM, False),
    ],
)
def test_spelling(a, b, atom, same):
    atoms = spell([a, b])
    assert (atoms[0, atom] == atoms[1, atom]) == same


def test_digests_see_words_and_their_order_but_not_whitespace():
    nlp = spacy.blank("en")
    docs = [nlp(text) for text in ("a b c", " a  b\nc", "a c b", "ab c", "a b", "A b c")]
    tokens, again = Tokens.of_docs(docs), Tokens.of_texts(list(map(text_of, docs)))
    digests = tokens.digests(tokens.starts).tolist()
    assert digests[0] == digests[1] and len(set(digests)) == 5
    assert again.digests(again.starts).tolist() == digests
