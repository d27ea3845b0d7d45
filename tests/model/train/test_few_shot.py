"""Few spans."""

import numpy as np
import pytest
from helpers import bare, blank, entities, sample

from spacy_sknn.features.inputs import Inputs
from spacy_sknn.model.train.few_shot import _is_contextual, few_shot_weight
from spacy_sknn.model.tuning import ENOUGH_SPANS, FEW_SPANS
from spacy_sknn.targets.base import Scheme
from spacy_sknn.targets.bilou import Bilou


def test_few_shot_weight_fades_with_the_spans_of_a_type():
    names = ["O", "B-X", "L-X", "U-X", "U-Y"]
    values = [
        few_shot_weight(Bilou(), names, np.array([900, n, n, 0, n]))
        for n in (1, FEW_SPANS, 3 * FEW_SPANS, ENOUGH_SPANS, 10**6)
    ]
    assert values == pytest.approx([1, 1, 0.5, 0, 0], abs=0.05)
    assert few_shot_weight(Scheme(), names, np.ones(5, int)) == 0


def test_static_vectors_are_told_from_contextual_ones():
    words, noise = np.array([0, 1, 0, 2, 1]), np.random.default_rng(0).random((5, 4))
    found = [
        _is_contextual(Inputs(None, words, None, None, dense, None))
        for dense in (noise, noise[words], noise[:, :0])
    ]
    assert found == [True, False, False]


def test_a_few_sentences_are_still_reproduced_despite_the_opening_penalty():
    nlp, pipe = blank("sknn_ner")
    docs = sample("sknn_ner", nlp.vocab)[:15]
    assert pipe.fit(docs)._model.stages[0].opening_penalties.any()
    assert [entities(nlp(bare(doc))) for doc in docs] == list(map(entities, docs))
