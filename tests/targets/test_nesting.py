from functools import cache

import pytest
import spacy
from helpers import blank, bracketed, spans_of
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

import spacy_sknn
from spacy_sknn.model.gold import text_of
from spacy_sknn.model.raw.self_training import _majority
from spacy_sknn.model.raw.teacher import Teacher
from spacy_sknn.model.segmenting import join_labels
from spacy_sknn.targets.bilou import Bilou, encode
from spacy_sknn.targets.nesting import MAX_DEPTH, Nested, arrange, stack_layers

CITIES = "Alden", "Brill", "Corve", "Dunmore", "Elsing", "Farrow"
FRAMES = "She joined [ Bank of [ {} ]LOC ]ORG in May .", "We flew to [ {} ]LOC on Monday ."
LESSON = "He left [ [ Quell ]LOC Rovers ]CLUB last year ."
OTHER = "Nobody expected Quell Rovers to win ."
CLUB = [("Quell Rovers", "CLUB"), ("Quell", "LOC")]


@cache
def _saved(is_nested):
    nlp, pipe = blank("sknn_spans", keep_text=True, epochs=12)
    frames = FRAMES if is_nested else [FRAMES[0].replace("[ {} ]LOC", "{}"), FRAMES[1]]
    return pipe.fit([bracketed(nlp.vocab, frame.format(c)) for frame in frames for c in CITIES]).to_bytes()


def model(is_nested=True):
    nlp, pipe = blank("sknn_spans")
    return nlp, pipe.from_bytes(_saved(is_nested))


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 8), st.sampled_from("AB")), unique=True))
def test_arranged_spans_are_a_legal_sequence_that_decodes_to_them(drawn):
    scheme = Nested()
    spans = [(start, start + length, kind) for start, length, kind in drawn]
    layers, left_out = arrange(spans)
    kept = [span for layer in layers for span in layer]
    assert sorted(kept + left_out) == sorted(spans) and len(layers) <= MAX_DEPTH
    for a, b, _ in left_out:
        crosses = any(c < a < d < b or a < c < b < d or (a, b) == (c, d) for c, d, _ in kept)
        assert crosses or sum(c <= a and b <= d for c, d, _ in kept) == MAX_DEPTH
    sequences = [["O"] * 16 for _ in layers]
    for sequence, layer in zip(sequences, layers, strict=True):
        for start, end, kind in layer:
            sequence[start:end] = encode(end - start, kind)
    labels = stack_layers(scheme, sequences)
    assert list(scheme.units(labels)) == sorted(kept, key=lambda span: (span[0], -span[1]))
    pieces = [piece for label in labels for piece in scheme.cut(label, 3)]
    assert [join_labels(scheme, pieces[i : i + 3]) for i in range(0, len(pieces), 3)] == labels
    names = scheme.complete(labels)
    assert set(pieces) <= names == scheme.complete(filter(None, names))
    for sequence in labels, pieces:
        origins, targets = zip(*(move for label in sequence for move in scheme.moves(label)), strict=True)
        assert (0, *targets) == (*origins, 0)


def test_flat_labels_are_those_of_entities():
    assert Nested().complete(["B-NP", "O"]) == Bilou().complete(["B-NP", "O"])


def test_inner_spans_are_found_in_new_text_with_their_confidence():
    nlp, pipe = model()
    doc = nlp("She joined Bank of Garth in May .")
    assert spans_of(doc) == [("Bank of Garth", "ORG"), ("Garth", "LOC")] and pipe.labels == ("LOC", "ORG")
    scores = doc.spans["sc"].attrs["scores"].tolist()
    [stored] = DocBin(docs=[doc], store_user_data=True).get_docs(nlp.vocab)
    joined = Doc.from_docs([nlp("We flew ."), doc])
    for each in doc, stored, joined:
        assert [span._.sknn_confidence for span in each.spans["sc"]][-2:] == scores
    explanation = pipe.explain(doc)
    assert explanation[4].label == pipe.n_best(doc, 1)[0].labels[4] == "L-ORG ⊃ U-LOC"
    assert explanation[4].neighbours[0].words[2:4] == ["Bank", "of"]
    assert "The label after ⊃" in explanation._repr_html_() and "L-ORG ⊃ U-LOC" in str(explanation)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_nested_lesson_reaches_other_mentions_and_can_be_forgotten(is_nested, tmp_path):
    nlp, pipe = model(is_nested)
    before = spans_of(nlp(OTHER))
    lesson = bracketed(nlp.vocab, LESSON)
    ids = pipe.learn([lesson], refit=False)
    assert spans_of(nlp(lesson.text)) == spans_of(nlp(OTHER)) == CLUB
    assert spans_of(nlp("We saw Quell today .")) == [("Quell", "LOC")]
    spacy_sknn.save(nlp, tmp_path / "model")
    assert spans_of(spacy.load(tmp_path / "model")(OTHER)) == CLUB
    reloaded = spacy_sknn.load(tmp_path / "model")
    reloaded.get_pipe("sknn_spans").refit()
    assert spans_of(reloaded(OTHER)) == CLUB
    pipe.forget(ids, refit=False)
    assert spans_of(nlp(OTHER)) == before and pipe.labels == ("LOC", "ORG")


