"""`sknn list` and `sknn merge`, and what `sknn learn` does with labels, lists of terms and examples files."""

import json
import shutil
from pathlib import Path

import pytest
import spacy
from helpers import CORPUS

import spacy_sknn

TERMS = "term,label,id\nwoad,DYE,W1\nmadder,DYE,M1\nweld,DYE,W2\nrue,HERB,R1\n"


@pytest.fixture
def models(sknn, ner):
    for name in "a", "b":
        shutil.copytree(ner, name)
        shutil.copy(ner.with_suffix(".examples"), f"{name}.examples")


def write(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def conll(name, sentence):
    pairs = (word.partition("/") for word in sentence.split(" "))
    return write(name, "".join(f"{word}\t{label or 'O'}\n" for word, _, label in pairs))


def found(model, text):
    return [(ent.text, ent.label_, ent.kb_id_) for ent in spacy.load(model)(text).ents]


def terms(model):
    examples = spacy_sknn.load(model).get_pipe("sknn_ner").examples("term")
    return [(term.text, *term.labels, term.entity_id, term.case_sensitive) for term in examples]


def test_list_shows_the_ids_that_forget_takes(sknn, models):
    sknn("learn", "a", conll("fix.conll", "We grow teasel/B-HERB \x1b[31m"), "--terms", write("t.csv", TERMS))
    out = sknn("list", "a").out
    assert out.splitlines()[1].split()[:7] == ["300", "lesson", "HERB", "fix.conll:1", "We", "grow", "teasel"]
    assert len(out.splitlines()) == 6 and "\x1b" not in out and "W1" in out
    assert len(sknn("list", "a", "--label", "HERB").out.splitlines()) == 3
    assert len(sknn("list", "a", "--kind", "corpus").out.splitlines()) == 301
    [row] = json.loads(sknn("list", "a", "--search", "MADD", "--to", "json").out)
    sknn("learn", "a", "--forget", row["id"])
    assert sknn("list", "a", "--search", "madder").out == ""
    sknn("list", "a", "--label", "DIE", error="no label 'DIE'")
    sknn("list", "a", "--kind", "terms", error="no kind of example")


def test_learn_renames_and_removes_labels(sknn, models):
    sknn("learn", "a", "--terms", write("t.csv", TERMS))
    sknn("learn", "a", "--rename", "LOC=PER", "--rename", "PER=LOC", error="To swap two labels")
    sknn("learn", "a", "--rename", "LOC", error="OLD=NEW")
    sknn("learn", "a", "--remove-label", "NOPE", error="no label 'NOPE'")
    sknn("learn", "a", "--rename", "DYE=INK", "--rename", "LOC=PLACE", "--remove-label", "HERB")
    assert "left out 1 terms" in sknn("learn", "a", "--terms", "t.csv").err
    sknn("learn", "a", "--refit", "--corpus", CORPUS / "train.conll")
    labels = spacy.load("a").get_pipe("sknn_ner").labels
    assert {"INK", "PLACE"} <= set(labels) and not {"DYE", "LOC", "HERB"} & set(labels)
    assert sorted(path.name for path in Path().glob("a*")) == ["a", "a.examples"]


def test_a_terms_file_that_is_given_again_is_followed(sknn):
    sknn("train", "-t", "ner", "--terms", write("t.csv", TERMS), "-o", "m")
    sknn("learn", "m", "--terms", write("other.txt", "indigo\nweld\n"), "--term-label", "DYE")
    assert sknn("learn", "m", "--terms", "t.csv").out == ""
    write("t.csv", "term,label,id\nwoad,HERB,W1\nmadder,DYE,M2\nrue,HERB,R1\nrue,STREET,\n")
    assert "removed 4 terms" in sknn("learn", "m", "--terms", "t.csv").err
    assert [term[:3] for term in terms("m")] == [
        ("indigo", "DYE", None),
        ("weld", "DYE", None),
        ("woad", "HERB", "W1"),
        ("madder", "DYE", "M2"),
        ("rue", "HERB", "R1"),
        ("rue", "STREET", None),
    ]
    assert found("m", "woad, madder") == [("woad", "HERB", "W1"), ("madder", "DYE", "M2")]
    Path("moved").mkdir()
    Path("t.csv").unlink()
    sknn("learn", "m", "--terms", write("moved/t.csv", TERMS))
    assert len(terms("m")) == 6 and found("m", "woad") == [("woad", "DYE", "W1")]


def test_streams_and_other_columns_remove_nothing(sknn):
    write("t.csv", "name,synonym\nwoad,glastum\n")
    sknn("train", "-t", "ner", "--terms", "t.csv", "--term-column", "name", "--term-label", "DYE", "-o", "m")
    sknn("learn", "m", "--terms", "t.csv", "--term-column", "synonym", "--term-label", "DYE")
    for word in b"weld", b"madder", b"weld":
        sknn("learn", "m", "--terms", "-", "--term-label", "DYE", stdin=word)
    assert [term[0] for term in terms("m")] == ["woad", "glastum", "weld", "madder"]


def test_terms_are_exported_and_kept_by_retraining(sknn, models):
    rows = [
        {"label": "ORG", "pattern": "Apple", "id": "Q312", "case_sensitive": True},
        {"label": "O", "pattern": "Jenkins"},
        {"label": "LOC", "pattern": "=Zürich", "case_sensitive": False},
    ]
    sknn("learn", "a", "--terms", write("t.jsonl", "\n".join(map(json.dumps, rows))))
    sknn("list", "a", "-o", "out.jsonl")
    assert list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines())) == rows
    sknn("train", "-t", "ner", "--terms", "out.jsonl", "-o", "c")
    assert "left out" not in sknn("train", "a.examples", "-t", "ner", "--set", "epochs=1", "-o", "d").err
    sknn("train", "c.examples", "-t", "ner", "-o", "e")
    sknn("learn", "b", "--terms", "a.examples")
    assert terms("a") == terms("b") == terms("c") == terms("d") == terms("e")
    sknn("learn", "d", "--terms", write("t.jsonl", json.dumps(rows[0] | {"case_sensitive": False})))
    assert terms("d") == [("Apple", "ORG", "Q312", False)]


@pytest.mark.parametrize("command", [("merge", "a", "b", "-o", "c"), ("learn", "a", "b.examples", "-o", "c")])
def test_joining_keeps_both_sides_work_and_lists_disagreements(sknn, models, command):
    first, second = spacy_sknn.load("a").get_pipe("sknn_ner").examples()[:2]
    correction = " ".join(f"{word}/B-ODD" for word in first.text.split(" "))
    sknn("learn", "a", conll("1.conll", correction), conll("2.conll", "We grow woad/B-HERB"), "--forget", 1)
    theirs = conll("3.conll", "We grow woad/B-DYE"), conll("4.conll", "I sell teasel/B-TOOL")
    sknn("learn", "b", *theirs, "--terms", write("t.txt", "madder\n"), "--term-label", "DYE")
    result = sknn(*command)
    assert "1 disagreement" in result.err and "woad=HERB" in (shown := result.out + result.err)
    assert "woad=DYE | kept a" in shown
    examples = spacy_sknn.load("c").get_pipe("sknn_ner").examples()
    assert [e.labels for e in examples if e.kind != "corpus"] == [["ODD"], ["HERB"], ["TOOL"], ["DYE"]]
    assert len(examples) == 303 and second.text not in [example.text for example in examples]
    assert {label for _, label, _ in found("c", first.text)} == {"ODD"}


def test_merge_refuses_to_drop_a_component(sknn, ner, tagger):
    sknn("merge", ner, tagger, "-o", "c", error="would be lost")
