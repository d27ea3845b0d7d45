"""Threads that share one component."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Event

import pytest
import spacy
from helpers import entities, marked, trained

import spacy_sknn
from spacy_sknn.pipeline import holder


def drug(nlp, name, label="DRUG"):
    return marked(nlp.vocab, f"They took {name}/B-{label} daily")


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


def test_threads_tag_explain_learn_forget_refit_and_save_at_once(tmp_path, frequent_switches):
    nlp, pipe = trained("sknn_ner", epochs=1)
    finished = Event()

    def teach(teacher):
        kept = {}
        for i in range(12):
            name, label = f"drug{teacher}x{i}", f"TYPE{teacher}{i % 4}"
            [example_id] = pipe.learn([drug(nlp, name, label)])
            assert (name, label) in entities(nlp(f"They took {name} daily"))
            kept[example_id] = None if i % 3 == 0 else (name, label)
            if i % 3 == 0:
                pipe.forget([example_id])
        return kept

    def repeat(action):
        action()
        while not finished.wait(0.01):
            action()

    def save(name):
        spacy_sknn.save(nlp, tmp_path / name)
        assert spacy_sknn.load(tmp_path / name).get_pipe("sknn_ner").attach([]) == 0

    actions = [
        lambda: list(nlp.pipe(["Maya Okafor took drug0x1 in Turin."] * 5)),
        lambda: pipe.explain(nlp("They took drug1x2 daily")),
        pipe.refit,
        lambda: save("model"),
        lambda: spacy.blank("en").add_pipe("sknn_ner").from_bytes(pipe.to_bytes()),
    ]
    with ThreadPoolExecutor(8) as pool:
        others = [pool.submit(repeat, action) for action in actions]
        try:
            taught = list(pool.map(teach, range(3)))
        finally:
            finished.set()
        for other in others:
            other.result()
    assert sorted(chain(*taught)) == list(range(300, 336))
    kept = {i: lesson for some in taught for i, lesson in some.items() if lesson}
    assert set(pipe._model.examples.lessons.by_id) == set(kept)
    for name, label in kept.values():
        assert entities(nlp(f"They took {name} daily")) == [(name, label)]


def test_what_is_taught_during_a_refit_is_kept(monkeypatch):
    nlp, pipe = trained("sknn_ner", epochs=1)
    [old] = pipe.learn([drug(nlp, "zorbex", "OLD")])
    refit, ids = holder.refit, []

    def meanwhile():
        ids.extend(pipe.learn([drug(nlp, "quorple"), drug(nlp, "flimbo", "GONE")]))
        ids.extend(pipe.learn_terms([{"label": "PLANT", "pattern": "wild teasel"}]))
        pipe.forget([old, ids[1]])

    def slow_refit(*arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(meanwhile).result()
        return refit(*arguments)

    monkeypatch.setattr(holder, "refit", slow_refit)
    pipe.refit()
    assert entities(nlp("We mix quorple and wild teasel")) == [("quorple", "DRUG"), ("wild teasel", "PLANT")]
    assert not {"OLD", "GONE"} & set(pipe.labels)
    assert ids + pipe.learn([drug(nlp, "another")]) == [301, 302, 303, 304]
