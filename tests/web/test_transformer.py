"""`annotate --transformer`, on a tiny BERT with random weights."""

from pathlib import Path

import pytest
import spacy
from helpers import entities
from tiny_bert import WIDTH, save_tiny_bert

from spacy_sknn import tuning
from spacy_sknn.cli.arguments import parse
from spacy_sknn.cli.commands.annotate import finish
from spacy_sknn.features.sources.frozen import FrozenModel
from spacy_sknn.web import prefetch

FOLIC = "She takes folic acid daily."
WARFARIN = "Stop the warfarin now."


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(tuning, "TINY_CORPUS_MAX_EPOCHS", tuning.MAX_EPOCHS)


def stop(page, *options):
    finish(page.background, parse(["annotate", "texts.txt", "--output", "model", *options]))
    nlp = spacy.load("model")
    return nlp, [spec["name"] for spec in nlp.get_pipe("sknn_ner").settings.features]


def test_it_teaches_a_fast_model_and_the_same_command_resumes(annotate, bert):
    options = "--labels", "DRUG", "--transformer", bert
    page = annotate(*options)
    page.accept(FOLIC, ("folic acid", "DRUG"))
    nlp, features = stop(page, *options)
    assert features == ["lexical", "subwords"]
    assert nlp.get_pipe("sknn_ner").holder.model.n_teacher_tokens > 0
    assert entities(nlp(FOLIC)) == [("folic acid", "DRUG")]
    assert not any(b"folic" in path.read_bytes() for path in Path("model").rglob("*") if path.is_file())

    page = annotate()  # Without the option, what the transformer has taught stays.
    page.background.learn_raw_text()
    page.background.catch_up()
    assert page.bench.model.examples.sample.has_own_labels

    page = annotate(*options)
    assert [source.name for source in page.bench.model.features.sources] == ["encoder"]
    assert page.bench.model.examples.sample is None
    page.accept(WARFARIN, ("warfarin", "DRUG"))

    page = annotate(*options, "--keep-transformer")  # After kill -9.
    assert page.answers() == [[("warfarin", "DRUG")], [("folic acid", "DRUG")]]
    nlp, features = stop(page, *options, "--keep-transformer")
    assert features == ["lexical", "encoder"]
    assert entities(nlp(WARFARIN)) == [("warfarin", "DRUG")]
    assert sorted(path.name for path in Path().glob("model*")) == ["model", "model.examples"]


def test_answers_and_refits_encode_nothing(annotate, bert, monkeypatch):
    page = annotate("--labels", "DRUG", "--transformer", bert)
    page.background.prefetch()
    monkeypatch.setattr(FrozenModel, "encode", lambda *_: pytest.fail("it ran the transformer"))
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.background.catch_up()
    page.keeper.refit()
    assert page.marks("Folic acid is cheap.")[:1] == [("Folic acid", "DRUG")]


def test_it_encodes_what_fits_and_moves_on_with_the_answers(annotate, bert, monkeypatch):
    Path("texts.txt").write_text("".join(f"Note number {i}.\n" for i in range(30)))
    monkeypatch.setattr(prefetch, "CACHE_BYTES", 2 * 12 * 4 * WIDTH)  # Twelve words are three sentences.
    page = annotate("--labels", "DRUG", "--transformer", bert)
    first = set(page.bench.picker.encoded)
    page.answer("skip", page.get("next")["card"])
    page.background.prefetch()
    second = set(page.bench.picker.encoded)
    assert (len(first), len(second), len(first & second)) == (3, 3, 2)


def test_raw_text_from_training_is_not_dropped(annotate, bert, sknn):
    Path("few.conll").write_text("Stop O\nthe O\nwarfarin B-DRUG\n")
    Path("raw.txt").write_text("".join(f"Stop the warfarin on day {i}.\n" for i in range(20)))
    sknn("train", "few.conll", "-t", "ner", "--raw-text", "raw.txt", "--set", "epochs=2", "-o", "model")
    with pytest.raises(ValueError, match="would undo what model has learned from raw text") as caught:
        annotate("--transformer", bert)
    sknn(*str(caught.value).partition("sknn ")[2].split())
    model = annotate("--transformer", bert, output="NEW").bench.model
    assert model.labels == ("DRUG",) and [source.name for source in model.features.sources] == ["encoder"]


@pytest.mark.parametrize("option", [["--keep-transformer"], ["--teacher-tokens", 5000]])
def test_its_other_options_need_it(annotate, option):
    with pytest.raises(ValueError, match=f"{option[0]} needs --transformer"):
        annotate(*option)
    assert not Path("model").exists()
