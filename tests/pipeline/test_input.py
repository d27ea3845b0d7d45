"""Awkward input that is ordinary, and mistakes that get a clear error."""

from unicodedata import normalize

import pytest
import spacy
from helpers import annotation, bare, blank, entities, marked, output, sample, tagged, trained
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_sknn.core.graph import END, START, UNKNOWN

WORDS = ["Brightwater", "Bank", "Wales", "New", "York", "in", "the", ".", " ", "\n", "Zq"]


@pytest.fixture(scope="module")
def ner():
    return trained("sknn_ner")


@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([None, None, True, False])), max_size=12),
    st.data(),
)
def test_entities_are_well_formed_around_any_presets(ner, tokens, data):
    nlp, pipe = ner
    doc = Doc(nlp.vocab, words=[word for word, _ in tokens], sent_starts=[start for _, start in tokens])
    cuts = sorted(data.draw(st.sets(st.integers(0, len(doc)), max_size=4)))
    labels = st.sampled_from(["PER", "NEVER-SEEN", ""])
    spans = [Span(doc, a, b, data.draw(labels)) for a, b in zip(cuts[::2], cuts[1::2], strict=False)]
    doc.set_ents(
        [s for s in spans if s.label], blocked=[s for s in spans if not s.label], default="unmodified"
    )
    before = {token.i: (token.ent_iob_, token.ent_type_) for span in spans for token in span}
    pipe(doc)
    assert {i: (doc[i].ent_iob_, doc[i].ent_type_) for i in before} == before
    assert all(token.ent_iob_ for token in doc)
    for entity in doc.ents:
        if entity.start not in before:
            assert entity.label_ in pipe.labels
            assert not entity[0].is_space and not entity[-1].is_space
            assert not any(token.is_sent_start or token.i in before for token in entity[1:])


def test_presets_steer_their_neighbours():
    nlp, pipe = blank("sknn_tagger")
    pipe.fit([tagged(nlp.vocab, text) for text in ["x/A y/B"] * 6 + ["x/C y/D"] * 5])
    for preset, following in ("A", "B"), ("C", "D"):
        assert pipe(tagged(nlp.vocab, f"x/{preset} y"))[1].tag_ == following
    doc = pipe(tagged(nlp.vocab, "x/NEW y"))
    assert [token.label for token in pipe.explain(doc)] == ["NEW", doc[1].tag_]
    assert [token.reason for token in pipe.explain(doc)] == ["preset", "search"]


@pytest.mark.parametrize(("overwrite", "label"), [(False, "PER"), (True, "LOC")])
def test_overwrite(overwrite, label):
    nlp, pipe = trained("sknn_ner", overwrite=overwrite)
    doc = nlp.make_doc("They will close branches across Wales.")
    doc.ents = [Span(doc, 5, 6, "PER", kb_id="Q1")]
    assert [(e.text, e.label_, e.kb_id_) for e in pipe(doc).ents] == [
        ("Wales", label, "" if overwrite else "Q1")
    ]


def test_whitespace_within_a_line_takes_no_part():
    nlp, _ = trained("sknn_pos")
    nlp.add_pipe("sknn_ner", source=trained("sknn_ner")[0])
    plain, spaced = nlp("Brightwater Bank will close."), nlp(" Brightwater\tBank  will close.\n")
    assert [(t.pos_, t._.sknn_confidence) for t in spaced if not t.is_space] == [
        (t.pos_, t._.sknn_confidence) for t in plain
    ]
    assert {token.pos_ for token in spaced if token.is_space} == {"SPACE"}
    assert entities(spaced) == [("Brightwater\tBank", "ORG")]


def test_gold_entities_may_hold_or_end_in_whitespace_and_labels_may_hold_hyphens():
    nlp, pipe = blank("sknn_ner")
    doc = marked(nlp.vocab, "see Data/B-EU-LAW \n/I-EU-LAW Act/I-EU-LAW \n/I-EU-LAW now")
    pipe.fit([Example(nlp.make_doc(doc.text), doc)])
    assert pipe.labels == ("EU-LAW",) and not pipe.skipped
    assert entities(nlp("see Data Act now")) == [("Data Act", "EU-LAW")]


def test_unpunctuated_text_is_not_forced_to_end_in_punctuation():
    nlp, pipe = blank("sknn_tagger")
    pipe.fit([tagged(nlp.vocab, f"{a}/N {b}/V ./P") for a in ("dogs", "cats") for b in ("run", "eat")])
    assert [token.tag_ for token in nlp("dogs run")] == ["N", "V"]


