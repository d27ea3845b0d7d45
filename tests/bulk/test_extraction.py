from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
import spacy
from spacy.tokens import Doc

from spacy_sknn import extract

TERMS = [{"label": "DRUG", "pattern": "folic acid"}, {"label": "DRUG", "pattern": "aspirin"}]


def knowing(*factories):
    nlp = spacy.blank("en")
    for factory in factories:
        nlp.add_pipe(factory).learn_terms(TERMS)
    return nlp


def places(rows):
    return [(row["id"], row["start"], row["text"]) for row in rows]


def test_strings_and_dicts_with_or_without_text():
    nlp = knowing("sknn_ner")
    records = ["", None, float("nan"), " aspirin", {"id": "x"}, {"id": "07", "text": "😀\r\naspirin(75mg)"}]
    assert places(extract(nlp, records)) == [(3, 1, "aspirin"), ("07", 3, "aspirin")]
    assert places(extract(nlp, [{"id": None, "text": "aspirin"}])) == [("row:0", 0, "aspirin")]
    [row] = extract(nlp, [{"n": 5, "note": "aspirin"}], text_column="note", id_column="n")
    confidence = round(nlp("aspirin").ents[0]._.sknn_confidence, 4)
    assert list(row.values()) == [5, 0, 7, "DRUG", "aspirin", confidence, None]
    with pytest.raises(ValueError, match=r"keys are 'note'\. Name one with text_column"):
        list(extract(nlp, [{"note": "aspirin"}]))
    with pytest.raises(ValueError, match="not one str"):
        list(extract(nlp, "aspirin"))


def test_spans_and_the_entities_of_other_components():
    nlp = knowing("sknn_spans")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "Oslo", "id": "Q585"}])
    drug, city = extract(nlp, ["aspirin in Oslo"], min_confidence=0.1)
    assert (drug["label"], city["entity_id"], city["confidence"]) == ("DRUG", "Q585", None)
    assert places(extract(nlp, ["aspirin in Oslo"], targets=["spans"])) == [(0, 0, "aspirin")]
    assert len(list(extract(knowing("sknn_ner", "sknn_spans"), ["aspirin"]))) == 1


def test_min_confidence(model):
    nlp = spacy.load(model)
    texts = ["Zork Blat met Brightwater Bank in Wales.", "They moved to Turin."]
    rows = list(extract(nlp, texts))
    best = max(row["confidence"] for row in rows)
    sure = list(extract(nlp, texts, min_confidence=best))
    assert sure == [row for row in rows if row["confidence"] == best] != rows


def test_a_tokenizer_that_changes_whitespace():
    nlp = knowing("sknn_ner")
    nlp.tokenizer = lambda text: Doc(nlp.vocab, text.split())
    text = " \r\n Take  folic  acid \n\n or aspirin"
    assert places(extract(nlp, [text])) == [(0, 10, "folic  acid"), (0, len(text) - 7, "aspirin")]


def test_documents_too_long_for_the_pipeline_or_its_tokenizer():
    nlp = knowing("sknn_ner")
    text = "aspirin " + "!?" * 20_000 + " aspirin"
    assert [row["start"] for row in extract(nlp, [text])] == [0, len(text) - 7]
    nlp.max_length = 100
    sentence = "Take folic acid today. "
    assert [row["start"] for row in extract(nlp, [sentence * 50])] == list(range(5, 50 * 23, 23))


def test_it_streams_and_new_words_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("spacy_sknn.bulk.texts.WARM_WORDS", 0)
    nlp = knowing("sknn_ner")
    size = len(nlp.vocab.strings)

    def some_rows(name):
        rows = extract(nlp, (f"{name}{i}x aspirin" for i in count()), batch_size=10)
        return [row["id"] for row in islice(rows, 300)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(some_rows, "abc")) == [list(range(300))] * 3
    assert len(nlp.vocab.strings) < size + 10
