"""Exports that are easy to misread: several members, corrections, suggestions, and other shapes of spans."""

import json
import re
from pathlib import Path

import pytest
import spacy

from spacy_sknn import read_corpus
from spacy_sknn.doc.metadata import origin_of

SAMPLES = Path(__file__).parent / "samples"
CASES = [line.split("\t") for line in (SAMPLES / "expected.tsv").read_text("utf-8").splitlines()[1:]]
TEXT = "Mira saw Oslo"
MIRA = {"start": 0, "end": 4, "label": "PER"}
OSLO = {"start": 9, "end": 13, "label": "LOC"}


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def marked(doc):
    text = doc.text
    for entity in reversed(doc.ents):
        text = f"{text[: entity.start_char]}[{entity.text}]{entity.label_}{text[entity.end_char :]}"
    return text.strip()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "expected", "message"), CASES, ids=[case[0] for case in CASES])
def test_samples(name, expected, message):
    vocab = spacy.blank("zh" if "emoji" in name else "en").vocab
    if expected:
        assert " / ".join(map(marked, read_corpus(SAMPLES / name, vocab))) == expected
    else:
        with pytest.raises(ValueError, match=message):
            list(read_corpus(SAMPLES / name, vocab))


def test_a_classification_task_teaches_nothing_of_entities(shown):
    with pytest.warns(UserWarning, match="highlights in classification tasks"):
        assert shown("a.jsonl", (SAMPLES / "prodigy-textcat.jsonl").read_text()) == "Bob/ moved/"


@pytest.mark.parametrize("top", ["Word,Actual", "WORD,ACTUAL", "Our list,\n,\nWord,Actual"])
def test_a_header_that_names_only_the_words(shown, top):
    assert shown("a.csv", f"{top}\nMira,Name\nran,Verb\n") == "Mira/Name ran/Verb"


def test_doccano_members(save, vocab, tmp_path, recwarn):
    per = [0, 4, "PER"]
    answers = {"ann": ([per], [per], []), "bo": ([per], [[0, 4, "ORG"]], []), "cy": ([], [], [])}
    for member, labels in answers.items():
        entries = [{"id": i, "text": TEXT, "label": spans, "Comments": []} for i, spans in enumerate(labels)]
        save(f"{member}.jsonl", lines(*entries))
    docs = list(read_corpus(tmp_path, vocab))
    assert [(origin_of(doc).record, origin_of(doc).annotator, marked(doc)) for doc in docs] == [
        (0, "ann", "[Mira]PER saw Oslo"),
        (1, "ann", "[Mira]PER saw Oslo"),
        (2, "ann", TEXT),
        (1, "bo", "[Mira]ORG saw Oslo"),
    ]
    assert not recwarn.list


def answer(task_hash, *spans, **fields):
    task = {"text": TEXT, "_input_hash": 1, "_task_hash": task_hash, "_view_id": "ner_manual"}
    return task | {"spans": list(spans), "answer": "accept"} | fields


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([answer(1, MIRA), answer(1, OSLO)], "Mira saw [Oslo]LOC"),
        ([answer(1, MIRA, _timestamp=9), answer(1, OSLO, _timestamp=3)], "[Mira]PER saw Oslo"),
        ([answer(1, MIRA), answer(1, MIRA, answer="reject")], ""),
        ([answer(1, MIRA, answer="reject"), answer(1, OSLO)], "Mira saw [Oslo]LOC"),
        ([answer(1, MIRA), answer(1, answer="ignore")], "[Mira]PER saw Oslo"),
        ([answer(1, MIRA, OSLO), answer(2, OSLO | {"label": "ORG"})], "[Mira]PER saw [Oslo]ORG"),
        ([answer(1, MIRA), answer(2, OSLO, _view_id="review")], "Mira saw [Oslo]LOC"),
    ],
)
def test_prodigys_later_answers(shown, answers, expected):
    assert shown("a.jsonl", lines(*answers)) == expected


def region(span, **fields):
    return {"start": span["start"], "end": span["end"], "labels": [span["label"]]} | fields


def task(data, *values):
    results = [{"from_name": "ner", "to_name": "text", "value": value} for value in values]
    return json.dumps([{"id": 7, "data": data, "annotations": [{"completed_by": 3, "result": results}]}])


