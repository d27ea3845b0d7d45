"""Terms match as a person would expect, on a blank pipeline and on trained ones."""

import re
import warnings
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from spacy_sknn import read_corpus
from spacy_sknn.doc.multiwords import Multiword, mark_multiword

CORPUS = Path(__file__).parents[2] / "corpus" / "train.conll"
MARKED = re.compile(r"\[([^\]]+)\]([A-Z]+)(?:=(\w+))?")


def terms(label, *patterns, **fields):
    return [{"pattern": pattern, "label": label, **fields} for pattern in patterns]


CASES = {
    "before a full stop": (
        [
            {"pattern": "Acme Corp", "label": "ORG"},
            {"pattern": "vitamin D", "label": "DRUG"},
            {"pattern": "Dr", "label": "TITLE"},
        ],
        "She left [Acme Corp]ORG. in May. [Dr]TITLE. Hale takes [vitamin D]DRUG.",
    ),
    "inside a token": (
        [
            {"pattern": "US", "label": "GPE"},
            {"pattern": "aspirin", "label": "DRUG"},
            {"pattern": "ibuprofen", "label": "DRUG"},
            {"pattern": "Oslo", "label": "GPE"},
        ],
        "A [US]GPE- based firm sold [aspirin]DRUG+[ibuprofen]DRUG and [aspirin]DRUG(81mg) "
        "in [Oslo]GPE{1}, or [aspirin]DRUG¹.",
    ),
    "never inside a word": (
        [{"pattern": "ram", "label": "ANIMAL"}, {"pattern": "Oslo", "label": "GPE"}],
        "A program on ramipril and ram4, by Osloite staff.",
    ),
    "a word that spaCy splits": (
        [
            {"pattern": "Id Freight", "label": "ORG"},
            {"pattern": "Wed Planner", "label": "ORG"},
            {"pattern": "Dont Panic Games", "label": "ORG"},
        ],
        "[Id Freight]ORG bought [Wed Planner]ORG and [Dont Panic Games]ORG.",
    ),
    "acronyms": (
        [
            {"pattern": "US", "label": "GPE"},
            {"pattern": "WHO", "label": "ORG"},
            {"pattern": "AIDS", "label": "DISEASE"},
            {"pattern": "ALL", "label": "DISEASE"},
        ],
        "Tell us who aids them all. Who knows? The [WHO]ORG reported on [AIDS]DISEASE in the [US]GPE.",
    ),
    "symbols": (
        [
            {"pattern": "Mg", "label": "CHEMICAL"},
            {"pattern": "Be", "label": "CHEMICAL"},
            {"pattern": "NO", "label": "CHEMICAL"},
        ],
        "There should be no more than 5 mg of [Mg]CHEMICAL.",
    ),
    "other letter case": (
        [
            {"pattern": "folic acid", "label": "DRUG"},
            {"pattern": "Αθήνα", "label": "LOC"},
            {"pattern": "Hauptstraße", "label": "LOC"},
        ],
        "[Folic Acid]DRUG in [ΑΘΗΝΑ]LOC and [HAUPTSTRASSE]LOC",
    ),
    "invisible characters": (
        [{"pattern": "fibrosis", "label": "DISEASE"}],
        "Signs of [fibro\xadsis]DISEASE here.",
    ),
    "across a line break": (
        [{"pattern": "folic acid", "label": "DRUG"}],
        "He takes [folic\n   acid]DRUG daily.",
    ),
    "scripts without spaces": (
        [
            {"pattern": "北京", "label": "LOC"},
            {"pattern": "阿司匹林", "label": "DRUG"},
            {"pattern": "Hana Mori", "label": "PER"},
        ],
        "我在[北京]LOC买了[阿司匹林]DRUG。森花（[Hana Mori]PER）",
    ),
    "ids": (
        [
            {"pattern": "Port Alden", "label": "GPE", "id": "Q1"},
            {"pattern": "Alden Harbour", "label": "GPE", "id": "Q1"},
        ],
        "From [Port Alden]GPE=Q1 to [Alden Harbour]GPE=Q1 again.",
    ),
    "plain token patterns": (
        [
            {"pattern": [{"lower": "folic"}, {"lower": "acid"}], "label": "DRUG"},
            {"pattern": [{"TEXT": "3D"}], "label": "SKILL"},
        ],
        "Take [Folic acid]DRUG in [3D]SKILL, not 3d.",
    ),
    "where the tokenizer cuts a word": (
        terms("X", "do", "mg", "can"),
        "We don't and cannot take 5mg or 5 [mg]X.",
    ),
    "raised and lowered characters": (
        terms("X", "Acme", "CO", "H2O"),
        "[Acme]X™ and [Acme]Xᵃ sell CO₂ in [H₂O]X.",
    ),
    "more capitals": (terms("X", "Oslo", "pH"), "[OSLO]X is no oslo, and [pH]X no ph."),
    "case matters": (
        terms("X", "Apple", "McDonald", "turkey", case_sensitive=True),
        "An apple or APPLE from [Apple]X, Mcdonald or [McDonald]X, a [turkey]X from Turkey.",
    ),
    "case does not matter": (
        terms("X", "WHO", "pH", case_sensitive=False),
        "[who]X and [Who]X saw the [ph]X",
    ),
    "capitals drop accents": (
        terms("X", "États-Unis", "résumé"),
        "[ETATS-UNIS]X or [Etats-Unis]X or [ÉTATS-UNIS]X will resume a [RESUME]X.",
    ),
    "a list in capitals": (
        terms("X", "HAUPTSTRASSE NORD", "Nord", "ΑΘΗΝΑ", "creme"),
        "[Hauptstraße Nord]X in [Αθήνα]X has crème.",
    ),
    "invisible on either side": (
        terms("X", "\ufeffcystic fibrosis", "Zürich", "fibrosis"),
        "No [cystic fibro\xadsis]X in [Zü\xadrich]X or [\u200eZürich]X.",
    ),
    "Thai": (terms("X", "กรุงเทพ"), "ฉันไป[กรุงเทพ]Xเมื่อวาน"),
}
SENTENCES = ["Quill met Brack by the lake .", "the lake froze and Quill left .", "nobody saw Brack there ."]


