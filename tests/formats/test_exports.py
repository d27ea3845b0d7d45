"""The annotation tools' exports."""

import csv
import gzip
import io
import json

import pytest

from spacy_sknn import read_corpus
from spacy_sknn.formats import write_corpus
from spacy_sknn.formats.source import MAX_LINE_CHARS

TEXT = "Mira saw Oslo"
BOTH = "[Mira]PER saw [Oslo]LOC"
MIRA = {"start": 0, "end": 4, "label": "PER"}
OSLO = {"start": 9, "end": 13, "label": "LOC"}
PAIR = [TEXT, {"entities": [[0, 4, "PER"], [9, 13, "LOC"]]}]


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def task(*spans, **fields):
    return {"text": TEXT, "spans": list(spans), "answer": "accept", "_input_hash": 1, **fields}


def test_a_binary_task_says_nothing_of_other_words(shown):
    assert shown("a.jsonl", lines(task(OSLO, _view_id="ner"))) == "Mira? saw? [Oslo]LOC"
    assert shown("a.jsonl", lines(task(OSLO | {"score": 0.5}))) == "Mira? saw? [Oslo]LOC"
    assert shown("a.jsonl", lines(task(OSLO, _view_id="ner_manual"))) == "Mira saw [Oslo]LOC"


def test_a_rejected_span_is_no_entity(shown):
    with pytest.warns(UserWarning, match="spans answered reject or ignore: 1"):
        assert shown("a.jsonl", lines(task(MIRA | {"answer": "reject"}, OSLO))) == "Mira saw [Oslo]LOC"


def test_the_tasks_of_one_text_become_one_doc(shown, vocab, ents):
    other = task(text="Hi", _input_hash=2)
    text = lines(task(MIRA, _view_id="ner"), other, task(OSLO, _view_id="ner"))
    assert shown("a.jsonl", text) == "[Mira]PER saw? [Oslo]LOC / Hi"
    assert shown("a.jsonl", text + lines(task(MIRA))) == f"{BOTH} / Hi"
    assert ents(read_corpus(io.StringIO(text), vocab)) == [[("Mira", "PER"), ("Oslo", "LOC")], []]
    assert shown("a.jsonl", text, label_type="none").count(" / ") == 2


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"text": "😀 in Lima", "label": [[6, 10, "L"]]}, "😀 in [Lima]L"),
        ({"id": 1, "text": "😀 in Lima", "label": [[5, 9, "L"]], "Comments": []}, "😀 in [Lima]L"),
        ({"id": 1, "text": "😀去北京玩", "label": [[3, 5, "L"]], "Comments": []}, "😀 去 [北 京]L 玩"),
        ({"text": "😀去北京玩", "entities": [[2, 4, "L"]]}, "😀 去 [北 京]L 玩"),
        (
            {"text": "😀去北京玩", "spans": [{"start": 3, "end": 5, "label": "L", "text": "北京"}]},
            "😀 去 [北 京]L 玩",
        ),
    ],
)
def test_offsets_in_utf16_units(shown, entry, expected):
    tokens = entry["text"].split() if " " in entry["text"] else list(entry["text"])
    assert shown("a.jsonl", lines(entry | {"tokens": tokens})) == expected


def test_the_longest_of_overlapping_spans_is_the_entity(read, ents):
    entry = {"text": "Oslo Bank shut", "label": [[0, 4, "LOC"], [0, 9, "ORG"], [5, 9, "X"]]}
    with pytest.warns(UserWarning, match="entities that overlap a longer one: 2"):
        (doc,) = read("a.jsonl", lines(entry))
    assert ents([doc]) == [[("Oslo Bank", "ORG")]]
    assert [span.text for span in doc.spans["sc"]] == ["Oslo", "Oslo Bank", "Bank"]


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (OSLO | {"end": 20}, "[Mira]PER saw Oslo?"),
        (OSLO | {"start": 30, "end": 34}, "[Mira]PER saw Oslo"),
        (OSLO | {"start": 5, "end": 8, "text": "Oslo"}, "[Mira]PER saw? Oslo?"),
    ],
)
def test_misaligned_spans_can_be_skipped(shown, span, expected):
    text = lines({"text": TEXT, "spans": [MIRA, span]})
    with pytest.raises(ValueError, match="misaligned='skip'"):
        shown("a.jsonl", text)
    with pytest.warns(UserWarning, match="left out spans that"):
        assert shown("a.jsonl", text, misaligned="skip") == expected


def test_our_jsonl_with_one_copy_of_the_entities_edited(read, shown):
    written = io.StringIO()
    write_corpus(read("a.jsonl", lines(task(MIRA))), written, format="jsonl")
    text = lines(json.loads(written.getvalue()) | {"spans": [OSLO]})
    with pytest.raises(ValueError, match="label_column='spans' or label_column='ner_tags'"):
        read("a.jsonl", text)
    assert shown("a.jsonl", text, label_column="spans") == "Mira saw [Oslo]LOC"
    assert shown("a.jsonl", text, label_column="ner_tags") == "[Mira]PER saw Oslo"