def test_the_latest_correction_decides_what_lies_inside_a_name():
    nlp, pipe = model()
    pipe.learn([bracketed(nlp.vocab, LESSON)], refit=False)
    pipe.learn([bracketed(nlp.vocab, "Fans of [ Quell Rovers ]CLUB sang .")], refit=False)
    assert spans_of(nlp(OTHER)) == CLUB[:1]


def test_a_term_keeps_the_spans_inside_and_around_it():
    nlp, pipe = model()
    pipe.learn_terms([{"label": "ORG", "pattern": "Bank of Alden"}, {"label": "LOC", "pattern": "Garth"}])
    for city in "Alden", "Garth":
        doc = nlp(f"She joined Bank of {city} in May .")
        assert spans_of(doc) == [(f"Bank of {city}", "ORG"), (city, "LOC")]


def test_labels_are_renamed_and_removed_at_every_depth():
    nlp, pipe = model()
    pipe.learn([bracketed(nlp.vocab, LESSON)], refit=False)
    pipe.rename_label("LOC", "CITY", refit=False)
    assert spans_of(nlp(OTHER)) == [("Quell Rovers", "CLUB"), ("Quell", "CITY")]
    pipe.remove_label("ORG", refit=False)
    assert spans_of(nlp("She joined Bank of Alden in May .")) == [("Alden", "CITY")]
    pipe.remove_label("CITY", refit=False)
    assert spans_of(nlp(OTHER)) == CLUB[:1] and pipe.labels == ("CLUB",)
    with pytest.raises(ValueError, match="joins nested labels"):
        pipe.rename_label("CLUB", "A ⊃ B-C")


def test_each_depth_has_its_own_ids():
    nlp, pipe = model()
    pipe.learn(
        [bracketed(nlp.vocab, LESSON.replace("LOC", "LOC=Q1").replace("CLUB", "CLUB=Q2"))], refit=False
    )
    doc = nlp(OTHER)
    assert [span.kb_id_ for span in doc.spans["sc"]] == ["Q2", "Q1"]
    assert [token.link.entity_id for token in pipe.explain(doc)[2:4]] == ["Q1", "Q2"]


def test_an_inner_span_may_end_inside_a_token():
    nlp, pipe = model()
    lesson = Doc(nlp.vocab, ["Ask", "Quell", "2", "Rovers"], [True, False, True, False])
    lesson.spans["sc"] = [Span(lesson, 1, 4, "CLUB"), Span(lesson, 1, 2, "LOC")]
    pipe.learn([lesson], refit=False)
    assert spans_of(nlp("Ask Quell2 Rovers")) == [("Quell2 Rovers", "CLUB"), ("Quell", "LOC")]


def test_a_teachers_nested_labels_are_renamed_and_survive_the_vote():
    nlp, pipe = model()
    text = text_of(nlp.make_doc("She joined Bank of Alden in May ."))
    [labels] = Teacher.create(nlp, {"LOC": "ORG", "ORG": "FIRM"}).label(pipe.target, [text])
    assert labels[2:5] == ["B-FIRM", "I-FIRM", "L-FIRM ⊃ U-ORG"]
    assert _majority(Nested(), [labels, labels, ["O"] * 8]) == labels
    assert Teacher.create(nlp, {"ORG": "O"}).label(pipe.target, [text])[0][2:5] == ["O", "O", "U-LOC"]
