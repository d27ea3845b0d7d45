"""A teacher that labels the raw text."""

import os

import numpy as np
import pytest
import spacy
from helpers import bare, blank, entities, marked, sample, trained
from spacy.tokens import Span
from spacy.vectors import Vectors

import spacy_sknn


def ruler(world, **renamed):
    nlp = spacy.blank("en")
    patterns = [
        {"label": renamed.get(kind, kind), "pattern": name}
        for kind in world.names
        for name in world.names[kind]
    ]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def taught(world, teacher, labelled=None):
    """Each name is in the raw text once, in a sentence that does not give it away."""
    nlp, pipe = blank("sknn_ner", epochs=30)
    raw_text = [f"I like {name} a lot" for names in world.names.values() for name in names]
    docs = world.labelled(nlp.vocab) if labelled is None else labelled(nlp.vocab)
    return nlp, pipe.fit(docs, raw_text=raw_text, teacher=teacher)


@pytest.fixture(scope="module")
def student(world):
    return taught(world, ruler(world))


def test_a_pipeline_passes_on_its_labels(world, student):
    assert world.accuracy(student[0]) > 0.95


def test_it_may_be_the_only_source_of_labels(world, tmp_path):
    ruler(world).to_disk(tmp_path)
    assert world.accuracy(taught(world, tmp_path, lambda _: [])[0]) > 0.95


def test_one_without_the_labels_learns_them_on_its_encoder(world):
    teacher = spacy.blank("en")
    rows = np.repeat(np.eye(2, 8, dtype="f"), 40, axis=0)
    keys = [teacher.vocab.strings.add(name) for names in world.names.values() for name in names]
    teacher.vocab.vectors = Vectors(data=rows, keys=keys)
    assert world.accuracy(taught(world, teacher)[0]) > 0.85
    assert teacher.pipe_names == []


def test_the_users_labels_outrank_it(world):
    name = world.names["PER"][-1]
    nlp, _ = taught(
        world,
        ruler(world),
        lambda vocab: [*world.labelled(vocab), marked(vocab, f"I like {name}/B-LOC a lot")],
    )
    assert entities(nlp(f"I like {name} a lot")) == [(name, "LOC")]
    other = world.names["PER"][-2]
    nlp.get_pipe("sknn_ner").learn([marked(nlp.vocab, f"they left {other}/B-LOC")])
    assert entities(nlp(f"I like {other} a lot")) == [(other, "LOC")]


def test_labels_that_the_user_never_gives_are_left_out(world):
    _, pipe = taught(world, ruler(world), lambda vocab: world.labelled(vocab)[:40])
    assert pipe.labels == ("PER",)


def test_explanations_say_so_and_audit_leaves_them_out(world, exact_vectors, tmp_path):
    student = taught(world, ruler(world))
    spacy_sknn.save(student[0], tmp_path / "model")
    name = world.names["LOC"][-1]
    alike = [["I", "like", other, "a", "lot"] for other in world.names["LOC"]]  # Noise decides among them.
    for load, sentences in (spacy_sknn.load, alike), (spacy.load, [None]):
        nlp = load(tmp_path / "model")
        explanation = nlp.get_pipe("sknn_ner").explain(nlp(f"I like {name} a lot"))
        nearest = explanation[2].neighbours[0]
        assert (nearest.by_teacher, nearest.example_id) == (True, None) and nearest.words in sentences
        assert "a model labelled" in " ".join(str(explanation).split())
    assert {suspect.example_id for suspect in student[1].audit()} <= set(range(80))
    assert len(student[1]._model.examples.sentences) == 80


def test_a_refit_needs_no_teacher(world, student, tmp_path):
    spacy_sknn.save(student[0], tmp_path / "model")
    nlp = spacy_sknn.load(tmp_path / "model")
    nlp.get_pipe("sknn_ner").refit()
    assert nlp.get_pipe("sknn_ner").to_bytes() == student[1].to_bytes()


def test_it_can_teach_trees():
    teacher, _ = trained("sknn_parser")
    nlp, pipe = blank("sknn_parser")
    docs = sample("sknn_parser", nlp.vocab)
    pipe.fit([], raw_text=docs, teacher=teacher)
    pairs = [
        pair for doc in docs for pair in zip(nlp(bare(doc)), teacher(bare(doc, teacher.vocab)), strict=True)
    ]
    assert np.mean([a.head.i == b.head.i for a, b in pairs]) > 0.9


