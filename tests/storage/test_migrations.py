"""Pipelines and examples files of earlier formats."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import spacy
from helpers import ROOT, entities, marked, trained
from make_saved import ORIGIN

import spacy_sknn
from spacy_sknn.phrases.keys import phrase_keys, spell
from spacy_sknn.phrases.table import UNRECORDED, Table
from spacy_sknn.storage.container import FORMAT_VERSION, pack, unpack, version_of
from spacy_sknn.storage.migrations.format2 import ASSUMED_COUNT, with_assumed_counts

SAVED = ROOT / "tests" / "saved"


def format_1_without_text():
    packed = pack(unpack((SAVED / "format-1" / "sknn_ner" / "model").read_bytes()) | {"texts": []})
    return packed[:4] + b"\1" + packed[5:]


@pytest.fixture(params=["format 1", "default", "keep-text"])
def old(request):
    """The format 1 entity model without its text, and as format 2 saved that. The vocabulary is empty."""
    nlp = spacy.blank("xx")
    file = SAVED / "format-2-from-1" / request.param
    packed = format_1_without_text() if request.param == "format 1" else file.read_bytes()
    return nlp, nlp.add_pipe("sknn_ner").from_bytes(packed)


def test_a_name_that_is_known_only_by_its_hash_stays_in_force(old):
    nlp, ner = old
    saved = ner.to_bytes()
    for _ in range(2):
        assert entities(nlp("Bo sings")) == [("Bo", "BAND")]
        assert ("Bo", "BAND") in entities(nlp("Ada moved to Bo"))
        assert ("BO", "BAND") in entities(nlp("Ada moved to BO"))
        assert ner.to_bytes() == saved  # Tagging changes nothing.
        ner.from_bytes(saved)


def test_a_newer_lesson_overrides_a_hashed_name(old):
    nlp, ner = old
    ids = ner.learn([marked(nlp.vocab, "Ada/B-PER moved to Bo/B-TOWN")], refit=False)
    assert ("Bo", "TOWN") in entities(nlp("Ada sings to Bo"))
    ner.forget(ids, refit=False)
    assert ("Bo", "BAND") in entities(nlp("Ada sings to Bo"))


def test_the_vectors_lose_their_hash_of_the_word_even_with_keep_text(old):
    _, ner = old
    [stage] = ner._model.stages
    assert stage.memory.records.vectors.shape[1] == stage.encoder.metric.width


def test_an_uncounted_corpus_is_counted_once_it_is_attached(old):
    nlp, ner = old
    assert UNRECORDED in ner._model.stages[0].phrases.corpus.names
    assert ner.explain(nlp("Turin"))[0].phrase is None
    docs = [marked(nlp.vocab, text) for text in ("Ada/B-PER moved to Turin/B-LOC", "Bo/B-PER sings")]
    assert ner.attach(docs) == 0
    assert [(count.label, count.count) for count in ner.explain(nlp("Turin"))[0].phrase.counts] == [
        ("LOC", 1)
    ]
    ner.forget([2])
    assert entities(nlp("Bo sings")) == [("Bo", "PER")]


def test_a_format_2_examples_file_is_upgraded_by_a_save(tmp_path):
    folder = shutil.copytree(SAVED / "format-2", tmp_path / "model")
    file = shutil.copy(SAVED / "format-2.examples", tmp_path / "model.examples")
    spacy_sknn.save(spacy_sknn.load(folder), folder)
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
    assert version_of((folder / "sknn_ner" / "model").read_bytes()) == FORMAT_VERSION
    nlp = spacy_sknn.load(folder)
    assert [pipe.attach([]) for _, pipe in nlp.pipeline] == [0] * 8
    nlp.get_pipe("sknn_ner").forget([2])
    assert entities(nlp("Bo sings")) == [("Bo", "PER")]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "model.examples"]


def test_format_3_has_each_examples_record():
    corpus = spacy_sknn.load(SAVED / "format-3").get_pipe("sknn_ner")._model.examples.corpus
    assert [example.origin for example in corpus] == [None, ORIGIN]


def test_the_vocabularys_common_words_get_assumed_counts_in_any_letter_case():
    model = trained("sknn_ner")[1]._model
    [stage] = model.stages
    uncounted = replace(stage, phrases=replace(stage.phrases, corpus=Table(names=(UNRECORDED,))))
    [stage] = with_assumed_counts(replace(model, stages=[uncounted]), ["the", "quorple"]).stages
    rows = np.arange(2, dtype=np.int32)
    common, rare = phrase_keys(spell(["the", "quorple"]), rows, rows, rows + 1)[0]
    assert list(stage.phrases.corpus.counts_of(common)) == [(UNRECORDED, ASSUMED_COUNT)] * 3
    assert not list(stage.phrases.corpus.counts_of(rare))
    assert {"O", "U-PER"} <= set(stage.phrases.corpus.names)


def test_a_format_2_journal_is_replayed_and_reading_changes_no_file(tmp_path):
    folder = shutil.copytree(SAVED / "format-2", tmp_path / "model")
    file = shutil.copy(SAVED / "format-2.examples", tmp_path / "model.examples")
    with closing(sqlite3.connect(file)) as connection, connection:
        [content] = connection.execute("SELECT content FROM examples WHERE kind = 'lesson'").fetchone()
        lesson = json.loads(content) | {"id": 4, "labels": [["U-DUO", "O"]], "phrases": None}
        connection.execute("CREATE TABLE changes (component, digest, first_id, lessons)")
        row = "sknn_ner", f"{lesson['digest']:x}", 4, json.dumps([lesson])
        connection.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", row)
    before = file.read_bytes()
    nlp = spacy_sknn.load(folder)
    assert file.read_bytes() == before
    spacy_sknn.save(nlp, folder)
    for loaded in nlp, spacy_sknn.load(folder):
        assert [each.id for each in loaded.get_pipe("sknn_ner").examples("lesson")] == [4]
        assert entities(loaded("Bo sings")) == [("Bo", "DUO")]
    with closing(sqlite3.connect(file)) as connection:
        assert not connection.execute("SELECT * FROM changes").fetchall()
