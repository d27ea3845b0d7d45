"""Few spans."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import bare, blank, entities, marked, sample

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.metric.heads import Supervision
from spacy_sknn.metric.hyperparameters import Hyperparameters
from spacy_sknn.model.tagging import TaggingBatch
from spacy_sknn.model.train.few_shot import few_shot_weight, simplify_for_few_shot
from spacy_sknn.targets.base import Scheme
from spacy_sknn.targets.bilou import Bilou
from spacy_sknn.tuning import ENOUGH_SPANS, FEW_SPANS


def test_few_shot_weight_fades_with_the_spans_of_a_type():
    names = ["O", "B-X", "L-X", "U-X", "U-Y"]
    values = [
        few_shot_weight(Bilou(), names, np.array([900, n, n, 0, n]))
        for n in (1, FEW_SPANS, 3 * FEW_SPANS, ENOUGH_SPANS, 10**6)
    ]
    assert values == pytest.approx([1, 1, 0.5, 0, 0], abs=0.05)
    assert few_shot_weight(Scheme(), names, np.ones(5, int)) == 0


@pytest.mark.parametrize(
    ("n_spans", "features", "is_simplified"),
    [(5, "contextual", True), (100, "contextual", False), (5, "static", False), (5, "none", False)],
)
def test_few_spans_with_contextual_features_teach_only_their_types(n_spans, features, is_simplified):
    names = ["O", "B-X", "L-X", "U-X", "U-Y"]
    labels = np.tile(np.array([0, 1, 2, 3, 4, -1], np.int16), n_spans)
    nlp, pipe = blank("sknn_ner", epochs=1)
    pipe.fit(sample("sknn_ner", nlp.vocab)[:3])
    inputs = pipe._model.features.of_tokens(Tokens.of_docs([nlp.make_doc("a b c d e f " * n_spans)], []))
    noise = np.random.default_rng(0).random((len(labels), 4))
    dense = {"contextual": noise, "static": noise[inputs.words], "none": noise[:, :0]}[features]
    usual = Hyperparameters()
    supervision = Supervision._make([None] * len(Supervision._fields))._replace(labels=labels)
    chosen, supervision = simplify_for_few_shot(
        Bilou(), names, replace(inputs, dense=dense), usual, supervision
    )
    assert supervision.labels[:6].tolist() == ([0, 1, 1, 1, 4, -1] if is_simplified else [0, 1, 2, 3, 4, -1])
    assert chosen.dilations == (() if is_simplified else usual.dilations)


def test_a_few_sentences_are_still_reproduced_despite_the_opening_penalty():
    nlp, pipe = blank("sknn_ner")
    docs = sample("sknn_ner", nlp.vocab)[:15]
    assert pipe.fit(docs)._model.stages[0].decoder.opening_penalties.any()
    assert [entities(nlp(bare(doc))) for doc in docs] == list(map(entities, docs))


def test_a_list_of_names_has_its_own_phrases_as_priors_and_addresses_have_not():
    def has_priors(text):
        nlp, pipe = blank("sknn_ner", epochs=1)
        pipe.fit([marked(nlp.vocab, part) for part in text.split(" | ")])
        batch = TaggingBatch(pipe._model, pipe.settings, [nlp.make_doc("Alden")]).decode()
        return batch.priors[0] is not None

    assert has_priors("12/B-NUMBER | Mill/B-STREET Row/I-STREET | Alden/B-CITY")
    assert not has_priors("12/B-NUMBER Mill/B-STREET Row/I-STREET Alden/B-CITY")