def test_faults_are_named_before_the_text_is_read(world):
    def unread():
        raise AssertionError
        yield

    nlp, pipe = blank("sknn_ner")
    docs = world.labelled(nlp.vocab)
    with pytest.raises(ValueError, match="teacher needs raw_text"):
        pipe.fit(docs, teacher=ruler(world))
    with pytest.raises(ValueError, match="teacher takes"):
        pipe.fit(docs, raw_text=unread(), teacher=3)
    with pytest.raises(ValueError, match=r"teacher '\./no/such/model'"):
        pipe.fit(docs, raw_text=unread(), teacher="./no/such/model")
    with pytest.raises(ValueError, match="no labelled sentences"):
        pipe.fit([], raw_text=world.raw_text, teacher=spacy.blank("en"))
    with pytest.raises(ValueError, match="lacks the labels LOC, and has no transformer"):
        pipe.fit(docs, raw_text=world.raw_text, teacher=ruler(world, LOC="GPE"))


def test_its_labels_are_mapped_to_the_users(world):
    teacher = ruler(world, LOC="GPE")
    nlp, pipe = blank("sknn_ner")
    pipe.fit(
        world.labelled(nlp.vocab), raw_text=world.raw_text, teacher=teacher, teacher_labels={"GPE": "LOC"}
    )
    assert set(pipe.holder.model.examples.sample.labels[0]) == {"O", "U-PER", "U-LOC"}
    pipe.fit([], raw_text=world.raw_text, teacher=teacher, teacher_labels={"GPE": "PLACE", "PER": "O"})
    assert set(pipe.holder.model.examples.sample.labels[0]) == {"O", "U-PLACE"}
    with pytest.raises(ValueError, match="teacher_labels needs a teacher"):
        pipe.fit([], raw_text=world.raw_text, teacher_labels={"GPE": "LOC"})
    with pytest.raises(ValueError, match="teacher_labels maps"):
        pipe.fit([], raw_text=world.raw_text, teacher=teacher, teacher_labels=["LOC"])


def test_it_labels_the_passages_with_new_names_when_it_cannot_label_all(world):
    nlp, pipe = blank("sknn_ner")
    names = [name for some in world.names.values() for name in some]
    plain = [f"we asked again and again , {i} times in all" for i in range(1500)]
    raw_text = plain + [f"I like {name} a lot" for name in names]
    pipe.fit(world.labelled(nlp.vocab), raw_text=raw_text, teacher=ruler(world), teacher_tokens=1000)
    chosen = pipe.holder.model.examples.sample
    assert 990 <= len(chosen.tokens) <= 1000
    assert sum(label != "O" for label in chosen.labels[0]) > len(names) / 2  # At random it is a fifteenth.
    with pytest.raises(ValueError, match="teacher_tokens must be a whole number from 1,000"):
        pipe.fit([], raw_text=raw_text, teacher=ruler(world), teacher_tokens=0)
    with pytest.raises(ValueError, match="teacher_tokens needs a teacher"):
        pipe.fit([], raw_text=raw_text, teacher_tokens=1000)


class Slow:
    """A stand-in for GLiNER or an LLM: it declares no labels, and may be interrupted."""

    def __init__(self, nlp, name):
        self.label = "name"
        self.limit = None
        self.n_calls = 0

    def __call__(self, doc):
        if self.n_calls == self.limit:
            raise KeyboardInterrupt
        self.n_calls += 1
        doc.ents = [Span(doc, token.i, token.i + 1, self.label) for token in doc if token.is_title]
        return doc


spacy.Language.factory("slow_teacher", func=Slow)


@pytest.mark.parametrize("is_changed", [False, True])
def test_an_interrupted_run_resumes_unless_the_teacher_has_changed(world, is_changed, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("spacy_sknn.model.raw.teacher.BATCH", 100)
    teacher = spacy.blank("en")
    slow = teacher.add_pipe("slow_teacher")
    slow.limit = 250
    with pytest.raises(KeyboardInterrupt):
        blank("sknn_ner")[1].fit([], raw_text=world.raw_text, teacher=teacher)
    paths = list(tmp_path.rglob("*"))
    assert len(paths) > 5
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in paths)
    assert not any(b"smiled" in path.read_bytes() for path in paths if path.is_file())

    slow.limit = None
    slow.n_calls = 0
    slow.label = "other" if is_changed else "name"
    nlp, pipe = blank("sknn_ner")
    pipe.fit([], raw_text=world.raw_text, teacher=teacher)
    assert slow.n_calls == 330 if is_changed else slow.n_calls < 120
    assert pipe.labels == (slow.label,)
    assert entities(nlp("we asked Zorbex again")) == [("Zorbex", slow.label)]
    assert is_changed or not any(path.is_file() for path in tmp_path.rglob("*"))
