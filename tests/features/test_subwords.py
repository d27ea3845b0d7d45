"""The subwords source, on small tokenizers with random tables."""

import json
import pickle
import shutil
import sys
from collections import Counter
from itertools import chain
from string import ascii_letters
from unicodedata import normalize

import numpy as np
import pytest
import spacy
from helpers import blank, output, sample
from spacy.tokens import Doc

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.sources import subwords
from spacy_sknn.features.sources.pieces import create_tokenizer, fetch, surface_forms

pytest.importorskip("tokenizers")
safetensors = pytest.importorskip("safetensors.numpy")
pytest.importorskip("huggingface_hub")

TABLES = {
    "WordPiece": "bert.embeddings.word_embeddings.weight",
    "BPE": "wte.weight",
    "Unigram": "roberta.embeddings.word_embeddings.weight",
}
# The letters of a Korean word, two Chinese characters, and Thai whose last vowel NFKC splits in two.
FOREIGN = [*normalize("NFD", "한국"), "中", "文", "\u0e17", "\u0e4d\u0e32"]


def words_of_sample():
    docs = sample("sknn_pos", spacy.blank("en").vocab, "dev")
    return Counter(token.text for doc in docs for token in doc if token.is_alpha and token.is_ascii)


def word_piece(words):
    letters = [*ascii_letters, *FOREIGN, "\u0301"]
    endings = ["ed", "ing", "er", "the"]
    pieces = dict.fromkeys(["[UNK]", *letters, *words, *(f"##{piece}" for piece in letters + endings)])
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    options = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {
        "normalizer": {"type": "BertNormalizer", **flags},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {"type": "WordPiece", "vocab": {piece: i for i, piece in enumerate(pieces)}, **options},
    }


def byte_level(words):
    """Ġ is a space in the alphabet of GPT-2."""
    merges = dict.fromkeys((f"Ġ{word[:i]}", word[i]) for word in words for i in range(len(word)))
    alphabet = map(chr, chain(range(33, 127), range(161, 173), range(174, 324)))
    pieces = [*alphabet, *map("".join, merges)]
    step = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    vocab = {piece: i for i, piece in enumerate(pieces)}
    model = {"type": "BPE", "vocab": vocab, "merges": list(map(" ".join, merges))}
    return {"pre_tokenizer": step, "decoder": step, "model": model}


def unigram(words):
    letters = [*ascii_letters, "é", *FOREIGN]
    pieces = dict.fromkeys(["<unk>", "▁", *letters, "中文中", *(f"▁{piece}" for piece in letters + words)])
    scores = -1 - np.random.default_rng(0).random(len(pieces))
    step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    model = {"type": "Unigram", "unk_id": 0, "vocab": list(zip(pieces, scores.tolist(), strict=True))}
    return {"normalizer": {"type": "NFKC"}, "pre_tokenizer": step, "decoder": step, "model": model}


def make_model(folder, kind="WordPiece"):
    """The definitions are written out, as tokenizers 1.0 cannot train."""
    words = [word for word, _ in words_of_sample().most_common(100)]
    definition = {"WordPiece": word_piece, "BPE": byte_level, "Unigram": unigram}[kind](words)
    truncation = {"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(
        json.dumps({"version": "1.0", "truncation": truncation, **definition})
    )
    table = np.random.default_rng(0).standard_normal((len(definition["model"]["vocab"]), 8), np.float32)
    safetensors.save_file({TABLES[kind]: table, "other.weight": table[:3]}, folder / "model.safetensors")
    return {"name": "subwords", "model": str(folder)}


def rows(source, words):
    doc = Doc(spacy.vocab.Vocab(), words=words)
    return source(Tokens.of_docs([doc]))


def bound(spec):
    source = subwords.Subwords(spec["model"])
    source.state = source.bind(None)
    return source


def agreement(spec, words):
    """The share of the words whose row is what the model's own tokenizer would give."""
    definition, table = fetch(spec["model"])
    tokenizer = create_tokenizer(definition)
    table = subwords._reduced(table)
    known = surface_forms(definition, len(table))  # A lone space is no piece of a word.
    is_same = []
    for word, row in zip(words, rows(bound(spec), words), strict=True):
        pieces = table[[i for i in tokenizer.encode(f" {word}", add_special_tokens=False).ids if i in known]]
        is_same.append(np.allclose(row, np.append(pieces[0], pieces.mean(axis=0))))
    return np.mean(is_same)


@pytest.mark.parametrize("kind", TABLES)
def test_a_row_is_the_first_piece_and_the_mean_of_all(kind, tmp_path):
    """Longest match stands in for BPE's merges."""
    assert agreement(make_model(tmp_path, kind), sorted(words_of_sample())) >= (0.3 if kind == "BPE" else 1)


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        ("WordPiece", "한국"),
        ("WordPiece", "中文"),
        ("WordPiece", "a中b"),
        ("Unigram", "the 中文中"),
        ("Unigram", "cafe\u0301"),
        ("Unigram", "\u0e17\u0e33"),
    ],
)
def test_other_scripts_are_split_as_the_model_does(kind, word, tmp_path):
    assert agreement(make_model(tmp_path, kind), [word]) == 1


def test_the_state_of_format_2_keeps_its_meaning(tmp_path):
    """It replaces each character by one or by none, and so leaves Korean whole and Chinese unspaced."""
    new = bound(make_model(tmp_path))
    folded = np.arange(0x10000, dtype=np.uint32)
    folded[[ord("T"), 0x301]] = ord("t"), 0
    old = subwords.Subwords(new.model)
    old.state = {"keys": new.state["keys"], "table": new.state["table"], "folded": folded}
    assert np.array_equal(rows(old, ["The\u0301"]), rows(new, ["the"]))
    assert not rows(old, ["한국"]).any()
    assert not np.array_equal(rows(old, ["中文"]), rows(new, ["中文"]))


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
    shards = {"other.weight": "absent.safetensors", TABLES["WordPiece"]: "part.safetensors"}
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


def test_an_unsupported_model_is_not_asked_for_files_that_it_has(tmp_path):
    spec = make_model(tmp_path)
    weights = tmp_path / "model.safetensors"
    safetensors.save_file({"other.weight": np.zeros((2, 2), np.float32)}, weights)
    with pytest.raises(ValueError, match=r"cannot use the model .* none of its weights .* Choose another"):
        bound(spec)
    header = json.dumps({"wte.weight": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]}}).encode()
    weights.write_bytes(len(header).to_bytes(8, "little") + header + bytes(8))
    with pytest.raises(ValueError, match=r"cannot use the model .* embeddings are BF16"):
        bound(spec)
    weights.unlink()
    with pytest.raises(ValueError, match=r"it has no model\.safetensors\. Give"):
        bound(spec)
    (tmp_path / "tokenizer.json").write_text('{"model": {"type": "Novel"}}')
    with pytest.raises(ValueError, match=r"cannot use the model .* tokenizer\.json cannot be loaded"):
        bound(spec)
