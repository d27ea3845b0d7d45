"""What was taught stays: through other writers, longer texts, memory zones, kills and a full disk."""

import os
import pickle
import sqlite3

import pytest
import spacy
import treebank
from helpers import blank, entities, marked, trained
from lessons import TEXT, labels, lesson
from spacy.tokens import Doc

import spacy_sknn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def ner_of(nlp):
    return nlp.get_pipe("sknn_ner")


def teach(nlp, name):
    return ner_of(nlp).learn([marked(nlp.vocab, f"We grow {name}/B-PLANT")], refit=False)


def taught(folder):
    return [example.text.split()[-1] for example in ner_of(spacy_sknn.load(folder)).examples("lesson")]


@pytest.fixture
def model(tmp_path):
    nlp, _ = trained("sknn_ner", epochs=1)
    teach(nlp, "woad")
    spacy_sknn.save(nlp, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("save", [spacy_sknn.save, lambda nlp, folder: nlp.to_disk(folder)])
@pytest.mark.parametrize(
    "load", [spacy_sknn.load, spacy.load, lambda f: pickle.loads(pickle.dumps(spacy.load(f)))]
)
def test_an_older_copy_does_not_bring_back_what_another_writer_forgot(model, load, save):
    older, other = load(model), spacy_sknn.load(model)
    ner_of(other).forget([300])
    spacy_sknn.save(other, model)
    with pytest.raises(ValueError, match="another writer has changed"):
        save(older, model)
    assert taught(model) == [] and sorted(os.listdir(model.parent)) == ["model", "model.examples"]


def test_two_workers_keep_each_others_work_by_following_the_advice(model):
    workers = spacy_sknn.load(model), spacy_sknn.load(model)
    ner_of(workers[0]).forget([300])
    for turn, name in enumerate(["weld", "madder", "teasel", "rue"]):
        nlp = workers[turn % 2]
        teach(nlp, name)
        if turn:
            with pytest.raises(ValueError, match="merge"):
                spacy_sknn.save(nlp, model)
            ner_of(nlp).merge(ner_of(spacy_sknn.load(model)))
        spacy_sknn.save(nlp, model)
    assert sorted(taught(model)) == ["madder", "rue", "teasel", "weld"]
    assert sorted(os.listdir(model.parent)) == ["model", "model.examples"]


def test_one_writer_may_save_often_and_in_several_places(model):
    nlp = spacy_sknn.load(model)
    for name in "weld", "rue":
        teach(nlp, name)
        spacy_sknn.save(nlp, model.with_name("copy"))
        nlp.to_disk(model)
        spacy_sknn.save(nlp, model)
    assert taught(model) == taught(model.with_name("copy")) == ["woad", "weld", "rue"]


def test_a_full_disk_is_no_reason_to_move_the_file(model, monkeypatch):
    nlp = spacy_sknn.load(model)
    ner_of(nlp).learn_terms({"label": "PLANT", "pattern": f"plant{i}"} for i in range(500))
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # The file cannot grow.
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(ValueError, match=r"disk is full.*Free some space") as error:
            spacy_sknn.save(nlp, model)
    assert "move" not in str(error.value) and taught(model) == ["woad"]
    spacy_sknn.save(nlp, model)
    assert len(ner_of(spacy_sknn.load(model)).examples("term")) == 500


def test_a_new_morph_that_is_taught_in_a_memory_zone_outlives_it():
    nlp, pipe = trained("sknn_morphologizer")
    with nlp.memory_zone():
        pipe.learn([lesson("sknn_morphologizer", nlp.vocab)], refit=False)
        nlp(TEXT)
    doc = nlp(TEXT)
    assert labels("sknn_morphologizer", doc)[3] == ("X", "Kind=Drug")
    assert doc[3].morph.to_dict() == {"Kind": "Drug"} and doc[3].morph.get("Kind") == ["Drug"]


def test_predictions_are_refused_for_docs_that_have_changed():
    nlp, ner = trained("sknn_ner")
    doc = nlp.make_doc("Maya Okafor moved to Turin")
    predictions = ner.predict([doc])
    with pytest.raises(ValueError, match="Call predict again"):
        ner.set_annotations([doc.copy()], predictions)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[1], ["mov", "ed"], [(doc[1], 0)] * 2)
    with pytest.raises(ValueError, match="Call predict again"):
        ner.set_annotations([doc], predictions)
    assert entities(doc) == []


@pytest.mark.parametrize("longer_first", [None, False, True])
def test_a_taught_sentence_does_not_cut_a_longer_one(longer_first):
    nlp = treebank.tokenizing()
    senter = nlp.add_pipe("sknn_senter").fit(treebank.docs(nlp.vocab))
    texts = ["Le chat parle avec le chien", "Le chat parle avec le chien, avec le port."]
    lessons = list(map(nlp.make_doc, texts))
    for token in (token for doc in lessons for token in doc):
        token.is_sent_start = token.i == 0
    senter.learn({None: lessons[:1], False: lessons, True: lessons[::-1]}[longer_first], refit=False)
    for text in texts[1], f"{texts[0]}.":
        assert [s.text for s in nlp(f"{text} Le pont reste.").sents] == [text, "Le pont reste."]


def test_a_tokenizer_lesson_does_not_cut_a_longer_token():
    nlp = treebank.tokenizing()
    long = Doc(nlp.vocab, words=["Le", "pont", "reste", "co/op"])
    short = Doc(nlp.vocab, words=["Le", "chat", "pense", "avec", "co"])
    nlp.tokenizer.learn([long, short], refit=False)
    assert [token.text for token in nlp("Le chat pense avec co/op.")][-2:] == ["co/op", "."]


def test_loading_with_the_examples_reads_each_model_once(model, monkeypatch):
    from spacy_sknn.storage import saving

    calls = []
    load = saving.load
    monkeypatch.setattr(saving, "load", lambda *a, **k: calls.append(1) or load(*a, **k))
    assert taught(model) == ["woad"] and len(calls) == 1


def test_a_new_fit_may_replace_what_another_writer_saved(model):
    nlp, other = spacy_sknn.load(model), spacy_sknn.load(model)
    teach(other, "weld")
    spacy_sknn.save(other, model)
    ner_of(nlp).fit([marked(blank("sknn_ner")[0].vocab, "I like rue/B-PLANT")])
    with pytest.warns(UserWarning, match="moved aside"):
        spacy_sknn.save(nlp, model)
    assert b"weld" in model.with_suffix(".1.examples").read_bytes()