@pytest.mark.parametrize("text", ["New", "New York", "a b c d e"])
def test_a_corpus_of_one_entity_still_answers(text):
    nlp, pipe = blank("sknn_ner")
    pipe.fit([marked(nlp.vocab, "New/B-LOC York/I-LOC")])
    assert all(len(entity) == 2 for entity in nlp(text).ents)
    assert entities(nlp("New York")) == [("New York", "LOC")]


def test_unlabelled_tokens_are_counted_and_make_no_edges():
    nlp, pipe = blank("sknn_ner")
    with pytest.warns(UserWarning, match=r"\[sknn_ner\] skipped 1 of 3 training tokens: 1 without a label"):
        pipe.fit([marked(nlp.vocab, "Ada/B-PER met/? Bo/B-PER"), Doc(nlp.vocab)])
    assert pipe.graph.edges == {(START, "U-PER"): 1, (UNKNOWN, "U-PER"): 1, ("U-PER", END): 1}


def test_misaligned_tokens_are_counted():
    nlp, pipe = blank("sknn_tagger")
    example = Example(
        Doc(nlp.vocab, words=["we", "can", "not", "go"]), tagged(nlp.vocab, "we/P cannot/M go/V")
    )
    with pytest.warns(UserWarning, match="2 misaligned"):
        pipe.fit([example])
    assert pipe.labels == ("P", "V")


def test_an_entity_survives_other_tokens_inside_it():
    nlp, pipe = blank("sknn_ner")
    ours = Doc(nlp.vocab, words=["to", "Saint", "-", "Malo", "."])
    pipe.fit([Example(ours, marked(nlp.vocab, "to Saint-Malo/B-LOC ."))])
    assert [(entity.start, entity.end) for entity in pipe(bare(ours)).ents] == [(1, 4)]


@pytest.mark.parametrize("lang", ["zh", "ar", "xx"])
def test_any_language(lang):
    nlp = spacy.blank(lang)
    pipe, gold = nlp.add_pipe("sknn_tagger"), tagged(nlp.vocab, "我/P يحب/V 🐈/N")
    assert [token.tag_ for token in pipe.fit([gold])(bare(gold))] == ["P", "V", "N"]


@pytest.mark.parametrize(
    "config",
    [{"k": 0}, {"k": "3"}, {"k": True}, {"unseen_cost": -1}, {"exact": "no"}, {"n_threads": 0}, {"width": 1}]
    + [{"features": value} for value in ([], "lexical", ["lexical", "lexical"], [3])],
)
def test_a_bad_setting_is_named(config):
    with pytest.raises(ValueError, match=rf"\[sknn_ner\] the setting {next(iter(config))} must be"):
        blank("sknn_ner", **config)


def test_an_unfitted_component_says_what_to_do():
    nlp, pipe = blank("sknn_ner")
    nlp.initialize()
    for use in lambda: nlp("a"), lambda: list(nlp.pipe(["a"])), pipe.refit, pipe.audit, lambda: pipe.graph:
        with pytest.raises(ValueError, match=r"\[sknn_ner\] .* learned nothing yet. Call fit"):
            use()


@pytest.mark.parametrize(
    ("factory", "corpus", "message"),
    [
        ("sknn_ner", lambda v: sample("sknn_pos", v), r"none of the 300 examples has entities"),
        ("sknn_ner", lambda v: [], "the corpus has no words"),
        ("sknn_ner", lambda v: ["text"], "Docs or Examples, not str"),
        ("sknn_ner", lambda v: marked(v, "a"), "not from one Doc"),
        ("sknn_pos", lambda v: [tagged(v, "a/DT")], "'DT'.* Use sknn_tagger"),
        ("sknn_tagger", lambda v: [tagged(v, f"w{i}/w{i}") for i in range(200)], "labels are the words"),
        (
            "sknn_tagger",
            lambda v: (tagged(v, f"w/L{i}") for i in range(10**9)),
            "more than 5,000 different labels",
        ),
        ("sknn_tagger", lambda v: [Example(tagged(v, "a"), tagged(v, "b/B"))], "different texts"),
    ],
)
def test_a_failed_fit_names_the_cause_and_loses_nothing(factory, corpus, message):
    nlp, pipe = trained(factory)
    before = output(nlp)
    with pytest.raises(ValueError, match=rf"\[{factory}\] .*{message}"):
        pipe.fit(corpus(nlp.vocab))
    assert output(nlp) == before


def test_decomposed_accents_change_nothing(ner):
    nlp, _ = ner
    composed, decomposed = (nlp(normalize(form, "Zoë flew to São Paulo.")) for form in ("NFC", "NFD"))
    assert composed.text != decomposed.text and annotation(composed) == annotation(decomposed)
