import pytest
import spacy

from spacy_sknn.priors.abbreviations import long_form_size


@pytest.mark.parametrize(
    ("short", "before", "size"),
    [
        ("NO", "levels of nitric oxide", 2),
        ("5-FU", "given 5 - fluorouracil", 3),
        ("DOX", "with doxorubicin", 1),
        ("ON", "levels at nitric acid", 0),
        ("RA", "a brain", 0),
        ("Madrid", "in Madrid centre", 0),
    ],
)
def test_the_long_form_spells_out_the_short_one(short, before, size):
    assert long_form_size(short, before.split()) == size


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    rows = [
        ("nitric oxide", "CHEMICAL", "C1"),
        ("aortic stenosis", "DISEASE", "D1"),
        ("Angelman syndrome", "DISEASE", "D2"),
        ("AS", "CHEMICAL", "C2"),
        ("AoS", "O", None),
    ]
    nlp.add_pipe("sknn_ner").learn_terms(
        dict(zip(("pattern", "label", "id"), row, strict=True)) for row in rows
    )
    return nlp


def short_forms(doc):
    return [(span.text, span.label_, span.kb_id_) for span in doc.ents if " " not in span.text]


def test_an_abbreviation_follows_its_long_form_within_its_document(nlp):
    first, second = nlp.pipe(["NO rose. We gave nitric oxide (NO), but no NO.", "NO is AS."])
    assert short_forms(first) == [("NO", "CHEMICAL", "C1")] * 3
    assert short_forms(second) == [("AS", "CHEMICAL", "C2")]
    token = nlp.get_pipe("sknn_ner").explain(first)[0]
    assert (token.reason, token.link.long_form) == ("document", "nitric oxide")


def test_a_definition_outranks_a_term_and_an_earlier_definition(nlp):
    doc = nlp("With aortic stenosis (AS), AS is mild. With Angelman syndrome (AS; n = 3), AS is not.")
    assert short_forms(doc) == [("AS", "DISEASE", "D1")] * 2 + [("AS", "DISEASE", "D2")] * 2


def test_a_veto_outranks_a_definition(nlp):
    assert short_forms(nlp("With aortic stenosis (AoS), AoS is mild.")) == []
