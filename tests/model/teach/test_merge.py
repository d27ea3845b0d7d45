"""Joining what two components were taught."""

import pytest
from helpers import blank, entities, marked, output, sample, trained
from lessons import FACTORIES, comes_back, lesson
from spacy.tokens import Span

from spacy_sknn.model.teach.revise import start_anew


def pair():
    (nlp, ours), (_, theirs) = trained("sknn_ner", epochs=1), trained("sknn_ner", epochs=1)
    return nlp, ours, theirs


def teach(pipe, *texts):
    return pipe.learn([marked(blank("sknn_ner")[0].vocab, text) for text in texts], refit=False)


def texts(pipe, kind):
    return [example.text for example in pipe.examples(kind)]


def corrected(vocab, label):
    doc = next(doc for doc in sample("sknn_ner", vocab) if doc.ents)
    doc.ents = [Span(doc, ent.start, ent.end, label) for ent in doc.ents]
    return doc


@pytest.mark.parametrize("factory", FACTORIES)
def test_both_sides_lessons_come_back_and_a_second_merge_adds_nothing(factory):
    (nlp, ours), (_, theirs) = trained(factory), trained(factory)
    docs = [lesson(factory, nlp.vocab), lesson(factory, nlp.vocab, "Vets fed Rex biscuits daily", variant=1)]
    ours.learn(docs[:1], refit=False)
    theirs.learn(docs[1:], refit=False)
    assert len(ours.merge(theirs).added) == 1
    assert all(comes_back(factory, nlp, doc) for doc in docs)
    before = output(nlp)
    assert vars(ours.merge(theirs)) == {"added": [], "removed": [], "disagreements": []}
    assert output(nlp) == before


def test_terms_removals_and_renames_of_both_sides_stay():
    nlp, ours, theirs = pair()
    for pipe in ours, theirs:
        teach(pipe, "We grow quorple/B-PLANT", "We grow teasel/B-PLANT")
        pipe.learn_terms([{"label": "PLANT", "pattern": "woad"}, {"label": "PLANT", "pattern": "madder"}])
    gone = texts(ours, "corpus")[3:5]
    ours.forget([3, 300, 302], refit=False)
    theirs.forget([4, 301], refit=False)
    ours.rename_label("PLANT", "HERB")
    theirs.rename_label("LOC", "PLACE")
    theirs.learn_terms([{"label": "PLANT", "pattern": "rue", "id": "R1"}])
    report = ours.merge(theirs)
    assert (report.added, report.removed, report.disagreements) == ([305], [4, 301], [])
    assert texts(ours, "lesson") == [] and texts(ours, "term") == ["madder", "rue"]
    assert len(texts(ours, "corpus")) == 298 and not set(gone) & set(texts(ours, "corpus"))
    assert {"HERB", "PLACE"} <= set(ours.labels) and not {"PLANT", "LOC"} & set(ours.labels)
    assert [(ent.label_, ent.kb_id_) for ent in nlp("We like rue").ents] == [("HERB", "R1")]
    assert ours.revise(sample("sknn_ner", nlp.vocab)) == (0, 0, 0, 0)


def test_a_correction_of_the_shared_corpus_wins_from_either_side():
    for side in 0, 1:
        nlp, *pipes = pair()
        doc = corrected(nlp.vocab, "ODD")
        pipes[side].learn([doc], refit=False)
        assert pipes[0].merge(pipes[1]).disagreements == []
        assert entities(nlp(doc.text)) == entities(doc)


def test_disagreements_are_listed_and_ours_wins():
    nlp, ours, theirs = pair()
    for pipe, label in (ours, "HERB"), (theirs, "DYE"):
        teach(pipe, f"We grow woad/B-{label}")
        pipe.learn_terms([{"label": "DRUG", "pattern": "folic acid", "id": label}])
    sentence, term = ours.merge(theirs).disagreements
    assert (sentence.ours.labels, sentence.theirs.labels, sentence.kept) == (["HERB"], ["DYE"], "ours")
    assert (term.ours.entity_id, term.theirs.entity_id, term.kept) == ("HERB", "DYE", "ours")
    assert entities(nlp("We grow woad")) == [("woad", "HERB")] and nlp("folic acid").ents[0].kb_id_ == "HERB"


def test_two_corpora_are_joined_and_their_lesson_beats_our_training_sentence():
    (nlp, ours), (_, theirs) = blank("sknn_ner", epochs=1), blank("sknn_ner", epochs=1)
    docs = sample("sknn_ner", nlp.vocab)
    ours.fit(docs[:60])
    theirs.fit(docs[40:100])
    doc = corrected(nlp.vocab, "ODD")
    theirs.learn([doc], refit=False)
    [disagreement] = ours.merge(theirs).disagreements
    assert disagreement.kept == "theirs" and entities(nlp(doc.text)) == entities(doc)
    assert texts(ours, "corpus") == [doc.text.rstrip() for doc in docs[:100]]


def test_settled_answers_stay_settled():
    nlp, ours, theirs = pair()
    teach(theirs, "We grow woad/B-DYE", "I sell teasel/B-TOOL")
    theirs.holder.refit(lambda model: start_anew(model, None, [model.examples[300]]))
    ours.merge(theirs)
    assert [lesson.is_settled for lesson in ours.holder.model.examples.lessons] == [True, False]
    assert entities(nlp("We grow woad")) == [("woad", "DYE")]


def test_a_merge_that_cannot_be_whole_is_refused():
    _, ours, theirs = pair()
    teach(theirs, "We grow woad/B-DYE")
    before = ours.to_bytes()
    with pytest.raises(ValueError, match="lacks the text of 1 examples"):
        ours.merge(blank("sknn_ner")[1].from_bytes(theirs.to_bytes()))
    with pytest.raises(ValueError, match="only with another sknn_ner"):
        ours.merge(trained("sknn_pos")[1])
    assert ours.to_bytes() == before