def test_label_studios_suggestions_are_not_gold(shown):
    row = {"id": 1, "text": TEXT, "spans": [MIRA], "annotator": 1, "annotation_id": 1}
    assert shown("a.json", json.dumps([row])) == TEXT
    assert shown("a.json", json.dumps([row | {"label": [region(OSLO)]}])) == "Mira saw [Oslo]LOC"


def test_a_url_is_not_the_text(shown):
    data = {"url": "https://example.org/news/Mira-saw-Oslo", "body": TEXT}
    assert shown("a.json", task(data, region(MIRA))) == "[Mira]PER saw Oslo"
    assert shown("a.json", task(data)) == TEXT


def test_a_region_without_a_label_is_unknown(shown):
    text = task(
        {"text": TEXT}, region(MIRA), region(OSLO, labels=[]), {"start": 0, "end": 4, "choices": ["a"]}
    )
    with pytest.warns(UserWarning, match="regions without a label: 1"):
        assert shown("a.json", text) == "[Mira]PER saw Oslo?"


def test_paragraphs_are_named(read):
    value = {"start": "0", "end": "0", "startOffset": 0, "endOffset": 4, "paragraphlabels": ["PER"]}
    with pytest.raises(ValueError, match="marked in Paragraphs"):
        read("a.json", task({"dialogue": [{"author": "A", "text": TEXT}]}, value))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.jsonl", lines({"id": "n1", "text": TEXT}), ("n1", 0, None)),
        ("a.jsonl", lines({"id": 4, "offset": 30, "text": TEXT, "annotator": "Bo"}), (4, 30, "Bo")),
        ("a.jsonl", lines(answer(1, meta={"id": "n2"}, _annotator_id="ner-bo")), ("n2", 0, "ner-bo")),
        ("a.json", task({"text": TEXT}), (7, 0, 3)),
        ("a.txt", f"12|t|{TEXT}\n12|a|\n", ("12", 0, None)),
        ("a.jsonl", lines({"text": TEXT}), (None, None, None)),
    ],
)
def test_a_doc_knows_its_record(read, name, text, expected):
    (doc,) = read(name, text)
    assert origin_of(doc)[2:] == expected


def test_a_brat_record_is_its_text_file(save, read):
    path = save("a.txt", TEXT)
    (doc,) = read("a.ann", "")
    assert origin_of(doc).record == str(path)


def test_only_answered_stretches_are_labelled(shown):
    entry = {
        "id": 1,
        "text": f"{TEXT}. Bo ran. Al sat.",
        "spans": [MIRA],
        "answered": [[0, 14], [23.0, "30"]],
    }
    assert shown("a.jsonl", lines(entry)) == "[Mira]PER saw Oslo . Bo? ran? .? Al sat ."
    with pytest.warns(UserWarning, match="outside the answered stretches: 1"):
        assert shown("a.jsonl", lines(entry | {"answered": [[15, 22]]})).startswith(
            "Mira? saw? Oslo? .? Bo ran"
        )
    with pytest.raises(ValueError, match=r"'answered' holds \[0, 99\]"):
        shown("a.jsonl", lines(entry | {"answered": [[0, 99]]}))


@pytest.mark.filterwarnings("ignore:.*overlap")
def test_nested_spans_in_a_partly_labelled_text(read):
    spans = [MIRA, {"start": 0, "end": 8, "label": "X"}]
    (doc,) = read("a.jsonl", lines({"text": TEXT, "spans": spans, "answered": [[0, 8]]}))
    assert [(s.text, s.label_) for s in doc.spans["sc"]] == [("Mira", "PER"), ("Mira saw", "X"), ("Oslo", "")]


@pytest.mark.parametrize(
    "spans",
    [
        {"entities": [{"type": "PER", "start": 1, "end": 3}]},
        {"entity_mentions": [{"entity_type": "PER", "start": 1, "end": 2, "text": "Mira Bo"}]},
        {"entities": [{"type": "PER", "start": 3, "end": 10, "text": "Mira Bo"}]},
        {"text": "Hi Mira Bo ran", "spans": [{"label": "PER", "start": 1, "end": 3, "text": "Mira Bo"}]},
        {"ner": [[1, 2, "PER"]]},
    ],
)
def test_spans_that_count_tokens(shown, spans):
    assert shown("a.jsonl", lines({"tokens": ["Hi", "Mira", "Bo", "ran"]} | spans)) == "Hi [Mira Bo]PER ran"