def sentence(nlp, text, **names):
    words = text.split()
    return Doc(nlp.vocab, words, ents=[f"B-{names[word]}" if word in names else "O" for word in words])


def marked(doc, labels=None):
    text = doc.text
    for span in reversed(doc.ents):
        if labels is None or span.label_ in labels:
            mark = f"[{span.text}]{span.label_}" + (f"={span.kb_id_}" if span.kb_id_ else "")
            text = text[: span.start_char] + mark + text[span.end_char :]
    return text


def pipeline(trained=False, language="en"):
    nlp = spacy.blank(language)
    ner = nlp.add_pipe("sknn_ner")
    if trained:
        ner.fit([sentence(nlp, text, Quill="NAME", Brack="NAME") for text in SENTENCES])
    return nlp, ner


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("kind", CASES)
def test_terms_are_found_and_nothing_else(kind, trained):
    given, right = CASES[kind]
    nlp, ner = pipeline(trained)
    ner.learn_terms(given)
    labels = {term["label"] for term in given}
    text = MARKED.sub(r"\1", right)
    assert marked(nlp(text), labels) == right
    ner.from_bytes(ner.to_bytes())
    assert marked(nlp(text), labels) == right


@pytest.mark.parametrize("n_sentences", [0, 5, 500])
def test_a_lessons_short_name_needs_its_capitals(n_sentences):
    nlp, ner = pipeline()
    if n_sentences:
        ner.fit(list(read_corpus(CORPUS, nlp.vocab))[:n_sentences])
    ner.learn([sentence(nlp, "We told Mark and the WHO .", Mark="PER", WHO="ORG")], refit=False)
    doc = nlp("Ask Mark who will mark the box for the WHO.")
    found = {span.text: span.label_ for span in doc.ents}
    assert (found["Mark"], found["WHO"]) == ("PER", "ORG") and found.keys().isdisjoint({"mark", "who"})


