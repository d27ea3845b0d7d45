import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import spacy
from helpers import ROOT, bare, blank, entities, output, sample, trained

import spacy_sknn
from spacy_sknn.storage.container import FORMAT_VERSION, pack, unpack


@pytest.fixture(scope="module")
def saved():
    return trained("sknn_ner")[1].to_bytes()


@pytest.mark.parametrize("keep_text", [False, True])
def test_text_is_saved_only_when_asked(keep_text):
    nlp, pipe = trained("sknn_ner", keep_text=keep_text)
    assert ("Brightwater" in json.dumps(unpack(pipe.to_bytes()), default=len)) == keep_text
    doc = nlp("Wales")
    loaded = blank("sknn_ner")[1].from_bytes(pipe.to_bytes())
    assert (loaded.explain(doc)[0].neighbours[0].words is not None) == keep_text
    assert pickle.loads(pickle.dumps(pipe)).explain(doc)[0].neighbours[0].words


def test_attach_gives_the_text_back(saved):
    nlp, pipe = blank("sknn_ner")
    pipe.from_bytes(saved)
    for action in pipe.refit, pipe.audit:
        with pytest.raises(ValueError, match=r"300 of 300 are missing.*spacy_sknn\.load.*attach"):
            action()
    with pytest.raises(ValueError, match="none of these 60 sentences"):
        pipe.attach(sample("sknn_ner", nlp.vocab, "dev"))
    docs = sample("sknn_ner", nlp.vocab)
    with pytest.raises(ValueError, match="do not have the labels"):
        pipe.attach(map(bare, docs))
    assert pipe.attach(docs[100:]) == 100
    assert pipe.attach(reversed(docs)) == 0
    pipe.refit()
    assert pipe.to_bytes() == saved


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[: len(data) // 2], "truncated or altered"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "truncated or altered"),
        (lambda data: data[:4] + b"\x63" + data[5:], "format version 99.*upgrade"),
        (lambda data: pickle.dumps(list(range(99))), "not a spacy-sknn model"),
    ],
)
def test_a_damaged_file_is_refused_and_the_earlier_model_stays(saved, damage, message):
    nlp, pipe = trained("sknn_ner")
    before = output(nlp)
    with pytest.raises(ValueError, match=rf"\[sknn_ner\] cannot load .*{message}"):
        pipe.from_bytes(damage(saved))
    assert output(nlp) == before


def arrays_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, np.ndarray):
            yield value, key
        elif isinstance(item, dict | list):
            yield from arrays_in(item)


def test_a_right_checksum_does_not_get_wrong_arrays_past_the_checks(saved):
    data, (_, pipe) = unpack(saved), blank("sknn_ner")
    tokens = data["stages"][0]["tokens"]
    changes = [(holder, key, holder[key][1:]) for holder, key in arrays_in(data) if len(holder[key])]
    changes += [(tokens, key, tokens[key] + 99) for key in ("labels", "previous")]
    changes += [
        (table, "keys", table["keys"] + np.uint64(99)) for table in [data["stages"][0]["corpus_phrases"]]
    ]
    changes += [
        (tokens, "vectors", tokens["vectors"][:, 1:]),
        (tokens, "labels", tokens["labels"].astype(np.int64)),
    ]
    assert len(changes) > 20
    for holder, key, wrong in changes:
        right, holder[key] = holder[key], wrong
        with pytest.raises(ValueError, match="cannot load"):
            pipe.from_bytes(pack(data))
        holder[key] = right


def test_a_model_is_not_loaded_into_the_wrong_component(saved):
    with pytest.raises(ValueError, match="its own factory"):
        blank("sknn_tagger")[1].from_bytes(saved)
    with pytest.raises(ValueError, match="its own settings"):
        blank("sknn_ner", learn_metric=False)[1].from_bytes(saved)


def test_a_failed_save_leaves_the_earlier_file(saved, tmp_path, monkeypatch):
    nlp, pipe = trained("sknn_ner")
    pipe.to_disk(tmp_path)
    pipe.learn(sample("sknn_ner", nlp.vocab, "dev"))

    def fill_disk(path, data):
        path.write_text("half")
        raise OSError("disk full")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OSError, match="disk full"):
        pipe.to_disk(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [saved]


def test_overrides_at_loading_hold(tmp_path):
    trained("sknn_pos")[0].to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.sknn_pos.k": 2})
    assert len(nlp.get_pipe("sknn_pos").explain(nlp("The"))[0].neighbours) == 2


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_pipeline_of_each_format_version_opens_whole(version):
    """Each was fitted on two sentences. Its `sknn_ner` was taught one anew, and has forgotten example 3."""
    nlp = spacy_sknn.load(ROOT / "tests" / "saved" / f"format-{version}")
    doc, ner = nlp("Ada moved to Turin"), nlp.get_pipe("sknn_ner")
    assert [(t.tag_, t.pos_, str(t.morph), t.head.i, t.dep_) for t in doc] == [
        ("NNP", "PROPN", "Number=Sing", 1, "nsubj"),
        ("VBD", "VERB", "Tense=Past", 1, "ROOT"),
        ("IN", "ADP", "", 3, "case"),
        ("NNP", "PROPN", "Number=Sing", 1, "obl"),
    ]
    assert (
        entities(doc) == [(s.text, s.label_) for s in doc.spans["sc"]] == [("Ada", "PER"), ("Turin", "LOC")]
    )
    assert ner.explain(doc)[3].neighbours[0].words == doc.text.split()
    assert entities(nlp("Bo sings")) == [("Bo", "BAND")]
    ner.forget([2])
    assert entities(nlp("Bo sings")) == [("Bo", "PER")]
    assert ner.learn([doc]) == [4]
    assert version == 1 or [token.lemma_ for token in doc] == ["Ada", "move", "to", "Turin"]
