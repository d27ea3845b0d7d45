"""What a default save holds, and what it does not."""

import json
from dataclasses import replace

import numpy as np
import pytest
import spacy
from helpers import ROOT, bare, blank, marked, sample, trained
from lessons import FACTORIES, lesson

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.inputs import KEYS_ONLY
from spacy_sknn.features.lexical import LOWER, TEMPLATES
from spacy_sknn.features.pipeline import Features
from spacy_sknn.search.memory import Memory
from spacy_sknn.storage import saving
from spacy_sknn.storage.container import unpack

TOKEN_COLUMNS = {"vectors", "labels", "previous", "ends", "alive", "by_teacher"}


def shuffled(stage):
    """The same tokens, as if from other examples and places."""
    memory, rng = stage.memory, np.random.default_rng(0)
    parts = []
    for segment in memory.segments:
        records = segment.records
        order = rng.permutation(len(records))
        parts.append(replace(records[order], example=records.example, position=records.position))
    return replace(
        stage, memory=Memory.create(memory.space, parts[0] + parts[1], memory.n_fitted, memory.n_labels)
    )


@pytest.mark.parametrize("factory", FACTORIES)
def test_a_save_does_not_depend_on_where_its_tokens_came_from(factory):
    nlp, pipe = trained(factory)
    pipe.learn([lesson(factory, nlp.vocab)])
    model = pipe._model
    other = replace(model, stages=list(map(shuffled, model.stages)))
    assert saving.save(other, keep_text=False) == pipe.to_bytes()
    assert saving.save(other, keep_text=True) != saving.save(model, keep_text=True)


def test_a_token_is_saved_with_no_id_position_or_spelling():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Take quorple/B-DRUG daily")])
    pipe.learn_terms([{"label": "DRUG", "pattern": "zorbex"}])
    data = unpack(pipe.to_bytes())
    [stage] = data["stages"]
    assert set(stage["tokens"]) == TOKEN_COLUMNS
    assert stage["tokens"]["vectors"].shape[1] == stage["metric"]["width"]
    assert not [
        word
        for word in ("Brightwater", "quorple", "zorbex", "corpus/")
        if word in json.dumps(data, default=len)
    ]


def test_words_that_the_metric_cannot_tell_apart_are_stored_alike():
    nlp, pipe = blank("sknn_tagger", epochs=1)
    pipe.fit(sample("sknn_tagger", nlp.vocab)[:20])
    docs = [bare(nlp.make_doc(word)) for word in ("ЖЖЖЖЖЖ", "ЩЩЩЩЩЩ")]
    for doc in docs:
        doc[0].tag_ = "X"
    pipe.learn(docs, refit=False)
    first, second = unpack(pipe.to_bytes())["stages"][0]["tokens"]["vectors"][-2:]
    assert first.tolist() == second.tolist()


def test_a_format_1_model_loses_its_spelling_when_it_is_saved_again():
    path = ROOT / "tests" / "saved" / "format-1"
    pipe = spacy.load(path, config={"components.sknn_ner.keep_text": False}).get_pipe("sknn_ner")
    data = unpack(pipe.to_bytes())
    [stage] = data["stages"]
    assert "private" not in data and set(stage["tokens"]) == TOKEN_COLUMNS
    assert stage["tokens"]["vectors"].shape[1] == stage["metric"]["width"]


@pytest.mark.parametrize("n_copies", [1, 3])
def test_the_metric_keeps_no_feature_that_ties_the_words_of_one_sentence(n_copies):
    nlp, pipe = blank("sknn_ner", epochs=2)
    secret = marked(nlp.vocab, "Quorple/B-PER zorbed vintle grusky plomb")
    shared = [marked(nlp.vocab, f"{word} folic/B-DRUG acid/I-DRUG") for word in ("Take", "Avoid")]
    pipe.fit([secret] * n_copies + shared)
    keys = unpack(pipe.to_bytes())["stages"][0]["metric"]["keys"]

    def held(doc):
        """Whether it has each word as itself, as the one before, and paired with the one before."""
        inputs = Features.lexical_only().of_tokens(Tokens.of_docs([doc]))
        by_word = inputs.by_word(KEYS_ONLY)[inputs.words]
        as_before = TEMPLATES.singles[:, :2].tolist().index([LOWER, -1])
        return np.isin([by_word[:, LOWER], by_word[:, as_before], inputs.token_keys()[:, 0]], keys)

    own, before, paired = held(secret)
    assert own.all() and not before.any() and not paired.any()
    assert held(shared[0])[2].tolist() == [False, False, True]
