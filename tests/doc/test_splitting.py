import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_sknn.doc.pieces import ANYWHERE, CAPITAL, DIGIT, MARK, UNSPACED, kinds_at
from spacy_sknn.doc.splitting import split_tokens

VOCAB = spacy.blank("en").vocab


def parsed():
    return Doc(
        VOCAB,
        words=["Take", "aspirin(75mg", "now", "Ask", "Dr.Ito"],
        tags=["VB", "NN", "RB", "VB", "NNP"],
        pos=["VERB", "NOUN", "ADV", "VERB", "PROPN"],
        morphs=["Mood=Imp", "Number=Sing", "", "Mood=Imp", "Number=Sing"],
        lemmas=["take", "aspirin(75mg", "now", "ask", "Dr.Ito"],
        heads=[0, 0, 0, 3, 3],
        deps=["ROOT", "obj", "advmod", "ROOT", "obj"],
        ents=["O", "O", "B-TIME", "O", "B-PER"],
    )


def test_annotation_survives_a_split():
    doc = parsed()
    text = doc.text
    doc.tensor = np.arange(5, dtype=np.float32)[:, None]
    doc.spans["sc"] = [Span(doc, 1, 3, "X", kb_id="Q1", span_id="a")]
    doc.spans["sc"].attrs["scores"] = [0.5]
    doc.cats["news"] = 1.0
    doc.user_data["id"] = 7
    doc[2].norm_ = "today"
    held = doc[0]
    split_tokens(doc, {1: (7, 8), 4: (3,)})
    assert (doc.text, doc.cats, doc.user_data, held.text) == (text, {"news": 1.0}, {"id": 7}, "Take")
    assert [token.norm_ for token in doc[1:5]] == ["aspirin", "(", "75mg", "today"]
    assert [token.text for token in doc] == ["Take", "aspirin", "(", "75mg", "now", "Ask", "Dr.", "Ito"]
    assert [token.tag_ for token in doc] == ["VB", "NN", "NN", "NN", "RB", "VB", "NNP", "NNP"]
    assert [token.pos_ for token in doc[3:5]] == ["NOUN", "ADV"] and str(doc[3].morph) == "Number=Sing"
    assert [token.lemma_ for token in doc[:5]] == ["take", "aspirin", "(", "75mg", "now"]
    assert [token.head.i for token in doc] == [0, 0, 1, 1, 0, 5, 5, 6]
    assert [token.dep_ for token in doc[:5]] == ["ROOT", "obj", "dep", "dep", "advmod"]
    assert [sentence.text for sentence in doc.sents] == ["Take aspirin(75mg now", "Ask Dr.Ito"]
    assert [(entity.text, entity.label_) for entity in doc.ents] == [("now", "TIME"), ("Dr.Ito", "PER")]
    assert doc.tensor.ravel().tolist() == [0, 1, 1, 1, 2, 3, 4, 4]
    [span] = doc.spans["sc"]
    assert (span.text, span.label_, span.kb_id_, span.id_) == ("aspirin(75mg now", "X", "Q1", "a")
    assert doc.spans["sc"].attrs == {"scores": [0.5]}


@pytest.mark.parametrize(
    ("before", "after"),
    [([True, False, True], [True, False, False, True, False]), (None, [True, None, None, None, None])],
)
def test_sentence_starts_survive_without_a_parse(before, after):
    doc = Doc(VOCAB, words=["a-b", "c", "d-e"], sent_starts=before)
    split_tokens(doc, {0: (1,), 2: (2,)})
    assert [token.is_sent_start for token in doc] == after
    assert not doc.has_annotation("DEP") and [token.head.i for token in doc] == list(range(5))


@pytest.mark.parametrize(
    ("left", "right", "kinds"),
    [
        ("H", ".", {MARK, "."}),
        ("aspirin", "¹", {MARK, "¹"}),
        ("B", "12", {DIGIT}),
        ("Mc", "Duff", {CAPITAL}),
        ("Volks", "wagen", {ANYWHERE}),
        ("서울", "에서", {ANYWHERE}),
        ("在", "北京", {UNSPACED}),
        ("cafe", "\u0301", set()),
        ("cafe\u0301", "s", {ANYWHERE}),
        ("👩\u200d", "💻", set()),
        ("Hà", " Nội", set()),
    ],
)
def test_kinds_of_place(left, right, kinds):
    assert kinds_at(left + right, len(left)) == kinds
