import json
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from helpers import CORPUS, entities
from spacy.tokens import DocBin

TEXTS = ["Zoë moved to Turin.", "Shares in Halden Motors fell."]
SKNN = [sys.executable, "-m", "spacy_sknn"]


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_raw_text_gets_the_pipelines_entities(sknn, ner):
    Path("notes.txt").write_text("\n".join(TEXTS), "utf-8")
    found = [
        [(span["text"], span["label"]) for span in record["spans"]]
        for record in records(sknn("tag", ner, "--to", "jsonl", "notes.txt", "--batch-size", "1").out)
    ]
    assert found == [entities(doc) for doc in spacy.load(ner).pipe(TEXTS)]
    assert any(found)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("\ufeff{}\r\n{}\r\n".format(*TEXTS).encode(), []),
        ("\n \n  {} \r\r{}\t\n\n".format(*TEXTS).encode(), []),
        ("\n".join(TEXTS).encode("utf-16"), ["--encoding", "utf-16"]),
        ("\n\n".join(TEXTS).replace(" ", "\n").encode(), ["--paragraphs"]),
    ],
)
def test_text_as_people_save_it(sknn, ner, data, options):
    Path("NOTES.TXT").write_bytes(data)
    from_file = sknn("tag", ner, "NOTES.TXT", "--to", "jsonl", *options).out
    assert [record["text"] for record in records(from_file)] == TEXTS
    assert sknn("tag", ner, "--to", "jsonl", *options, stdin=data).out == from_file


def test_no_break_spaces_separate_words(sknn, ner):
    usual, unbroken = (
        sknn("tag", ner, "--to", "columns", stdin=TEXTS[1].replace(" ", space).encode()) for space in " \xa0"
    )
    assert unbroken == usual


def test_empty_input_gives_a_warning(sknn, ner):
    assert sknn("tag", ner, stdin=b" \n")[1:] == ("", "sknn: warning: <stream> holds no text.\n")


def test_conllu_keeps_all_but_the_predicted_columns(sknn, tagger):
    lines = [
        "# sent_id = mine",
        "1-2\tcan't\t_\t_\t_\t_\t_\t_\t_\t_",
        "1\tca\tcan\t{}\t{}\tVerbForm=Fin\t3\taux\t3:aux\t_",
        "2\tn't\tnot\t{}\t{}\t_\t3\tadvmod\t_\tNote=x",
        "3\tgo\tgo\t{}\t{}\t_\t0\troot\t_\t_",
        "3.1\tgone\t_\t_\t_\t_\t_\t_\t_\t_",
    ]
    layout = "\n".join(lines) + "\n\n"
    Path("in.conllu").write_text(layout.format(*["wrong"] * 6))
    sknn("tag", tagger, "in.conllu", "-o", "out.conllu")
    doc = spacy.load(tagger)("can't go")
    assert Path("out.conllu").read_text() == layout.format(*(x for t in doc for x in (t.pos_, t.tag_)))


def test_a_corpus_keeps_its_tokens_and_not_its_labels(sknn, ner):
    Path("in.conll").write_text("New York-based\tB-MINE\nfirms\tstray\n")
    rows = [line.split("\t") for line in sknn("tag", ner, "in.conll", "--to", "columns").out.splitlines()]
    assert [row[0] for row in rows] == ["New York-based", "firms", ""]
    assert "MINE" not in rows[0][1]


def test_a_corpus_on_stdin_needs_its_format(sknn, ner):
    data = (CORPUS / "dev.conll").read_bytes()
    [warning] = sknn("tag", ner, stdin=data).err.splitlines()
    assert warning.startswith("sknn: warning: ")
    assert "--format columns" in warning
    assert sknn("tag", ner, "--format", "columns", stdin=data) == sknn("tag", ner, CORPUS / "dev.conll")


