"""Listing examples, and renaming and removing labels."""

import pytest
import spacy
from helpers import blank, entities, marked, output, sample, trained
from lessons import FACTORIES, lesson
from spacy.tokens import Span

import spacy_sknn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TERM = {"label": "LOC", "pattern": "Upper Zork", "id": "Q1"}


def taught():
    nlp, ner = trained("sknn_ner")
    doc = marked(nlp.vocab, "We sailed past Quux Bay with Imre")
    doc.ents = [Span(doc, 3, 5, "LOC", kb_id="Q2"), Span(doc, 6, 7, "PER")]
    ner.learn([doc], refit=False)
    ner.learn_terms([TERM])
    return nlp, ner


def found(nlp):
    texts = ["We sailed past Quux Bay with Imre", "They love Upper Zork", "She lives in Turin ."]
    rows = [(ent.text, ent.label_, ent.kb_id_) for doc in nlp.pipe(texts) for ent in doc.ents]
    return [row for row in rows if row[1] != "PER" or row[0] == "Imre"]  # An unknown name may be guessed.


def test_examples_are_listed_with_their_ids_text_labels_and_source():
    _, ner = taught()
    first, *_, own, term = ner.examples()
    assert (first.id, first.kind) == (0, "corpus") and "train.conll:" in first.source
    assert ner.examples(kind="lesson") == [own]
    assert (own.text, own.labels) == ("We sailed past Quux Bay with Imre", ["LOC", "PER"])
    assert own.spans == [(15, 23, "LOC"), (29, 33, "PER")]
    assert (term.text, term.labels, term.entity_id) == ("Upper Zork", ["LOC"], "Q1")
    alone = blank("sknn_ner")[1].from_bytes(ner.to_bytes()).examples(kind="term")
    assert [(term.text, term.labels, term.entity_id) for term in alone] == [(None, ["LOC"], "Q1")]
    with pytest.raises(ValueError, match="no kind of example"):
        ner.examples(kind="terms")


@pytest.mark.parametrize("factory", FACTORIES)
def test_a_rename_and_its_reverse_change_nothing(factory):
    nlp, pipe = trained(factory)
    pipe.learn([lesson(factory, nlp.vocab)], refit=False)
    before = output(nlp)
    old = "det" if factory == "sknn_parser" else pipe.labels[2]
    new = {"sknn_pos": "EOL", "sknn_morphologizer": "Kind=New|POS=X"}.get(factory, "NEW")
    pipe.rename_label(old, new, refit=False)
    assert new in pipe.labels and old not in pipe.labels
    assert output(nlp) != before or factory == "sknn_morphologizer"
    pipe.rename_label(new, old, refit=False)
    assert output(nlp) == before


@pytest.mark.parametrize("factory", FACTORIES)
def test_a_removed_label_is_gone_from_every_target(factory):
    nlp, pipe = trained(factory)
    pipe.learn([lesson(factory, nlp.vocab)], refit=False)
    old = pipe.labels[2]
    pipe.remove_label(old, refit=False)
    copy, other = blank(factory)
    other.from_bytes(pipe.to_bytes())
    assert output(copy) == output(nlp)
    pipe.refit()
    assert old not in {*pipe.labels, *other.labels, *(x for each in pipe.examples() for x in each.labels)}


