import shutil
from pathlib import Path

import pytest
import spacy
from helpers import CORPUS, entities

from spacy_sknn.pipeline.component import SkNN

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
    model, to_disk = copy(tagger), SkNN.to_disk

    def fail_on_the_second(pipe, path):
        to_disk(pipe, path)
        if pipe.name == "sknn_pos":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(SkNN, "to_disk", fail_on_the_second)
    sknn("learn", model, CORPUS / "dev.conllu", error="No space left")
    assert contents(model) == contents(tagger)


def test_another_writers_change_is_not_lost(sknn, ner, copy, lesson, contents, monkeypatch):
    model, learn = copy(ner), SkNN.learn

    def meanwhile(pipe, docs):
        Path(shutil.copy(model / "sknn_ner/model", "other")).replace(model / "sknn_ner/model")
        return learn(pipe, docs)

    monkeypatch.setattr(SkNN, "learn", meanwhile)
    sknn("learn", model, lesson, error="another program has changed")
    assert contents(model) == contents(ner)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([], "nothing to do"),
        ([CORPUS / "dev.conllu"], "there are no entities"),
        ([CORPUS / "dev.conll", "--refit"], "--corpus FILE"),
        (["--forget", "299-99999999999"], "no example with the id 300"),
        (["--forget", "0-299"], "knowing nothing"),
        (["--forget", "last"], "is not like 7"),
    ],
)
def test_a_mistake_changes_nothing(sknn, ner, copy, contents, arguments, error):
    sknn("learn", copy(ner), *arguments, error=error)
    assert contents(Path("model")) == contents(ner)