def test_spacy_files_go_out_and_come_back(sknn, ner):
    sknn("tag", ner, CORPUS / "dev.conll", "-o", "out.spacy", "--batch-size", "7")
    docs = list(DocBin().from_disk("out.spacy").get_docs(spacy.blank("en").vocab))
    assert len(docs) == 60
    assert all(0 < entity._.sknn_confidence <= 1 for doc in docs for entity in doc.ents)
    assert sknn("tag", ner, "out.spacy", "--batch-size", "7") == sknn("tag", ner, CORPUS / "dev.conll")


def test_several_processes_give_the_same_output(sknn, tagger):
    Path("notes.txt").write_text("\n".join(TEXTS * 20), "utf-8")
    arguments = ("tag", tagger, CORPUS / "trees.conllu", "notes.txt", "--to", "conllu")
    assert sknn(*arguments, "--processes", "2", "--batch-size", "7") == sknn(*arguments)


def test_files_are_not_destroyed(sknn, ner, contents, tmp_path):
    Path("notes.txt").write_text("Ada moved.\n")
    Path("broken.txt").write_bytes(b"Ada moved.\nZo\xeb moved.\n")
    Path("out.jsonl").write_text("mine")
    before = contents(tmp_path)
    sknn("tag", ner, "notes.txt", "-o", "out.jsonl", error="Add --force")
    sknn("tag", ner, ".", "-o", "notes.txt", "--force", error="one of the inputs")
    sknn("tag", ner, "broken.txt", "-o", "out.jsonl", "--force", error="line 2: the text is not valid utf-8")
    assert contents(tmp_path) == before
    sknn("tag", ner, "notes.txt", "-o", "out.jsonl", "--force")
    assert records(Path("out.jsonl").read_text())[0]["text"] == "Ada moved."


@pytest.mark.parametrize(
    ("arguments", "stdin", "error"),
    [
        ([], b"Zo\xeb", "--encoding cp1252"),
        (["--encoding", "ansi"], b"", "'ansi' is unknown"),
        ([], b"!?" * 600, "line 1: '!?!?"),
        (["--paragraphs"], b"word word\n" * 100_001, "limit of 1,000,000 characters"),
        (["--format", "conllu"], b"Ada moved.", "--to the output"),
        (["--target", "pos"], b"", "no target 'pos'. It has ner"),
        (["--fields", "colour"], b"", "not 'colour'"),
        (["-o", "out.xlsx"], b"", "Add --to"),
        (["-j", "0"], b"", "from 1 up"),
        (["--scheduler", "inproc://unused"], b"", "needs --output-dir"),
        (["\x1b[2Jlabel_column.txt"], b"", r"\x1b[2Jlabel_column.txt does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes(sknn, ner, arguments, stdin, error):
    sknn("tag", ner, *arguments, stdin=stdin, error=error)


def test_a_missing_or_damaged_pipeline(sknn, ner, copy):
    sknn("tag", "absent", error="absent does not exist")
    (copy(ner) / "config.cfg").write_text("[nlp\n")
    sknn("tag", "model", error="model cannot be loaded")


def test_a_terminal_gets_no_control_characters(sknn, ner, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\\x1bc\t" in sknn("tag", ner, "--to", "columns", stdin=b"a \x1bc").out
    sknn("tag", ner, "--to", "spacy", error="binary")


def test_it_answers_a_pipe_line_by_line_and_stops_quietly_when_that_closes(ner):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SKNN, "tag", ner, "--to", "jsonl", "--batch-size", "1"], **pipes) as process:
        process.stdin.write(b"Ada moved.\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == "Ada moved."
        process.stdout.close()
        process.stdin.write(b"Ada left.\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_help_does_not_import_spacy():
    run = subprocess.run(
        [SKNN[0], "-X", "importtime", *SKNN[1:], "train", "-h"], capture_output=True, text=True
    )
    assert "sknn train my.conll" in run.stdout
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"spacy", "numpy"}
