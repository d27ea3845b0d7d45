"""The states of stored examples, attaching their text, and revising a corpus."""

from collections import Counter

import pytest
import spacy
from helpers import CORPUS, blank, entities, marked, output, sample, tagged, trained
from lessons import FACTORIES

import spacy_sknn
from spacy_sknn.doc.metadata import Origin, set_origin
from spacy_sknn.model.examples import State


def states(pipe):
    return Counter(example.state for example in pipe._model.examples)


@pytest.mark.parametrize("factory", FACTORIES)
def test_unchanged_features_pair_exactly_without_a_refit(factory):
    nlp, pipe = trained(factory)
    docs = sample(factory, nlp.vocab)
    pipe.from_bytes(pipe.to_bytes())
    assert states(pipe) == {State.DETACHED: len(docs)}
    metric = pipe._model.metric_identity
    pipe.attach(docs)
    assert states(pipe) == {State.LINKED: len(docs)} and pipe._model.metric_identity is metric


def test_a_lesson_passes_through_its_states():
    nlp, pipe = trained("sknn_ner", epochs=1)
    lesson = marked(nlp.vocab, "We grow quorple/B-PLANT here")
    [example_id] = pipe.learn([lesson])
    steps = [
        (lambda: pipe.from_bytes(pipe.to_bytes()), State.DETACHED),
        (lambda: pipe.attach(sample("sknn_ner", nlp.vocab)), State.DETACHED),
        (pipe.refit, State.DETACHED_PHRASES),
        (lambda: pipe.attach([lesson]), State.PHRASES_ONLY),
        (pipe.refit, State.LINKED),
    ]
    for step, state in steps:
        step()
        assert pipe._model.examples[example_id].state is state
        assert entities(nlp("Is quorple edible?")) == [("quorple", "PLANT")]


@pytest.fixture
def drifted():
    """A recogniser that was loaded alone, behind a tagger whose labels have changed since its fit."""
    nlp, first = blank("sknn_tagger", epochs=30)
    first.fit([tagged(nlp.vocab, "ab/P"), tagged(nlp.vocab, "cd/Q")])
    features = ["lexical", {"name": "predictions", "components": ["sknn_tagger"]}]
    pipe = nlp.add_pipe("sknn_ner", config={"features": features, "epochs": 2})
    docs = [marked(nlp.vocab, text) for text in ("ab/B-X", "cd/B-X", "ab cd/B-Y ef")]
    pipe.fit(docs)
    pipe.from_bytes(pipe.to_bytes())
    first.fit([tagged(nlp.vocab, "ab/R"), tagged(nlp.vocab, "cd/S ef/T")])
    return nlp, pipe, docs


def test_forget_refuses_to_guess_a_sentences_tokens(drifted, tmp_path):
    nlp, pipe, docs = drifted
    assert pipe.attach(docs[:2]) == 1
    spacy_sknn.save(nlp, tmp_path / "model")
    for each in pipe, spacy_sknn.load(tmp_path / "model").get_pipe("sknn_ner"):
        assert states(each) == {State.UNPAIRED: 2, State.DETACHED: 1}
        before = each.to_bytes()
        with pytest.raises(ValueError, match=r"cannot tell which stored tokens belong to example 0.*attach"):
            each.forget([0])
        assert each.to_bytes() == before


def test_forget_removes_only_the_sentences_own_tokens_once_the_corpus_is_attached(drifted):
    _, pipe, docs = drifted
    pipe.attach(docs[:2])
    assert pipe.attach(docs) == 0 and states(pipe) == {State.LINKED: 3}
    before = pipe._model.stages[0].memory.records
    pipe.forget([0], refit=False)
    after = pipe._model.stages[0].memory.records
    assert after.example.tolist() == [1, 2, 2, 2]
    assert after.vectors.tolist() == before.vectors[1:].tolist()


def test_loading_never_refits_and_forget_then_does(tmp_path):
    nlp, tagger = blank("sknn_pos", epochs=2)
    docs = sample("sknn_parser", nlp.vocab)
    tagger.fit(docs)  # So the parser trains on held-out tags, which differ from those in use.
    nlp.add_pipe("sknn_parser", config={"epochs": 2}).fit(docs)
    folder = tmp_path / "model"
    spacy_sknn.save(nlp, folder)
    alone = spacy.load(folder)
    alone.get_pipe("sknn_parser").learn(docs[:1], refit=False)
    alone.get_pipe("sknn_parser").forget([len(docs)], refit=False)
    alone.to_disk(folder)  # The examples file has no links for this model.
    loaded = spacy_sknn.load(folder)
    pipe = loaded.get_pipe("sknn_parser")
    unpaired = [example.id for example in pipe._model.examples if example.state is State.UNPAIRED]
    assert unpaired and output(loaded) == output(nlp)
    for each in pipe, nlp.get_pipe("sknn_parser"):
        each.forget(unpaired[:1], refit=False)
    assert output(loaded) == output(nlp) and pipe.graph == nlp.get_pipe("sknn_parser").graph


def from_file(vocab, file, *texts):
    docs = [marked(vocab, text) for text in texts]
    for line, doc in enumerate(docs, 1):
        set_origin(doc, Origin(file, line))
    return docs


def test_revise_follows_the_edits_and_keeps_ids_lessons_terms_and_removals():
    nlp, pipe = blank("sknn_ner")
    first = ["Ada/B-PER sings", "Bo/B-PER sings", "Cy/B-PER sings", "Di/B-PER sings"]
    pipe.fit(from_file(nlp.vocab, "a.conll", *first) + from_file(nlp.vocab, "b.conll", "Ed/B-PER sings"))
    pipe.learn([marked(nlp.vocab, "We grow quorple/B-PLANT")])
    pipe.learn_terms([{"label": "DRUG", "pattern": "zorbex"}])
    pipe.forget([3])
    edited = from_file(nlp.vocab, "a.conll", "Flo/B-PER sings", "Bo/B-BAND sings", first[0], first[3])
    assert pipe.revise(edited)._asdict() == {"relabelled": 1, "added": 1, "removed": 1, "unlisted": 1}
    examples = pipe._model.examples
    assert {e.id: e.text.words[0] for e in examples.corpus} == {0: "Ada", 1: "Bo", 4: "Ed", 7: "Flo"}
    assert examples[0].origin.line == 3
    assert entities(nlp("Bo sings")) == [("Bo", "BAND")]
    assert {("quorple", "PLANT"), ("zorbex", "DRUG")} <= set(entities(nlp("We grow quorple and zorbex")))
    assert pipe.revise(edited) == (0, 0, 0, 1)


def test_revise_gives_a_pipeline_that_was_loaded_alone_what_a_new_fit_would():
    nlp, pipe = trained("sknn_ner", epochs=2)
    pipe.from_bytes(pipe.to_bytes())
    docs = list(spacy_sknn.read_corpus(CORPUS / "train.conll", nlp.vocab))
    before = pipe.to_bytes()
    with pytest.raises(ValueError, match="100 of 300 are missing"):
        pipe.revise(docs[:200])
    assert pipe.to_bytes() == before
    next(doc for doc in docs if doc.ents).ents = []
    assert pipe.revise(docs) == (1, 0, 0, 0)
    other, fresh = blank("sknn_ner", epochs=2)
    fresh.fit(docs)
    assert output(nlp) == output(other) and states(pipe) == {State.LINKED: 300}
