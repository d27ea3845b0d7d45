"""What each target says of a Doc's annotation, with no model."""

import pytest
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_sknn.targets.registry import TARGETS, create_target
from spacy_sknn.targets.tuning import SENTENCES, TAGS

WORDS = ["Ann", "runs"]


def annotated():
    return Doc(
        Vocab(),
        WORDS,
        tags=["NNP", "VBZ"],
        pos=["PROPN", "VERB"],
        morphs=["Number=Sing", ""],
        lemmas=["Ann", "run"],
        heads=[1, 1],
        deps=["nsubj", "ROOT"],
        ents=["B-PER", "O"],
    )


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("tagger", {(0, 1): "NNP", (1, 2): "VBZ"}),
        ("pos", {(0, 1): "PROPN", (1, 2): "VERB"}),
        ("morphologizer", {(0, 1): "PROPN Number=Sing", (1, 2): "VERB"}),
        ("lemmatizer", {(0, 1): "Ann", (1, 2): "run"}),
        ("parser", {(0, 1): "nsubj", (1, 1): "ROOT"}),
        ("ner", {(0, 1): "PER"}),
        ("spans", {(0, 1): "PER"}),
        ("senter", {}),
    ],
)
def test_units(name, units):
    target = create_target(name)
    plain = Doc(Vocab(), WORDS)
    assert target.units(annotated()) == units and target.is_annotated(annotated())
    assert target.units(plain) == {} and not target.is_annotated(plain) and not target.suits([plain])


def test_a_corpus_suits_the_target_that_writes_most():
    suited = [name for name in TARGETS if create_target(name).suits([annotated()])]
    assert suited == ["senter", "tagger", "morphologizer", "lemmatizer", "parser", "ner"]
    doc = Doc(Vocab(), WORDS, tags=["PROPN", "VERB"], pos=["PROPN", "VERB"])
    assert [name for name in TARGETS if create_target(name).suits([doc])] == ["pos"]


def test_entities_stand_in_for_a_missing_span_group():
    target = create_target("spans", spans_key="own")
    doc = annotated()
    target.complete_reference(doc)
    assert [span.label_ for span in doc.spans["own"]] == ["PER"]
    doc.spans["own"] = [Span(doc, 1, 2, "ACT")]
    target.complete_reference(doc)
    assert target.units(doc) == {(1, 2): "ACT"}


def test_an_entity_on_unlabelled_words_is_not_judged():
    gold = Doc(Vocab(), WORDS, ents=["O", None])
    assert create_target("ner").is_judged(gold, 0, 1)
    assert not create_target("ner").is_judged(gold, 0, 2)


def test_epochs_follow_the_size_only_where_that_is_tuned():
    assert [SENTENCES.epochs(6, n_tokens) for n_tokens in (100, 19_000, 10**6)] == [3, 7, 10]
    assert TAGS.epochs(6, 100) == 6
