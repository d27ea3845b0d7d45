"""Word vectors from raw text, and self-training."""

import pickle
import re
import threading

import numpy as np
import pytest
import spacy
from helpers import CORPUS, ROOT, blank, marked, output, sample
from spacy.cli.train import train

import spacy_sknn
from spacy_sknn.features import cooccurrence
from spacy_sknn.features.lexical import spell
from spacy_sknn.formats.unlabelled import RawText
from spacy_sknn.model.raw import read
from spacy_sknn.model.raw.read import read_raw_text
from spacy_sknn.storage.container import unpack


def fitted(world, **options):
    nlp, pipe = blank("sknn_ner", epochs=15)
    return nlp, pipe.fit(world.labelled(nlp.vocab), **options)


def words_of(texts):
    return [passage.words for batch, _ in read.read_passages(texts, spacy.blank("en")) for passage in batch]


def test_it_tells_what_labels_alone_cannot(world):
    assert world.accuracy(fitted(world)[0]) < 0.7
    assert world.accuracy(fitted(world, raw_text=iter(world.raw_text))[0]) > 0.95


def test_it_survives_saving_pickling_and_refits(world, tmp_path):
    nlp, pipe = fitted(world, raw_text=world.raw_text)
    spacy_sknn.save(nlp, tmp_path / "model")
    for copy in spacy_sknn.load(tmp_path / "model"), pickle.loads(pickle.dumps(nlp)):
        copy.get_pipe("sknn_ner").refit()
        assert copy.get_pipe("sknn_ner").to_bytes() == pipe.to_bytes()

    alone = spacy.load(tmp_path / "model")
    assert world.accuracy(alone) == world.accuracy(nlp)
    alone.get_pipe("sknn_ner").attach(world.labelled(alone.vocab))
    with pytest.warns(UserWarning, match="keeps the word vectors"):
        alone.get_pipe("sknn_ner").refit()
    assert world.accuracy(alone) > 0.9


def test_the_pipeline_holds_no_word_of_it(world, tmp_path):
    nlp, pipe = fitted(world, raw_text=world.raw_text)
    nlp.to_disk(tmp_path)
    name = world.names["PER"][-1]
    assert name not in (tmp_path / "vocab" / "strings.json").read_text()
    assert name not in repr(unpack(pipe.to_bytes()))
    assert (
        fitted(world, raw_text=world.raw_text[::-1])[1]._model.n_teacher_tokens
        == pipe._model.n_teacher_tokens
    )


def test_a_refit_after_forgetting_leaves_no_trace_in_its_own_labels(world):
    nlp, pipe = fitted(world, raw_text=world.raw_text)
    before = pipe._model.stages[0].encoder.metric.embeddings
    ids = pipe.learn([marked(nlp.vocab, "we asked Qqq/B-PET again")], refit=False)
    pipe.refit()
    pipe.forget(ids, refit=False)
    pipe.refit()
    assert pipe.labels == ("LOC", "PER")
    assert np.array_equal(pipe._model.stages[0].encoder.metric.embeddings, before)
    pipe.forget(range(ids[0]))
    assert pipe.labels == ()


def test_it_may_come_before_any_label(world):
    nlp, pipe = blank("sknn_ner", epochs=15)
    pipe.learn_raw_text(world.raw_text)
    pipe.from_bytes(pipe.to_bytes())
    pipe.learn(world.labelled(nlp.vocab))
    assert world.accuracy(nlp) > 0.9
    assert pipe._model.n_teacher_tokens == 0


def test_later_raw_text_waits_for_a_refit_and_keeps_no_lesson_waiting(world):
    nlp, pipe = fitted(world)

    def slowly():
        lesson = threading.Thread(target=pipe.learn, args=[[marked(nlp.vocab, "Zed/B-PER smiled")]])
        lesson.start()
        lesson.join()
        yield from world.raw_text

    pipe.learn_raw_text(slowly())
    assert world.accuracy(nlp) < 0.7
    assert [pipe.refit_if_stale(), pipe.refit_if_stale()] == [True, False]
    assert world.accuracy(nlp) > 0.9
    assert len(pipe._model.examples.lessons) == 1


