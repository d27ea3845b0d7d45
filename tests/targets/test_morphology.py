import pytest
from helpers import blank
from spacy.tokens import Doc


def make(vocab, *rows):
    doc = Doc(vocab, words=[row[0] for row in rows], pos=[row[1] for row in rows])
    for token, row in zip(doc, rows, strict=True):
        token.set_morph(row[2])
    return doc


ROWS = ("the", "DET", ""), ("sheep", "NOUN", "Number=Plur"), ("ran", "VERB", "Tense=Past|VerbForm=Fin")


def test_it_writes_both_and_marks_no_features_as_annotated():
    nlp, pipe = blank("sknn_morphologizer")
    pipe.fit([make(nlp.vocab, *ROWS)])
    assert pipe.labels == ("Number=Plur|POS=NOUN", "POS=DET", "POS=VERB|Tense=Past|VerbForm=Fin")
    other = blank("sknn_morphologizer")[0].from_bytes(nlp.to_bytes(exclude=["vocab"]))
    doc = other("the sheep\nran")
    assert [(t.text, t.pos_, str(t.morph)) for t in doc] == [*ROWS[:2], ("\n", "SPACE", ""), ROWS[2]]
    assert all(token.has_morph() for token in doc)


def test_unset_features_are_not_taken_for_none():
    nlp, pipe = blank("sknn_morphologizer")
    with pytest.warns(UserWarning, match="1 without a label"):
        pipe.fit([make(nlp.vocab, ("a", "DET", None), ROWS[1])])
    assert pipe.labels == ("Number=Plur|POS=NOUN",)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("VERB", None), ("VERB", "Tense=Past|VerbForm=Fin")),
        (("", "Tense=Past|VerbForm=Fin"), ("VERB", "Tense=Past|VerbForm=Fin")),
        (("X", "Foreign=Yes"), ("X", "Foreign=Yes")),
    ],
)
def test_half_a_preset_decides_the_other_half(given, expected):
    nlp, pipe = blank("sknn_morphologizer", overwrite=False)
    pipe.fit([make(nlp.vocab, *ROWS)])
    token = pipe(make(nlp.vocab, ("the", "", None), ("sheep", *given)))[1]
    assert (token.pos_, str(token.morph)) == expected
