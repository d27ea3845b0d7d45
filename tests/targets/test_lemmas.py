"""Lemmas as edits."""

import json
import random
from string import ascii_lowercase
from unicodedata import normalize

import pytest
import spacy
import treebank
from helpers import blank
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_sknn.storage.container import unpack
from spacy_sknn.targets import edits

WORDS = st.text("abAB >%…İße\u0301", min_size=1, max_size=8) | st.text(min_size=1, max_size=8)


def lemmatized(vocab, text):
    """A Doc from "word/lemma word/lemma"."""
    words, lemmas = zip(*(item.split("/") for item in text.split(" ")), strict=True)
    return Doc(vocab, words=list(words), lemmas=list(lemmas))


def lemmas(nlp, text):
    return " ".join(token.lemma_ for token in nlp(text))


@pytest.fixture(scope="module")
def saved():
    nlp = spacy.blank("xx")
    irregular = lemmatized(nlp.vocab, "Les/le yeux/œil parlent/parler")
    pipe = nlp.add_pipe("sknn_lemmatizer", config={"keep_text": True})
    return pipe.fit([*treebank.docs(nlp.vocab), irregular]).to_bytes()


@pytest.fixture
def nlp(saved):
    nlp = spacy.blank("xx")
    nlp.add_pipe("sknn_lemmatizer").from_bytes(saved)
    return nlp


@pytest.mark.parametrize(
    ("word", "lemma", "label"),
    [
        ("Cities", "city", "lower …ies>y"),
        ("gesagt", "sagen", "lower ge>… …t>en"),
        ("went", "go", "lower went>go"),
        ("PARIS", "Paris", "title"),
        ("iPhones", "iPhone", "keep …s>"),
        ("İçin", "için", "lower"),
    ],
)
def test_how_edits_are_spelled(word, lemma, label):
    assert edits.find(word, lemma) == label


@given(WORDS, WORDS)
def test_an_edit_gives_its_lemma(word, lemma):
    assert edits.apply(edits.find(word, lemma), word) == normalize("NFC", lemma)


@given(st.lists(st.tuples(WORDS, WORDS)), WORDS)
def test_the_index_finds_just_the_edits_that_fit(pairs, word):
    labels = [edits.find(*pair) for pair in [*pairs, (word, word + "s")]]
    expected = {number: lemma for number, label in enumerate(labels) if (lemma := edits.apply(label, word))}
    assert dict(edits.EditIndex(labels).lemmas(word)) == expected


def test_regular_irregular_and_new_words(nlp):
    assert lemmas(nlp, "Les renards dansent avec les yeux") == "le renard danser avec le œil"
    assert lemmas(nlp, "Les chiens vont à le marche\u0301") == "le chien aller à le marché"


def test_a_rare_edit_is_no_stored_tokens_label(nlp):
    assert not any("yeux" in label for label in nlp.get_pipe("sknn_lemmatizer").labels)


def test_every_label_fits_its_word(nlp):
    doc = nlp("Les x t ent 42 s ! vont 中 Vont")
    for token, explained in zip(doc, nlp.get_pipe("sknn_lemmatizer").explain(doc), strict=True):
        assert explained.label == "listed" or edits.apply(explained.label, token.text) == token.lemma_


def test_a_lesson_reaches_other_sentences_and_can_be_forgotten(nlp):
    pipe = nlp.get_pipe("sknn_lemmatizer")
    ids = pipe.learn([lemmatized(nlp.vocab, "Les/le chevaux/cheval restent/rester")])
    assert lemmas(nlp, "Le chat parle avec les chevaux").endswith("le cheval")
    pipe.refit()
    assert lemmas(nlp, "Le chat parle avec les chevaux").endswith("le cheval")
    pipe.forget(ids)
    assert not lemmas(nlp, "Le chat parle avec les chevaux").endswith("le cheval")


def test_a_preset_lemma_stays(nlp):
    doc = Doc(nlp.vocab, words=["Les", "\n", "chats"], lemmas=["", "", "felis"])
    assert [token.lemma_ for token in nlp(doc)] == ["le", "\n", "felis"]


def test_more_edits_than_a_stage_can_have_labels():
    rng = random.Random(0)
    nlp = spacy.blank("xx")
    words, wanted = (["".join(rng.choices(ascii_lowercase, k=9)) for _ in range(6000)] for _ in range(2))
    docs = [Doc(nlp.vocab, words=words[i : i + 20], lemmas=wanted[i : i + 20]) for i in range(0, 6000, 20)]
    nlp.add_pipe("sknn_lemmatizer", config={"epochs": 1}).fit(docs)
    assert lemmas(nlp, " ".join(words[::50])) == " ".join(wanted[::50])


@pytest.mark.parametrize("has_tree", [True, False])
@pytest.mark.parametrize("rest", ["Quorple", "Quorple@mail"])
def test_no_edit_is_learned_from_a_word_that_was_typed_in_parts(has_tree, rest):
    nlp, pipe = blank("sknn_lemmatizer")
    tree = {"heads": [0, 0, 1], "deps": ["ROOT", "obj", "goeswith"]} if has_tree else {}
    doc = Doc(nlp.vocab, ["asked", "Andrea", rest], lemmas=["ask", f"Andrea{rest}", ""], **tree)
    with pytest.warns(UserWarning, match="without a label"):
        pipe.fit([doc] * 6)
    assert [token.lemma_.lower() for token in nlp("asked Andrea")] == ["ask", "andrea"]
    assert "Quorple" not in json.dumps(unpack(pipe.to_bytes()), default=len)