@pytest.mark.parametrize(
    ("texts", "warning"),
    [
        ([], "is empty"),
        (["", " \n"], "is empty"),
        ([f"ceci est le texte {i}" for i in range(50)], "language"),
    ],
)
def test_useless_text_changes_nothing(world, texts, warning):
    with pytest.warns(UserWarning, match=warning):
        _, pipe = fitted(world, raw_text=texts)
    assert pipe.to_bytes() == fitted(world)[1].to_bytes()


@pytest.mark.parametrize("texts", ["notes.txt", [3], CORPUS])
def test_other_things_are_refused(world, texts):
    nlp, pipe = blank("sknn_ner")
    with pytest.raises(ValueError, match="raw_text takes"):
        pipe.fit(world.labelled(nlp.vocab), raw_text=texts)


def test_long_lines_are_cut_and_repeats_dropped():
    words = [f"w{i}" for i in range(5000)]
    found = words_of([" ".join(words)])
    assert [word for passage in found for word in passage] == words
    assert max(map(len, found)) <= read.MAX_PASSAGE
    assert words_of(["a b", "a  b\n", "b a"] * 3000) == [("a", "b"), ("b", "a")]
    assert len(words_of(["字" * 20_000])) == 1


def test_endless_text_ends_at_the_limit(monkeypatch):
    monkeypatch.setattr(read, "MAX_RAW_TOKENS", 100)
    with pytest.warns(UserWarning, match="first 100 tokens"):
        assert words_of(iter(lambda: "a b", None)) == [("a", "b")]


def test_vectors_depend_on_neither_order_nor_batches(world, monkeypatch):
    nlp = spacy.blank("en")
    texts = [*world.raw_text, "a hapax"]
    whole, own_sample = read_raw_text(texts, nlp, 100)
    monkeypatch.setattr(read, "BATCH", 7)
    monkeypatch.setattr(cooccurrence, "_BLOCK", 200)
    parts, other_sample = read_raw_text(texts[::-1], nlp, 100)
    assert np.array_equal(whole.vectors, parts.vectors)
    assert own_sample == other_sample
    assert 90 < sum(len(passage.words) for passage in own_sample) <= 100
    assert (whole.rows(spell(["hapax", "SAID"])[:-1]) > 0).tolist() == [False, True]


@pytest.mark.parametrize("factory", ["sknn_morphologizer", "sknn_parser", "sknn_spans"])
def test_other_targets_take_it(factory):
    nlp, pipe = blank(factory, epochs=2)
    pipe.fit(sample(factory, nlp.vocab)[:30], raw_text=sample("sknn_pos", nlp.vocab))
    copy, other = blank(factory)
    other.from_bytes(pipe.to_bytes())
    assert other._model.features.word_vectors is not None
    assert output(copy) == output(nlp)


def test_files_may_be_text_or_corpora(tmp_path):
    (tmp_path / "a.txt").write_text("\ufeffOne line.\n")
    (tmp_path / "b.conll").write_text("Two\tO\nwords\tB-X\n")
    assert words_of(RawText(tmp_path, spacy.blank("en"))) == [("One", "line", "."), ("Two", "words")]
    (tmp_path / "a.txt").write_text("word\tO\n" * 30)
    with pytest.warns(UserWarning, match="looks like a corpus"):
        list(RawText(tmp_path / "a.txt", spacy.blank("en")))


def test_a_config_names_the_files(tmp_path):
    paths = {"train": CORPUS / "dev.conll", "dev": CORPUS / "dev.conll", "raw_text": CORPUS / "train.conll"}
    overrides = {f"paths.{name}": str(path) for name, path in paths.items()}
    train(
        ROOT / "configs" / "raw_text.cfg", tmp_path, overrides=overrides | {"components.sknn_ner.epochs": 2}
    )
    assert spacy.load(tmp_path / "model-best").get_pipe("sknn_ner")._model.n_teacher_tokens > 1000


def test_the_manuals_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "few-labels.md").read_text("utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), {})
    assert "PER" in capsys.readouterr().out