@pytest.mark.parametrize("new", ["PLACE", "ORG", None])
@pytest.mark.parametrize("route", ["whole", "alone", "spacy_saves", "attach_before", "attach_after"])
def test_a_relabelling_survives_every_route(tmp_path, new, route):
    nlp, ner = taught()
    wanted = [(text, new if label == "LOC" else label, own) for text, label, own in found(nlp)]
    wanted = [row for row in wanted if row[1]]
    n_examples = len(ner.examples()) - (new is None)
    spacy_sknn.save(nlp, tmp_path / "m")
    if route in ("alone", "attach_after"):
        nlp = spacy.load(tmp_path / "m")
    ner = nlp.get_pipe("sknn_ner")
    ner.rename_label("LOC", new, refit=False) if new else ner.remove_label("LOC", refit=False)
    assert found(nlp) == wanted
    if route.startswith("attach"):
        nlp.to_disk(tmp_path / "shared")
        nlp = spacy.load(tmp_path / "shared")
        assert nlp.get_pipe("sknn_ner").attach(sample("sknn_ner", nlp.vocab)) == 1
    else:
        nlp.to_disk(tmp_path / "m") if route == "spacy_saves" else spacy_sknn.save(nlp, tmp_path / "m")
        nlp = spacy_sknn.load(tmp_path / "m")
        assert all(example.text for example in nlp.get_pipe("sknn_ner").examples())
    ner = nlp.get_pipe("sknn_ner")
    assert found(nlp) == wanted
    ner.forget([0], refit=False)
    assert ner.revise(sample("sknn_ner", nlp.vocab)) == (0, 0, 0, 0)
    assert "LOC" not in ner.labels and len(ner.examples()) == n_examples - 1
    assert found(nlp)[:2] == wanted[:2]


def test_a_pipeline_renamed_alone_takes_a_corpus_that_was_renamed_too():
    nlp, ner = blank("sknn_ner")
    ner.from_bytes(trained("sknn_ner")[1].to_bytes()).rename_label("LOC", "PLACE")
    docs = sample("sknn_ner", nlp.vocab)
    for doc in docs:
        doc.ents = [Span(doc, e.start, e.end, e.label_.replace("LOC", "PLACE")) for e in doc.ents]
    assert ner.attach(docs) == 0


def test_terms_alone_are_renamed_and_removed():
    nlp, ner = blank("sknn_ner")
    ner.learn_terms([TERM, {"label": "DRGU", "pattern": "aspirin"}, {"label": "DRUG", "pattern": "heparin"}])
    ner.rename_label("DRGU", "DRUG")
    ner.remove_label("LOC")
    assert entities(nlp("aspirin, heparin, Upper Zork")) == [("aspirin", "DRUG"), ("heparin", "DRUG")]
    ner.remove_label("DRUG")
    assert ner.labels == () and ner.examples() == []


def test_a_component_that_reads_the_labels_is_refitted():
    nlp, tagger = blank("sknn_pos")
    parser = nlp.add_pipe("sknn_parser", config={"epochs": 1})
    docs = sample("sknn_parser", nlp.vocab)[:20]
    tagger.fit(docs)
    metric = parser.fit(docs).holder.model.metric_identity
    tagger.rename_label("NOUN", "X")
    assert parser.holder.model.metric_identity is not metric
    parser.from_bytes(parser.to_bytes())
    with pytest.raises(ValueError, match="sknn_parser reads its labels"):
        tagger.rename_label("X", "NOUN")


@pytest.mark.parametrize(
    ("factory", "old", "new", "message"),
    [
        ("sknn_ner", "NOPE", "X", "has no label 'NOPE'"),
        ("sknn_ner", "LOC", "O", "Remove 'LOC' instead"),
        ("sknn_ner", "LOC", " ", "printable text"),
        ("sknn_pos", "NOUN", "THING", "only Universal Dependencies"),
        ("sknn_parser", "ROOT", "top", "every tree needs ROOT"),
        ("sknn_morphologizer", "POS=ADP", "plural", "a label is like"),
        ("sknn_senter", "end", "stop", "cannot be renamed"),
    ],
)
def test_a_bad_rename_is_refused(factory, old, new, message):
    pipe = blank(factory)[1] if factory == "sknn_senter" else trained(factory)[1]
    with pytest.raises(ValueError, match=message):
        pipe.rename_label(old, new)


def test_an_explanation_gives_the_id_by_which_a_term_is_forgotten():
    nlp, ner = trained("sknn_ner")
    exact = {"label": "ORG", "pattern": "pHix", "case_sensitive": True}
    ids = ner.learn_terms([{"label": "DRUG", "pattern": "folic acid"}, exact])
    for text, term_id in zip(["Folic Acid", "pHix"], ids, strict=True):
        explanation = ner.explain(nlp(text))
        assert explanation[0].phrase.counts[0].term_ids == (term_id,)
        assert f"(term {term_id})" in str(explanation)
