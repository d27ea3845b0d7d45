import pytest
from openpyxl import Workbook

from spacy_sknn import read_terms

WANTED = [("folic acid", "DRUG"), ("1,2-diol", "DRUG"), ("gout", "DISEASE")]


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    return [(term["pattern"], term["label"]) for term in read_terms(tmp_path / name, **options)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "".join(f'{{"label": "{b}", "pattern": "{a}", "id": "x"}}\n\n' for a, b in WANTED)),
        ("a.json", "[\n" + ",\n".join(f'{{"label": "{b}", "pattern": "{a}"}}' for a, b in WANTED) + "]"),
        ("a.csv", 'folic acid,DRUG\n"1,2-diol",DRUG\ngout,DISEASE\n'),
        (
            "a.csv",
            '\ufeffLabel,Term,Note\r\nDRUG,folic acid,x\r\nDRUG,"1,2-diol",\r\n,,\r\nDISEASE, gout ,\r\n',
        ),
        ("a.csv", "drug;type\nfolic acid;DRUG\n1,2-diol;DRUG\ngout;DISEASE"),
        ("a.csv", "sep=;\nOur list\nterm;label\nfolic acid;DRUG\n1,2-diol;DRUG\ngout;DISEASE"),
        ("a.txt", "DRUG\tfolic acid\nDRUG\t1,2-diol\nDISEASE\tgout\n"),
    ],
)
def test_files_with_labels(tmp_path, name, text):
    assert read(tmp_path, name, text) == WANTED


@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", "folic acid \n\n1,2-diol\n"), ("a.csv", 'term\nfolic acid\n"1,2-diol"\n')]
)
def test_a_plain_list(tmp_path, name, text):
    assert read(tmp_path, name, text, label="DRUG") == WANTED[:2]


def test_a_workbook(tmp_path):
    book = Workbook()
    for row in [("term", "label"), *WANTED]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert [(term["pattern"], term["label"]) for term in read_terms(tmp_path / "a.xlsx")] == WANTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "aspirin\nheparin\n1,2-diol\n", "line 1: the term 'aspirin' has no label"),
        ("a.csv", "gout,DISEASE\n1,2-diol,DRUG\n", "line 2: the row has more cells"),
        ("a.csv", "term,label\n,DRUG\n", "line 2: the row has a label, and no term"),
        (
            "a.jsonl",
            '{"label": "X", "pattern": "a"}\n{"label": "X", "pattern": [{"LOWER": "a"}]}',
            "line 2.*token pattern",
        ),
        ("a.jsonl", '{"label": "X"', "line 1: this is not valid JSON"),
        ("a.txt", "\n", "no terms"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, text)
