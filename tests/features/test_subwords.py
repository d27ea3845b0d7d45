"""The subwords source, on small tokenizers with random tables."""

import json
import pickle
import shutil
import sys

import numpy as np
import pytest
import spacy
from helpers import blank, output, sample
from spacy.tokens import Doc

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.sources import subwords
from spacy_sknn.features.sources.pieces import fetch

tokenizers = pytest.importorskip("tokenizers")
safetensors = pytest.importorskip("safetensors.numpy")
pytest.importorskip("huggingface_hub")

KINDS = {
    "BertWordPieceTokenizer": "bert.embeddings.word_embeddings.weight",
    "ByteLevelBPETokenizer": "wte.weight",
    "SentencePieceUnigramTokenizer": "roberta.embeddings.word_embeddings.weight",
}


def make_model(folder, kind="BertWordPieceTokenizer"):
    tokenizer = getattr(tokenizers, kind)()
    texts = [doc.text for doc in sample("sknn_pos", spacy.blank("en").vocab, "dev")]
    options = {"unk_token": "<unk>", "special_tokens": ["<unk>"]} if "Unigram" in kind else {}
    tokenizer.train_from_iterator(texts, vocab_size=400, show_progress=False, **options)
    tokenizer.enable_truncation(4)
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), 8), np.float32)
    safetensors.save_file({KINDS[kind]: table, "other.weight": table[:3]}, folder / "model.safetensors")
    return {"name": "subwords", "model": str(folder)}


def rows(source, words):
    doc = Doc(spacy.vocab.Vocab(), words=words)
    return source(Tokens.of_docs([doc]))


def bound(spec):
    source = subwords.Subwords(spec["model"])
    source.state = source.bind(None)
    return source


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_the_first_piece_and_the_mean_of_all(kind, tmp_path):
    """The model's own tokenizer is the reference. Only WordPiece always takes the longest piece."""
    spec = make_model(tmp_path, kind)
    tokenizer, table = fetch(spec["model"])
    tokenizer.no_truncation()
    table = subwords._reduced(table)
    docs = sample("sknn_pos", spacy.blank("en").vocab, "dev")
    words = sorted({token.text for doc in docs for token in doc if token.is_alpha})
    is_same = []
    for word, row in zip(words, rows(bound(spec), words), strict=True):
        pieces = table[tokenizer.encode(f" {word}", add_special_tokens=False).ids]
        is_same.append(np.allclose(row, np.append(pieces[0], pieces.mean(axis=0))))
    assert np.mean(is_same) >= (1 if "WordPiece" in kind else 0.3)


def test_words_are_normalised_as_the_model_does(tmp_path):
    found = rows(bound(make_model(tmp_path)), ["the", "THÉ", "the\u0301", "日本", "the the"])
    assert found[0].any()
    assert (found == found[0]).all(axis=1).tolist() == [True, True, True, False, True]
    assert not found[3].any()


def test_a_saved_pipeline_needs_the_model_no_more(tmp_path):
    features = ["lexical", make_model(tmp_path / "bert")]
    nlp, pipe = blank("sknn_pos", features=features, epochs=3, keep_text=True)
    pipe.fit(sample("sknn_pos", nlp.vocab)[:40])
    expected = output(nlp)
    nlp.to_disk(tmp_path / "model")
    shutil.rmtree(tmp_path / "bert")
    for copy in spacy.load(tmp_path / "model"), pickle.loads(pickle.dumps(nlp)):
        assert output(copy) == expected
        copy.get_pipe("sknn_pos").refit()
        assert output(copy) == expected


def test_weights_may_be_in_shards(tmp_path):
    spec = make_model(tmp_path)
    expected = bound(spec).state["table"]
    (tmp_path / "model.safetensors").rename(tmp_path / "part.safetensors")
    shards = {"other.weight": "absent.safetensors", KINDS["BertWordPieceTokenizer"]: "part.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert np.array_equal(bound(spec).state["table"], expected)


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    nlp, pipe = blank("sknn_pos", features=[{"name": "subwords", "model": str(tmp_path)}])
    docs = sample("sknn_pos", nlp.vocab)[:2]
    with pytest.raises(ValueError, match=f"{tmp_path.name}': it has no tokenizer.json"):
        pipe.fit(docs, raw_text=3)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[subwords\]"'):
        pipe.fit(docs)
