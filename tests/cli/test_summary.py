"""`sknn inspect`, and what `sknn train` says of its corpus."""

import gzip
from pathlib import Path

from helpers import CORPUS

NUMBERED = "# a note\n1\tAl\tB-PER\tO\n2\tsaw\tO\tO\n3\tOslo\tB-LOC\tO\n\n1\tBo\tB-PER\tO\n2\tran\t_\tO\n"


def test_inspect_shows_the_reading_the_counts_and_the_first_sentences(sknn):
    Path("a.tsv").write_text(NUMBERED)
    assert sknn("inspect", "a.tsv").out.splitlines() == [
        "file                a.tsv",
        "format              columns",
        "words               column 1",
        "labels in column 2  entities, with O for other words",
        "",
        "documents           not marked",
        "sentences           2",
        "tokens              5",
        "entities            3: PER 2, LOC 1",
        "unlabelled          1, shown with ?",
        "skipped or changed  other columns: 2",
        "                    comment lines: 1",
        "",
        "line 2  [Al]PER saw [Oslo]LOC",
        "line 6  [Bo]PER ran?",
    ]


def test_inspect_takes_stdin_and_sends_no_control_characters(sknn):
    printed = sknn("inspect", "-", "--limit", "1", stdin=b"\x1b[2J\tNN\nran\tVB\n\nlater\tRB\n").out
    assert printed.endswith("line 1  \\x1b[2J/NN ran/VB\n")


def test_messages_name_flags(sknn):
    Path("a.tsv").write_text("Al\tB-PER\tB-PER\nran\tO\tO\n")
    assert "--label-column 2 or --label-column 1" in sknn("inspect", "a.tsv").err
    sknn("inspect", "a.tsv", "--word-column", "5", error="--word-column is 5")


def test_tokens_unlike_the_tokenizers_give_a_warning(sknn):
    Path("a.txt").write_text("".join(f"{character} O\n" for character in "他去北京玩"), "utf-8")
    assert "100% of the corpus's tokens" in sknn("inspect", "a.txt").err
    assert not sknn("inspect", "a.txt", "--lang", "zh").err
    assert not sknn("inspect", CORPUS / "train.conll").err


def test_train_shows_the_labels_and_an_example(sknn):
    Path("a.tsv").write_text(NUMBERED)
    said = sknn("train", "a.tsv", "-t", "ner", "-o", "model").err
    assert "Entities: PER 2, LOC 1.\nFor example: [Al]PER saw [Oslo]LOC\n" in said
    Path("a.tsv.gz").write_bytes(gzip.compress(NUMBERED.encode()))
    assert sknn("tag", "model", "a.tsv.gz", "--to", "columns").out.startswith("Al\tB-PER\nsaw\tO\n")


def test_train_refuses_a_corpus_without_entities(sknn):
    Path("a.tsv").write_text("Al\tO\nran\tO\n")
    sknn("train", "a.tsv", "-t", "ner", "-o", "model", error="no word has a label other than O")
    Path("a.tsv").write_text("Al\t0\nran\t1\n")
    sknn(
        "train", "a.tsv", "-t", "ner", "-o", "model", error="--label-names", warning="the labels are numbers"
    )
    Path("a.tsv").write_text("Al\tPER\nOslo\tLOC\n")
    sknn("train", "a.tsv", "-t", "ner", "-o", "model", error="add --label-type entities")
