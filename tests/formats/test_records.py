import io
import json
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import spacy

from spacy_sknn import read_corpus
from spacy_sknn.formats.records import Reading, find_sources, is_corpus, read_records

EXACT = '  Zoe\u0308 😀 said "no",\r\nthen\tleft.\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [record[:3] for record in read_records(name, **options)]


def test_a_text_file_is_one_record_or_one_for_each_line_or_paragraph():
    assert read("a.txt", "\ufeff" + EXACT) == [("a.txt", EXACT, {})]
    text = " One\r\ntwo \r\n\r\nThree"
    assert [r[:2] for r in read("a.txt", text, unit="line")] == [(1, " One"), (2, "two "), (4, "Three")]
    assert [r[:2] for r in read("a.txt", text, unit="paragraph")] == [(1, " One\r\ntwo "), (4, "Three")]
    assert [record[:2] for record in read_records(io.StringIO("a\nb\n"))] == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(("name", "mark"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_sheet_keeps_its_texts_ids_and_fields(name, mark):
    quoted = '"' + EXACT.replace('"', '""') + '"'
    rows = [
        ["\ufeffNotes of May"],
        ["ID", "ward", " Text"],
        ["007", "A", quoted],
        [],
        ["8", "B"],
        ["", "C", "x"],
    ]
    assert read(name, "\r\n".join(map(mark.join, rows))) == [
        ("007", EXACT, {"ward": "A"}),
        ("8", "", {"ward": "B"}),
        (f"{name}:3", "x", {"ward": "C"}),
    ]
    assert [record.line for record in read_records(name)] == [3, 7, 8]


def test_tabs_need_no_quoting_and_cells_may_be_long():
    texts = ['"No," he said', '"Open', 'It is 5" wide', "word " * 100_000]
    sheet = "text\tn\n" + "".join(f"{text}\t1\n" for text in texts)
    assert [record[:2] for record in read("a.tsv", sheet)] == list(enumerate(texts, 1))


def test_a_space_after_each_comma_is_not_text():
    assert read("a.csv", 'id, text\n1, "Yes, it is"\n') == [("1", "Yes, it is", {})]
    assert read("a.csv", "id,text\n1, Yes\n") == [("1", " Yes", {})]


def test_json_keeps_the_types_of_ids():
    entries = [{"id": 0}, {"id": "07", "text": EXACT, "m": {"a": 1}}, {"id": 1.5, "text": float("nan")}]
    expected = [(0, "", {}), ("07", EXACT, {"m": {"a": 1}}), (1.5, "", {})]
    assert read("a.jsonl", "\n".join(map(json.dumps, entries))) == expected
    assert read("a.json", json.dumps(entries, indent=1)) == expected
    assert read("a.json", '[{"id": 4, "data": {"text": "a", "n": 1}}]') == [(4, "a", {"n": 1})]


def test_workbooks_and_parquet():
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    for row in (["id", "text"], ["007", " a_x000D_\nb"], [8, None]):
        sheet.append(row)
    book.save("a.xlsx")
    with pytest.warns(UserWarning, match="sheets without the column of text: 1"):
        assert [record[:2] for record in read_records("a.xlsx")] == [("007", " a\r\nb"), (8, "")]
    pyarrow.parquet.write_table(pyarrow.table({"id": [5, 6], "text": [EXACT, None]}), "a.parquet")
    assert [record[:2] for record in read_records("a.parquet")] == [(5, EXACT), (6, "")]


def test_ids_name_the_file_when_there_are_several():
    Path("notes").mkdir()
    for name, content in {"a.txt": "One", "b.csv": "text\nTwo", "c.json": '{"k": 1}'}.items():
        Path("notes", name).write_text(content)
    with pytest.warns(UserWarning, match=r"hold no text \(.json\): 1"):
        assert [r[:2] for r in read_records("notes")] == [("notes/a.txt", "One"), ("notes/b.csv:1", "Two")]


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", "Title\nkey,note\n1,It rained\n", "'key', 'note'"),
        ("a.csv", "content,body\nA b,It rained\n", "'content', 'body'"),
        ("a.csv", "text,text\nA b,It rained\n", "'text', 'text'"),
        ("a.jsonl", '{"key": 1, "note": "It rained"}', "'key', 'note'"),
    ],
)
def test_a_missing_or_ambiguous_column_is_named_by_the_user(name, content, columns):
    with pytest.raises(ValueError, match=f"Its columns are {columns}.*text_column"):
        read(name, content)
    column = "note" if "note" in content else 1
    assert [record[1] for record in read(name, content, text_column=column)] == ["It rained"]


def test_bad_files_are_named():
    with pytest.raises(ValueError, match=r"UTF-16, as its byte order mark shows.*encoding='utf-16'"):
        read("a.txt", "Oslo".encode("utf-16"))
    assert read("a.txt", "Oslo".encode("utf-16"), encoding="utf-16") == [("a.txt", "Oslo", {})]
    with pytest.raises(ValueError, match="line 2: the row has 3 cells"):
        read("a.csv", "id,text\n1,Yes, it is\n")
    with pytest.raises(ValueError, match="line 2: the row is not valid CSV"):
        read("a.csv", 'id,text\n1,"Yes\n2,No\n')


@pytest.mark.parametrize(
    ("format", "content", "expected"),
    [
        ("csv", "id,text\n1,aspirin 5mg\n2,no change\n", False),
        ("csv", "id,text\n1,aspirin\n", False),
        ("csv", "id,text,tokens\n1,He takes aspirin.,3\n", False),
        ("csv", "text,label\nA good film,pos\n", False),
        ("csv", "id,note\n1,It rained today\n", False),
        ("csv", "id,ward\n1,East\n", False),
        ("csv", "doc_id,text\n1,他在北京\n2,下雨了\n", False),
        ("csv", "doc_id,text\n1,Ada\n1,sang\n", True),
        ("jsonl", '{"text": "Ada sang", "tokens": 2}\n', False),
        ("csv", "text,label\nAda,B-PER\nsang,O\n", True),
        ("csv", "sentence,word,tag\n1,Ada,B-PER\n1,sang,O\n", True),
        ("tsv", "Ada\tB-PER\nsang\tO\n", True),
        ("jsonl", '{"tokens": ["Ada", "sang"]}\n', True),
    ],
)
def test_a_corpus_is_told_from_records_and_a_stream_loses_nothing(format, content, expected):
    reading = Reading(format)
    [source] = find_sources(io.StringIO(content), reading)
    assert is_corpus(source, reading) == expected
    if expected:
        [doc] = read_corpus(source.replay(), spacy.blank("en").vocab, format=format)
        assert [token.text for token in doc] == ["Ada", "sang"]