def test_a_lesson_is_found_however_its_tokens_are_spaced():
    nlp, ner = pipeline(trained=True)
    words = ["see", "Do", "nt", "Panic", "now"]
    ner.learn([Doc(nlp.vocab, words, ents=["O", "B-ORG", "I-ORG", "I-ORG", "O"])], refit=False)
    assert marked(nlp("by Dont Panic there"), {"ORG"}) == "by [Dont Panic]ORG there"


@pytest.mark.parametrize(
    ("pattern", "found"), [("Musée du Port", ["Musée du Port"]), ("Le Port", []), ("Musée de", [])]
)
def test_a_multiword_token_is_matched_as_it_is_written(pattern, found):
    nlp, ner = pipeline(language="fr")
    ner.learn_terms(terms("X", pattern, id="Q1"))
    doc = Doc(nlp.vocab, ["Musée", "d", "u", "Port"], [True, False, True, False])
    mark_multiword(doc, Multiword(1, "du", ["de", "le"]))
    assert [(span.text, span.kb_id_) for span in ner(doc).ents] == [(text, "Q1") for text in found]


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("labels", ["AB", "BA", "CAB"])
def test_a_term_with_untaught_labels_gets_the_first(labels, trained):
    nlp, ner = pipeline(trained)
    with pytest.warns(UserWarning, match="more than one label: 2, such as 'Jordan'"):
        ids = ner.learn_terms([term for label in labels for term in terms(label, "Jordan", "Port Alden")])
    assert marked(nlp("by Jordan and Port Alden")) == f"by [Jordan]{labels[0]} and [Port Alden]{labels[0]}"
    ner.forget(ids[:1])
    assert marked(nlp("by Jordan")) == f"by [Jordan]{labels[1]}"


def test_context_chooses_between_taught_labels():
    nlp, ner = pipeline()
    names = [
        a + b for a in ("Ba", "Ko", "Mi", "Tu", "Ve", "Sa") for b in ("rdan", "lden", "nto", "ska", "mir")
    ]
    frames = {"PER": "doctor {} spoke .", "LOC": "fly to {} today ."}
    ner.fit([sentence(nlp, frame.format(n), **{n: label}) for n in names for label, frame in frames.items()])
    with pytest.warns(UserWarning, match="more than one label"):
        ner.learn_terms(terms("PER", "Jordan") + terms("LOC", "Jordan"))
    for label, frame in frames.items():
        assert marked(nlp(frame.format("Jordan"))) == frame.format(f"[Jordan]{label}")


def test_unusable_terms_are_skipped_and_counted_once():
    nlp, ner = pipeline()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert ner.learn_terms(terms("X", "a-" * 20, " ", "Oslo", "\u200b", [])) == [0]
    assert ["skipped 4 of 5 terms" in str(warning.message) for warning in caught] == [True]
    assert marked(nlp("to Oslo")) == "to [Oslo]X"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": 1.5}, "text or a whole number"),
        ({"case_sensitive": "no"}, "true or false"),
        ({"pattern": [{"IS_DIGIT": True}]}, "entity_ruler"),
    ],
)
def test_a_malformed_term_adds_nothing(fields, message):
    _, ner = pipeline()
    with pytest.raises(ValueError, match=message):
        ner.learn_terms([*terms("X", "Oslo"), {"label": "X", "pattern": "Turin"} | fields])
    assert ner.labels == ()


def test_forgetting_a_term_forgets_its_variants():
    nlp, ner = pipeline()
    ids = ner.learn_terms(terms("X", "Hauptstraße", "Oslo"))
    ner.from_bytes(ner.to_bytes()).forget(ids[:1])
    assert marked(nlp("HAUPTSTRASSE in Oslo")) == "HAUPTSTRASSE in [Oslo]X"
