import pytest
from helpers import blank, entities, marked
from spacy.tokens import Span
from spacy.training import Example


def with_spans(nlp, text, *spans, key="sc"):
    doc = nlp.make_doc(text)
    doc.spans[key] = [Span(doc, *span) for span in spans]
    return doc


def found(doc, key="sc"):
    return [(span.start, span.end, span.label_) for span in doc.spans[key]]


def test_spans_and_scores_go_where_spancat_puts_them():
    nlp, pipe = blank("sknn_spans", spans_key="chunks")
    gold = with_spans(nlp, "the dog ran off", (0, 2, "NP"), (2, 3, "VP"), key="chunks")
    pipe.fit([gold])
    doc = nlp(gold.text)
    assert found(doc, "chunks") == found(gold, "chunks") and not entities(doc)
    assert doc.spans["chunks"].attrs["scores"].tolist() == [s._.sknn_confidence for s in doc.spans["chunks"]]
    assert nlp.evaluate([Example(nlp.make_doc(gold.text), gold)])["spans_chunks_f"] == 1
    assert [found(nlp(text), "chunks") for text in ("", " ")] == [[], []]


def test_of_gold_spans_that_cannot_nest_the_longest_is_learned_and_the_rest_counted():
    nlp, pipe = blank("sknn_spans")
    spans = (1, 2, "IN"), (0, 3, "LONG"), (0, 3, "LONG"), (0, 3, "SAME"), (4, 6, "Y"), (3, 5, "X")
    gold = with_spans(nlp, "a b c d e f", *spans)
    with pytest.warns(UserWarning, match="5 in gold spans that cross"):
        pipe.fit([gold])
    assert found(nlp(gold.text)) == [(0, 3, "LONG"), (1, 2, "IN"), (3, 5, "X")]


def test_entities_serve_where_there_is_no_group():
    nlp, pipe = blank("sknn_spans")
    pipe.fit([marked(nlp.vocab, "the/B-NP dog/I-NP ran")])
    assert found(nlp("the dog ran")) == [(0, 2, "NP")]


@pytest.mark.parametrize(
    ("overwrite", "expected"),
    [(True, [(0, 1, "A"), (1, 2, "A"), (3, 4, "A")]), (False, [(0, 2, "OLD"), (1, 3, "OLD"), (3, 4, "A")])],
)
def test_overwrite(overwrite, expected):
    nlp, pipe = blank("sknn_spans", overwrite=overwrite)
    pipe.fit([with_spans(nlp, "a b c d", (0, 1, "A"), (1, 2, "A"), (3, 4, "A"))])
    doc = pipe(with_spans(nlp, "a b c d", (0, 2, "OLD"), (1, 3, "OLD")))
    assert found(doc) == expected and len(doc.spans["sc"].attrs["scores"]) == 3