def test_our_jsonl_of_a_span_group_agrees_with_itself(read, shown):
    (doc,) = read("a.jsonl", lines({"text": TEXT, "spans": [MIRA], "span_groups": {"g": [OSLO]}}))
    written = io.StringIO()
    write_corpus([doc], written, format="jsonl", spans_key="g")
    assert shown("a.jsonl", written.getvalue()) == "Mira saw [Oslo]LOC"


def test_an_empty_token_goes_with_its_label(shown):
    with pytest.warns(UserWarning, match="blank words: 1"):
        assert shown("a.jsonl", lines({"tokens": ["", "Al"], "ner_tags": ["O", "B-P"]})) == "[Al]P"


def region(span):
    start, end, label = span.values()
    return {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}


def annotation(*spans, **fields):
    results = [{"from_name": "ner", "type": "labels", "value": region(span)} for span in spans]
    return {"result": [*results, {"type": "choices", "value": {"choices": ["good"]}}], **fields}


def test_label_studio(shown):
    data = {"source": "a newspaper of some renown", "body": TEXT}
    tasks = [
        {"data": data, "annotations": [annotation(MIRA, OSLO, ground_truth=True), annotation(OSLO)]},
        {"data": data, "annotations": [annotation(was_cancelled=True)]},
        {"data": data, "annotations": [], "predictions": [annotation(MIRA)]},
        {"data": data, "annotations": [annotation()]},
    ]
    with pytest.warns(UserWarning, match="ground truth or latest: 1, tasks that are skipped .*: 2"):
        assert shown("a.json", json.dumps(tasks)) == f"{BOTH} / Mira saw Oslo"


@pytest.mark.filterwarnings("ignore:.*besides its last. 1")
def test_label_studio_json_min_and_csv(shown):
    rows = [
        {"id": 1, "text": TEXT, "label": [region(MIRA)], "annotator": 1, "annotation_id": 1},
        {"id": 1, "text": TEXT, "label": [region(MIRA), region(OSLO)], "annotator": 2, "annotation_id": 2},
        {"id": 2, "text": "Hi, all", "annotator": 1, "annotation_id": 3},
    ]
    assert shown("a.json", json.dumps(rows, indent=2)) == f"{BOTH} / Hi , all"
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, list(rows[0]))
    writer.writeheader()
    writer.writerows(row | {"label": json.dumps(row["label"]) if "label" in row else ""} for row in rows)
    assert shown("a.csv", sheet.getvalue()) == f"{BOTH} / Hi , all"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps([PAIR, PAIR], indent=1)),
        ("a.txt", json.dumps([PAIR, PAIR], indent=1)),
        ("a.json", json.dumps([PAIR]) * 2),
        ("a.json", json.dumps({"classes": ["PER", "LOC"], "annotations": [PAIR, PAIR]})),
        ("a.jsonl", lines(PAIR, PAIR)),
        ("a.py", f"# Ours.\nTRAIN_DATA = [\n    {tuple(PAIR)},\n    {tuple(PAIR)},\n]\n"),
    ],
)
def test_pairs_of_text_and_entities(shown, vocab, name, text):
    assert shown(name, text) == f"{BOTH} / {BOTH}"
    assert shown(f"{name}.gz", gzip.compress(text.encode())) == f"{BOTH} / {BOTH}"
    assert len(list(read_corpus(io.StringIO(text), vocab))) == 2


def test_python_is_not_run(read):
    with pytest.raises(ValueError, match="line 2: this is not a plain Python list"):
        read("a.py", f"DATA = [{tuple(PAIR)}]\nprint(DATA)\n")


def test_an_array_on_one_line_may_pass_the_limit_of_a_line(vocab):
    entry = {"tokens": ["Al"], "tags": ["N"], "note": "x" * (MAX_LINE_CHARS // 3)}
    assert [doc[0].tag_ for doc in read_corpus(io.StringIO(json.dumps([entry] * 7)), vocab)] == ["N"] * 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[\n{json.dumps(PAIR)},\n", "line 3: the JSON array has no end"),
        ('[\n{"text": "a"},\n{"text": "b",\n"label" []}\n]', "line 3: .* not valid JSON .* on line 4"),
        ('{"text": "a"\n{"text": "b"}\n', "line 1: .* not valid JSON"),
    ],
)
def test_broken_json(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.json", text)


ANN = "T1\tPER 0 4;5 7\tMira Bo\nT2\tLOC 12 16\tOslo\nR1\tSaw Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T1\tsure\n"


@pytest.mark.parametrize("text", ["Mira\nBo saw Oslo", "Mira\r\nBo saw Oslo", "\ufeffMira\nBo saw Oslo"])
def test_brat(save, shown, text):
    save("a.txt", text)
    assert shown("a.ann", ANN) == shown("a.txt", text) == "[Mira Bo]PER saw [Oslo]LOC"


def test_brat_counts_a_carriage_return_that_it_saw(save, shown):
    save("a.txt", "Hi\r\nOslo")
    assert shown("a.ann", "T1\tLOC 4 8\tOslo\r\n") == "Hi [Oslo]LOC"


def test_brat_needs_the_right_text(save, read):
    with pytest.raises(ValueError, match=r"needs brat's other file, a.txt"):
        read("a.ann", ANN)
    save("a.txt", "Mira\nBo saw Lima")
    with pytest.raises(ValueError, match="says that it is 'Oslo', but its offsets cover 'Lima'"):
        read("a.ann", ANN)
