"""The source `encoder` and `train --transformer`, on a tiny BERT with random weights."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import spacy
from helpers import CORPUS, blank, entities, marked
from tiny_bert import WIDTH, WINDOW, save_tiny_bert

import spacy_sknn
from spacy_sknn.cli import main
from spacy_sknn.features.sources import frozen
from spacy_sknn.features.sources.encoder import Encoder, Encodings, load_encodings

WORDS = ("the", "bank", "\u200b", "of", "Wales")  # The tokenizer drops the zero-width space.


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert"))


def fitted(model):
    nlp, pipe = blank("sknn_ner", features=["lexical", {"name": "encoder", "model": model}], epochs=5)
    pipe.fit([marked(nlp.vocab, "we left Wales/B-LOC"), marked(nlp.vocab, "we left early")])
    return nlp, pipe


def test_a_word_gets_the_mean_of_its_pieces_whatever_its_batch(bert):
    import torch
    from transformers import AutoModel, AutoTokenizer

    pieces = AutoTokenizer.from_pretrained(bert)(list(WORDS), is_split_into_words=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(bert)(**pieces, output_hidden_states=True).hidden_states
    rows = torch.cat([states[1][0], states[2][0]], dim=1).numpy()
    owners = np.array(pieces.word_ids())
    expected = [rows[owners == i].mean(axis=0) if i != 2 else np.zeros(2 * WIDTH) for i in range(len(WORDS))]
    _, found, empty = Encodings(bert, [1, -2]).get([WORDS * 3, WORDS, ()])
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)  # It may compute in bfloat16.
    assert empty.shape == (0, 2 * WIDTH)


def test_no_word_of_a_long_passage_is_lost(bert):
    words = ("x" * 5000, *(f"w{i}" for i in range(3 * WINDOW)))
    [found] = Encodings(bert, [0]).get([words])
    assert found.shape == (len(words), WIDTH) and found.any(axis=1).all()


def test_the_cache_keeps_what_was_used_last(bert, monkeypatch):
    encodings = Encodings(bert, [1])
    encodings.capacity = 2 * 2 * WIDTH  # two words
    asked = []
    encode = frozen.FrozenModel.encode
    monkeypatch.setattr(frozen.FrozenModel, "encode", lambda *args: asked.extend(args[1]) or encode(*args))
    for word in "abacab":
        encodings.get([(word,), (word,)])
    assert asked == [("a",), ("b",), ("c",), ("b",)]


def test_other_weights_are_refused_until_a_refit(tmp_path):
    nlp, pipe = fitted(save_tiny_bert(tmp_path))
    assert entities(pickle.loads(pickle.dumps(nlp))("we left Wales")) == [("Wales", "LOC")]
    load_encodings.cache_clear()
    save_tiny_bert(tmp_path, seed=1)
    with pytest.raises(ValueError, match="does not have the weights that it was fitted with"):
        nlp("we left Wales")
    pipe.refit()
    assert entities(nlp("we left Wales")) == [("Wales", "LOC")]


def test_faults_are_named(bert, tmp_path):
    with pytest.raises(ValueError, match=r"has layers 0 to 3, so it cannot give \[4\]"):
        Encodings(bert, [4])
    with pytest.raises(ValueError, match=r"cannot use the Hugging Face model.*FacebookAI/roberta-base"):
        fitted(str(tmp_path))
    for name in "config.json", "model.safetensors":
        (tmp_path / name).write_bytes(Path(bert, name).read_bytes())
    with pytest.raises(ValueError, match="cannot use the Hugging Face model"):
        fitted(str(tmp_path))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(frozen, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[transformers\]"'):
        _ = Encoder("some/model").encodings


def test_the_command_saves_a_pipeline_that_works_from_any_folder(bert, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(Path(bert).parent)
    folder = tmp_path / "model"
    train = ["train", str(CORPUS / "dev.conll"), "-t", "ner", "-o", str(folder), "--set", "epochs=5"]
    assert main([*train, "--transformer", Path(bert).name]) == 0
    assert "(features: lexical, encoder)" in capsys.readouterr().err
    monkeypatch.chdir(tmp_path)
    nlp = spacy.load(folder)
    doc = next(doc for doc in spacy_sknn.read_corpus(CORPUS / "dev.conll", nlp.vocab) if doc.ents)
    assert entities(nlp(doc.text)) == entities(doc)
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert doc.ents[0].text.encode() not in saved

    assert main([*train, "--force", "--transformer", "model"]) == 1
    assert "Give a spaCy pipeline as --base" in capsys.readouterr().err
    assert main([*train, "--force", "--transformer", bert, "--set", "features=lexical"]) == 1
    assert "Give the others as --features" in capsys.readouterr().err


def test_as_a_teacher_it_reads_passages_together(bert, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("spacy_sknn.tuning.TEACHER_CONTEXT", 6)
    monkeypatch.setattr("spacy_sknn.tuning.TINY_CORPUS_MAX_EPOCHS", 30)
    nlp, pipe = blank("sknn_ner", epochs=2)
    raw_text = ["we left Wales", "we left Rome", "they left early"]
    pipe.fit([marked(nlp.vocab, "we left Bath/B-LOC")], raw_text=raw_text, teacher=bert)
    docs = sorted((text.to_doc(nlp.vocab) for text in pipe.holder.model.examples.sample.texts), key=len)
    assert [doc.text for doc in docs] == ["they left early", "we left Wales we left Rome"]
    assert docs[1][3].is_sent_start
