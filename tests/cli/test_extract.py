import csv
import io
import json
from pathlib import Path

import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import DocBin

from spacy_sknn import extract, read_corpus

TEXT = "  😀 Zoe\u0308 left.\r\nBrightwater Bank will close twelve branches across Wales."
RECORDS = [
    {"id": "007", "text": TEXT, "label": "=1+1", "tokens": 6},
    {"id": 8, "text": None},
    {"id": 9, "text": "They moved to Turin.", "label": "a\rb"},
]


@pytest.fixture(autouse=True)
def notes(sknn):
    Path("notes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_every_format_has_the_rows_of_the_function(sknn, ner):
    expected = list(extract(spacy.load(ner), RECORDS, keep=["label"]))
    assert {"Brightwater Bank", "Wales", "Turin"} <= {row["text"] for row in expected}
    arguments = ("extract", ner, "notes.jsonl", "--keep", "label")
    assert lines(sknn(*arguments, "--to", "jsonl").out) == expected
    sknn(*arguments, "-o", "out.parquet", "--batch-size", "1")
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == [
        row | {"id": str(row["id"])} for row in expected
    ]
    for name, delimiter in ("out.csv", ","), ("out.tsv", "\t"):
        sknn(*arguments, "-o", name)
        rows = csv.DictReader(io.StringIO(Path(name).read_bytes().decode(), newline=""), delimiter=delimiter)
        assert list(rows) == [
            {key: str("" if value is None else value).replace("=1", "'=1") for key, value in row.items()}
            for row in expected
        ]


def test_a_text_file_is_one_document(sknn, ner):
    Path("notes").mkdir()
    Path("notes/a.txt").write_bytes(TEXT.encode("utf-8-sig"))
    Path("notes/empty.txt").touch()
    result = sknn("extract", ner, "notes", "--to", "jsonl")
    *_, last = lines(result.out)
    assert (last["id"], last["start"], last["text"], result.err) == (
        "notes/a.txt",
        len(TEXT) - 6,
        "Wales",
        "",
    )
    *_, last = lines(sknn("extract", ner, "notes/a.txt", "--unit", "line", "--to", "jsonl").out)
    assert (last["id"], last["start"]) == (2, 51)


def test_no_entities_still_give_the_columns(sknn, ner):
    assert sknn("extract", ner, stdin=b"it is\n").out == "id,start,end,label,text,confidence,entity_id\n"
    sknn("extract", ner, "-o", "out.parquet", stdin=b"it is\n")
    assert pyarrow.parquet.read_table("out.parquet").shape == (0, 7)


def test_several_processes_give_the_same_output(sknn, ner):
    for command in "extract", "tag":
        arguments = (command, ner, *["notes.jsonl"] * 9, "--to", "jsonl")
        assert sknn(*arguments, "-j", "2", "--batch-size", "1") == sknn(*arguments)


def test_a_failed_run_destroys_nothing(sknn, ner, tagger, contents, tmp_path):
    Path("broken.jsonl").write_text('{"text": "Turin"}\n{"text"\n{}\n')
    Path("out.csv").write_text("mine")
    before = contents(tmp_path)
    replace = ("-o", "out.csv", "--force", "--batch-size", "1")
    sknn("extract", ner, "broken.jsonl", *replace, error="line 2")
    sknn("extract", ner, "notes.jsonl", "--keep", "ward", *replace, error="--keep names 'ward'")
    sknn("extract", ner, "notes.jsonl", "--text-column", "body", *replace, error="columns are 'id', 'text'")
    sknn("extract", ner, "notes.jsonl", "--min-confidence", "80", *replace, error="from 0 to 1")
    sknn("extract", tagger, "notes.jsonl", *replace, error="finds no entities")
    sknn("extract", ner, "out.csv", *replace, error="one of the inputs")
    assert contents(tmp_path) == before


def test_tag_keeps_every_record(sknn, ner):
    sknn("tag", ner, "notes.jsonl", "-o", "out.jsonl")
    first, empty, _ = tagged = lines(Path("out.jsonl").read_text("utf-8"))
    assert [entry["id"] for entry in tagged] == ["007", 8, 9]
    assert (first["text"], first["label"], first["record_tokens"]) == (TEXT, "=1+1", 6)
    assert (empty["text"], empty["spans"]) == ("", [])
    rows = extract(spacy.load(ner), RECORDS[:1])
    assert first["spans"] == [{key: row[key] for key in first["spans"][0]} for row in rows]
    assert "confidence" in first["spans"][0]
    assert [entry["id"] for entry in lines(sknn("tag", ner, "out.jsonl", "--to", "jsonl").out)] == ["007", 9]


def test_tag_reads_a_sheet_of_texts_or_of_tokens(sknn, ner):
    for sheet, tokens in [
        ("id,text\n1,aspirin 5mg\n2,no change\n", [["aspirin", "5", "mg"], ["no", "change"]]),
        ("sentence,word,tag\n1,5mg,O\n1,daily,O\n", [["5mg", "daily"]]),
    ]:
        Path("in.csv").write_text(sheet)
        output = sknn("tag", ner, "in.csv", "--to", "jsonl").out
        assert [entry["tokens"] for entry in lines(output)] == tokens
        assert sknn("tag", ner, "--format", "csv", "--to", "jsonl", stdin=sheet.encode()).out == output


def test_only_raw_text_has_its_tokens_split(sknn):
    Path("terms.txt").write_text("aspirin\n")
    sknn("train", "--terms", "terms.txt", "--term-label", "DRUG", "-t", "ner", "-o", "model")
    Path("raw.txt").write_text("Take aspirin(75mg)\n")
    Path("own.conll").write_text("Take\naspirin(75mg\n")
    tagged = lines(sknn("tag", "model", "raw.txt", "own.conll", "raw.txt", "--to", "jsonl").out)
    assert [entry["tokens"][1] for entry in tagged] == ["aspirin", "aspirin(75mg", "aspirin"]


def test_a_spacy_file_is_written_in_parts(sknn, ner, monkeypatch):
    monkeypatch.setattr("spacy_sknn.formats.write.docbin._BIN_TOKENS", 3)
    sknn("tag", ner, "notes.jsonl", "-o", "out.spacy")
    docs = list(DocBin().from_disk("out.spacy").get_docs(spacy.blank("en").vocab))
    assert [doc.text for doc in docs] == [TEXT, "", RECORDS[2]["text"]]
    assert [(entity.text, entity._.sknn_confidence > 0) for entity in docs[2].ents] == [("Turin", True)]


def test_suggestions_for_other_tools(sknn, ner):
    def suggest(tool):
        result = sknn("tag", ner, "notes.jsonl", "--to", tool)
        assert "records without text: 1" in result.err
        return result.out

    start = TEXT.index("Wales")
    task, _ = json.loads(suggest("label-studio"))
    assert task["data"] == RECORDS[0]
    [prediction] = task["predictions"]
    region = prediction["result"][-1]
    assert (region["from_name"], region["to_name"], region["type"]) == ("label", "text", "labels")
    assert region["value"] == {"start": start, "end": start + 5, "text": "Wales", "labels": ["LOC"]}
    assert prediction["score"] == min(region["score"] for region in prediction["result"])

    task, _ = lines(suggest("prodigy"))
    span = task["spans"][-1]
    assert span["token_start"] == span["token_end"]
    token = {"text": "Wales", "start": start, "end": start + 5, "id": span["token_end"], "ws": False}
    assert (task["tokens"][span["token_end"]], task["meta"]["id"]) == (token, "007")

    task, _ = lines(suggest("doccano"))
    assert task["label"][-1] == [start + 1, start + 6, "LOC"]  # The emoji is two UTF-16 units.
    exported = io.StringIO(json.dumps(task | {"id": 1, "Comments": []}))
    [doc] = read_corpus(exported, spacy.blank("en").vocab)
    assert doc.ents[-1].text == "Wales"


def test_select_keeps_records_and_their_spacing(sknn, ner):
    text = "It rained. They moved to  Turin."
    Path("in.jsonl").write_text(json.dumps({"id": "07", "text": text, "ward": "East"}))
    for options in [], ["--model", ner]:
        chosen = lines(sknn("select", "in.jsonl", "--to", "jsonl", *options).out)
        assert sorted((entry["id"], entry["ward"], entry["offset"], entry["text"]) for entry in chosen) == [
            ("07", "East", 0, text[:10]),
            ("07", "East", 11, text[11:]),
        ]
    tasks = lines(sknn("select", "in.jsonl", "--model", ner, "--to", "doccano").out)
    [task] = [task for task in tasks if task["label"]]
    assert (task["label"], task["meta"]) == ([[15, 20, "LOC"]], {"id": "07", "offset": 11, "ward": "East"})


def test_a_terms_id_reaches_both_commands(sknn):
    Path("terms.jsonl").write_text('{"label": "DRUG", "pattern": "Tylenol", "id": "D000082"}')
    for target, key in ("ner", "spans"), ("spans", "span_groups"):
        sknn("train", "--terms", "terms.jsonl", "-t", target, "-o", target)
        assert sknn("extract", target, stdin=b"Take Tylenol").out.endswith(",D000082\n")
        [entry] = lines(sknn("tag", target, "--to", "jsonl", stdin=b"Take Tylenol").out)
        assert '"entity_id": "D000082"' in json.dumps(entry[key])
