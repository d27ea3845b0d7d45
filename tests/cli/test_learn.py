import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from helpers import CORPUS, entities

import spacy_sknn

TEXT = "We grow quorple here"


@pytest.fixture
def lesson(tmp_path):
    (tmp_path / "lesson.conll").write_text("We\tO\ngrow\tO\nquorple\tB-PLANT\nhere\tO\n")
    return tmp_path / "lesson.conll"


def evidence(model, name):
    nlp = spacy.load(model, config={f"components.{name}.keep_text": True})
    return [other.words for token in nlp.get_pipe(name).explain(nlp(TEXT)) for other in token.neighbours]


def test_a_lesson_takes_effect_and_can_be_forgotten(sknn, ner, copy, lesson):
    model = copy(ner)
    result = sknn("learn", model, lesson)
    assert result.out == "sknn_ner\t300\n"
    assert "new labels: PLANT" in result.err
    assert entities(spacy.load(model)(TEXT)) == [("quorple", "PLANT")]
    sknn("learn", model, "--forget", "300")
    assert sknn("tag", model, CORPUS / "dev.conll") == sknn("tag", ner, CORPUS / "dev.conll")
    assert entities(spacy.load(model)(TEXT)) == entities(spacy.load(ner)(TEXT))


def test_a_pipeline_without_text_gains_none(sknn, ner, copy, lesson, contents):
    model = copy(ner)
    before = contents(model)
    sknn("learn", model, lesson, "--refit", "--corpus", CORPUS / "train.conll")
    assert [path for path, data in contents(model).items() if data != before[path]] == [
        Path("sknn_ner/model")
    ]
    assert {*evidence(model, "sknn_ner")} == {None}


def test_a_pipeline_with_text_keeps_it_and_only_the_right_tagger_learns(sknn, tagger, copy):
    model = copy(tagger)
    (model / "sknn_pos/model").chmod(0o600)
    result = sknn("learn", model, "-", stdin=b"We PRON\ngrow VERB\nquorple NOUN\nhere ADV\n")
    assert result.out == "sknn_pos\t300\n"
    assert "Leaving out sknn_tagger" in result.err
    words = evidence(model, "sknn_pos")
    assert TEXT.split() in words
    assert None not in words
    assert (model / "sknn_pos/model").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_changes_nothing(sknn, tagger, copy, contents, monkeypatch):
    model = copy(tagger)

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    sknn("learn", model, CORPUS / "dev.conllu", error="No space left")
    assert contents(model) == contents(tagger)


def test_two_runs_at_once_both_count(ner, copy):
    model = copy(ner)
    for name in "ab":
        model.with_name(f"{name}.conll").write_text(f"We\tO\ngrow\tO\n{name}x\tB-{name.upper()}\n")
    command = [sys.executable, "-m", "spacy_sknn", "learn", model]
    runs = [
        subprocess.Popen([*command, model.with_name(f"{name}.conll")], stdout=subprocess.PIPE)
        for name in "ab"
    ]
    assert sorted(run.communicate()[0] for run in runs) == [b"sknn_ner\t300\n", b"sknn_ner\t301\n"]
    assert {"A", "B"} <= set(spacy.load(model).get_pipe("sknn_ner").labels)


@pytest.fixture
def small(sknn):
    """A pipeline that was trained on my.conll."""
    shutil.copy(CORPUS / "dev.conll", "my.conll")
    assert "model.examples" in sknn("train", "my.conll", "-t", "ner", "--set", "epochs=3", "-o", "model").err


def test_everything_works_once_the_files_are_gone(sknn, small, lesson):
    sknn("learn", "model", lesson)
    result = sknn("learn", "model", "-", stdin=b"Ask O\nZed B-PER\n")
    assert result.out == "sknn_ner\t61\n" and "examples" not in result.err
    lesson.unlink()
    Path("my.conll").unlink()
    sknn("learn", "model", "--refit")
    assert "my.conll:" in sknn("audit", "model").out
    assert "We grow [quorple] here" in sknn("explain", "model", "Is quorple safe?").out
    sknn("learn", "model", "--forget", "0,60")
    assert "PLANT" not in spacy.load("model").get_pipe("sknn_ner").labels


