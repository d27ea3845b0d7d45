"""Spans inside tokens, and offsets that have drifted."""

import json
import warnings

import pytest
import spacy

from spacy_sknn import read_corpus
from spacy_sknn.formats.reader import create_reader

NOTE = "Seen today\nby Mira Tolvan\nin Oslo\nwith Bo Lind\nfrom Lima again"
NAMES = ("Mira Tolvan", "Oslo", "Bo Lind", "Lima")


def entry(text, *names, shift=(0, 0)):
    spans = [[text.index(name) + shift[0], text.index(name) + len(name) + shift[1], "X"] for name in names]
    return {"text": text, "entities": spans}


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Sexo: H.\r\n\r\n Edad:  46años ", ["H", "46"]),
        ("Run 3x400m", ["3x", "400m"]),
        ("Die Berlinreise des Bundesbankchefs", ["Berlin", "bank"]),
        ("Merkels Reise nach Oslo und Lima", ["Merkel", "Oslo", "Lima"]),
        ("민수는 서울에 갔고 지아가 부산을 떠났다", ["민수", "서울", "지아", "부산"]),
        ("سافر إلى ليبيا ومصر ولبنان", ["مصر", "لبنان"]),
        ("我在北京见了王明。", ["北京", "王明"]),
        ("Dr. MartínezNºCol: 28", ["Martínez"]),
    ],
)
def test_a_token_is_cut_at_a_span(read, text, names):
    (doc,) = read("a.jsonl", lines(entry(text, *names)))
    assert doc.text == text
    assert [entity.text for entity in doc.ents] == names
    assert all(token.ent_iob for token in doc)


def test_a_files_own_tokens_are_not_cut(shown):
    good = entry("Mira ran", "Mira")
    text = lines(entry("Run 3x400m", "3x") | {"tokens": ["Run", "3x400m"]}, *[good] * 4)
    with pytest.warns(UserWarning, match="offset inside a token: 1"):
        assert shown("a.jsonl", text).startswith("Run 3x400m? / ")


def test_only_the_reference_of_an_example_is_cut(save):
    given = {"tokens": ["New York", "won"], "ner_tags": ["B-X", "O"]}
    path = save("a.jsonl", lines(entry("Run 3x400m", "3x"), given))
    cut, kept = create_reader(path)(spacy.blank("en"))
    assert [token.text for token in cut.reference][:2] == ["Run", "3x"]
    assert [token.text for token in cut.predicted] == [t.text for t in spacy.blank("en")("Run 3x400m")]
    assert [token.text for token in kept.predicted] == given["tokens"]


@pytest.mark.parametrize(
    ("drifted", "cause"),
    [
        (entry(NOTE, *NAMES) | {"text": NOTE.replace("\n", "\r\n")}, "Windows line end as one"),
        (entry(NOTE.replace("\n", "\r\n"), *NAMES) | {"text": NOTE}, "line end as two"),
        (entry(NOTE, *NAMES, shift=(1, 1)), "too high by 1"),
        (entry(NOTE, *NAMES, shift=(0, -1)), "last character"),
        (entry(NOTE, *NAMES, shift=(1, 0)), "start at 1"),
        (
            entry("Muuller saw Bo in Oslo today", "Bo", "Oslo") | {"text": "Müller saw Bo in Oslo today"},
            "bytes",
        ),
        (
            entry("好\n他到北京，\n见王明。", "北京", "王明") | {"text": "好\r\n他到北京，\r\n见王明。"},
            "Windows",
        ),
        (entry("Ada met Bo, in Oslo.", "Ada", "Bo", "Oslo", shift=(0, 1)), "too late"),
        (entry("Zoë ran", "Zoë") | {"text": "Zoe\u0308 ran"}, "accents as one"),
        (entry("어제 민수는 서울에 갔다", "민수", "서울", shift=(-1, -1)), "too low by 1"),
    ],
)
def test_drift_is_an_error_that_names_its_cause(read, drifted, cause):
    with pytest.raises(ValueError, match=f"a.jsonl, line 1: the span .*{cause}.*misaligned='skip'"):
        read("a.jsonl", lines(drifted))
    with pytest.warns(UserWarning, match="left out spans"):
        (doc,) = read("a.jsonl", lines(drifted), misaligned="skip")
    assert not any(token.ent_iob for token in doc)


def test_ends_that_are_one_short_in_many_short_texts(read):
    text = lines(*(entry(f"We saw {name} there", name, shift=(0, -1)) for name in NAMES))
    with pytest.raises(ValueError, match="one letter off a word's edge: 4 of 4"):
        read("a.jsonl", text)


def test_a_span_with_its_own_text_may_cut_anywhere(shown):
    span = {"start": 0, "end": 6, "label": "X", "text": "Merkel"}
    text = lines({"text": "Merkels Reise", "spans": [span]})
    assert shown("a.jsonl", text) == shown("a.jsonl", text, misaligned="skip") == "[Merkel]X s Reise"


def test_a_few_bad_files_give_one_warning(save, vocab, tmp_path):
    for i in range(30):
        text = NOTE.replace("\n", "\r\n") if i in (3, 9) else NOTE
        save(f"{i:02}.jsonl", lines(entry(NOTE, "Mira Tolvan", "Lima") | {"text": text}))
    with pytest.warns(UserWarning, match="2 files, .* drifted: 4.*03.jsonl, line 1.*Windows") as caught:
        docs = list(read_corpus(tmp_path, vocab))
    assert len(caught) == 1
    assert [i for i, doc in enumerate(docs) if not any(token.ent_iob for token in doc)] == [3, 9]


@pytest.mark.parametrize(
    ("text", "offsets"), [("\ufeffMira\r\nran", "1 5"), ("Hi\r\nMira\r\n", "3 7"), ("Hi\nMira\n", "4 8")]
)
def test_brat_keeps_the_exact_text(save, read, text, offsets):
    save("a.txt", text)
    (doc,) = read("a.ann", f"T1\tPER {offsets}\tMira\nN1\tReference T1 Wikidata:Q1\tMira\n")
    assert doc.text == text
    assert [(entity.text, entity.kb_id_) for entity in doc.ents] == [("Mira", "Wikidata:Q1")]


def test_brat_fragments_do_not_swallow_what_lies_between(save, shown):
    save("a.txt", "hand, foot pain")
    with pytest.warns(UserWarning, match="discontinuous"):
        assert shown("a.ann", "T1\tX 0 4;6 10\thand foot\n") == "[hand]X , [foot]X pain"


def test_meddocan_loses_no_span(data):
    folder = data / "meddocan" / "dev"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        docs = list(read_corpus(folder, spacy.blank("es").vocab))
    assert sum(len(doc.ents) for doc in docs) == 5801
    assert [doc.text for doc in docs] == [file.read_bytes().decode() for file in sorted(folder.glob("*.txt"))]
