import json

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
        ("a.csv", "term,label\n,DRUG\n", "no terms .* empty terms: 1"),
        ("a.csv", "Name,Code\nFrance,FR\nSpain,ES\n", "line 2: the term 'France' has no label"),
        ("a.csv", "aspirin,D001\nheparin,D002\n", "line 1: the term 'aspirin' has no label"),
        (
            "a.jsonl",
            '{"label": "X", "pattern": "a"}\n{"label": "X", "pattern": [{"LEMMA": "a"}]}',
            "line 2.*token pattern.*entity_ruler",
        ),
        ("a.jsonl", '{"label": "X"', "line 1: .* is not valid JSON"),
        ("a.txt", "\n", "no terms"),
        ("a.csv", "gout,DISEASE,ok\nflu,DISEASE,ok\n", "several columns .* label_column="),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, text)


def read_all(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    return [(t["pattern"], t["label"], t.get("id")) for t in read_terms(tmp_path / name, **options)]


WITH_IDS = [("folic acid", "DRUG", "D01"), ("heparin", "DRUG", "D02")]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "Name,Code\nfolic acid,D01\nheparin,D02\n", {"label": "DRUG"}),
        ("a.txt", "Code,Name\nD01,folic acid\nD02,heparin\n", {"label": "DRUG"}),
        ("a.csv", "Our list\nMeSH ID;Drug Name\nD01;folic acid\nD02;heparin\n", {"label": "DRUG"}),
        ("a.csv", "drug,id\nfolic acid,D01\ndrug,id\nheparin,D02\n", {"label": "DRUG"}),
        ("a.tsv", "D01\tfolic acid\nD02\theparin\n", {"label": "DRUG"}),
        ("a.tsv", "DRUG\tfolic acid\tD01\nDRUG\theparin\tD02\n", {}),
        ("a.csv", "id,label,term\nD01,DRUG,folic acid\nD02,DRUG,heparin\n", {}),
        (
            "a.csv",
            "Nr,Art,Stoff,Name\nD01,DRUG,folic acid,x\nD02,DRUG,heparin,y\n",
            {"term_column": "stoff", "label_column": "Art", "id_column": 0},
        ),
        ("a.txt", "x,folic acid,D01\nx,heparin,D02\n", {"label": "DRUG", "term_column": 1, "id_column": -1}),
        (
            "a.jsonl",
            '{"name": "folic acid", "n": "D01"}\n{"name": "heparin", "n": "D02"}\n',
            {"label": "DRUG", "term_column": "name", "id_column": "n"},
        ),
    ],
)
def test_columns_of_ids(tmp_path, name, text, options):
    assert read_all(tmp_path, name, text, **options) == WITH_IDS


def test_a_given_label_is_obeyed(tmp_path):
    text = "Name,Region\nLyon,France\nNice,France\n"
    assert read_all(tmp_path, "a.csv", text, label="LOC") == [("Lyon", "LOC", None), ("Nice", "LOC", None)]
    assert read(tmp_path, "a.csv", "Lyon,LY\nNice,NI\n", label="LOC") == [("Lyon", "LOC"), ("Nice", "LOC")]


def test_labels_in_a_file_that_overrule_the_given_one_are_reported(tmp_path):
    text = "Lyon,France\nNice,France\n"
    with pytest.warns(UserWarning, match="read as labels, such as 'France'.*term_column="):
        assert read(tmp_path, "a.csv", text, label="LOC") == [("Lyon", "France"), ("Nice", "France")]
    assert read(tmp_path, "a.csv", text, label="LOC", term_column=0) == [("Lyon", "LOC"), ("Nice", "LOC")]


def test_a_header_in_other_words_is_no_term(tmp_path):
    with pytest.warns(UserWarning, match="line 1, .*Stoff.* is read as a header"):
        assert read(tmp_path, "a.csv", "Stoff;Art\nfolic acid;DRUG\n1,2-diol;DRUG\ngout;DISEASE") == WANTED
    assert read(tmp_path, "a.csv", "Company\nAcme\n", label="ORG") == [("Acme", "ORG")]


def test_a_term_that_is_also_a_columns_name_is_kept(tmp_path):
    assert read(tmp_path, "a.csv", "name,FIELD\ntype,FIELD\n") == [("name", "FIELD"), ("type", "FIELD")]


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no column 'ticker'.*Name.*Code.*id_column="):
        read(tmp_path, "a.csv", "Name,Code\nAcme,A1\n", label="ORG", id_column="ticker")


def test_token_patterns_and_letter_case(tmp_path):
    patterns = [
        {"pattern": [{"lower": "coca"}, {"ORTH": "-"}, {"LOWER": "cola"}], "id": 0},
        {"pattern": [{"TEXT": "Apple"}]},
        {"pattern": "WHO", "case_sensitive": False},
        {"pattern": "Acme"},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, patterns)))
    terms = read_terms(tmp_path / "a.jsonl", label="ORG")
    assert [(term["pattern"], term.get("case_sensitive", "unset")) for term in terms] == [
        ("coca - cola", False),
        ("Apple", True),
        ("WHO", False),
        ("Acme", "unset"),
    ]
    assert terms[0]["id"] == "0"


def test_a_column_for_letter_case(tmp_path):
    (tmp_path / "a.csv").write_text("term,label,case_sensitive\nApple,ORG,TRUE\nAcme,ORG,\n")
    assert [term.get("case_sensitive") for term in read_terms(tmp_path / "a.csv")] == [True, None]


def test_unusable_terms_are_counted_in_one_warning(tmp_path):
    text = f"term,label\ngout,DISEASE\n{'a-' * 40},DRUG\n,DRUG\n"
    with pytest.warns(
        UserWarning, match="words and marks: 1, empty terms: 1. The first is in line 3"
    ) as caught:
        assert read(tmp_path, "a.csv", text) == WANTED[2:]
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:.*words and marks")
def test_a_published_dictionary(data):
    terms = read_terms(data / "cdr_terms" / "terms.tsv")
    assert {term["label"] for term in terms} == {"Chemical", "Disease"}
    assert terms[0]["source"][1] == 1
    assert len(terms) > 2470