def test_training_anew_moves_the_lessons_aside(sknn, small, lesson):
    sknn("learn", "model", lesson)
    assert "model.1.examples" in sknn("train", "my.conll", "-t", "ner", "-o", "model", "--force").err
    assert b"quorple" in Path("model.1.examples").read_bytes()
    assert b"quorple" not in Path("model.examples").read_bytes()


@pytest.mark.parametrize("has_examples", [True, False])
def test_a_refit_follows_an_edited_corpus(sknn, small, lesson, has_examples):
    sentences = Path("my.conll").read_text().strip().split("\n\n")
    sknn("learn", "model", "--forget", "1")
    if has_examples:
        del sentences[2]
    else:
        Path("model.examples").unlink()
        del sentences[1]
    sentences[0] = "\n".join(f"{line.split()[0]}\tB-ODD" for line in sentences[0].splitlines())
    Path("my.conll").write_text("\n\n".join([*sentences, lesson.read_text()]))
    result = sknn("learn", "model", "--refit", "--corpus", "my.conll")
    assert ("1 relabelled, 1 added, 1 removed." if has_examples else "1 relabelled, 1 added.") in result.err
    pipe = spacy_sknn.load("model").get_pipe("sknn_ner")
    assert {"ODD", "PLANT"} <= set(pipe.labels) and 1 not in pipe._model.examples and pipe.attach([]) == 0
    assert sorted(path.name for path in Path().glob("*.examples")) == ["model.examples"]


def test_terms_and_a_taught_copy(sknn, ner, contents):
    before = contents(ner.parent)
    Path("plants.txt").write_text("quorple\nwild teasel\n")
    sknn("learn", ner, "--terms", "plants.txt", "-o", "copy", error="Give one with --term-label")
    result = sknn("learn", ner, "--terms", "plants.txt", "--term-label", "PLANT", "-o", "copy")
    assert result.out == "sknn_ner\t300-301\n" and contents(ner.parent) == before
    assert entities(spacy.load("copy")(TEXT)) == [("quorple", "PLANT")]
    sknn("learn", "copy", "--refit", "--forget", "300")
    assert entities(spacy.load("copy")("We grow quorple and wild teasel")) == [("wild teasel", "PLANT")]


def test_terms_alone_extend_a_base(sknn, ner, lesson):
    base = spacy.blank("en")
    base.add_pipe("entity_ruler").add_patterns(
        [{"label": "WHO", "pattern": name} for name in ("We", "Jenkins")]
    )
    base.to_disk("base")
    Path("terms.csv").write_text("quorple,PLANT\nJenkins,O\n")
    options = ["-t", "ner", "--terms", "terms.csv", "--extend", "-o", "model"]
    sknn("train", *options, error="needs --base")
    assert "ents_f 100.00" in sknn("train", *options, "--base", "base", "--dev", lesson).out
    assert entities(spacy.load("model")("We gave Jenkins quorple")) == [("We", "WHO"), ("quorple", "PLANT")]
    assert "WHO" not in sknn("evaluate", "model", lesson).out


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([], "nothing to do"),
        ([CORPUS / "dev.conllu"], "there are no entities"),
        ([CORPUS / "dev.conll", "--refit"], "--corpus FILE"),
        (["--forget", "299-99999999999"], "no example with the id 300"),
        (["--forget", "0-299", "--corpus", CORPUS / "train.conll"], "knowing nothing"),
        (["--forget", "7"], "Put its examples file beside it"),
        (["--forget", "last"], "is not like 7"),
    ],
)
def test_a_mistake_changes_nothing(sknn, ner, copy, contents, arguments, error):
    sknn("learn", copy(ner), *arguments, error=error)
    assert contents(Path("model")) == contents(ner)