@pytest.mark.parametrize(
    ("fields", "kb_id"),
    [
        ({"kb_id": "x7"}, "x7"),
        ({"id": "Q585"}, "Q585"),
        ({"id": 12}, ""),
        ({"id": "T1"}, ""),
        ({"kb_id": "NIL"}, ""),
    ],
)
def test_ids_of_spans(read, fields, kb_id):
    (doc,) = read("a.jsonl", lines({"text": TEXT, "spans": [OSLO | fields]}))
    assert doc.ents[0].kb_id_ == kb_id


def test_pubtator(read):
    mentions = "1\t0\t4\tGout\tD\t-1\n1\t6\t17\tArm and leg\tD\tD1|D2\tArm|leg\n1\t18\t22\thurt\tD\n"
    (doc,) = read("a.pubtator", f"1|t|Gout.\n1|a|Arm and leg hurt.\n{mentions}1\tCID\tD1\tD2\n")
    assert doc.text == "Gout. Arm and leg hurt."
    assert [(e.text, e.kb_id_) for e in doc.ents] == [("Gout", ""), ("Arm and leg", "D1|D2"), ("hurt", "")]
    with pytest.raises(ValueError, match="line 2: the mention is of article '2'"):
        read("a.pubtator", "1|t|Gout.\n2\t0\t4\tGout\tD\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", lines({"text": TEXT, "label": [[0, 4, 1]]})),
        ("a.jsonl", lines({"tokens": TEXT.split(), "label_ids": [1, 0, 0]})),
        ("a.jsonl", lines({"tokens": TEXT.split(), "ner": [1, 0, 0]})),
        ("a.jsonl", lines({"tokens": TEXT.split(), "ner_tags": ["1", "0", "0"]})),
        ("a.conll", "Mira 1\nsaw 0\nOslo 0\n"),
        ("a.csv", "word,label\nMira,1\nsaw,0\nOslo,0\n"),
    ],
)
def test_labels_that_are_numbers(shown, name, text):
    is_table = not name.endswith(".jsonl")  # Its numbers can be read as tags.
    with pytest.warns(match="label_names") if is_table else pytest.raises(ValueError, match="label_names"):
        shown(name, text)
    names = ["O", "PER" if '"text"' in text else "B-PER"]
    assert shown(name, text, label_names=names) == "[Mira]PER saw Oslo"


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("a.json", '{"rasa_nlu_data": {"common_examples": []}}', "Rasa"),
        ("a.yml", 'version: "3.1"\nnlu:\n- intent: go\n  examples: |\n    - to [Oslo](city)\n', "Rasa"),
        ("a.md", "## intent:go\n- to [Oslo](city)\n", "Rasa"),
        ("a.json", '{"Go": [{"data": [{"text": "to "}, {"text": "Oslo", "entity": "city"}]}]}', "Snips"),
        ("a.json", '{"intents": {}, "entities": {}, "language": "en"}', "Snips"),
        ("a.json", '{"source": "x", "documents": [{"id": "1", "passages": []}]}', "BioC"),
        ("a.xml", '<?xml version="1.0"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n<collection>', "BioC"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, name, text, tool):
    with pytest.raises(ValueError, match=f"this is .*{re.escape(tool)}.*not read"):
        read(name, text)


@pytest.mark.filterwarnings("ignore:.*overlap")
def test_genia_keeps_every_nested_span(data, vocab):
    path = data / "genia" / "dev.jsonl"
    entries = map(json.loads, path.read_text("utf-8").splitlines())
    for entry, doc in zip(entries, read_corpus(path, vocab), strict=True):
        wanted = {(span["start"], span["end"], span["entity_type"]) for span in entry["entity_mentions"]}
        assert {(span.start, span.end, span.label_) for span in doc.spans.get("sc", doc.ents)} == wanted


def test_cdr_keeps_every_mention(data, vocab):
    entities = [entity for doc in read_corpus(data / "cdr" / "test.pubtator", vocab) for entity in doc.ents]
    assert len(entities) == 9809
    assert sum(bool(entity.kb_id_) for entity in entities) > 9500
