import gzip
import io
import zipfile

import pytest
from openpyxl import Workbook

from spacy_sknn.formats import source

ROWS = [["Sentence", "Word", "Tag"], [1, "Al", "B-P"], [None, 7, "O"], [2, True, "O"], [2, 1.5, None]]
EXPECTED = "[Al]P 7 / TRUE 1.5?"


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def test_a_sheet_is_read_as_csv_is(shown):
    data = workbook(words=[["Our corpus"], [], *ROWS])
    assert shown("a.xlsx", data) == shown("a.xlsx.gz", gzip.compress(data)) == EXPECTED
    assert shown("a.xlsx", workbook(words=[["Al", "B-P"], [], ["ran", "O"]])) == "[Al]P / ran"


def test_each_sheet_with_a_header_is_read(shown):
    data = workbook(notes=[["Read me first"]], one=ROWS, empty=[], two=ROWS)
    with pytest.warns(UserWarning, match="sheets that are hidden or have no header: 1"):
        assert shown("a.xlsx", data) == f"{EXPECTED} / {EXPECTED}"


def test_an_error_names_the_sheet_and_the_row(read):
    with pytest.raises(ValueError, match=r"a.xlsx, sheet 'two', row 6: 'BP' stands among"):
        read("a.xlsx", workbook(one=ROWS, two=[*ROWS, [2, "Bo", "BP"]]))


def test_a_damaged_workbook(read):
    other = io.BytesIO()
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("a.txt", "text")
    for data in workbook(one=ROWS)[:-50], other.getvalue():
        with pytest.raises(ValueError, match=r"is not a whole .xlsx workbook"):
            read("a.xlsx", data)


def test_the_limit_is_on_the_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 40_000)
    files = {"a.xlsx": workbook(one=ROWS * 200), "a.spacy.gz": gzip.compress(bytes(50_000))}
    for name, data in files.items():
        assert len(data) < 40_000
        with pytest.raises(ValueError, match="unpacks to more than the limit of 40,000 bytes"):
            read(name, data)
